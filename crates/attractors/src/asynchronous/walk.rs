//! Random and guided walks. Each makes only real steps, so whatever it reaches is proved reachable.

use fastrand::Rng;

use super::problem::{Problem, Rule};
use super::rules::{Levels, Node, Rules, at_least, at_most, bounds, only};
use super::wiring::Wiring;

/// The levels of each variable of the model. Those outside the problem at hand mean nothing.
pub(super) type Space = Vec<Levels>;

/// How many variables deep a guided walk looks for a way to change one.
const DEPTH: u32 = 24;

pub(super) fn contains(space: &[Levels], state: &[u8], problem: &Problem) -> bool {
    problem.variables().all(|variable| space[variable as usize] & only(state[variable as usize]) != 0)
}

/// The smallest trap space that holds `state`.
pub(super) fn trap_space(state: &[u8], problem: &Problem, rules: &Rules) -> Space {
    let mut space: Space = state.iter().map(|&level| only(level)).collect();
    let mut narrow = problem.rules.clone();
    loop {
        let mut has_grown = false;
        narrow.retain(|&Rule { variable, node }| {
            let (index, top) = (variable as usize, rules.levels(variable) - 1);
            let (before, (low, high)) = (space[index], bounds(space[index]));
            // A stepwise variable leaves its range only from the end of it.
            let mut leaves = |end: u8, beyond: Levels| {
                space[index] = if rules.is_stepwise(variable) { only(end) } else { before };
                u8::from(rules.can_give(node, beyond, &space))
            };
            let low = if low > 0 { low - leaves(low, !at_least(low)) } else { low };
            let high = if high < top { high + leaves(high, !at_most(high)) } else { high };
            space[index] = at_least(low) & at_most(high);
            has_grown |= space[index] != before;
            (low, high) != (0, top)
        });
        if !has_grown {
            return space;
        }
    }
}

pub(super) struct Walker {
    problem: Problem,
    /// The rules with regulators before their targets, as far as cycles allow.
    order: Vec<Rule>,
    random: Rng,
    /// The levels that each variable has taken.
    pub(super) seen: Space,
    /// The variables that a guided walk is busy changing.
    pursued: Vec<bool>,
    /// What a guided walk may still try.
    tries: usize,
}

impl Walker {
    pub(super) fn new(problem: &Problem, rules: &Rules, seed: u64) -> Self {
        let order = Wiring::of(problem, rules).order.iter().map(|&place| problem.rules[place]).collect();
        let (seen, pursued) = (vec![0; rules.variables()], vec![false; rules.variables()]);
        Self { problem: problem.clone(), order, random: Rng::with_seed(seed), seen, pursued, tries: 0 }
    }

    fn next(rule: Rule, state: &[u8], rules: &Rules) -> u8 {
        rules.step(rule.variable, state[rule.variable as usize], rules.value(rule.node, state))
    }

    fn update(&mut self, rule: Rule, state: &mut [u8], rules: &Rules) {
        let level = Self::next(rule, state, rules);
        state[rule.variable as usize] = level;
        self.seen[rule.variable as usize] |= only(level);
    }

    pub(super) fn is_fixed(&self, state: &[u8], rules: &Rules) -> bool {
        self.order.iter().all(|rule| rules.value(rule.node, state) == state[rule.variable as usize])
    }

    pub(super) fn breaks_demand(&self, state: &[u8], rules: &Rules) -> bool {
        self.problem.demands.iter().any(|demand| demand.allowed & only(rules.value(demand.node, state)) == 0)
    }

    /// Updates most variables in turn, the same ones in each of `states`.
    fn sweep(&mut self, states: &mut [&mut [u8]], rules: &Rules) {
        let mut chosen = 0;
        for place in 0..self.order.len() {
            if place % 64 == 0 {
                chosen = self.random.u64(..) | self.random.u64(..);
            }
            if chosen >> (place % 64) & 1 == 1 {
                states.iter_mut().for_each(|state| self.update(self.order[place], state, rules));
            }
        }
    }

