//! Published models with independently computed answers, from the folder that `KERNSMITH_CORPUS` names.
//!
//! These are the models that take seconds. `scripts/check-models` runs the rest.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use kernsmith_attractors::{BigUint, Landscape, Method, Model, Search, Stepwise};
use serde_json::{Value, json};

use crate::routes::{Route, answer_of};

fn files(folder: PathBuf) -> Vec<PathBuf> {
    let mut files: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().unwrap() != "tsv");
    files.sort();
    files
}

/// Each text model in `folders` that has an answer and a number of states in the range of bits.
fn cases(
    models: &Path,
    folders: &[&str],
    bits: std::ops::RangeInclusive<u64>,
) -> Vec<(PathBuf, Model, Value)> {
    let case = |file: PathBuf| {
        let name = format!("{}.json", file.file_stem().unwrap().display());
        let expected = std::fs::read(models.join("expected").join(name)).ok()?;
        let model = Model::read(&file).unwrap();
        bits.contains(&(model.states() - 1u8).bits())
            .then(|| (file, model, serde_json::from_slice(&expected).unwrap()))
    };
    folders.iter().flat_map(|folder| files(models.join(folder))).filter_map(case).collect()
}

fn check(file: &Path, landscape: &Landscape, expected: &Value) {
    let names: Vec<_> = landscape.variables().iter().map(|variable| variable.name()).collect();
    assert_eq!(json!(names), expected["variables"], "{file:?}");
    assert_eq!(landscape.states().to_string(), expected["states"].to_string(), "{file:?}");
    let answer = answer_of(landscape);
    if let Some(attractors) = expected["attractors"].as_array() {
        let entry = |entry: &Value| {
            let mut cycle: Vec<Vec<u8>> = serde_json::from_value(entry["cycle"].clone()).unwrap();
            let smallest = (0..cycle.len()).min_by_key(|&at| &cycle[at]).unwrap();
            cycle.rotate_left(smallest);
            (entry["basin"].to_string().parse::<u128>().unwrap(), cycle)
        };
        let mut wanted: Vec<_> = attractors.iter().map(entry).collect();
        wanted.sort_by(|a, b| b.0.cmp(&a.0).then(a.1.cmp(&b.1)));
        assert_eq!(answer, wanted, "{file:?}");
    } else {
        let histogram = |value: fn(&(u128, Vec<Vec<u8>>)) -> u128| {
            let mut counts = BTreeMap::<u128, u64>::new();
            answer.iter().for_each(|attractor| *counts.entry(value(attractor)).or_default() += 1);
            json!(counts.into_iter().collect::<Vec<_>>())
        };
        assert_eq!(json!(answer.len()), expected["attractor_count"], "{file:?}");
        assert_eq!(
            histogram(|(_, cycle)| cycle.len() as u128),
            expected["cycle_length_histogram"],
            "{file:?}"
        );
        assert_eq!(histogram(|(basin, _)| *basin), expected["basin_size_histogram"], "{file:?}");
    }
}

const FOLDERS: [&str; 4] = ["bnet", "dialects", "polynomial", "hard"];

#[test]
fn every_published_boolnet_file_parses_to_its_listed_size() {
    let Some(models) = testkit::corpus("models") else { return };
    let index = std::fs::read_to_string(models.join("bnet/INDEX.tsv")).unwrap();
    let rows: Vec<Vec<&str>> = index.lines().skip(1).map(|line| line.split('\t').collect()).collect();
    let files = files(models.join("bnet"));
    assert!(files.len() >= 284);
    for file in files {
        let row = rows.iter().find(|row| file.file_stem().unwrap() == row[0]).unwrap();
        let states = BigUint::from(1u8) << row[3].parse::<u32>().unwrap();
        assert_eq!(Model::read(&file).unwrap().states(), states, "{file:?}");
    }
}

#[test]
fn every_sbml_file_parses_and_gives_its_answers() {
    let Some(models) = testkit::corpus("models") else { return };
    let files = files(models.join("sbml"));
    let mut answers = 0;
    for file in &files {
        let mut model = Model::read(file).unwrap();
        // The first is the default.
        for stepwise in ["all", "none"] {
            let name = format!("{}.stepwise-{stepwise}.json", file.file_stem().unwrap().display());
            if let Ok(expected) = std::fs::read(models.join("expected").join(name)) {
                check(file, &Search::new(&model).run().unwrap(), &serde_json::from_slice(&expected).unwrap());
                answers += 1;
            }
            model.set_stepwise(&Stepwise::None).unwrap();
        }
    }
    assert!(files.len() >= 17 && answers >= 18);
}

#[test]
fn probabilistic_and_temporal_files_are_refused_by_name() {
    let Some(models) = testkit::corpus("models") else { return };
    for (file, kind) in
        [("boolnet_examplePBN.txt", "probabilistic"), ("boolnet_igf_temporal.txt", "temporal BoolNet")]
    {
        assert!(Model::read(models.join("dialects").join(file)).unwrap_err().to_string().contains(kind));
    }
}

#[test]
fn auto_gives_every_answer_up_to_2_to_the_32() {
    let Some(models) = testkit::corpus("models") else { return };
    let cases = cases(&models, &FOLDERS, 0..=32);
    assert!(cases.len() > 80);
    for (file, model, expected) in cases {
        check(&file, &Search::new(&model).run().unwrap(), &expected);
    }
}

#[test]
fn both_sweeps_give_the_answers_of_middling_models() {
    let Some(models) = testkit::corpus("models") else { return };
    let cases = cases(&models, &FOLDERS[..3], 20..=23);
    assert!(cases.len() > 10);
    for (file, model, expected) in cases {
        for route in [Route::CpuSweep, Route::GpuSweep] {
            check(&file, &route.search(&model).unwrap(), &expected);
        }
    }
}

#[test]
fn three_spellings_of_the_iron_model_agree() {
    let Some(models) = testkit::corpus("models") else { return };
    let polynomial = Model::read(models.join("polynomial/normal_24.txt")).unwrap();
    let mut logical = Model::read(models.join("dialects/steadycell_24_node_model_PLOS.txt")).unwrap();
    let gradual =
        (1..=24).filter(|number| ![1, 10, 11, 22].contains(number)).map(|number| format!("X{number}"));
    logical.set_stepwise(&Stepwise::Only(gradual.collect())).unwrap();
    let example = Model::parse(include_str!("iron.rules")).unwrap();

    // The whole model has one attractor, so compare parts of it, with each variable free in some.
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..40 {
        let fixed: Vec<_> =
            rng.choose_multiple(0..24, 14).into_iter().map(|index| (index, rng.u32(..3))).collect();
        let [a, b, c] = [&polynomial, &logical, &example].map(|model| {
            let mut part = model.clone();
            for &(index, level) in &fixed {
                part.fix(model.variables()[index].name(), level).unwrap();
            }
            answer_of(&Search::new(&part).method(Method::Table).run().unwrap())
        });
        assert!(a == b && b == c, "with {fixed:?}");
    }
}
