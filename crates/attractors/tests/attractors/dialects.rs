//! Reading other programs' formats, and what the readers say about a file that may be misunderstood.

use std::io::{Cursor, Write};

use kernsmith_attractors::{Model, ReadOptions, Simulation, Stepwise};

use crate::sbml::{document, math, transition};

pub const GINML: &str = r#"<?xml version="1.0"?>
<!DOCTYPE gxl SYSTEM "GINML_2_2.dtd">
<gxl><graph class="regulatory" nodeorder="s t-1 p e idle">
<node id="p" name="P &amp; co" basevalue="1" maxvalue="2">
<parameter idActiveInteractions=" s:p:2" val="2"/><parameter idActiveInteractions="s:p:1 old" val="1"/></node>
<node id="s" maxvalue="2" input="true"><parameter val="1"/></node>
<node id="t-1" maxvalue="1" input="true"/>
<node id="e" maxvalue="2"><value val="1"><exp str="p:1 &amp; !s"/></value><value val="2"><exp str="s &amp; (t-1 | p)"/></value></node>
<node id="idle" maxvalue="1"/>
<edge id="s:p" from="s" to="p" effects="1:positive 2:negative"/><edge id="old" from="t-1" to="p"/>
<edge id="s:e" from="s" to="e" minvalue="2"/><edge id="t-1:e" from="t-1" to="e" minvalue="1"/>
<edge id="p:e:1" from="p" to="e" minvalue="1"/><edge id="p:e:2" from="p" to="e" minvalue="2"/>
</graph></gxl>"#;
pub const AEON: &str =
    "#name: é\nb -> a\nc -|? a\na -?? b\n$a: a & b ^ c | !a & b => c => a <=> b\n$b: true & !a\n";
pub const MABOSS: &str = "// é\nNode a { logic = a XOR b or c && !a; note = \"x;\";\n\
    rate_up = @logic ? $up : 0.; rate_down = @logic ? 0 : 1e-2; }\n/* } */ b : NOT (a AND 1)\nnode c { rate_up = 0; }\n";
pub const BOOLEANNET: &str = "a = b = True\n1: a* = not b and Ca2+ or a\n1: b *= !(a | False)\n";

/// The state after one step.
pub fn next(model: &Model, state: &[u8]) -> Vec<u8> {
    let path = Simulation::new(model, state).steps(1).run().unwrap();
    path.states().last().unwrap().to_vec()
}

pub fn states(model: &Model) -> Vec<Vec<u8>> {
    model.variables().iter().fold(vec![vec![]], |states, variable| {
        states
            .iter()
            .flat_map(|state| (0..variable.levels()).map(|level| [&state[..], &[level]].concat()))
            .collect()
    })
}

fn names(model: &Model) -> Vec<&str> {
    model.variables().iter().map(|variable| variable.name()).collect()
}

fn assert_steps(text: &str, variables: [&str; 3], step: impl Fn(bool, bool, bool) -> [bool; 3]) {
    let model = Model::parse(text).unwrap();
    assert_eq!((names(&model), model.states()), (variables.to_vec(), 8u8.into()), "{text}");
    for state in states(&model) {
        assert_eq!(
            next(&model, &state),
            step(state[0] > 0, state[1] > 0, state[2] > 0).map(u8::from),
            "{text}"
        );
    }
}

#[test]
fn each_text_format_has_its_precedence_and_names() {
    assert_steps(BOOLEANNET, ["a", "b", "Ca2+"], |a, b, c| [!b && c || a, !a, c]);
    let words = "IL-2\t=\tNOTCH OR NOT IL-2 AND 3M/1\nNOTCH = NOT ( IL-2 )";
    assert_steps(words, ["IL-2", "NOTCH", "3M/1"], |a, b, c| [b || !a && c, !a, c]);
    assert_steps(AEON, ["a", "b", "c"], |a, b, c| [(!(a & (b ^ c) | !a & b) | !c | a) == b, !a, c]);
    assert_steps(MABOSS, ["a", "b", "c"], |a, b, c| [a ^ (b || c && !a), !a, c]);
    let boolnet = "sep=;\ntargets;factors;probabilities\nA/B;all(NF-kB, any(7a, A/B));1\nNF-kB;!A/B;1.0";
    assert_steps(boolnet, ["A/B", "NF-kB", "7a"], |a, b, c| [b && (c || a), !a, c]);
    assert_steps("x = True\ny = x\nz = not(y)", ["x", "y", "z"], |a, b, _| [true, a, !b]);
}

