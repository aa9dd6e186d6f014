//! The basins of a family's pieces: the core's basins, carried back through the funnel and along each chain.

use std::sync::Arc;

use num_bigint::BigUint;

use super::attractors::CoreAttractor;
use super::family::{Family, Link, Member};
use super::funnel::{Funnel, Stage};
use super::markers::MarkerSets;
use super::step::Step;
use crate::diagram::order::Order;
use crate::diagram::rules::PlacedNetwork;
use crate::diagram::{Attempt, Bdd, Diagrams};
use crate::error::Error;
use crate::limits;
use crate::model::count_states;
use crate::network::packing::{Key, Packing};
use crate::synchronous::method::basins::Basin;

/// All candidate sets are stepped back until they have this many nodes, which shows the one that grows most.
const TRIAL_NODES: usize = 10_000;

/// The basins of each member.
pub(super) fn basins(
    family: &Family,
    funnel: &Funnel,
    attractors: &[CoreAttractor],
    diagrams: &Diagrams,
) -> Attempt<Vec<Vec<Basin<BigUint>>>> {
    let order = &funnel.order;
    if family.members.len() * attractors.len() > limits::ATTRACTORS {
        return Err(Error::too_many_attractors().into());
    }
    let blank = |member: &Member| {
        let basin = |attractor: &CoreAttractor| Basin {
            member: key(member, &attractor.state, order),
            period: attractor.period,
            states: BigUint::ZERO,
        };
        attractors.iter().map(basin).collect()
    };
    let mut basins: Vec<Vec<Basin<BigUint>>> = family.members.iter().map(blank).collect();

    let (batches, stages, leftover) = trial(attractors, funnel, diagrams)?;
    let chains = if batches.is_empty() { Vec::new() } else { ChainSteps::all(family, order, diagrams)? };
    for mut batch in batches {
        stages.iter().rev().try_for_each(|stage| step_back(&mut batch, stage, diagrams))?;
        let mut along = vec![batch.sets.clone()];
        for (chain, basins) in chains.iter().zip(&mut basins) {
            chain.follow(&mut along, diagrams)?;
            for (attractor, states) in
                batch.counts(&along[along.len() - 1], &chain.all_states, chain.planes, diagrams)?
            {
                basins[attractor].states += states;
            }
        }
    }
    if let Some(leftover) = leftover {
        for (member, basins) in family.members.iter().zip(&mut basins) {
            let others: BigUint = basins.iter().map(|basin| &basin.states).sum();
            basins[leftover].states = count_states(&member.whole_piece().network.levels) - others;
        }
    }
    Ok(basins)
}

/// Chooses what to step back: a set for each of a few positions, or one for each attractor but the hardest,
/// whose basin is what the others leave. Returns those sets, their remaining stages, and the attractor left out.
fn trial<'a>(
    attractors: &[CoreAttractor],
    funnel: &'a Funnel,
    diagrams: &Diagrams,
) -> Attempt<(Vec<MarkerSets>, &'a [Stage], Option<usize>)> {
    if attractors.len() == 1 {
        return Ok((Vec::new(), &[], Some(0)));
    }
    let mut values = MarkerSets::of_positions(attractors, funnel, diagrams)?;
    let mut singles: Vec<_> = attractors
        .iter()
        .enumerate()
        .map(|(index, attractor)| MarkerSets::of_attractor(index, attractor))
        .collect();
    for set in singles.iter_mut().chain(&mut values).flat_map(|markers| &mut markers.sets) {
        *set = diagrams.simplify(set, &funnel.last().states)?;
    }
    let nodes = |batches: &[MarkerSets]| batches.iter().map(MarkerSets::nodes).sum::<usize>();
    let mut stages = &funnel.stages[..funnel.stages.len() - 1];
    while let Some((stage, earlier)) = stages.split_last()
        && nodes(&singles) + nodes(values.as_slice()) < TRIAL_NODES
    {
        singles.iter_mut().chain(&mut values).try_for_each(|batch| step_back(batch, stage, diagrams))?;
        stages = earlier;
    }
    let hardest = (0..singles.len()).max_by_key(|&attractor| singles[attractor].nodes()).unwrap_or(0);
    singles.remove(hardest);
    Ok(match values.filter(|values| values.nodes() < nodes(&singles)) {
        Some(values) => (vec![values], stages, None),
        None => (singles, stages, Some(hardest)),
    })
}

/// Only a stage's own states matter there, which leaves room to keep the diagrams small.
fn step_back(batch: &mut MarkerSets, stage: &Stage, diagrams: &Diagrams) -> Attempt<()> {
    batch.sets = before(&batch.sets, &stage.step, &stage.states, diagrams)?;
    Ok(())
}

fn before(sets: &[Bdd], step: &Step, care: &Bdd, diagrams: &Diagrams) -> Attempt<Vec<Bdd>> {
    sets.iter().map(|set| diagrams.simplify(&step.before(set, diagrams)?, care)).collect()
}

/// How a set of the core's states becomes a set of one member's.
struct ChainSteps {
    /// How many networks of its chain the member before has too.
    shared: usize,
    /// The step of each of the others.
    steps: Vec<Step>,
    all_states: Bdd,
    planes: usize,
}

impl ChainSteps {
    fn all(family: &Family, order: &Order, diagrams: &Diagrams) -> Attempt<Vec<Self>> {
        let (mut chains, mut before) = (Vec::new(), &family.members[0].chain[..1]);
        for member in &family.members {
            let shared = std::iter::zip(before, &member.chain).take_while(|(a, b)| Arc::ptr_eq(a, b)).count();
            let own = PlacedNetwork::new(member.whole_piece(), order, diagrams);
            let all_states = own.all_states()?;
            let step = |pair: &[Arc<Link>]| {
                let [to, from] = [0, 1].map(|link| PlacedNetwork::new(&pair[link].piece, order, diagrams));
                Step::new(from.rules(&to.positions, &all_states)?, order, diagrams)
            };
            let steps = member.chain[shared - 1..].windows(2).map(step).collect::<Attempt<_>>()?;
            chains.push(Self { shared, steps, all_states, planes: own.positions.len() });
            before = &member.chain;
        }
        Ok(chains)
    }

    /// `along` has some sets in each network of the last member's chain, and is left with them in this one's.
    fn follow(&self, along: &mut Vec<Vec<Bdd>>, diagrams: &Diagrams) -> Attempt<()> {
        along.truncate(self.shared);
        for step in &self.steps {
            along.push(before(&along[along.len() - 1], step, &self.all_states, diagrams)?);
        }
        Ok(())
    }
}

/// The member's state in which the core is as in `state` and every constant has already spread.
fn key(member: &Member, state: &[bool], order: &Order) -> Key {
    let mut levels: Vec<u8> =
        order.iter().map(|positions| positions.iter().filter(|&&at| state[at]).count() as u8).collect();
    for &(variable, level) in member.chain.iter().flat_map(|link| &link.constants) {
        levels[variable] = level;
    }
    let piece = member.whole_piece();
    Packing::of(&piece.network.levels).pack(piece.kept.iter().map(|&variable| levels[variable]))
}
