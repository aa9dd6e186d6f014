//! The minimal or maximal trap spaces of a core, from a SAT solver.

use batsat::{BasicSolver, Lit, SolverInterface, lbool};
use rustc_hash::FxHashMap;

use super::problem::Problem;
use super::rules::{Levels, Node, Rules, only};
use super::split::{Goal, Solver};
use super::tree::Branch;

impl Solver {
    pub(super) fn trap_spaces(&mut self, problem: &Problem, goal: Goal) -> usize {
        let mut formula = Formula::of(problem, goal == Goal::MaximalTrapSpaces, &mut self.rules);
        let stop = self.stop.clone();
        formula.solver.cb_mut().set_stop(move || stop.is_cancelled());
        let (mut branches, bytes_before) = (Vec::new(), self.bytes);
        let is_open = loop {
            let found = match goal {
                _ if self.must_stop() => Err(Stopped),
                Goal::MaximalTrapSpaces => formula.next_maximal(),
                _ => formula.next_minimal(),
            };
            let Ok(Some(space)) = found else { break found.is_err() };
            let ranges = problem.variables().map(|variable| (variable, formula.range(variable, &space)));
            let branch = Branch { ranges: ranges.collect(), ..Branch::default() };
            // The clause that excludes it takes as much again.
            self.bytes += 2 * branch.bytes();
            branches.push(branch);
        };
        self.bytes = bytes_before;
        self.tree.add(branches, is_open)
    }
}

struct Stopped;

/// The value of each bound.
type Space = Vec<bool>;

/// Its models are the trap spaces that meet the demands. A wider space has more bounds true.
struct Formula {
    solver: BasicSolver,
    /// For each variable and each gap between two of its levels: whether its range reaches below the gap,
    /// and whether it reaches above.
    bounds: Vec<Lit>,
    gaps: FxHashMap<u32, std::ops::Range<usize>>,
    /// True at least where a rule has one of some values somewhere in the space.
    gives: FxHashMap<(Node, Levels), Lit>,
}

impl Formula {
    fn of(problem: &Problem, maximal: bool, rules: &mut Rules) -> Self {
        let (gaps, gives) = Default::default();
        let mut formula = Self { solver: BasicSolver::default(), bounds: Vec::new(), gaps, gives };
        for variable in problem.variables() {
            formula.add_bounds(variable, rules.levels(variable), maximal);
        }
        for rule in &problem.rules {
            for now in 0..rules.levels(rule.variable) {
                let node = rules.restrict(rule.node, (rule.variable, now));
                for target in (0..rules.levels(rule.variable)).filter(|&target| target != now) {
                    let next = usize::from(rules.step(rule.variable, now, target));
                    let bound = formula.gaps[&rule.variable].start
                        + if target > now { 2 * next - 1 } else { 2 * next };
                    formula.imply((rule.variable, now), node, only(target), formula.bounds[bound], rules);
                }
            }
        }
        for demand in &problem.demands {
            let broken = formula.gives(demand.node, !demand.allowed, rules);
            formula.add(vec![!broken]);
        }
        if maximal {
            formula.add(formula.bounds.iter().map(|&bound| !bound).collect());
        }
        formula
    }

    fn add(&mut self, mut clause: Vec<Lit>) {
        self.solver.add_clause_reuse(&mut clause);
    }

    fn literal(&mut self, first_guess: bool) -> Lit {
        Lit::new(self.solver.new_var(lbool::new(first_guess), true), true)
    }

    fn add_bounds(&mut self, variable: u32, levels: u8, first_guess: bool) {
        let start = self.bounds.len();
        for gap in 1..levels {
            let (below, above) = (self.literal(first_guess), self.literal(first_guess));
            self.add(vec![below, above]);
            if let (2.., &[.., last_below, last_above]) = (gap, &self.bounds[..]) {
                self.add(vec![!last_below, below]);
                self.add(vec![!above, last_above]);
            }
            self.bounds.extend([below, above]);
        }
        self.gaps.insert(variable, start..self.bounds.len());
    }

    /// If the space has the variable at that level, and `node` can give a `wanted` value, `outcome` holds.
    fn imply(
        &mut self,
        (variable, level): (u32, u8),
        node: Node,
        wanted: Levels,
        outcome: Lit,
        rules: &Rules,
    ) {
        if rules.values(node) & wanted == 0 {
            return;
        }
        let (bounds, level) = (&self.bounds[self.gaps[&variable].clone()], usize::from(level));
        let around = &bounds[(2 * level).saturating_sub(1)..bounds.len().min(2 * level + 1)];
        let mut clause: Vec<Lit> = around.iter().map(|&bound| !bound).chain([outcome]).collect();
        if rules.values(node) & !wanted != 0 {
            clause.push(!self.gives(node, wanted, rules));
        }
        self.add(clause);
    }

    fn gives(&mut self, node: Node, wanted: Levels, rules: &Rules) -> Lit {
        let key = (node, wanted & rules.values(node));
        if let Some(&known) = self.gives.get(&key) {
            return known;
        }
        let (gives, (variable, children)) = (self.literal(false), rules.decision(node));
        (0..)
            .zip(children)
            .for_each(|(level, &child)| self.imply((variable, level), child, wanted, gives, rules));
        self.gives.insert(key, gives);
        gives
    }

    fn solve(&mut self, assumptions: &[Lit]) -> Result<Option<Space>, Stopped> {
        let outcome = self.solver.solve_limited(assumptions);
        if outcome == lbool::TRUE {
            Ok(Some(self.bounds.iter().map(|&bound| self.solver.value_lit(bound) == lbool::TRUE).collect()))
        } else if outcome == lbool::FALSE {
            Ok(None)
        } else {
            Err(Stopped)
        }
    }

    fn bounds_that_are(&self, value: bool, space: &Space) -> Vec<Lit> {
        self.bounds.iter().zip(space).filter(|(_, is)| **is == value).map(|(bound, _)| *bound).collect()
    }

    /// The solver only ever guesses false, so whatever is true in its model is forced, and the model is minimal.
    fn next_minimal(&mut self) -> Result<Option<Space>, Stopped> {
        let found = self.solve(&[])?;
        if let Some(space) = &found {
            // Minimal trap spaces do not overlap, so each other one lacks a level at an end of this one's ranges
            // and lies beyond it.
            let mut beyond = Vec::new();
            for (pair, values) in self.bounds.chunks(2).zip(space.chunks(2)).filter(|(_, it)| it[0] != it[1])
            {
                beyond.push(!pair[usize::from(values[1])]);
            }
            self.add(beyond);
        }
        Ok(found)
    }

    /// Widens a trap space until no other is wider, short of the whole space.
    fn next_maximal(&mut self) -> Result<Option<Space>, Stopped> {
        let Some(mut space) = self.solve(&[])? else { return Ok(None) };
        loop {
            self.add(self.bounds_that_are(false, &space));
            match self.solve(&self.bounds_that_are(true, &space))? {
                Some(wider) => space = wider,
                None => return Ok(Some(space)),
            }
        }
    }

    fn range(&self, variable: u32, space: &Space) -> (u8, u8) {
        let gaps = space[self.gaps[&variable].clone()].chunks(2);
        (gaps.clone().filter(|gap| !gap[0]).count() as u8, gaps.filter(|gap| gap[1]).count() as u8)
    }
}
