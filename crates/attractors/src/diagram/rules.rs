//! A network whose planes have positions in the variable order: its states and rules as diagrams.

use rustc_hash::FxHashSet;

use super::order::Order;
use super::{Attempt, Bdd, Diagrams};
use crate::network::circuit::{Gate, Signal};
use crate::network::reduction::Piece;
use crate::network::{Network, plane_ranges};

/// The value that the network's rules give to one position.
pub(crate) struct Rule {
    pub(crate) position: usize,
    pub(crate) function: Bdd,
    pub(crate) support: Vec<usize>,
}

impl Rule {
    pub(crate) fn new(position: usize, function: Bdd) -> Self {
        Self { position, support: Diagrams::support(&function), function }
    }
}

pub(crate) struct PlacedNetwork<'a> {
    pub(crate) network: &'a Network,
    /// The position of each plane.
    pub(crate) positions: Vec<usize>,
    diagrams: &'a Diagrams,
}

impl<'a> PlacedNetwork<'a> {
    pub(crate) fn new(piece: &'a Piece, order: &Order, diagrams: &'a Diagrams) -> Self {
        let positions = piece.kept.iter().flat_map(|&variable| order[variable].clone()).collect();
        Self { network: &piece.network, positions, diagrams }
    }

    /// The values of the planes that stand for a level: no threshold is met without the one below it.
    pub(crate) fn all_states(&self) -> Attempt<Bdd> {
        let diagrams = self.diagrams;
        let mut valid = diagrams.constant(true);
        for plane in plane_ranges(&self.network.levels).into_iter().flat_map(|planes| planes.skip(1)) {
            let (upper, lower) =
                (diagrams.now(self.positions[plane])?, diagrams.now(self.positions[plane - 1])?);
            valid = diagrams.and_not(&valid, &diagrams.and_not(&upper, &lower)?)?;
        }
        Ok(valid)
    }

    /// The rules for the `wanted` positions, in rising order.
    pub(crate) fn rules(&self, wanted: &[usize], all_states: &Bdd) -> Attempt<Vec<Rule>> {
        let diagrams = self.diagrams;
        let wanted: FxHashSet<usize> = wanted.iter().copied().collect();
        let mut outputs: Vec<(usize, Signal)> = std::iter::zip(&self.positions, &self.network.step.outputs)
            .filter_map(|(&position, &output)| wanted.contains(&position).then_some((position, output)))
            .collect();
        outputs.sort_unstable();
        let (positions, outputs): (Vec<usize>, Vec<Signal>) = outputs.into_iter().unzip();
        let step = self.network.step.cone(&outputs);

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
        let rule = |(position, &output)| Ok(Rule::new(position, read(&nodes, output)?));
        positions.into_iter().zip(&step.outputs).map(rule).collect()
    }
}
