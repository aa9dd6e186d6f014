//! The modules of a problem: its sets of variables that all regulate each other, and the signs of their cycles.

use std::ops::Range;

use super::problem::Problem;
use super::rules::Rules;

pub(super) struct Module {
    members: Range<usize>,
    pub(super) has_cycle: bool,
    pub(super) has_negative_cycle: bool,
    /// No negative cycle lies in it or upstream, so each of its variables has one level in every attractor
    /// and minimal trap space.
    pub(super) is_steady: bool,
}

/// Variables go by the places of their rules.
pub(super) struct Wiring {
    /// Each after those that regulate it.
    pub(super) modules: Vec<Module>,
    /// The variables, module by module.
    pub(super) order: Vec<usize>,
    module_of: Vec<usize>,
}

const NONE: usize = usize::MAX;

/// Tarjan's search, against the arrows.
struct Search<'a, Place> {
    problem: &'a Problem,
    rules: &'a Rules,
    place: Place,
    wiring: Wiring,
    stack: Vec<usize>,
    depths: Vec<usize>,
    /// Whether the search came to the variable by an odd number of inhibitions.
    odd: Vec<bool>,
}

impl Wiring {
    pub(super) fn of(problem: &Problem, rules: &Rules) -> Self {
        let count = problem.rules.len();
        let wiring =
            Self { modules: Vec::new(), order: Vec::with_capacity(count), module_of: vec![NONE; count] };
        let (place, depths, odd) = (problem.places(), vec![NONE; count], vec![false; count]);
        let mut search = Search { problem, rules, place, wiring, stack: Vec::new(), depths, odd };
        for start in 0..count {
            if search.depths[start] == NONE {
                search.visit(start);
            }
        }
        search.wiring
    }

    pub(super) fn members(&self, module: &Module) -> &[usize] {
        &self.order[module.members.clone()]
    }

    pub(super) fn module_of(&self, place: usize) -> &Module {
        &self.modules[self.module_of[place]]
    }

    /// Marks the variables in a module and upstream of it.
    pub(super) fn upstream(&self, module: &Module, problem: &Problem, rules: &Rules) -> Vec<bool> {
        let (place, mut marked) = (problem.places(), vec![false; self.order.len()]);
        let mut open = self.members(module).to_vec();
        while let Some(next) = open.pop() {
            if !std::mem::replace(&mut marked[next], true) {
                open.extend(rules.regulators(problem.rules[next].node).iter().map(|it| place(it.variable)));
            }
        }
        marked
    }
}

impl<Place: Fn(u32) -> usize> Search<'_, Place> {
    /// Returns the lowest place in the stack that the variable leads back to.
    fn visit(&mut self, own: usize) -> usize {
        let depth = self.stack.len();
        self.depths[own] = depth;
        self.stack.push(own);
        let mut lowest = depth;
        for regulator in self.rules.regulators(self.problem.rules[own].node) {
            let other = (self.place)(regulator.variable);
            if self.depths[other] == NONE {
                self.odd[other] = self.odd[own] != regulator.lowers;
                lowest = lowest.min(self.visit(other));
            } else if self.wiring.module_of[other] == NONE {
                lowest = lowest.min(self.depths[other]);
            }
        }
        if lowest == depth {
            self.close(depth);
        }
        lowest
    }

    /// The search spans a module by a tree, so it has a negative cycle just if an arrow disagrees with `odd`.
    fn close(&mut self, depth: usize) {
        let Wiring { modules, order, module_of } = &mut self.wiring;
        let members = order.len()..order.len() + self.stack.len() - depth;
        order.extend(self.stack.drain(depth..).rev());
        order[members.clone()].iter().for_each(|&member| module_of[member] = modules.len());
        let mut module = Module { members, has_cycle: false, has_negative_cycle: false, is_steady: true };
        for &own in &order[module.members.clone()] {
            for regulator in self.rules.regulators(self.problem.rules[own].node) {
                let other = (self.place)(regulator.variable);
                match modules.get(module_of[other]) {
                    Some(upstream) => module.is_steady &= upstream.is_steady,
                    None => {
                        module.has_cycle = true;
                        module.has_negative_cycle |= if self.odd[own] == self.odd[other] {
                            regulator.lowers
                        } else {
                            regulator.raises
                        };
                    }
                }
            }
        }
        module.is_steady &= !module.has_negative_cycle;
        modules.push(module);
    }
}
