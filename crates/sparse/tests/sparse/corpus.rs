//! The matrices in `KERNSMITH_CORPUS`, against SciPy's answers.

use std::path::PathBuf;

use kernsmith_sparse::{Matrix, Plan, PlanOptions, SolveOptions};
use serde_json::Value;

use crate::reference::*;
use crate::solver::assert_solves;

/// Each file with its answer, which is null if it has none.
fn cases() -> Vec<(PathBuf, Value)> {
    let Some(root) = testkit::corpus("matrices") else { return Vec::new() };
    let answers: Value = serde_json::from_slice(&std::fs::read(root.join("expected.json")).unwrap()).unwrap();
    let files =
        ["real", "forms"].into_iter().flat_map(|folder| std::fs::read_dir(root.join(folder)).unwrap());
    let answer = |path: &PathBuf| answers[path.strip_prefix(&root).unwrap().to_str().unwrap()].clone();
    let cases: Vec<_> =
        files.map(|file| file.unwrap().path()).map(|path| (path.clone(), answer(&path))).collect();
    assert_eq!(cases.iter().filter(|case| !case.1.is_null()).count(), answers.as_object().unwrap().len());
    cases
}

fn number(value: &Value) -> Number {
    match value {
        Value::Array(parts) => Number::new(number(&parts[0]).re, number(&parts[1]).re),
        Value::String(text) => text.parse::<f64>().unwrap().into(),
        _ => value.as_f64().unwrap().into(),
    }
}

fn pattern(len: usize) -> Vec<Number> {
    (0..len).map(|index| (1.0 + (index % 7) as f64 / 8.0).into()).collect()
}

fn assert_answer(plan: &Plan, answer: &Value) {
    let y = multiply(plan, &pattern(plan.matrix().shape()[1]));
    let tolerance = 1e-14 * Some(number(&answer["abs_sum"]).re).filter(|it| it.is_finite()).unwrap_or(100.0);
    let mut pairs = vec![(y.iter().sum(), &answer["y_sum"])];
    pairs.push((y.iter().map(Number::norm_sqr).sum::<f64>().sqrt().into(), &answer["y_norm2"]));
    pairs.extend(y.iter().copied().zip(answer["y_first"].as_array().unwrap()));
    pairs.extend(y.iter().rev().copied().zip(answer["y_last"].as_array().unwrap().iter().rev()));
    for (found, expected) in pairs.into_iter().map(|(found, expected)| (found, number(expected))) {
        let same = found == expected || found.is_nan() && expected.is_nan();
        assert!(same || (found - expected).norm() <= tolerance, "{found} is not {expected} for {plan:?}");
    }
}

#[test]
fn every_answer_under_every_layout() {
    let devices = devices();
    for (path, answer) in cases() {
        eprintln!("{}", path.display());
        if !answer["refuse"].is_null() {
            assert!(message(Matrix::read(&path)).contains("counts from 1"));
            continue;
        }
        let matrix = Matrix::read(&path).unwrap();
        let entries = triplets(&matrix);
        for device in &devices {
            let mut plans = every_plan(device, &matrix, PlanOptions::new());
            plans.push(Plan::new(device, &matrix).unwrap());
            for plan in plans {
                match answer {
                    Value::Null => assert_multiplies(&plan, &entries),
                    _ => assert_answer(&plan, &answer),
                }
            }
        }
        if !answer.is_null() {
            assert_eq!((&answer["shape"], &answer["nnz"]), (&matrix.shape().into(), &matrix.nnz().into()));
        }
    }
}

#[test]
fn every_positive_definite_matrix_is_solved() {
    let (definite, others): (Vec<_>, Vec<_>) =
        cases().into_iter().partition(|(_, answer)| answer["positive_definite"] == true);
    assert!(others.is_empty() || !definite.is_empty());
    for (path, _) in definite {
        eprintln!("{}", path.display());
        let matrix = Matrix::read(&path).unwrap();
        // Emulating the kernels of thousands of long iterations would take minutes.
        for device in
            devices().into_iter().filter(|it| it.is_gpu() || !it.takes_cuda_path() || matrix.nnz() < 3000)
        {
            let b = vec![Number::ONE; matrix.shape()[0]];
            assert_solves(&Plan::new(&device, &matrix).unwrap(), &b, &SolveOptions::new(), 1e-8);
        }
    }
}
