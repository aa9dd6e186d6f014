//! Reading rules and BoolNet files: dialects, files as people save them, and bad input.

use kernsmith_attractors::{Error, Model, ReadOptions, Search, Stepwise};

use crate::reference::Answer;
use crate::routes::answer_of;

fn answer(model: &Model) -> Answer {
    answer_of(&Search::new(model).run().unwrap())
}

fn names(model: &Model) -> Vec<&str> {
    model.variables().iter().map(|variable| variable.name()).collect()
}

fn read(bytes: &[u8]) -> Result<Model, Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Model::read(&file)
}

/// The level that a constant rule gives.
fn value(levels: u32, expression: &str) -> u8 {
    answer(&ReadOptions::new().levels(levels).parse(&format!("x = {expression}")).unwrap())[0].1[0][0]
}

#[test]
fn arithmetic_is_modular_with_the_usual_precedence() {
    let cases = [
        ("2+3*4", 0),
        ("-2^2", 3),
        ("(-2)^2", 4),
        ("5-3-1", 1),
        ("2*-3", 1),
        ("3^7", 3),
        ("0^0", 1),
        ("2^18446744073709551615", 1),
        ("100000000000000000000000000", 2),
        ("NOT(2)", 4),
        ("Min(5, 3, 4)", 3),
        ("mAx(1, 9, 0)^2", 4),
    ];
    for (expression, level) in cases {
        assert_eq!(value(7, expression), level, "{expression}");
    }
}

#[test]
fn levels_come_from_the_option_then_the_file_then_three() {
    let levels = |options: ReadOptions, text| options.parse(text).unwrap().variables()[0].levels();
    assert_eq!(levels(ReadOptions::new(), "a = a"), 3);
    assert_eq!(levels(ReadOptions::new(), "a = a\nLevels: 16"), 16);
    assert_eq!(levels(ReadOptions::new(), "NUMBER OF  STATES :  2\na = a"), 2);
    assert_eq!(levels(ReadOptions::new().levels(5), "levels: 4\na = a"), 5);
    assert_eq!(levels(ReadOptions::new().levels(2), "a, a"), 2);
    for (levels, text) in [(1, "a = a"), (65, "a = a"), (3, "a, a")] {
        assert!(matches!(ReadOptions::new().levels(levels).parse(text), Err(Error::Levels { .. })));
    }
}

#[test]
fn inputs_follow_the_rules_and_keep_their_level() {
    let model = Model::parse("Targets, Functions\nb, z & a | y\na, TRUE").unwrap();
    assert_eq!(names(&model), ["b", "a", "z", "y"]);
    assert_eq!(
        model.variables().iter().map(|v| v.is_input()).collect::<Vec<_>>(),
        [false, false, true, true]
    );
    let fixed_points = [[0, 1, 0, 0], [1, 1, 0, 1], [1, 1, 1, 0], [1, 1, 1, 1]];
    assert_eq!(answer(&model), fixed_points.map(|state| (4, vec![state.to_vec()])));
}

#[test]
fn f7_is_the_rule_of_x7_unless_it_is_used_as_a_variable() {
    assert_eq!(names(&Model::parse("f2 = x1\nf1 = 0").unwrap()), ["x2", "x1"]);
    assert_eq!(names(&Model::parse("f2 = f1\nf1 = 0").unwrap()), ["f2", "f1"]);
}

#[test]
fn the_stepwise_option_replaces_the_files_line() {
    let mut model = Model::parse("stepwise: a\na = not(a)\nb = 0").unwrap();
    assert_eq!(answer(&model), [(9, vec![vec![1, 0]])]);
    model.set_stepwise(&Stepwise::from("b")).unwrap();
    assert_eq!(answer(&model), [(6, vec![vec![0, 0], vec![2, 0]]), (3, vec![vec![1, 0]])]);
}

