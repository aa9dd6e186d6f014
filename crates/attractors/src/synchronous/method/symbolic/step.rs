//! The rules of a network as diagrams, and the states that one step takes into a set.

use std::cell::OnceCell;

use oxidd::{Function, Subst};
use rustc_hash::FxHashSet;

use crate::diagram::order::Order;
use crate::diagram::rules::Rule;
use crate::diagram::{Attempt, Bdd, Diagrams};

/// The pre-image of a set with fewer nodes is computed without a limit on its size.
const LEAST_LIMITED: usize = 400;
/// The nodes up to which relations are joined for going back.
const RELATION_NODES: usize = 125;

/// Some rules as one relation between now and next.
pub(super) struct Relation {
    pub(super) holds: Bdd,
    pub(super) reads: Vec<usize>,
    writes: Vec<usize>,
}

pub(super) struct Step {
    /// By rising position.
    pub(super) rules: Vec<Rule>,
    substitution: Subst<Bdd>,
    relations: OnceCell<Vec<Relation>>,
}

impl Step {
    pub(super) fn new(mut rules: Vec<Rule>, order: &Order, diagrams: &Diagrams) -> Attempt<Self> {
        rules.sort_by_key(|rule| rule.position);
        let as_levels = as_levels(&rules, order, diagrams)?;
        let function = |rule: &Rule| Ok((rule.position, diagrams.substitute(&rule.function, &as_levels)?));
        let functions = rules.iter().map(function).collect::<Attempt<Vec<_>>>()?;
        Ok(Self {
            substitution: Diagrams::substitution(functions.into_iter()),
            rules,
            relations: OnceCell::new(),
        })
    }

    /// The rules as relations, neighbours joined up to `most_nodes`. Each costs a pass over a set, so fewer
    /// are quicker.
    pub(super) fn relations(&self, diagrams: &Diagrams, most_nodes: usize) -> Attempt<Vec<Relation>> {
        let mut rules: Vec<&Rule> = self.rules.iter().collect();
        rules.sort_by_key(|rule| {
            rule.support.iter().chain([&rule.position]).sum::<usize>() * 16 / (rule.support.len() + 1)
        });
        let mut relations: Vec<Relation> = Vec::new();
        for rule in rules {
            let holds =
                diagrams.not_if(&diagrams.xor(&diagrams.next(rule.position)?, &rule.function)?, true)?;
            if let Some(earlier) = relations.last_mut() {
                let both = diagrams.and(&earlier.holds, &holds)?;
                if both.node_count() <= most_nodes {
                    earlier.holds = both;
                    earlier.reads.extend(&rule.support);
                    earlier.writes.push(rule.position);
                    continue;
                }
            }
            relations.push(Relation { holds, reads: rule.support.clone(), writes: vec![rule.position] });
        }
        Ok(relations)
    }

    /// The states whose successor is in `set`.
    pub(super) fn before(&self, set: &Bdd, diagrams: &Diagrams) -> Attempt<Bdd> {
        diagrams.substitute(set, &self.substitution)
    }

    /// The same, unless a diagram on the way has over `most_nodes`. Substituting is quicker, but is one
    /// operation that cannot be given up, so this meets the relations one at a time.
    pub(super) fn before_within(
        &self,
        set: &Bdd,
        most_nodes: usize,
        diagrams: &Diagrams,
    ) -> Attempt<Option<Bdd>> {
        if most_nodes == usize::MAX || set.node_count() < LEAST_LIMITED {
            return self.before(set, diagrams).map(Some);
        }
        let relations = match self.relations.get() {
            Some(relations) => relations,
            None => {
                let relations = self.relations(diagrams, RELATION_NODES)?;
                self.relations.get_or_init(|| relations)
            }
        };
        let next = self.rules.iter().map(|rule| Ok((rule.position, diagrams.next(rule.position)?)));
        let next = next.collect::<Attempt<Vec<_>>>()?;
        let mut set = diagrams.substitute(set, &Diagrams::substitution(next.into_iter()))?;
        for relation in relations {
            set = diagrams.and_exists_next(&set, &relation.holds, &relation.writes)?;
            if set.node_count() > most_nodes {
                return Ok(None);
            }
        }
        Ok(Some(set))
    }
}

/// Reads a threshold as met only if those below it are. That changes no state, but values of the planes that
/// stand for no level then go the way of one that does, instead of multiplying the nodes of a pre-image.
fn as_levels(rules: &[Rule], order: &Order, diagrams: &Diagrams) -> Attempt<Subst<Bdd>> {
    let read: FxHashSet<usize> = rules.iter().flat_map(|rule| rule.support.iter().copied()).collect();
    let mut thresholds = Vec::new();
    for planes in order.iter().filter(|planes| planes.len() > 1) {
        let mut met = diagrams.constant(true);
        for &position in planes.iter().filter(|position| read.contains(position)) {
            met = diagrams.and(&met, &diagrams.now(position)?)?;
            thresholds.push((position, met.clone()));
        }
    }
    Ok(Diagrams::substitution(thresholds.into_iter()))
}

#[cfg(test)]
mod tests {
    use kernsmith_runtime::CancelToken;

    use super::*;

    #[test]
    fn both_ways_back_give_the_same_states() -> Attempt<()> {
        const HALF: usize = 9;
        let diagrams = &Diagrams::new(1 << 18, 2 * HALF, &CancelToken::new());
        let now = |position: usize| diagrams.now(position % (2 * HALF));
        let rule = |at: usize| {
            Ok(Rule::new(at, diagrams.xor(&now(at)?, &diagrams.and(&now(at + 1)?, &now(at + 2)?)?)?))
        };
        let step = Step::new((0..2 * HALF).map(rule).collect::<Attempt<_>>()?, &Order::new(), diagrams)?;
        let agreeing = |set, at| diagrams.and_not(&set, &diagrams.xor(&now(at)?, &now(HALF + at)?)?);
        let set = (0..HALF).try_fold(diagrams.constant(true), agreeing)?;
        let before = step.before(&set, diagrams)?;
        assert!(set.node_count() > LEAST_LIMITED && before != set);
        assert!(step.before_within(&set, 1 << 18, diagrams)? == Some(before));
        assert!(step.before_within(&set, 100, diagrams)?.is_none());
        Ok(())
    }
}
