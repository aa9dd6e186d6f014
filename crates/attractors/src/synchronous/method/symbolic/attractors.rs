//! The attractors of one network, each with its share of the last stage of the funnel.

use oxidd::{BooleanFunction, Function};

use super::family::Family;
use super::funnel::{Funnel, Stage};
use crate::diagram::order::Order;
use crate::diagram::rules::PlacedNetwork;
use crate::diagram::sift::{Sifted, sifted};
use crate::diagram::{Attempt, Bdd, Diagrams, Halt};
use crate::error::Error;
use crate::limits;
use crate::network::circuit::Simulator;
use crate::synchronous::method::basins::Quota;

/// The nodes that a diagram may have in the first round.
const FIRST_TOLERANCE: usize = 1000;
/// A store serves diagrams up to this many times smaller than itself.
const NODES_PER_TOLERANCE: usize = 16;
/// The other orders that are tried in a round, as long as each is as good as the last.
const MOST_RETRIES: usize = 4;
/// How many times smaller an order must make the diagrams to be worth starting again for.
const LEAST_GAIN: f64 = 1.8;
/// Sifting copies the diagrams outside the store, so larger ones keep their order.
const MOST_SIFTED: usize = 1 << 19;

/// An attractor, by a state in its basin, with its share of the last stage.
pub(super) struct CoreAttractor {
    /// A value for each position.
    pub(super) state: Vec<bool>,
    pub(super) period: u32,
    pub(super) set: Bdd,
}

/// A family's core in one variable order, with its funnel.
pub(super) struct CoreSearch<'a> {
    pub(super) funnel: Funnel,
    core: PlacedNetwork<'a>,
    diagrams: &'a Diagrams,
}

impl<'a> CoreSearch<'a> {
    /// Some networks are easy forwards and some backwards, so both get ever more room in turn. Before they do,
    /// the funnel is built again in an order that is fitted to its diagrams, which often shrinks them tenfold.
    ///
    /// `order` is left as the best one found, also if the nodes run out. With `may_grow`, a store that the
    /// diagrams are about to outgrow is given up at once.
    pub(super) fn search(
        family: &'a Family,
        order: &mut Order,
        may_grow: bool,
        diagrams: &'a Diagrams,
    ) -> Attempt<(Self, Vec<CoreAttractor>)> {
        let mut best = Self::new(family, order.clone(), diagrams)?;
        let mut tolerance = FIRST_TOLERANCE;
        while best.funnel.is_open() && tolerance <= diagrams.nodes / NODES_PER_TOLERANCE {
            best.funnel.deepen(diagrams, tolerance)?;
            if best.funnel.is_open()
                && let Some(attractors) = best.divide(2 * tolerance)?
            {
                return Ok((best, attractors));
            }
            for _ in 0..MOST_RETRIES {
                let retry = match best.retry_with_other_order(family, tolerance) {
                    Ok(Some(retry)) => retry,
                    Ok(None) | Err(Halt::OutOfNodes) => break,
                    Err(halt) => return Err(halt),
                };
                order.clone_from(&retry.funnel.order);
                best = retry;
            }
            tolerance *= 4;
        }
        let is_worth_trying = !(best.funnel.is_open() && may_grow);
        let attractors = if is_worth_trying { best.divide(usize::MAX)? } else { None };
        Ok((best, attractors.ok_or(Halt::OutOfNodes)?))
    }

    /// The funnel in a fitted order, if this one is unfinished and that gets at least as far.
    fn retry_with_other_order(&self, family: &'a Family, tolerance: usize) -> Attempt<Option<Self>> {
        let order = if self.funnel.is_open() { self.fitted_order()? } else { None };
        let Some(order) = order else { return Ok(None) };
        let mut retry = Self::new(family, order, self.diagrams)?;
        let larger = |&room: &usize| (room < tolerance).then_some(4 * room);
        for room in std::iter::successors(Some(FIRST_TOLERANCE), larger) {
            retry.funnel.deepen(self.diagrams, room)?;
        }
        Ok((retry.log_states_left() <= self.log_states_left() || retry.funnel.ends_in_cycles)
            .then_some(retry))
    }

