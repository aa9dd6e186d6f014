//! Published MaBoSS models, against MaBoSS, a second simulator and the master equation.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;

use kernsmith_attractors::{Estimate, Stochastic, StochasticModel, Variable};
use serde_json::Value;

/// By the names that are on.
type Shares = BTreeMap<BTreeSet<String>, f64>;

fn by_names<'a>(variables: &[Variable], shares: impl Iterator<Item = (&'a [u8], Estimate)>) -> Shares {
    let on = |levels: &[u8]| {
        variables.iter().zip(levels).filter(|it| *it.1 > 0).map(|it| it.0.name().to_owned()).collect()
    };
    shares.map(|(levels, estimate)| (on(levels), estimate.fraction())).collect()
}

fn share(shares: &Shares, on: &BTreeSet<String>) -> f64 {
    shares.get(on).copied().unwrap_or(0.0)
}

/// The answers' probability of a node adds up patterns that have six decimals, and so loses the rarest. For example,
/// `PTEN` in the Treg model starts on and cannot move, but its answer is 0.9997.
fn sum_as_printed(shares: impl Iterator<Item = f64>) -> f64 {
    shares.map(|share| (share * 1e6).round()).sum::<f64>() / 1e6
}

#[test]
fn every_answer_agrees_within_sampling_error() {
    let Some(folder) = testkit::corpus("models/maboss") else { return };
    let (device, mut models) = (testkit::device(), 0);
    for file in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let Some(name) = file.file_name().unwrap().to_str().unwrap().strip_suffix(".expected.json") else {
            continue;
        };
        let expected: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
        let configs: Vec<_> =
            expected["cfg"].as_array().unwrap().iter().map(|it| folder.join(it.as_str().unwrap())).collect();
        let model = StochasticModel::read(folder.join(format!("{name}.bnd")), &configs).unwrap();
        let their_runs = expected["runs"].as_f64().unwrap();
        let runs = match (device.is_gpu(), expected["windows"][0].get("nodes")) {
            (false, _) => 20_000,
            (true, None) => 2_000_000,
            // What `sum_as_printed` loses depends on the number of runs.
            (true, Some(_)) => their_runs as u64,
        };
        let course = Stochastic::new(&model).device(&device).runs(runs).run().unwrap();
        assert_eq!(course.windows().len(), expected["window_count"], "{name}");
        // A share of a window varies at most as a coin does. `rounding` is that of the answer.
        let compare = |ours: f64, theirs: &Value, their_runs: f64, rounding: f64, what: &dyn Debug| {
            let theirs = theirs.as_f64().unwrap();
            let (mean, weight) = ((ours + theirs) / 2.0, 1.0 / runs as f64 + 1.0 / their_runs);
            let bound = 5.0 * (mean * (1.0 - mean) * weight).abs().sqrt() + 5.0 * weight + rounding;
            assert!((ours - theirs).abs() <= bound, "{name}, {what:?}: {ours} and not {theirs}");
        };
        let second = &expected["second_simulation"];
        let second_runs = second["runs"].as_f64().unwrap_or(1.0);
        for (answers, their_runs) in [
            (&expected["windows"], their_runs),
            (&expected["exact_windows"], f64::INFINITY),
            (&second["windows"], second_runs),
        ] {
            for answer in answers.as_array().into_iter().flatten() {
                let window = course
                    .windows()
                    .nth((answer["start"].as_f64().unwrap() / course.tick()).round() as usize)
                    .unwrap();
                let ours = by_names(course.readout().variables(), window.phenotypes());
                for (pattern, theirs) in answer["patterns"].as_object().unwrap() {
                    let on = pattern.split(" -- ").filter(|it| !it.is_empty()).map(str::to_owned).collect();
                    compare(share(&ours, &on), theirs, their_runs, 1e-6, &(window.start(), pattern));
                }
                for (node, theirs) in answer["nodes"].as_object().into_iter().flatten() {
                    let place = course.watched().position(|it| it.name() == node).unwrap();
                    let with_node = ours.iter().filter(|it| it.0.contains(node)).map(|it| *it.1);
                    let own = window.at_least(place, 1).fraction();
                    assert!((with_node.clone().sum::<f64>() - own).abs() < 1e-9, "{name}, {node}");
                    compare(sum_as_printed(with_node), theirs, their_runs, 5e-5, &(window.start(), node));
                }
            }
        }
        let ours = by_names(course.variables(), course.fixed_points());
        for (answers, their_runs) in
            [(&expected["fixed_points"], their_runs), (&expected["exact_fixed_points"], f64::INFINITY)]
        {
            for answer in answers.as_array().into_iter().flatten() {
                let on = serde_json::from_value(answer["on"].clone()).unwrap();
                compare(share(&ours, &on), &answer["probability"], their_runs, 1e-6, &on);
            }
        }
        models += 1;
    }
    assert!(models >= 12);
}
