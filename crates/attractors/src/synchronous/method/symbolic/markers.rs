//! Sets of states that tell the attractors apart.
//!
//! Stepping a set back costs far more than counting the combinations of the results. Where the values of a few
//! variables tell many attractors apart, one simple set for each of those variables replaces all their basins.

use std::iter::zip;

use num_bigint::BigUint;
use oxidd::{BooleanFunction, Function};
use rustc_hash::FxHashMap;

use super::attractors::CoreAttractor;
use super::funnel::Funnel;
use crate::diagram::joint_counts::joint_counts;
use crate::diagram::{Attempt, Bdd, Diagrams};

/// More states than this on the cycles are not worth telling apart.
const MOST_STATES: u64 = 1 << 15;

/// Sets that are stepped back together.
pub(super) struct MarkerSets {
    pub(super) sets: Vec<Bdd>,
    /// An attractor for each way to be in or out of the sets, one bit for each, that is to be counted.
    answers: Vec<(usize, u64)>,
}

impl MarkerSets {
    pub(super) fn of_attractor(index: usize, attractor: &CoreAttractor) -> Self {
        Self { sets: vec![attractor.set.clone()], answers: vec![(index, 1)] }
    }

    /// The values at positions that together say which cycle a state is on, if those are fewer than the cycles.
    pub(super) fn of_positions(
        attractors: &[CoreAttractor],
        funnel: &Funnel,
        diagrams: &Diagrams,
    ) -> Attempt<Option<Self>> {
        if !funnel.ends_in_cycles
            || attractors.iter().map(|attractor| u64::from(attractor.period)).sum::<u64>() > MOST_STATES
        {
            return Ok(None);
        }
        let tracked = || funnel.last().step.rules.iter().map(|rule| rule.position);
        let (mut states, mut answers) = (Vec::new(), Vec::new());
        for (index, attractor) in attractors.iter().enumerate() {
            let (mut left, mut state) = (attractor.set.clone(), vec![false; diagrams.positions]);
            while left.satisfiable() {
                Diagrams::pick(&left, &mut state);
                left = diagrams.and_not(&left, &diagrams.cube(tracked().map(|at| (at, state[at])))?)?;
                states.push(state.clone());
                answers.push((index, 0));
            }
        }
        let mut sets = Vec::new();
        loop {
            diagrams.check_cancelled()?;
            let parted = |at: usize| pairs_parted(&answers, states.iter().map(|state| state[at]));
            let Some((1.., best)) = tracked().map(|at| (parted(at), at)).max() else {
                return Ok(Some(Self { sets, answers }));
            };
            if sets.len() == (attractors.len() - 1).min(u64::BITS as usize) {
                return Ok(None);
            }
            zip(&mut answers, &states)
                .for_each(|((_, answer), state)| *answer |= u64::from(state[best]) << sets.len());
            sets.push(diagrams.now(best)?);
        }
    }

    pub(super) fn nodes(&self) -> usize {
        self.sets.iter().map(Bdd::node_count).sum()
    }

    /// Parts of each attractor's count among `all_states`, which has `planes` positions, from the stepped `sets`.
    pub(super) fn counts(
        &self,
        sets: &[Bdd],
        all_states: &Bdd,
        planes: usize,
        diagrams: &Diagrams,
    ) -> Attempt<Vec<(usize, BigUint)>> {
        if let ([set], [(attractor, _)]) = (sets, &self.answers[..]) {
            return Ok(vec![(*attractor, diagrams.count(&diagrams.and(set, all_states)?, planes))]);
        }
        let attractors: FxHashMap<u64, usize> =
            self.answers.iter().map(|&(attractor, answer)| (answer, attractor)).collect();
        let counts = joint_counts(sets, all_states, planes, diagrams)?;
        Ok(counts.into_iter().map(|(answer, states)| (attractors[&answer], states)).collect())
    }
}

/// The pairs of states of different attractors that have equal answers so far, and different `values`.
fn pairs_parted(answers: &[(usize, u64)], values: impl Iterator<Item = bool>) -> u64 {
    let (mut all, mut within_attractors) =
        (FxHashMap::<_, [u64; 2]>::default(), FxHashMap::<_, [u64; 2]>::default());
    for (&(attractor, answer), value) in zip(answers, values) {
        all.entry(answer).or_default()[usize::from(value)] += 1;
        within_attractors.entry((attractor, answer)).or_default()[usize::from(value)] += 1;
    }
    let pairs = |[off, on]: &[u64; 2]| off * on;
    all.values().map(pairs).sum::<u64>() - within_attractors.values().map(pairs).sum::<u64>()
}
