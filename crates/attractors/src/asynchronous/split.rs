//! The search that all three analyses share: it branches on steady variables and upstream modules, solves
//! independent parts apart, and remembers each part. What will not split is a core, for a method of its own.

use kernsmith_runtime::CancelToken;
use rustc_hash::FxHashMap;

use super::attractors::Oscillation;
use super::closure::Closures;
use super::problem::Problem;
use super::rules::{Rules, Setting};
use super::tree::{Branch, Pattern, Tree};
use super::wiring::Wiring;
use super::{Methods, branching};
use crate::limits;

/// An upstream module with more solutions than this is not split on, since each pair is compared.
const MOST_CASES: u64 = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Goal {
    Attractors,
    MinimalTrapSpaces,
    MaximalTrapSpaces,
    FixedPoints,
}

pub(super) struct Solver {
    pub(super) rules: Rules,
    pub(super) tree: Tree,
    pub(super) oscillations: Vec<Oscillation>,
    pub(super) closures: Closures,
    pub(super) methods: Methods,
    pub(super) stop: CancelToken,
    /// Memory outside the rules and the tree.
    pub(super) bytes: usize,
    /// The variables of the readout.
    kept: Vec<bool>,
    ranks: branching::Ranks,
    solved: FxHashMap<Problem, usize>,
}

impl Solver {
    pub(super) fn new(rules: Rules, readout: &[usize], methods: Methods, stop: &CancelToken) -> Self {
        let mut kept = vec![false; rules.variables()];
        readout.iter().for_each(|&variable| kept[variable] = true);
        let (tree, solved, closures) = (Tree::default(), FxHashMap::default(), Closures::new(methods, stop));
        Self {
            ranks: branching::Ranks::new(rules.variables()),
            rules,
            tree,
            oscillations: Vec::new(),
            closures,
            methods,
            stop: stop.clone(),
            bytes: 0,
            kept,
            solved,
        }
    }

    /// Whether time or memory has run out. From then on every problem is left open.
    pub(super) fn must_stop(&self) -> bool {
        self.stop.is_cancelled() || self.rules.bytes() + self.tree.bytes + self.bytes > limits::SEARCH_BYTES
    }

    /// The part of the tree for the whole network.
    pub(super) fn solve_whole(&mut self, problem: &Problem, goal: Goal) -> usize {
        match goal {
            Goal::MaximalTrapSpaces => self.trap_spaces(problem, goal),
            _ => self.solve_cases(problem, [Vec::new()], goal),
        }
    }

    /// Each solution has all the settings of just one of the `cases`.
    fn solve_cases(
        &mut self,
        problem: &Problem,
        cases: impl IntoIterator<Item = Vec<Setting>>,
        goal: Goal,
    ) -> usize {
        let branches = cases.into_iter().filter_map(|case| self.branch(problem, &case, goal)).collect();
        self.tree.add(branches, false)
    }

    fn branch(&mut self, problem: &Problem, case: &[Setting], goal: Goal) -> Option<Branch> {
        let mut remainder = problem.assume(case, &mut self.rules)?;
        let mut branch = Branch::of(&remainder.settings);
        if goal == Goal::FixedPoints {
            branch.outputs = remainder.problem.take_outputs(&self.kept, &self.rules);
        }
        for component in remainder.problem.components(&self.rules) {
            let part = self.solve(component, goal);
            if self.tree.has_no_solution(part) {
                return None;
            }
            branch.parts.push(part);
        }
        Some(branch)
    }

    fn solve(&mut self, mut problem: Problem, goal: Goal) -> usize {
        if let Some(&part) = self.solved.get(&problem) {
            return part;
        }
        if self.must_stop() {
            return self.tree.add(Vec::new(), true);
        }
        let part = self.split(&problem, goal).unwrap_or_else(|| match goal {
            Goal::Attractors => self.attractors(&problem),
            _ => self.trap_spaces(&problem, goal),
        });
        problem.rules.shrink_to_fit();
        problem.demands.shrink_to_fit();
        self.bytes += problem.bytes() + 2 * size_of::<Problem>();
        self.solved.insert(problem, part);
        part
    }

    fn split(&mut self, problem: &Problem, goal: Goal) -> Option<usize> {
        let places = 0..problem.rules.len();
        let variable = if goal == Goal::FixedPoints {
            self.ranks.best(problem, &self.rules)
        } else if self.methods.split {
            let wiring = Wiring::of(problem, &self.rules);
            if wiring.modules.iter().all(|module| module.is_steady) {
                return Some(self.solve_cases(problem, [Vec::new()], Goal::FixedPoints));
            }
            let has_choice =
                |&place: &usize| wiring.module_of(place).is_steady && wiring.module_of(place).has_cycle;
            match branching::best(problem, places.filter(has_choice), &self.rules) {
                Some(variable) => variable,
                None => return self.split_on_module(problem, &wiring, goal),
            }
        } else {
            return None;
        };
        Some(self.solve_cases(
            problem,
            (0..self.rules.levels(variable)).map(|level| vec![(variable, level)]),
            goal,
        ))
    }

    /// Each solution continues a solution of the variables upstream of any module, and has its constants.
    fn split_on_module(&mut self, problem: &Problem, wiring: &Wiring, goal: Goal) -> Option<usize> {
        let cyclic = || wiring.modules.iter().filter(|module| module.has_cycle);
        for module in cyclic() {
            let chosen = wiring.upstream(module, problem, &self.rules);
            if cyclic().all(|other| chosen[wiring.members(other)[0]]) || self.must_stop() {
                break;
            }
            let upstream = problem.upstream(&chosen, &self.rules);
            let part = self.solve_cases(&upstream, [Vec::new()], goal);
            if !self.tree.is_complete(part) || *self.tree.count(part) > MOST_CASES.into() {
                break;
            }
            let unknown = vec![(0, u8::MAX); self.rules.variables()];
            let patterns: Vec<_> =
                self.tree.list(part, MOST_CASES, &unknown, &self.rules).map(|it| it.pattern).collect();
            if let Some(cases) = separate_cases(&patterns) {
                return Some(self.solve_cases(problem, cases, goal));
            }
        }
        None
    }
}

/// The constants of each pattern, if it has some and no other pattern has them all.
fn separate_cases(patterns: &[Pattern]) -> Option<Vec<Vec<Setting>>> {
    let case = |pattern: &Pattern| {
        let constants = (0..).zip(pattern).filter(|(_, (low, high))| low == high);
        let case: Vec<Setting> = constants.map(|(variable, range)| (variable, range.0)).collect();
        let fits = |other: &&Pattern| {
            case.iter().all(|&(variable, level)| other[variable as usize] == (level, level))
        };
        (!case.is_empty() && patterns.iter().filter(fits).count() == 1).then_some(case)
    };
    patterns.iter().map(case).collect()
}
