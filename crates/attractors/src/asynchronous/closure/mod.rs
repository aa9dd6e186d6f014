//! All the states that one state reaches: how many they are, and whether they are an attractor.

mod explicit;
mod saturation;
mod symbolic;

use kernsmith_runtime::CancelToken;
use num_bigint::BigUint;
use rustc_hash::FxHashMap;

use super::Methods;
use super::attractors::Oscillation;
use super::problem::Problem;
use super::rules::{Rules, only};
use super::walk::{Space, contains, trap_space};

/// What is asked about the states that `start` reaches.
struct Question<'a> {
    problem: &'a Problem,
    start: &'a [u8],
    /// States that may be among them.
    others: &'a [&'a [u8]],
    /// The start is known to lie in an attractor, so only the count is wanted.
    only_count: bool,
}

pub(super) struct Attractor {
    states: BigUint,
    /// The levels that each variable takes.
    pub(super) levels: Space,
    /// Whether it holds each of the other states.
    pub(super) holds: Vec<bool>,
}

pub(super) struct Closures {
    methods: Methods,
    store: symbolic::Store,
    /// The size of the attractor of each network that has only one, or `None` if it is out of reach.
    sizes: FxHashMap<Problem, Option<BigUint>>,
}

impl Closures {
    pub(super) fn new(methods: Methods, stop: &CancelToken) -> Self {
        Self { methods, store: symbolic::Store::new(stop), sizes: FxHashMap::default() }
    }

    pub(super) fn is_quick(&self, problem: &Problem, rules: &Rules) -> bool {
        self.methods.explicit && explicit::fits(problem, rules)
    }

    /// The outer `None` is for a question that is out of reach, and the inner for a start that is in no attractor
    /// that meets the demands.
    fn answer(&mut self, question: &Question, rules: &Rules) -> Option<Option<Attractor>> {
        if self.is_quick(question.problem, rules) {
            Some(explicit::answer(question, rules))
        } else if self.methods.symbolic {
            self.store.answer(question, rules)
        } else {
            None
        }
    }

    /// The attractor in which `start` lies, as [`answer`](Self::answer) gives it.
    pub(super) fn attractor_of(
        &mut self,
        start: &[u8],
        others: &[&[u8]],
        problem: &Problem,
        rules: &mut Rules,
    ) -> Option<Option<Attractor>> {
        let space = trap_space(start, problem, rules);
        let inner = problem.inside(&space, rules);
        if inner.demands.iter().any(|demand| demand.allowed & only(rules.value(demand.node, start)) == 0) {
            return Some(None);
        }
        let holds = others.iter().map(|other| contains(&space, other, problem)).collect();
        let mut whole = Attractor { states: 1u8.into(), levels: space, holds };
        for problem in &inner.components(rules) {
            let Some(part) = self.answer(&Question { problem, start, others, only_count: false }, rules)?
            else {
                return Some(None);
            };
            whole.states *= part.states;
            problem.variables().for_each(|it| whole.levels[it as usize] = part.levels[it as usize]);
            whole.holds.iter_mut().zip(part.holds).for_each(|(whole, part)| *whole &= part);
        }
        Some(Some(whole))
    }

    /// The number of its states, unless that is out of reach.
    pub(super) fn size(&mut self, oscillation: &Oscillation, rules: &Rules) -> Option<BigUint> {
        let size = |problem: Problem| {
            if let Some(known) = self.sizes.get(&problem) {
                return known.clone();
            }
            let question =
                Question { problem: &problem, start: &oscillation.state, others: &[], only_count: true };
            let size = self.answer(&question, rules).flatten().map(|found| found.states);
            if oscillation.is_alone {
                self.sizes.insert(problem, size.clone());
            }
            size
        };
        oscillation.problem.clone().components(rules).into_iter().map(size).product()
    }
}
