//! Reading SBML-qual: levels, conditions, names and bad input.

use kernsmith_attractors::{Error, Model, ReadOptions, Search, Stepwise};

/// `species` and `transitions` stand on lines 3 and 5.
pub fn document(species: &[&str], transitions: &str) -> String {
    let species: String =
        species.iter().map(|attributes| format!("<q:qualitativeSpecies {attributes}/>")).collect();
    format!(
        "<sbml xmlns:q='http://www.sbml.org/sbml/level3/version1/qual/version1'><model>\n\
         <q:listOfQualitativeSpecies>\n{species}\n</q:listOfQualitativeSpecies><q:listOfTransitions>\n\
         {transitions}\n</q:listOfTransitions></model></sbml>"
    )
}

pub fn transition(target: &str, default: u8, terms: &[(u8, &str)]) -> String {
    let term = |(level, math): &(u8, &str)| {
        format!("<q:functionTerm q:resultLevel='{level}'><math>{math}</math></q:functionTerm>")
    };
    format!(
        "<q:transition><q:listOfInputs><q:input q:id='theta' q:qualitativeSpecies='a' q:thresholdLevel='2'/>\
         </q:listOfInputs><q:listOfOutputs><q:output q:qualitativeSpecies='{target}'/></q:listOfOutputs>\
         <q:listOfFunctionTerms><q:defaultTerm q:resultLevel='{default}'/>{}</q:listOfFunctionTerms></q:transition>",
        terms.iter().map(term).collect::<String>()
    )
}

/// MathML from `(op operand ...)`.
pub fn math(prefix: &str) -> String {
    let element = |word: &str| match word {
        ")" => "</apply>".to_owned(),
        "true" | "false" => format!("<{word}/>"),
        _ if word.starts_with('(') => format!("<apply><{}/>", &word[1..]),
        _ if word.parse::<f64>().is_ok() => format!("<cn> {word} </cn>"),
        _ => format!("<ci> {word} </ci>"),
    };
    prefix.replace(')', " )").split_whitespace().map(element).collect()
}

const SPECIES: [&str; 3] = ["q:id='a' q:maxLevel='3'", "q:id='b' q:maxLevel='2'", "q:id='y' q:maxLevel='4'"];

fn fixed_points(text: &str) -> Vec<Vec<u8>> {
    let landscape = Search::new(&Model::parse(text).unwrap()).run().unwrap();
    landscape.attractors().flat_map(|attractor| attractor.states()).collect()
}

#[test]
fn conditions_mean_what_mathml_says() {
    type Meaning = fn(u8, u8) -> bool;
    let cases: [(&str, Meaning); 19] = [
        ("(eq a 2)", |a, _| a == 2),
        ("(neq a b)", |a, b| a != b),
        ("(lt a b)", |a, b| a < b),
        ("(gt a b)", |a, b| a > b),
        ("(leq a 1.0)", |a, _| a <= 1),
        ("(gt 2 b)", |_, b| b < 2),
        ("(geq a theta)", |a, _| a >= 2),
        ("(lt 0 b a)", |a, b| 0 < b && b < a),
        ("(geq a -1)", |_, _| true),
        ("(eq a 300)", |_, _| false),
        ("(leq 1 theta)", |_, _| true),
        ("(xor a b (eq a 3))", |a, b| (a > 0) ^ (b > 0) ^ (a == 3)),
        ("(implies (eq a 1) (eq b 2))", |a, b| a != 1 || b == 2),
        ("(or (and a (not b)) false)", |a, b| a > 0 && b == 0),
        ("(and)", |_, _| true),
        ("(or)", |_, _| false),
        ("true", |_, _| true),
        ("0", |_, _| false),
        ("b", |_, b| b > 0),
    ];
    for (condition, holds) in cases {
        let states = fixed_points(&document(&SPECIES, &transition("y", 3, &[(1, &math(condition))])));
        assert_eq!(states.len(), 12);
        for state in states {
            assert_eq!(state[2], if holds(state[0], state[1]) { 1 } else { 3 }, "{condition} at {state:?}");
        }
    }
}

