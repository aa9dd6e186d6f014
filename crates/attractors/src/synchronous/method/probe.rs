//! What a few sample states say about a model, before the search is planned. It affects speed, never answers.

use rustc_hash::FxHashMap;

use crate::network::dynamics::{BATCH, Dynamics};
use crate::network::packing::Key;

/// The steps to plan for when the sample states were not seen to settle.
pub(crate) const UNSETTLED_STEPS: usize = 256;

const SAMPLES: usize = 128;
const LONGEST_PATH: usize = 1024;
/// Gate evaluations that the probe may spend on one batch, so that huge rules do not delay the start.
const GATE_BUDGET: usize = 20_000_000;

/// Seeded states spread evenly over the state space.
fn sample(dynamics: &Dynamics, count: usize) -> Vec<u64> {
    let (mut random, packing) = (fastrand::Rng::with_seed(1), &dynamics.packing);
    (0..count)
        .flat_map(|_| packing.pack(packing.fields.iter().map(|field| random.u8(..field.levels))))
        .collect()
}

/// The steps within which nine in ten sample states reach their cycle, or `None` if they were not seen to:
/// the model has long transients or long cycles.
pub(crate) fn settling_steps(dynamics: &Dynamics) -> Option<usize> {
    let (mut batch, words) = (dynamics.batch(), dynamics.packing.words);
    let mut keys = sample(dynamics, SAMPLES);
    let mut open: Vec<_> = (0..SAMPLES).map(|path| (path, FxHashMap::default())).collect();
    let mut longest = 0;
    for step in 0..LONGEST_PATH.min(GATE_BUDGET / dynamics.gates().max(1)) {
        open.retain_mut(|(path, seen)| {
            let first_seen = seen.insert(Key::from_slice(&keys[*path * words..][..words]), step);
            longest = longest.max(first_seen.unwrap_or(0));
            first_seen.is_none()
        });
        if open.len() <= SAMPLES / 10 {
            return Some(longest);
        }
        batch.advance(&mut keys, 1);
    }
    None
}

/// The variables, starting with those whose starting level the network forgets soonest.
pub(crate) fn by_influence(dynamics: &Dynamics) -> Vec<usize> {
    const STEPS: usize = 24;
    let (fields, words) = (&dynamics.packing.fields, dynamics.packing.words);
    let mut batch = dynamics.batch();
    let mut random = fastrand::Rng::with_seed(2);
    let mut plain = sample(dynamics, BATCH);
    let mut nudged = vec![plain.clone(); fields.len()];
    for (field, keys) in fields.iter().zip(&mut nudged) {
        for key in keys.chunks_mut(words) {
            field.set(key, (field.get(key) + random.u8(1..field.levels)) % field.levels);
        }
    }

    let mut influence = vec![0; fields.len()];
    for step in 1..=STEPS.min(10 * GATE_BUDGET / (dynamics.gates() * fields.len()).max(1)) {
        batch.advance(&mut plain, 1);
        for (keys, influence) in nudged.iter_mut().zip(&mut influence) {
            batch.advance(keys, 1);
            *influence += step * keys.chunks(words).zip(plain.chunks(words)).filter(|(a, b)| a != b).count();
        }
    }
    let mut order: Vec<usize> = (0..fields.len()).collect();
    order.sort_by_key(|&variable| influence[variable]);
    order
}