#[test]
fn fixing_shrinks_the_space_but_a_constant_rule_does_not() {
    let mut model = Model::parse("a = 2\nb = a").unwrap();
    assert_eq!(answer(&model), [(9, vec![vec![2, 2]])]);
    assert_eq!(answer(model.fix("a", 1).unwrap()), [(3, vec![vec![1, 1]])]);
}

#[test]
fn a_bad_fix_names_the_nearest_variable_or_the_range() {
    let mut model = Model::parse("v_p53, v_Mdm2\nv_Mdm2, !v_p53 & ATM").unwrap();
    for (name, level, message) in [
        ("p53", 0, "did you mean `v_p53`?"),
        ("v_mmd2", 0, "did you mean `v_Mdm2`?"),
        ("ATM", 2, "level 2 is out of range: `ATM` in <model> has the levels 0 to 1"),
        ("ATM", 256, "level 256 is out of range"),
    ] {
        let error = model.fix(name, level).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    assert!(model.fix("Senescence", 0).unwrap_err().to_string().ends_with("no variable `Senescence`"));
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    for clean in [
        "levels: 3\nNF_κB = min(Ü, not(β1))\nβ1 = NF_κB + 1\n",
        "targets, factors\nNF_κB, Ü & !β1\nβ1, NF_κB\n",
    ] {
        let expected = answer(&read(clean.as_bytes()).unwrap());
        let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let saved = [
            clean.replace('\n', "\r\n").into_bytes(),
            clean.replace('\n', "\r").into_bytes(),
            format!("\u{feff}{clean}").into_bytes(),
            clean.replace('\n', " \t# a = b, c\n\n  \n").into_bytes(),
            clean.trim_end().replace(' ', "\u{a0}").into_bytes(),
            [b"# M\xfcller, 2017\n", clean.as_bytes()].concat(),
            utf16,
        ];
        for bytes in saved {
            let model = read(&bytes).unwrap();
            assert_eq!((names(&model), answer(&model)), (vec!["NF_κB", "β1", "Ü"], expected.clone()));
        }
    }
}

#[test]
fn boolnet_tables_as_spreadsheets_save_them_read_like_clean_ones() {
    let clean = Model::parse("targets, factors\na, !b | c\nb, 1").unwrap();
    for saved in [
        "targets;factors\na;!b | c\nb;1",
        "targets\tfactors\t\na\t!b | c\t\nb\t1\t",
        "\"targets\",\"factors\"\n\"a\",\"!b | c\"\n\"b\",\"1\"",
        "targets,factors,,\n,,,\na,!b | c,,\nb,1,,\n,,,",
    ] {
        let model = Model::parse(saved).unwrap();
        assert_eq!((names(&model), answer(&model)), (names(&clean), answer(&clean)), "{saved}");
    }
}

#[test]
fn mistakes_have_a_line_a_column_and_a_cause() {
    let cases: &[(&[u8], usize, usize, &str)] = &[
        (b"", 1, 1, "empty"),
        (b"# nothing\n\n", 1, 1, "empty"),
        (b"targets, factors\n", 1, 17, "no rules"),
        (b"a = b\nb = min(a, (b + 1)", 2, 8, "never closed"),
        (b"a, (b & c))", 1, 11, "closes nothing"),
        (b"a = sin(a)", 1, 5, "unknown function `sin`"),
        (b"a, xor(a, b, c)", 1, 4, "unknown function `xor`"),
        (b"a, b\r\n\r\n a, c", 3, 2, "a second rule for `a`"),
        (b"x1 = 1\nf1 = 2", 2, 1, "a second rule for `x1`"),
        (b"f1 = x2 + f2\nf2 = 1", 1, 11, "names the rule of `x2`"),
        (b"a, a | 2", 1, 8, "out of range"),
        (b"levels: 1\na = a", 1, 9, "range 2 to 64"),
        (b"levels: 3\nNUMBER OF STATES: 2\na = a", 2, 19, "a second value"),
        (b"NUMBER OF VARIABLES: 1\na = b", 1, 22, "the model has 2, counting `b`"),
        (b"stepwise: a, bb\na = b", 1, 14, "did you mean `b`?"),
        (b"level: 3\na = a", 1, 1, "unknown setting"),
        ("é = 2é".as_bytes(), 1, 5, "needs its `*`"),
        (b"a = a b", 1, 7, "expected an operator"),
        (b"a = a +", 1, 8, "found the end of the line"),
        (b"a =", 1, 4, "found the end of the line"),
        (b" = a", 1, 2, "no name"),
        (b"a b = a", 1, 3, "expected one name"),
        (b"a = a^b", 1, 7, "exponent"),
        (b"a = a^2^2", 1, 8, "needs parentheses"),
        (b"a = not(a, a)", 1, 10, "one argument"),
        (b"a = (a, a)", 1, 7, "comma"),
        (b"levels: 3\na = not a", 2, 5, "parentheses"),
        (b"a = a\nb, a", 2, 1, "expected `name = expression`"),
        (b"a, b\xfc", 1, 5, "not UTF-8"),
        (b"true, a", 1, 1, "constant"),
        (b"targets, factors, weights\na, a, 1", 1, 19, "only the columns"),
        (b"a, a, 0.5\na, !a, 0.5", 1, 7, "probabilistic"),
        (b"a, a[-2]", 1, 5, "temporal"),
        (b"a, timeis(3)", 1, 4, "temporal"),
    ];
    for &(bytes, line, column, cause) in cases {
        let Err(Error::Syntax(error)) = read(bytes) else { panic!("{} was accepted", bytes.escape_ascii()) };
        assert_eq!((error.line(), error.column()), (line, column), "{error}");
        assert!(error.cause().contains(cause), "{error}");
        assert!(error.to_string().contains(&format!(":{line}:{column}: ")), "{error}");
    }
}

#[test]
fn a_second_rule_quotes_both_lines() {
    let error = Model::parse("a, first\nb, a\na, second").unwrap_err().to_string();
    assert!(error.contains("1 | a, first") && error.contains("3 | a, second"), "{error}");
}

#[test]
fn nothing_recurses_on_deep_parentheses() {
    let deep = format!("a, {}a{}", "(!".repeat(100_001), " & 1)".repeat(100_001));
    assert_eq!(answer(&Model::parse(&deep).unwrap()), [(2, vec![vec![0], vec![1]])]);
    let error = Model::parse(&format!("{deep})")).unwrap_err().to_string();
    assert!(error.contains("closes nothing") && error.len() < 500, "{error}");
}

#[test]
fn oversized_files_are_refused() {
    let many: String = (0..20_001).map(|index| format!("v{index}, 1\n")).collect();
    assert!(
        Model::parse(&many)
            .unwrap_err()
            .to_string()
            .contains("20001:1: the model has more than 20000 variables")
    );
    assert!(
        Model::parse(&" ".repeat((32 << 20) + 1)).unwrap_err().to_string().contains("larger than 32 MiB")
    );
}

#[test]
fn damaged_text_never_panics() {
    let mut rng = fastrand::Rng::with_seed(7);
    let alphabet: Vec<char> = "ab f1x019(),=:!&|^*+-#.[\n\r\té\u{301}\u{feff}\0漢".chars().collect();
    let mut outcomes = [0, 0];
    for _ in 0..4000 {
        let clean =
            ["levels: 3\nstepwise: a\na = min(b, 2*a^2)\nb = -a", "targets, factors\na, !(a | b)\nb, a & 1"];
        let mut text: Vec<char> = clean[rng.usize(..2)].chars().collect();
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..text.len());
            text.splice(at..at + rng.usize(..2), [alphabet[rng.usize(..alphabet.len())]]);
        }
        outcomes[usize::from(Model::parse(&text.iter().collect::<String>()).is_ok())] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 50), "{outcomes:?}");
}