#[test]
fn the_first_term_that_holds_wins() {
    let terms = [(1, &*math("(geq a 3)")), (4, &math("(geq a 2)")), (0, &math("a"))];
    for state in fixed_points(&document(&SPECIES, &transition("y", 2, &terms))) {
        assert_eq!(state[2], [2, 0, 4, 1][usize::from(state[0])]);
    }
}

#[test]
fn levels_and_inputs_follow_the_file() {
    let species = [
        "q:id='a'",
        "q:id='b'",
        "q:id='c' q:constant='true' q:maxLevel='1'",
        "q:id='d' q:initialLevel='4'",
        "q:id='e'",
        "q:id='f' q:maxLevel='0'",
    ];
    let rules = [
        transition("b", 0, &[(3, &math("(and (eq a 2) (lt e 9))"))]),
        transition("c", 1, &[]),
        transition("e", 0, &[]),
    ];
    let model = Model::parse(&document(&species, &rules.concat())).unwrap();
    let found: Vec<_> = model.variables().iter().map(|v| (v.levels(), v.is_input())).collect();
    assert_eq!(found[..5], [(3, true), (4, false), (2, true), (5, true), (2, false)]);
    assert_eq!(model.states(), 240u32.into());
    assert!(model.variables().iter().all(|variable| variable.is_stepwise()));
    assert!(matches!(ReadOptions::new().levels(3).parse(&document(&species, "")), Err(Error::Levels { .. })));
}

#[test]
fn names_are_shown_and_accepted_beside_ids() {
    let species = [
        "q:id='S_1' q:name='free  iron'",
        "q:id='S_2' q:name='PI(3,4)P2'",
        "q:id='S_3' q:name='Akt'",
        "q:id='S_4' q:name='Akt'",
        "q:id='S_5' q:name='S_1'",
    ];
    let mut model = Model::parse(&document(&species, "")).unwrap();
    let labels: Vec<_> = model.variables().iter().map(|variable| variable.label()).collect();
    assert_eq!(labels, ["free iron", "PI(3,4)P2", "Akt (S_3)", "Akt (S_4)", "S_1 (S_5)"]);
    assert_eq!(model.names_in("PI(3,4)P2, free iron,S_4 S_1").unwrap(), ["S_2", "S_1", "S_4", "S_1"]);
    model.fix("free iron", 1).unwrap().set_stepwise(&Stepwise::Only(vec!["Akt (S_4)".into()])).unwrap();
    assert_eq!((model.variables()[0].fixed(), model.variables()[3].is_stepwise()), (Some(1), true));
    let complaint = model.fix("Akt", 0).unwrap_err().to_string();
    assert!(complaint.contains("S_3, S_4"), "{complaint}");
}

#[test]
fn conditions_nest_to_any_depth() {
    let deep = format!("{}<ci>b</ci>{}", "<apply><not/>".repeat(200_001), "</apply>".repeat(200_001));
    for state in fixed_points(&document(&SPECIES, &transition("y", 0, &[(1, &deep)]))) {
        assert_eq!(state[2], u8::from(state[1] == 0));
    }
}