    /// Returns false if it ends early, at a fixed point or a broken demand.
    pub(super) fn wander(&mut self, state: &mut [u8], sweeps: usize, rules: &Rules) -> bool {
        (0..sweeps).all(|_| {
            self.sweep(&mut [state], rules);
            !self.is_fixed(state, rules) && !self.breaks_demand(state, rules)
        })
    }

    /// Tries to lead two states to the same one: by any step that brings them closer, and else by the same steps.
    pub(super) fn join(&mut self, a: &mut [u8], b: &mut [u8], sweeps: usize, rules: &Rules) -> bool {
        for _ in 0..sweeps {
            let mut is_closer = true;
            while std::mem::take(&mut is_closer) {
                let mut are_equal = true;
                for &rule in &self.order {
                    let index = rule.variable as usize;
                    let mut approach = |moved: &mut [u8], goal: u8| {
                        if moved[index] != goal {
                            let next = Self::next(rule, moved, rules);
                            if next.abs_diff(goal) < moved[index].abs_diff(goal) {
                                (moved[index], is_closer) = (next, true);
                            }
                        }
                    };
                    approach(a, b[index]);
                    approach(b, a[index]);
                    are_equal &= a[index] == b[index];
                }
                if are_equal {
                    return true;
                }
            }
            self.sweep(&mut [a, b], rules);
        }
        false
    }

    /// Tries to bring a variable to a level.
    pub(super) fn pursue_level(&mut self, variable: u32, level: u8, state: &mut [u8], rules: &Rules) {
        self.tries = 4 * self.order.len();
        self.change(variable, level, state, DEPTH, rules);
    }

    /// Tries to give a rule a `wanted` value.
    pub(super) fn pursue_value(&mut self, node: Node, wanted: Levels, state: &mut [u8], rules: &Rules) {
        self.tries = 4 * self.order.len();
        self.satisfy(node, wanted, state, DEPTH, rules);
    }

    fn change(&mut self, variable: u32, level: u8, state: &mut [u8], depth: u32, rules: &Rules) {
        let index = variable as usize;
        let Ok(place) = self.problem.rules.binary_search_by_key(&variable, |rule| rule.variable) else {
            return;
        };
        if depth == 0 || self.tries == 0 || std::mem::replace(&mut self.pursued[index], true) {
            return;
        }
        self.tries -= 1;
        let rule = self.problem.rules[place];
        let wanted = match rules.is_stepwise(variable) {
            true if level > state[index] => !at_most(state[index]),
            true => !at_least(state[index]),
            false => only(level),
        };
        while state[index] != level && self.satisfy(rule.node, wanted, state, depth - 1, rules) {
            let before = state[index];
            self.update(rule, state, rules);
            if state[index].abs_diff(level) >= before.abs_diff(level) {
                break;
            }
        }
        self.pursued[index] = false;
    }

    /// Follows a random path of the diagram to a wanted value, and changes the variables that are in the way.
    fn satisfy(&mut self, root: Node, wanted: Levels, state: &mut [u8], depth: u32, rules: &Rules) -> bool {
        let is_met = |state: &[u8]| only(rules.value(root, state)) & wanted != 0;
        for _ in 0..2 {
            let mut node = root;
            while node.level().is_none() && rules.values(node) & wanted != 0 && !is_met(state) {
                let (variable, children) = rules.decision(node);
                let (now, count) = (usize::from(state[variable as usize]), children.len());
                let leads_there = |level: usize| rules.values(children[level]) & wanted != 0;
                let other = (now + self.random.usize(1..count)) % count;
                let is_decisive = rules.values(children[other]) & !wanted == 0;
                if leads_there(other)
                    && (!leads_there(now) || self.random.u8(..if is_decisive { 2 } else { 4 }) == 0)
                {
                    self.change(variable, other as u8, state, depth, rules);
                }
                node = children[usize::from(state[variable as usize])];
            }
        }
        is_met(state)
    }
}