    fn new(family: &'a Family, order: Order, diagrams: &'a Diagrams) -> Attempt<Self> {
        let core = PlacedNetwork::new(family.core(), &order, diagrams);
        let all_states = core.all_states()?;
        let rules = core.rules(&core.positions, &all_states)?;
        Ok(Self { funnel: Funnel::new(diagrams, all_states, &rules, order)?, core, diagrams })
    }

    /// The binary logarithm of the states in the last stage.
    fn log_states_left(&self) -> f64 {
        let last = self.funnel.last();
        self.diagrams.share(&last.states).log2() + last.step.rules.len() as f64
    }

    /// An order for the diagrams so far, if it is enough of a gain to start again for.
    fn fitted_order(&self) -> Attempt<Option<Order>> {
        let Funnel { stages, rejected, .. } = &self.funnel;
        let sets = stages.iter().map(|stage| &stage.entered).chain(rejected);
        let rules = stages[0].step.rules.iter().map(|rule| &rule.function);
        if sets.clone().chain(rules.clone()).map(Bdd::node_count).sum::<usize>() > MOST_SIFTED {
            return Ok(None);
        }
        let Sifted { places, gain } = sifted(sets.chain(rules), self.diagrams)?;
        let moved = |planes: &Vec<usize>| planes.iter().map(|&position| places[position]).collect();
        Ok((gain > LEAST_GAIN).then(|| self.funnel.order.iter().map(moved).collect()))
    }

    /// Divides the last stage among the attractors, unless that takes a diagram of over `most_nodes`.
    fn divide(&self, most_nodes: usize) -> Attempt<Option<Vec<CoreAttractor>>> {
        let funnel = &self.funnel;
        let (last, mut attractors, mut quota) = (funnel.last(), Vec::new(), Quota::default());
        let mut remaining = last.states.clone();
        while remaining.satisfiable() {
            let mut state = self.member(&remaining, &funnel.stages)?;
            let (period, cycle) = self.walk_to_cycle(&mut state, last)?;
            quota.admit(period)?;
            let grown = if funnel.ends_in_cycles { Some(cycle) } else { self.grow(cycle, last, most_nodes)? };
            let Some(set) = grown else { return Ok(None) };
            remaining = self.diagrams.and_not(&remaining, &set)?;
            attractors.push(CoreAttractor { state, period: period as u32, set });
        }
        Ok(Some(attractors))
    }

    /// A whole state that is in every stage, and whose tracked positions are in `set`.
    fn member(&self, set: &Bdd, stages: &[Stage]) -> Attempt<Vec<bool>> {
        let mut state = vec![false; self.diagrams.positions];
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
        self.diagrams.cube(stage.step.rules.iter().map(|rule| (rule.position, state[rule.position])))
    }

    /// Follows `state` until its tracked positions are on their cycle. Returns the cycle's length and states.
    fn walk_to_cycle(&self, state: &mut [bool], last: &Stage) -> Attempt<(u64, Bdd)> {
        let mut simulator = Simulator::<1>::new(&self.core.network.step);
        let mut step = |state: &mut [bool]| {
            simulator.run(
                &self.core.positions.iter().map(|&position| [state[position].into()]).collect::<Vec<_>>(),
            );
            self.core
                .positions
                .iter()
                .enumerate()
                .for_each(|(plane, &at)| state[at] = simulator.output(plane)[0] & 1 == 1);
        };
        let (mut anchor, mut period, mut window) = (state.to_vec(), 0, 1);
        while period == 0 || last.step.rules.iter().any(|rule| state[rule.position] != anchor[rule.position])
        {
            self.diagrams.check_cancelled()?;
            if period == window {
                if window > limits::WALK_STEPS / 2 {
                    return Err(Error::walk_too_long(limits::WALK_STEPS).into());
                }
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
            let simpler = diagrams.simplify(&set, &last.states)?;
            let Some(before) = last.step.before_within(&simpler, most_nodes.saturating_mul(8), diagrams)?
            else {
                break;
            };
            let larger = diagrams.and(&before, &last.states)?;
            if larger == set {
                return Ok(Some(set));
            }
            set = larger;
        }
        Ok(None)
    }
}
