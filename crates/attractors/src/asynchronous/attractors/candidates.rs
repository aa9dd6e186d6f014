//! Candidates: some states among which each attractor of a problem has at least one.
//!
//! An attractor has a highest level of any variable, and in its states at that level the rule gives no more.
//! With the variable held there, the other variables go on to an attractor of their own, which lies inside
//! the first. So there is a case for each level, with that demand, and likewise for the lowest level.

use std::ops::ControlFlow;

use crate::asynchronous::branching;
use crate::asynchronous::problem::{Problem, Remainder};
use crate::asynchronous::rules::{Rules, at_least, at_most};
use crate::asynchronous::split::Solver;
use crate::asynchronous::wiring::Wiring;

/// The variables whose cases are tried before one is chosen.
const LOOKAHEAD: usize = 8;

impl Solver {
    /// Breaks if it had to stop.
    pub(super) fn visit_candidates(
        &mut self,
        problem: &Problem,
        state: &mut [u8],
        visit: &mut impl FnMut(&[u8], &mut Self),
    ) -> ControlFlow<()> {
        if self.must_stop() {
            return ControlFlow::Break(());
        }
        if problem.rules.is_empty() {
            visit(state, self);
            return ControlFlow::Continue(());
        }
        for case in cases(problem, &mut self.rules) {
            case.settings.iter().for_each(|&(variable, level)| state[variable as usize] = level);
            self.visit_candidates(&case.problem, state, visit)?;
        }
        ControlFlow::Continue(())
    }
}

/// The cases of the variable that promises the fewest candidates.
fn cases(problem: &Problem, rules: &mut Rules) -> Vec<Remainder> {
    let (wiring, scores) = (Wiring::of(problem, rules), branching::scores(problem, rules));
    let mut places: Vec<usize> = (0..problem.rules.len()).collect();
    places.retain(|&place| {
        let module = wiring.module_of(place);
        module.has_negative_cycle || module.is_steady && module.has_cycle
    });
    places.sort_by_key(|&place| std::cmp::Reverse(scores[place]));
    let mut best = (f64::INFINITY, Vec::new());
    for place in places.into_iter().take(LOOKAHEAD) {
        let variable = problem.rules[place].variable;
        let levels = 0..rules.levels(variable);
        let options: Vec<Vec<Remainder>> = match wiring.module_of(place).is_steady {
            true => vec![levels.filter_map(|level| problem.assume(&[(variable, level)], rules)).collect()],
            false => [at_most, at_least]
                .map(|bound| {
                    levels
                        .clone()
                        .filter_map(|level| problem.hold((variable, level), bound(level), rules))
                        .collect()
                })
                .into(),
        };
        for cases in options {
            if cases.len() <= 1 {
                return cases;
            }
            let left = |case: &Remainder| case.problem.rules.len() as f64 / problem.rules.len() as f64;
            let cost = cases.iter().map(|case| (4.0 * left(case)).exp()).sum();
            if cost < best.0 {
                best = (cost, cases);
            }
        }
    }
    best.1
}
