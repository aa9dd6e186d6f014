//! How many states are in each combination of some sets, without building the intersections.

use std::collections::hash_map::Entry;

use num_bigint::BigUint;
use rustc_hash::FxHashMap;

use super::flat::{FALSE, FlatDiagrams};
use super::{Attempt, Bdd, Diagrams, Halt};

/// The memory that a waiting place takes besides its nodes and digits: a slot in a table, and two allocations.
const BYTES_PER_PLACE: usize = 144;

/// The states of `within`, which has `planes` positions, by the `sets` that they are in, one bit for each.
///
/// All the diagrams are descended together. A place is one node of each, and holds the states that get there.
pub(crate) fn joint_counts(
    sets: &[Bdd],
    within: &Bdd,
    planes: usize,
    diagrams: &Diagrams,
) -> Attempt<Vec<(u64, BigUint)>> {
    let flat = FlatDiagrams::of([within].into_iter().chain(sets), diagrams);
    let first_read = |place: &[u32]| place.iter().map(|&node| flat.position(node)).min().unwrap_or(0);
    let mut waiting = vec![FxHashMap::<Box<[u32]>, BigUint>::default(); diagrams.positions + 1];
    waiting[first_read(&flat.roots)].insert(flat.roots[..].into(), BigUint::from(1u8) << planes);
    let most_places = diagrams.spare_bytes() / (BYTES_PER_PLACE + size_of_val(&flat.roots[..]) + planes / 8);
    let (mut next, mut places) = (flat.roots.clone(), 1);
    for position in 0..diagrams.positions {
        for (place, states) in std::mem::take(&mut waiting[position]) {
            diagrams.check_cancelled()?;
            if places > most_places {
                return Err(Halt::OutOfNodes);
            }
            let half = states >> 1;
            for branch in 0..2 {
                next.clear();
                next.extend(place.iter().map(|&node| flat.branches(node, position)[branch]));
                if next[0] != FALSE {
                    let entry = waiting[first_read(&next)].entry(next[..].into());
                    places += usize::from(matches!(entry, Entry::Vacant(_)));
                    *entry.or_default() += &half;
                }
            }
            places -= 1;
        }
    }
    let bits = |place: &[u32]| place[1..].iter().rev().fold(0, |bits, &node| bits << 1 | u64::from(node));
    Ok(waiting.pop().into_iter().flatten().map(|(place, states)| (bits(&place), states)).collect())
}

#[cfg(test)]
mod tests {
    use kernsmith_runtime::CancelToken;

    use super::*;

    #[test]
    fn each_count_is_that_of_an_intersection() -> Attempt<()> {
        const PLANES: usize = 140;
        let diagrams = &Diagrams::new(1 << 18, PLANES + 3, &CancelToken::new());
        let mut random = fastrand::Rng::with_seed(3);
        let mut some_set = || {
            let [a, b, c, d] = [(); 4].map(|()| diagrams.now(10 * random.usize(..PLANES / 10)));
            diagrams.or(&diagrams.and(&a?, &b?)?, &diagrams.xor(&c?, &d?)?)
        };
        let (within, sets) = (some_set()?, [some_set()?, diagrams.constant(true), some_set()?, some_set()?]);
        let counts: FxHashMap<_, _> = joint_counts(&sets, &within, PLANES, diagrams)?.into_iter().collect();
        assert!(counts.len() > 2);
        for bits in 0..1 << sets.len() {
            let narrow =
                |states, (place, set)| diagrams.and(&states, &diagrams.not_if(set, bits >> place & 1 == 0)?);
            let states = sets.iter().enumerate().try_fold(within.clone(), narrow)?;
            assert_eq!(counts.get(&bits).cloned().unwrap_or_default(), diagrams.count(&states, PLANES));
        }
        Ok(())
    }

    #[test]
    fn places_stay_within_the_memory_of_the_store() -> Attempt<()> {
        // Each set remembers one early position until a late one, so 2^12 places wait in between.
        let count_with = |nodes| {
            let diagrams = &Diagrams::new(nodes, 24, &CancelToken::new());
            let pair = |at| diagrams.xor(&diagrams.now(at)?, &diagrams.now(12 + at)?);
            let sets = (0..12).map(pair).collect::<Attempt<Vec<_>>>()?;
            joint_counts(&sets, &diagrams.constant(true), 24, diagrams)
        };
        assert_eq!(count_with(1 << 17)?.len(), 1 << 12);
        assert!(matches!(count_with(1 << 14), Err(Halt::OutOfNodes)));
        Ok(())
    }
}
