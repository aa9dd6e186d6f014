//! What a few sample states say about a model, before the search is planned. It affects speed, never answers.

use rustc_hash::FxHashSet;

use crate::dynamics::{BATCH, Dynamics};

const SAMPLES: usize = 128;
const LONGEST_PATH: usize = 1024;
/// Gate evaluations that the probe may spend on one batch, so that huge rules do not delay the start.
const GATE_BUDGET: usize = 20_000_000;

/// Seeded states spread evenly over the state space.
fn sample(dynamics: &Dynamics, count: usize) -> Vec<u64> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..count).map(|_| dynamics.packing.key(random.u64(..dynamics.packing.states))).collect()
}

/// The steps within which nine in ten sample states reach their cycle, or `None` if they were not seen to:
/// the model has long transients or long cycles.
pub(crate) fn settling_steps(dynamics: &Dynamics) -> Option<usize> {
    let mut batch = dynamics.batch();
    let mut history = vec![sample(dynamics, SAMPLES)];
    let mut seen = vec![FxHashSet::default(); SAMPLES];
    let mut open: Vec<usize> = (0..SAMPLES).collect();
    let mut transients = Vec::new();
    while history.len() < LONGEST_PATH.min(GATE_BUDGET / dynamics.gates().max(1)) {
        let mut keys = history[history.len() - 1].clone();
        open.retain(|&path| {
            let is_new = seen[path].insert(keys[path]);
            if !is_new {
                transients.extend(history.iter().position(|earlier| earlier[path] == keys[path]));
            }
            is_new
        });
        if open.len() <= SAMPLES / 10 {
            return transients.into_iter().max();
        }
        batch.advance(&mut keys, 1);
        history.push(keys);
    }
    None
}

/// The variables, starting with those whose starting level the network forgets soonest.
pub(crate) fn by_influence(dynamics: &Dynamics) -> Vec<usize> {
    const STEPS: usize = 24;
    let fields = &dynamics.packing.fields;
    let mut batch = dynamics.batch();
    let mut random = fastrand::Rng::with_seed(2);
    let mut plain = sample(dynamics, BATCH);
    let mut nudged: Vec<Vec<u64>> = Vec::new();
    for field in fields {
        let nudge =
            |&key: &u64| field.with(key, (field.get(key) + random.u8(1..field.levels)) % field.levels);
        nudged.push(plain.iter().map(nudge).collect());
    }

    let mut influence = vec![0; fields.len()];
    for step in 1..=STEPS.min(10 * GATE_BUDGET / (dynamics.gates() * fields.len()).max(1)) {
        batch.advance(&mut plain, 1);
        for (keys, influence) in nudged.iter_mut().zip(&mut influence) {
            batch.advance(keys, 1);
            *influence += step * keys.iter().zip(&plain).filter(|(a, b)| a != b).count();
        }
    }
    let mut order: Vec<usize> = (0..fields.len()).collect();
    order.sort_by_key(|&variable| influence[variable]);
    order
}