#[test]
fn mistakes_are_named_with_their_place() {
    let with = |condition| document(&SPECIES, &transition("y", 0, &[(1, &math(condition))]));
    let good = with("a");
    let cases = [
        (with("(eq z 1)"), "<ci> z", "`z` is neither a species nor a threshold"),
        (with("(plus a b)"), "<plus", "`plus` is not supported"),
        (with("(eq (plus a b) 1)"), "<apply><plus", "can be compared"),
        (with("(eq a 1.5)"), "<cn>", "whole number"),
        (with("(not a b)"), "<not", "takes one operand, found 2"),
        (with("a b"), "<math>", "exactly one condition"),
        (good.replace("Level='1'", "Level='5'"), "q:resultLevel='5'", "`y` has the `maxLevel` 4"),
        (good.replace("Level='4'", "Level='64'"), "q:maxLevel='64'", "from 0 to 63"),
        (good.replace("Species='y'", "Species='é'"), "q:qualitativeSpecies='é'", "no species has the id `é`"),
        (
            good.replace("<q:output", "<q:output q:transitionEffect='production'"),
            "q:transitionE",
            "`production`",
        ),
        (good.replace("<q:defaultTerm q:resultLevel='0'/>", ""), "<q:transition>", "no `defaultTerm`"),
        (
            good.replace("q:id='b'", "q:id='a'"),
            "<q:qualitativeSpecies q:id='a' q:maxLevel='2'",
            "a second species",
        ),
        (good.replace("q:id='b' ", ""), "<q:qualitativeSpecies q:maxLevel", "needs the attribute `qual:id`"),
        (format!("\n{}", good.replace("</math>", "</moth>")), "</moth>", "broken XML"),
        (document(&SPECIES, &transition("y", 0, &[]).repeat(2)), "<q:output", "a second rule for `y`"),
        (document(&[], ""), "<model>", "no qualitative species"),
        ("<svg></svg>".to_owned(), "<svg>", "not SBML"),
        (good[..good.len() - 7].to_owned(), "", "broken XML"),
    ];
    for (text, place, message) in cases {
        let Err(Error::Syntax(error)) = Model::parse(&text) else { panic!("no syntax error for {message}") };
        assert!(error.cause().contains(message), "{error}");
        let before = &text[..text.rfind(place).unwrap()];
        let column = before.rsplit('\n').next().unwrap().chars().count() + 1;
        assert_eq!((error.line(), error.column()), (before.matches('\n').count() + 1, column), "{error}");
    }
}

#[test]
fn a_small_file_cannot_ask_for_huge_rules() {
    let refusal = |text: String| Model::parse(&text).unwrap_err().to_string();
    // Comparing two species of no stated range takes hundreds of operations.
    let chain = math(&format!("(eq {})", "a b ".repeat(8000)));
    let long = document(&["q:id='a'", "q:id='b'"], &transition("a", 0, &[(1, &chain)]));
    assert!(refusal(long).contains("more than 8388608 operations"));

    // Each output has its own copy of the rule.
    let species: Vec<_> = (0..20).map(|n| format!("q:id='s{n}'")).chain(["q:id='a'".into()]).collect();
    let outputs: Vec<_> = (0..20).map(|n| format!("s{n}")).collect();
    let chain = math(&format!("(eq {})", "a s0 ".repeat(500)));
    let shared = transition(&outputs.join("'/><q:output q:qualitativeSpecies='"), 0, &[(1, &chain)]);
    let species: Vec<_> = species.iter().map(String::as_str).collect();
    assert!(refusal(document(&species, &shared)).contains("more than 8388608 operations"));
}

#[test]
fn submodels_are_refused_rather_than_left_out() {
    let composed =
        document(&SPECIES, "").replace("<model>", "<model><listOfSubmodels><submodel/></listOfSubmodels>");
    assert!(Model::parse(&composed).unwrap_err().to_string().contains("flatten"));
}

#[test]
fn misspellings_do_not_change_the_model_silently() {
    let text = document(&SPECIES, &transition("y", 0, &[(1, "<true/>")]));
    for element in ["q:transition>", "listOfFunctionTerms", "functionTerm"] {
        let misspelt = text.replace(element, &element.replace('n', "m"));
        assert!(Model::parse(&misspelt).unwrap_err().to_string().contains("cannot be in"), "{element}");
    }
    let constant = |word| Model::parse(&text.replace("q:id='y'", &format!("q:id='y' q:constant='{word}'")));
    assert!(constant("TRUE").unwrap().variables()[2].is_input());
    assert!(constant("yes").unwrap_err().to_string().contains("`true` or `false`"));
}