#[test]
fn a_rules_file_keeps_its_meaning_though_it_looks_like_logic() {
    for (text, from, to) in
        [("and = or + 1\nor = not(and)", [0, 1], [2, 2]), ("True = 2\na = True", [1, 0], [2, 1])]
    {
        assert_eq!(next(&Model::parse(text).unwrap(), &from), to, "{text}");
    }
    assert_eq!(next(&Model::parse("levels: 4\na = True\nb = false").unwrap(), &[1, 1]), [3, 0]);
}

#[test]
fn boolnets_functions_count_their_arguments() {
    for count in 1..=6 {
        let list = (0..count).map(|index| format!("!x{index} & 1")).collect::<Vec<_>>().join(", ");
        for bound in 0..=count + 1 {
            let text = format!(
                "a, maj({list})\nb, sumis({list}, {bound})\nc, sumgt({list},{bound})\nd, sumlt({list}, {bound})"
            );
            let model = Model::parse(&text).unwrap();
            for state in states(&model).iter().take(1 << count) {
                let sum = state[4..].iter().filter(|level| **level == 0).count();
                assert_eq!(
                    next(&model, state)[..4],
                    [2 * sum > count, sum == bound, sum > bound, sum < bound].map(u8::from)
                );
            }
        }
    }
}

fn zipped(name: &str, content: &[u8]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
    archive.write_all(content).unwrap();
    archive.finish().unwrap().into_inner()
}

const MEMBER: &str = "GINsim-data/regulatoryGraph.ginml";

#[test]
fn ginml_gives_targets_by_the_active_edges() {
    for file in [GINML.as_bytes(), &zipped(MEMBER, GINML.as_bytes())] {
        let mut model = ReadOptions::new().parse_named("m", file).unwrap();
        assert_eq!(names(&model), ["s", "t-1", "p", "e", "idle"]);
        assert!(model.variables()[2].label() == "P & co" && model.variables()[2].is_stepwise());
        assert_eq!(model.warnings(), [""; 0]);
        model.set_stepwise(&Stepwise::None).unwrap();
        for state in states(&model) {
            let [s, t, p, ..] = state[..] else { unreachable!() };
            let p_target = match (s, t) {
                (0, 0) | (1, 1) => 1,
                (2, 0) => 2,
                _ => 0,
            };
            let e_target = if s == 2 && t + p > 0 { 2 } else { u8::from(p == 1 && s < 2) };
            assert_eq!(next(&model, &state), [s, t, p_target, e_target, 0]);
        }
    }
}

#[test]
fn a_zip_is_refused_if_it_is_damaged_or_unpacks_past_the_limit() {
    let read = |file: &[u8]| ReadOptions::new().parse_named("m", file).map_err(|error| error.to_string());
    let good = zipped(MEMBER, GINML.as_bytes());
    for at in 0..good.len() {
        let mut damaged = good.clone();
        damaged[at] ^= 0x55;
        assert!(read(&damaged).ok().is_none_or(|model| model.variables().len() == 5));
    }
    assert!(read(&good[..good.len() / 2]).unwrap_err().contains("damaged zip"));
    let mut huge = good;
    let directory = huge.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
    huge[directory + 27] = 0x40;
    assert!(read(&huge).unwrap_err().contains("larger than 32 MiB"));
}

