//! The attractors and basins of one network, from its funnel.

use num_bigint::BigUint;
use oxidd::{BooleanFunction, Function};

use super::diagrams::{Attempt, Bdd, Diagrams};
use super::funnel::{Funnel, Rule, Stage};
use crate::census::{Basin, Quota};
use crate::circuit::{Gate, Signal, Simulator};
use crate::network::{Network, plane_ranges};
use crate::packing::{Key, Packing};

/// The nodes that a diagram may have in the first round.
const FIRST_TOLERANCE: usize = 1000;

/// A network with a position in the variable order for each plane. A state is a value for each position.
pub(super) struct Ordered<'a> {
    pub(super) network: &'a Network,
    pub(super) positions: Vec<usize>,
    pub(super) diagrams: &'a Diagrams,
}

/// An attractor, by a state in its basin, with its share of the last stage.
struct Claim {
    state: Vec<bool>,
    period: u32,
    set: Bdd,
}

impl Ordered<'_> {
    pub(super) fn basins(&self) -> Attempt<Vec<Basin<BigUint>>> {
        let diagrams = self.diagrams;
        let all_states = self.all_states()?;
        let mut funnel = Funnel::new(diagrams, all_states.clone(), &self.rules(&all_states)?)?;

        // Some networks are easy forwards and some backwards, so both get ever more room in turn.
        let mut tolerance = FIRST_TOLERANCE;
        let claims = loop {
            funnel.deepen(diagrams, tolerance)?;
            let is_last_try = !funnel.is_open() || tolerance > diagrams.nodes / 64;
            if let Some(claims) =
                self.divide(&funnel, if is_last_try { usize::MAX } else { 2 * tolerance })?
            {
                break claims;
            }
            tolerance *= 4;
        };

        let packing = Packing::of(&self.network.levels);
        let carry_back = |Claim { state, period, mut set }| {
            // Only a stage's own states matter there, which leaves room to keep the diagram small.
            set = diagrams.simplify(&set, &funnel.last().states)?;
            for stage in funnel.stages.iter().rev().skip(1) {
                set = diagrams.simplify(&diagrams.substitute(&set, &stage.step)?, &stage.states)?;
            }
            let states = diagrams.count(&diagrams.and(&set, &all_states)?, self.positions.len());
            Ok(Basin { member: self.key(&packing, &state), period, states })
        };
        claims.into_iter().map(carry_back).collect()
    }

    /// Divides the last stage among the attractors, unless that takes a diagram of over `most_nodes`.
    fn divide(&self, funnel: &Funnel, most_nodes: usize) -> Attempt<Option<Vec<Claim>>> {
        let (last, mut claims, mut quota) = (funnel.last(), Vec::new(), Quota::default());
        let mut unclaimed = last.states.clone();
        while unclaimed.satisfiable() {
            let mut state = self.member(&unclaimed, &funnel.stages)?;
            let (period, cycle) = self.walk_to_cycle(&mut state, last)?;
            quota.admit(period)?;
            let grown = if funnel.ends_in_cycles { Some(cycle) } else { self.grow(cycle, last, most_nodes)? };
            let Some(set) = grown else { return Ok(None) };
            unclaimed = self.diagrams.and_not(&unclaimed, &set)?;
            claims.push(Claim { state, period: period as u32, set });
        }
        Ok(Some(claims))
    }

    /// The values of the planes that stand for a level: no threshold is met without the one below it.
    fn all_states(&self) -> Attempt<Bdd> {
        let diagrams = self.diagrams;
        let mut valid = diagrams.constant(true);
        for plane in plane_ranges(&self.network.levels).into_iter().flat_map(|planes| planes.skip(1)) {
            let (upper, lower) =
                (diagrams.now(self.positions[plane])?, diagrams.now(self.positions[plane - 1])?);
            valid = diagrams.and_not(&valid, &diagrams.and_not(&upper, &lower)?)?;
        }
        Ok(valid)
    }

    fn rules(&self, all_states: &Bdd) -> Attempt<Vec<Rule>> {
        let (diagrams, step) = (self.diagrams, &self.network.step);
        let read =
            |nodes: &[Bdd], signal: Signal| diagrams.not_if(&nodes[signal.node()], signal.is_negated());
        let mut nodes = vec![diagrams.constant(false)];
        for &position in &self.positions {
            nodes.push(diagrams.now(position)?);
        }
        // With many levels most values of the planes are no level at all, and must not be told apart.
        let many_levels = self.network.levels.iter().any(|&levels| levels > 4);
        for gate in &step.gates {
            let [a, b] = gate.operands();
            let (a, b) = (read(&nodes, a)?, read(&nodes, b)?);
            let value =
                if let Gate::And(..) = gate { diagrams.and(&a, &b)? } else { diagrams.xor(&a, &b)? };
            nodes.push(if many_levels { diagrams.simplify(&value, all_states)? } else { value });
        }
        let rule = |(&position, &output)| Ok(Rule::new(position, read(&nodes, output)?));
        let mut rules = self.positions.iter().zip(&step.outputs).map(rule).collect::<Attempt<Vec<_>>>()?;
        rules.sort_by_key(|rule| rule.position);
        Ok(rules)
    }

    /// A whole state that is in every stage, and whose tracked positions are in `set`.
    fn member(&self, set: &Bdd, stages: &[Stage]) -> Attempt<Vec<bool>> {
        let mut state = vec![false; self.positions.len()];
        Diagrams::pick(set, &mut state);
        for stage in stages.iter().rev().filter(|stage| stage.entered != stage.states) {
            Diagrams::pick(
                &self.diagrams.and(&self.tracked_part(&state, stage)?, &stage.entered)?,
                &mut state,
            );
        }
        Ok(state)
    }

    fn tracked_part(&self, state: &[bool], stage: &Stage) -> Attempt<Bdd> {
        self.diagrams.cube(stage.rules.iter().map(|rule| (rule.position, state[rule.position])))
    }

    /// Follows `state` until its tracked positions are on their cycle. Returns the cycle's length and states.
    fn walk_to_cycle(&self, state: &mut [bool], last: &Stage) -> Attempt<(u64, Bdd)> {
        let mut simulator = Simulator::<1>::new(&self.network.step);
        let mut step = |state: &mut [bool]| {
            simulator
                .run(&self.positions.iter().map(|&position| [state[position].into()]).collect::<Vec<_>>());
            self.positions
                .iter()
                .enumerate()
                .for_each(|(plane, &at)| state[at] = simulator.output(plane)[0] & 1 == 1);
        };
        let (mut anchor, mut period, mut window) = (state.to_vec(), 0, 1);
        while period == 0 || last.rules.iter().any(|rule| state[rule.position] != anchor[rule.position]) {
            self.diagrams.go_on()?;
            if period == window {
                (anchor, period, window) = (state.to_vec(), 0, 2 * window);
            }
            step(state);
            period += 1;
        }
        Quota::default().admit(period)?;
        let mut cycle = self.diagrams.constant(false);
        for _ in 0..period {
            cycle = self.diagrams.or(&cycle, &self.tracked_part(state, last)?)?;
            step(state);
        }
        Ok((period, cycle))
    }

    /// All the states of the last stage that lead into `set`, which is closed under the step.
    fn grow(&self, mut set: Bdd, last: &Stage, most_nodes: usize) -> Attempt<Option<Bdd>> {
        let diagrams = self.diagrams;
        while set.node_count() <= most_nodes {
            let before = diagrams.substitute(&diagrams.simplify(&set, &last.states)?, &last.step)?;
            let larger = diagrams.and(&before, &last.states)?;
            if larger == set {
                return Ok(Some(set));
            }
            set = larger;
        }
        Ok(None)
    }

    fn key(&self, packing: &Packing, state: &[bool]) -> Key {
        let level = |planes: std::ops::Range<usize>| {
            planes.filter(|&plane| state[self.positions[plane]]).count() as u8
        };
        packing.pack(plane_ranges(&self.network.levels).into_iter().map(level))
    }
}
