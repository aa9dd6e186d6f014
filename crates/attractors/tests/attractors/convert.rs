//! Writing models: each format reads back the same, and what it cannot hold is refused or reported.

use kernsmith_attractors::{Error, Model, Stepwise};

use crate::dialects::{AEON, GINML, next, states};
use crate::reference::RandomModel;

const ENDINGS: [&str; 5] = ["sbml", "rules", "bnet", "aeon", "bnd"];

/// The model as it reads back, and the writer's warnings.
fn through(model: &Model, ending: &str) -> Result<(Model, String), Error> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join(format!("model.{ending}"));
    let warnings = model.write(&file).inspect_err(|_| assert!(!file.exists()))?;
    let back = Model::read(&file).unwrap();
    assert_eq!([back.warnings(), back.notes()].concat(), [""; 0]);
    Ok((back, warnings.join("\n")))
}

fn assert_same(model: &Model, back: &Model) {
    let shape =
        |model: &Model| model.variables().iter().map(|v| (v.levels(), v.keeps_level())).collect::<Vec<_>>();
    assert_eq!(shape(model), shape(back));
    states(model).iter().for_each(|state| assert_eq!(next(model, state), next(back, state)));
}

#[test]
fn random_models_read_back_the_same() {
    for (seed, levels) in (0..60).zip([2, 2, 3, 2, 4, 6].into_iter().cycle()) {
        let mut model = Model::parse(&RandomModel::new(seed, levels, 40).text()).unwrap();
        model.set_stepwise(&Stepwise::from("v1")).unwrap();
        // What comes back from SBML has thresholds in place of arithmetic.
        let thresholds = through(&model, "sbml").unwrap().0;
        for ending in &ENDINGS[..if levels == 2 { 5 } else { 2 }] {
            [&model, &thresholds]
                .iter()
                .for_each(|source| assert_same(&model, &through(source, ending).unwrap().0));
        }
    }
}

#[test]
fn names_change_only_with_a_warning() {
    let model = Model::parse("IL-2, IL_2 & !node\nf1, 3a | min\nnode, f1 & IL-2").unwrap();
    for ending in ENDINGS {
        let (back, warnings) = through(&model, ending).unwrap();
        assert_same(&model, &back);
        for (old, new) in model.variables().iter().zip(back.variables()) {
            assert_eq!(
                old.name() != new.name(),
                warnings.contains(&format!("`{}` is `{}`", old.name(), new.name()))
            );
            assert!(ending != "sbml" || new.label() == old.name());
        }
    }
}

#[test]
fn levels_that_a_format_lacks_are_refused() {
    let model = Model::parse(GINML).unwrap();
    let back = through(&model, "sbml").unwrap().0;
    assert_same(&model, &back);
    assert_eq!(back.variables()[2].label(), "P & co");
    for ending in &ENDINGS[1..] {
        assert!(through(&model, ending).unwrap_err().to_string().contains("levels"));
    }
    assert!(through(&model, "txt").unwrap_err().to_string().contains("must end in"));
}

#[test]
fn a_fixed_variable_becomes_a_constant() {
    let (back, warnings) = through(Model::parse(AEON).unwrap().fix("c", 1).unwrap(), "bnd").unwrap();
    assert!(next(&back, &[0, 0, 0])[2] == 1 && warnings.contains("constant rule"));
}

#[test]
fn deep_rules_and_long_sums_are_written() {
    let deep = format!("a, {}c{}", "!(a | b & ".repeat(5000), ")".repeat(5000));
    let sum = format!("levels: 2\nx0 = {}1", (0..40).map(|index| format!("x{index} + ")).collect::<String>());
    for model in [deep, sum].map(|text| Model::parse(&text).unwrap()) {
        let state = vec![1; model.variables().len()];
        for ending in &ENDINGS[1..] {
            assert_eq!(next(&through(&model, ending).unwrap().0, &state), next(&model, &state));
        }
    }
}
