//! The successors of a set that has few states for its nodes, by listing and stepping them.
//!
//! Late in a funnel the sets are scattered, and an image by relations costs as much for each node as hundreds
//! of states do here.

use oxidd::Function;
use rustc_hash::FxHashMap;

use crate::diagram::flat::{FALSE, FlatDiagrams, TRUE};
use crate::diagram::rules::Rule;
use crate::diagram::{Attempt, Bdd, Diagrams};
use crate::network::circuit::{Builder, Circuit, Signal};
use crate::network::dynamics::Batch;

/// The values of the rules' positions, the first one highest, so that sorted states follow the variable order.
type State = u128;

/// A set with more states for each node is left to the relations.
const STATES_PER_NODE: usize = 200;
/// The most memory that a listed state takes at once.
const BYTES_PER_STATE: usize = 48;

/// The successors of `states`, which reads only the positions of `rules`, unless there are too many to list.
pub(super) fn image(states: &Bdd, rules: &[Rule], diagrams: &Diagrams) -> Attempt<Option<Bdd>> {
    let count = diagrams.share(states) * (rules.len() as f64).exp2();
    let most = (diagrams.spare_bytes() / BYTES_PER_STATE).min(STATES_PER_NODE * states.node_count());
    if rules.len() > State::BITS as usize || count > most as f64 {
        return Ok(None);
    }
    let (flat, mut listed) = (FlatDiagrams::of([states], diagrams), Vec::with_capacity(count as usize));
    list(&flat, flat.roots[0], rules, 0, &mut listed);
    diagrams.check_cancelled()?;
    let mut words: Vec<[u64; 2]> =
        listed.into_iter().map(|state| [state as u64, (state >> 64) as u64]).collect();
    Batch::new(&circuit(rules, diagrams), 2).advance(words.as_flattened_mut(), 1);
    let mut successors: Vec<State> =
        words.into_iter().map(|[low, high]| State::from(high) << 64 | State::from(low)).collect();
    successors.sort_unstable();
    successors.dedup();
    gather(successors, rules, diagrams).map(Some)
}

/// Adds every state that starts with `prefix` and goes on, at the positions of `rules`, as `node` allows.
fn list(flat: &FlatDiagrams, node: u32, rules: &[Rule], prefix: State, listed: &mut Vec<State>) {
    let Some((rule, later)) = rules.split_first() else { return listed.push(prefix) };
    for (branch, value) in flat.branches(node, rule.position).into_iter().zip([1, 0]) {
        if branch != FALSE {
            list(flat, branch, later, prefix << 1 | value, listed);
        }
    }
}

/// The rules from the bits of a state to those of the next, with a multiplexer for each node.
fn circuit(rules: &[Rule], diagrams: &Diagrams) -> Circuit {
    let flat = FlatDiagrams::of(rules.iter().rev().map(|rule| &rule.function), diagrams);
    let mut builder = Builder::new(rules.len());
    let mut signals = vec![Signal::FALSE, Signal::TRUE];
    for decision in &flat.nodes[signals.len()..] {
        let bit = rules.len() - rules.partition_point(|rule| rule.position <= decision.position);
        let [on, off] = decision.branches.map(|branch| signals[branch as usize]);
        let (on, off) = (builder.and(Signal::input(bit), on), builder.and(!Signal::input(bit), off));
        signals.push(builder.or(on, off));
    }
    builder.finish(&flat.roots.iter().map(|&root| signals[root as usize]).collect::<Vec<_>>())
}

/// The set of the sorted `states`. It is built from the last position up, each tail that they have only once.
fn gather(mut heads: Vec<State>, rules: &[Rule], diagrams: &Diagrams) -> Attempt<Bdd> {
    let mut tails = vec![diagrams.constant(false), diagrams.constant(true)];
    let mut tail_of = vec![TRUE; heads.len()];
    for rule in rules.iter().rev() {
        let (variable, mut known) = (diagrams.now(rule.position)?, FxHashMap::default());
        let (mut longer, mut read, mut written) = (vec![diagrams.constant(false)], 0, 0);
        while read < heads.len() {
            let (shorter, mut branches) = (heads[read] >> 1, [FALSE; 2]);
            while heads.get(read).is_some_and(|head| head >> 1 == shorter) {
                branches[heads[read] as usize & 1] = tail_of[read];
                read += 1;
            }
            let tail = *known.entry(branches).or_insert(longer.len() as u32);
            if tail as usize == longer.len() {
                let [off, on] = branches.map(|branch| &tails[branch as usize]);
                longer.push(diagrams.select(&variable, on, off)?);
            }
            (heads[written], tail_of[written]) = (shorter, tail);
            written += 1;
        }
        heads.truncate(written);
        tails = longer;
    }
    Ok(tails.swap_remove(tail_of.first().map_or(FALSE, |&tail| tail) as usize))
}

#[cfg(test)]
mod tests {
    use kernsmith_runtime::CancelToken;

    use super::*;

    #[test]
    fn the_image_has_the_successor_of_each_state_and_no_others() -> Attempt<()> {
        let mut random = fastrand::Rng::with_seed(7);
        for (width, count) in [(1, 1), (5, 20), (64, 600), (65, 1), (128, 40)] {
            // The positions between those of the rules are not tracked.
            let diagrams = &Diagrams::new(1 << 18, 2 * width, &CancelToken::new());
            let sources: Vec<[usize; 3]> =
                (0..width).map(|_| [(); 3].map(|()| random.usize(..width))).collect();
            let rule = |(index, sources): (usize, &[usize; 3])| {
                let [a, b, c] = sources.map(|source| diagrams.now(2 * source));
                Ok(Rule::new(2 * index, diagrams.xor(&a?, &diagrams.and(&b?, &c?)?)?))
            };
            let rules = sources.iter().enumerate().map(rule).collect::<Attempt<Vec<_>>>()?;
            let with = |set: &Bdd, state: &[bool]| {
                diagrams.or(set, &diagrams.cube(state.iter().enumerate().map(|(at, &on)| (2 * at, on)))?)
            };
            let (mut states, mut successors) = (diagrams.constant(false), diagrams.constant(false));
            for _ in 0..count {
                let state: Vec<bool> = (0..width).map(|_| random.bool()).collect();
                let next: Vec<bool> =
                    sources.iter().map(|&[a, b, c]| state[a] ^ (state[b] & state[c])).collect();
                (states, successors) = (with(&states, &state)?, with(&successors, &next)?);
            }
            assert!(image(&states, &rules, diagrams)? == Some(successors), "{width} positions");
            assert_eq!(image(&diagrams.constant(true), &rules, diagrams)?.is_none(), width >= 64);
        }
        Ok(())
    }
}