#[test]
fn what_cannot_be_read_is_named() {
    let many = (0..400).map(|index| format!("x{index}")).collect::<Vec<_>>().join(",");
    let cases = [
        ("a -> b\n$a: true".into(), "`b` has regulators but no function"),
        ("a -> a\n$a: f(a)".into(), "`f` is an unknown function"),
        ("a -> a\n$a: a & p".into(), "`p` is in no regulation"),
        ("node a { rate_up = -log(2, 3) * exp(a) > 1 ? 1 : a ? 2 : 3; }".into(), "no plain logical rule"),
        ("node a { logic = b; }".into(), "no node has the name `b`"),
        ("node a { logic = a & $p; }".into(), "`$p` is not plain logic"),
        ("node a { logic = (a; }".into(), "expected an operator or `)`"),
        ("a* = Random".into(), "`Random` is not supported"),
        ("a* = b\nb = a".into(), "a rule has a `*`"),
        ("a = b AND OR c".into(), "found `OR`"),
        ("a, sumgt(a, b)".into(), "then a whole number"),
        (format!("a, maj({many})"), "operations, which is the limit"),
        (GINML.replace("p:1 &", "idle &"), "`idle` is not an edge to this node"),
        (GINML.replace("regulatory", "dynamical"), "only a regulatory graph"),
        ("<!DOCTYPE html><html><br>".into(), "a web page"),
        ("{\"Model\": {\"Relationships\": []}}".into(), "BioModelAnalyzer"),
        ("a\t1\tb\nb\t-1\ta".into(), "a SIF file"),
        ("a\t->\tb\nb\t-|\ta".into(), "a SIF file"),
        ("$u = 1;\na.istate = 0;".into(), ".cfg file"),
        ("%PDF-1.4".into(), "a PDF document"),
    ];
    for (text, cause) in cases {
        let error = Model::parse(&text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    let workbook = ReadOptions::new().parse_named("m", &zipped("xl/workbook.xml", b""));
    assert!(workbook.unwrap_err().to_string().contains("Excel"));
}

fn sbml(constant: &str, terms: &[(u8, &str)]) -> String {
    let terms: Vec<_> = terms.iter().map(|&(level, condition)| (level, math(condition))).collect();
    let terms: Vec<_> = terms.iter().map(|(level, condition)| (*level, condition.as_str())).collect();
    let first = format!("q:id='a' q:maxLevel='2' {constant}");
    document(&[&first, "q:id='b' q:constant='true'", "q:id='y'"], &transition("y", 0, &terms))
}

#[test]
fn other_headings_and_numbered_rows_are_not_read_as_rules() {
    let names = |text: &str| -> Vec<String> {
        Model::parse(text).unwrap().variables().iter().map(|it| it.name().to_owned()).collect()
    };
    for text in [
        "target, factor\nA, !B\nB, A",
        "Gene;Rules\nA;!B\nB;A",
        "\"\",\"targets\",\"factors\"\n\"1\",\"A\",\"!B\"\n\"2\",\"B\",\"A\"",
        "\ttargets\tfactors\n0\tA\t!B\n1\tB\tA",
        "targets,factors\n1,A,!B\n2,B,A",
        ",node,function\n0,A,!B\n1,B,A",
    ] {
        assert_eq!(names(text), ["A", "B"], "{text}");
    }
    assert_eq!(names("target, factor\nfactor, !target"), ["target", "factor"]);
    assert!(Model::parse("targets, factors, probabilities\n5, A, 1").is_err());
}

#[test]
fn doubtful_files_get_a_warning_or_a_note_and_clear_ones_get_none() {
    let apart = [(1, "(eq a 1)"), (2, "(geq a 2)")];
    let cases = [
        ("a = not(b)\nb = a".into(), "three levels were assumed", ""),
        ("levels: 2\nx = IL-y\nIL = x".into(), "`IL-y` in line 2 is a subtraction", ""),
        ("levels: 4\nx = max(x, 5)".into(), "`5` in line 2 is 1 inside `max`", ""),
        ("levels: 4\nx = min(x-y, 3) + 7*(5)\ny = x".into(), "", ""),
        ("a, b+a\nb, a".into(), "no arithmetic", ""),
        ("p53, !Mdm2\nMdm2, P53".into(), "`P53` has no rule, so it is an input; did you mean `p53`?", ""),
        ("a = b AND NOTc\nb = A OR c".into(), "an input (like `A`); did you mean `NOT c`?", ""),
        ("wg, WG & NOTCH\nWG, wg".into(), "", ""),
        ("1: a* = b\n2: b* = a".into(), "different ranks", ""),
        (BOOLEANNET.into(), "", "starting state"),
        (MABOSS.into(), "", "taken to be above 0"),
        (GINML.replace("p:1 &amp; !s", "p:1"), "two targets for `e`", ""),
        (sbml("q:constant='true'", &apart), "", ""),
        (sbml("q:constant='true'", &[(1, "(geq a 1)"), (2, "(eq a 2)")]), "hold together for `y`", ""),
        (
            sbml("q:constant='true' q:initialLevel='1'", &apart),
            "",
            "BoolNet would pin it at its `initialLevel`: `a`",
        ),
        (sbml("", &apart), "", "bioLQM would give it the rule 0: `a`"),
    ];
    for (text, warning, note) in cases {
        let model = Model::parse(&text).unwrap();
        for (found, wanted) in [(model.warnings(), warning), (model.notes(), note)] {
            assert!(
                found.len() == usize::from(!wanted.is_empty()) && found.concat().contains(wanted),
                "{text}: {found:?}"
            );
        }
    }
}

#[test]
fn cellnoptr_wraps_a_lone_condition_and_marks_an_input_with_an_empty_one() {
    let term = |output, condition| {
        format!(
            "<transition><listOfOutputs><output qualitativeSpecies='{output}'/></listOfOutputs><listOfFunctionTerms>\
         <defaultTerm resultLevel='0'/><functionTerm resultLevel='1'><math><apply>{condition}</apply></math>\
         </functionTerm></listOfFunctionTerms></transition>"
        )
    };
    let transitions = term("a", " ") + &term("b", "<apply><eq/><ci>a</ci><cn>0</cn></apply>");
    let text = document(&["q:id='a'", "q:id='b'", "q:id='c' q:constant='true'"], &transitions);
    assert_steps(&text, ["a", "b", "c"], |a, _, c| [a, !a, c]);
    assert_eq!(Model::parse(&text).unwrap().notes(), [""; 0]);
}

#[test]
fn every_published_file_gives_its_targets() {
    let Some(folder) = testkit::corpus("models/formats") else { return };
    let expected: serde_json::Map<_, _> =
        serde_json::from_slice(&std::fs::read(folder.join("expected.json")).unwrap()).unwrap();
    assert!(expected.len() >= 62);
    for (file, answer) in expected {
        let model = Model::read(folder.join(&file));
        if answer["refused"].is_string() {
            assert!(model.unwrap_err().to_string().contains("no function"), "{file}");
            continue;
        }
        let mut model = model.unwrap();
        model.set_stepwise(&Stepwise::None).unwrap();
        let levels: std::collections::BTreeMap<_, _> =
            model.variables().iter().map(|v| (v.name(), v.levels())).collect();
        assert_eq!(serde_json::json!(levels), answer["levels"], "{file}");
        let ranks: Vec<_> =
            names(&model).iter().map(|name| levels.keys().position(|key| key == name).unwrap()).collect();
        let in_order = |state: &serde_json::Value| -> Vec<_> {
            ranks.iter().map(|&rank| state[rank].as_u64().unwrap() as u8).collect()
        };
        for step in answer["steps"].as_array().unwrap() {
            assert_eq!(next(&model, &in_order(&step["from"])), in_order(&step["target"]), "{file}");
        }
    }
}
