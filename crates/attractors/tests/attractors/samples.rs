//! The `sample` method, and `auto` falling back on it.

use std::time::Duration;

use kernsmith_attractors::{Landscape, Method, Model, Search};
use kernsmith_runtime::{Device, DeviceId, DeviceOptions};
use serde_json::Value;

use crate::reference::RandomModel;
use crate::routes::{Route, cuda_path, json_of};
use crate::searches::boolnet;

fn sample(model: &Model, samples: u64, seed: u64, device: &Device, reduce: bool) -> Landscape {
    Search::new(model)
        .method(Method::Sample)
        .samples(samples)
        .seed(seed)
        .device(device)
        .reduce(reduce)
        .run()
        .unwrap()
}

/// Blocks of four variables that each end in one of a few states, and whose keys take `variables` bits.
fn blocks(variables: usize) -> Model {
    boolnet(variables, |index| match index {
        _ if index % 20 < 2 => format!("g{} | g{} & g{}", index ^ 1, index + 2, index + 3),
        _ => format!("g{} & g{}", index - 1, index - 2),
    })
}

#[test]
fn a_seed_gives_the_same_answer_on_every_device_and_under_reductions() {
    let one_thread = DeviceOptions::new().threads(1).open(DeviceId::Cpu).unwrap();
    let random = [(2, 1), (3, 33), (5, 1000), (7, 300_001)]
        .map(|(levels, samples)| (RandomModel::new(5, levels, 1 << 14).model(), samples));
    for (model, samples) in random.into_iter().chain([(blocks(140), 70_001)]) {
        let expected = json_of(&sample(&model, samples, 9, &one_thread, false));
        assert_eq!(json_of(&sample(&model, samples, 9, &Device::cpu().unwrap(), true)), expected);
        assert_eq!(json_of(&sample(&model, samples, 9, &cuda_path(), samples % 2 == 0)), expected);
    }
    let cycles = |seed| {
        sample(&blocks(140), 50, seed, &one_thread, true)
            .attractors()
            .flat_map(|a| a.states())
            .collect::<Vec<_>>()
    };
    assert_ne!(cycles(1), cycles(2));
}

#[test]
fn the_intervals_cover_the_true_fractions_at_about_their_rate() {
    let device = Device::cpu().unwrap();
    let texts =
        ["levels: 3\na = max(a, b)\nb = min(a, c)\nc = c", "levels: 5\na = min(a, b)\nb = a\nc = c^4 * b^4"];
    let (mut covered, mut trials) = (0, 0);
    for model in texts.map(|text| Model::parse(text).unwrap()) {
        let exact = Route::Table.search(&model).unwrap();
        for seed in 0..150 {
            let estimate = sample(&model, 3000, seed, &device, true);
            for truth in exact.attractors() {
                let found = estimate.attractors().find(|found| found.states().eq(truth.states()));
                let interval = found.and_then(|found| found.interval());
                covered +=
                    u32::from(interval.is_some_and(|(low, high)| (low..=high).contains(&truth.fraction())));
                trials += 1;
            }
        }
    }
    let rate = f64::from(covered) / f64::from(trials);
    assert!(trials > 2000 && (0.935..0.965).contains(&rate), "{covered} of {trials}");
}

#[test]
fn auto_samples_when_time_is_up_and_says_so() {
    let mut rng = fastrand::Rng::with_seed(4);
    let rules: Vec<String> = (0..300)
        .map(|_| {
            format!(
                "g{} & g{} | g{} & g{}",
                rng.usize(..300),
                rng.usize(..300),
                rng.usize(..300),
                rng.usize(..300)
            )
        })
        .collect();
    let model = boolnet(300, |index| rules[index].clone());
    let landscape = Search::new(&model).time_limit(Duration::from_millis(100)).samples(2000).run().unwrap();
    assert!(!landscape.is_exact() && landscape.sampling().unwrap().sweep_seconds > 1e50);

    let document: Value = serde_json::from_str(&json_of(&landscape)).unwrap();
    assert_eq!((&document["exact"], &document["method"]), (&false.into(), &"sample".into()));
    assert!(document["warning"].as_str().unwrap().contains("attractors may be missing"));
    let largest = document["attractors"][0].as_object().unwrap();
    assert!(
        largest.contains_key("fraction")
            && largest.contains_key("interval")
            && !largest.contains_key("basin")
    );
}

#[test]
fn a_sample_gives_up_on_an_endless_cycle() {
    let register =
        boolnet(31, |bit| if bit == 0 { "g30 & !g27 | !g30 & g27".into() } else { format!("g{}", bit - 1) });
    let error = Search::new(&register).method(Method::Sample).run().unwrap_err().to_string();
    assert!(error.contains("followed for 2097152 steps"), "{error}");
}
