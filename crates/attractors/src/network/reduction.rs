//! Exact reductions: smaller networks whose attractors and basins give those of the whole.
//!
//! A variable that feeds nothing back cannot affect which attractor a state reaches, so dropping it divides
//! every basin by its levels. A variable that keeps its level splits the state space into closed parts; in
//! each, its level is a constant, which cuts connections and lets more variables be dropped.

use kernsmith_runtime::CancelToken;
use num_bigint::BigUint;
use rustc_hash::FxHashMap;

use super::circuit::{Builder, Circuit, Signal};
use super::{Network, plane_ranges};
use crate::error::Result;
use crate::model::count_states;

/// Past this many distinct pieces, or gates in all of them, the remaining inputs are not split on.
const MOST_PIECES: usize = 4096;
const MOST_GATES: usize = 8 << 20;

/// The whole network as pieces. Every setting of the `split` variables belongs to one piece.
pub(crate) struct Reduction {
    pub(crate) split: Vec<usize>,
    pub(crate) pieces: Vec<Piece>,
}

/// What remains of the network under some settings, which are many where inputs mask each other.
pub(crate) struct Piece {
    pub(crate) network: Network,
    /// The variable of the whole that each of the network's stands for.
    pub(crate) kept: Vec<usize>,
    /// Each has the levels of the split variables as its digits, the last one lowest.
    pub(crate) settings: Vec<u32>,
}

impl Reduction {
    /// The network as it is.
    pub(crate) fn none(whole: &Network) -> Self {
        let piece =
            Piece { network: whole.clone(), kept: (0..whole.levels.len()).collect(), settings: vec![0] };
        Self { split: Vec::new(), pieces: vec![piece] }
    }

    /// One piece, without the variables that feed nothing back, other than those in `keep`.
    pub(crate) fn trimmed(whole: &Network, keep: &[usize]) -> Self {
        let mut reduction = Self::none(whole);
        reduction.pieces[0] = reduction.pieces[0].reduced(&[], keep);
        reduction
    }

    /// Trimmed, and split on the variables that keep their level. Their settings must fit in 32 bits.
    pub(crate) fn split(whole: &Network, cancel: &CancelToken) -> Result<Self> {
        let mut reduction = Self::trimmed(whole, &[]);
        for variable in held_variables(whole) {
            let levels = whole.levels[variable];
            let gates: usize = reduction.pieces.iter().map(|piece| piece.network.step.nodes()).sum();
            if reduction.pieces.len() * usize::from(levels) > MOST_PIECES
                || gates * usize::from(levels) > MOST_GATES
            {
                break;
            }
            let mut pieces: Vec<Piece> = Vec::new();
            let mut known: FxHashMap<(Vec<usize>, Circuit), usize> = FxHashMap::default();
            for (piece, level) in
                reduction.pieces.iter().flat_map(|piece| (0..levels).map(move |l| (piece, l)))
            {
                cancel.check()?;
                let part = piece.reduced(&[(variable, level)], &[]);
                let index =
                    *known.entry((part.kept.clone(), part.network.step.clone())).or_insert(pieces.len());
                if index == pieces.len() {
                    pieces.push(Piece { settings: Vec::new(), ..part });
                }
                let extended =
                    piece.settings.iter().map(|setting| setting * u32::from(levels) + u32::from(level));
                pieces[index].settings.extend(extended);
            }
            reduction.pieces = pieces;
            reduction.split.push(variable);
        }
        Ok(reduction)
    }

    /// The states of the whole, under one setting, that each state of `piece` stands for.
    pub(crate) fn weight(&self, piece: &Piece, whole_levels: &[u8]) -> BigUint {
        let split: Vec<u8> = self.split.iter().map(|&variable| whole_levels[variable]).collect();
        count_states(whole_levels) / count_states(&split) / count_states(&piece.network.levels)
    }
}

/// The variables that keep their level: inputs, and those whose rule is their own name.
pub(crate) fn held_variables(network: &Network) -> Vec<usize> {
    let keeps = |plane: usize| network.step.outputs[plane] == Signal::input(plane);
    let planes = plane_ranges(&network.levels);
    (0..planes.len()).filter(|&variable| planes[variable].clone().all(keeps)).collect()
}

impl Piece {
    /// The variables of the whole whose rule is constant, with their levels.
    pub(crate) fn constants(&self) -> Vec<(usize, u8)> {
        let level = |planes: std::ops::Range<usize>| -> Option<u8> {
            self.network.step.outputs[planes].iter().map(|plane| plane.as_constant().map(u8::from)).sum()
        };
        let variables = self.kept.iter().zip(plane_ranges(&self.network.levels));
        variables.filter_map(|(&variable, planes)| Some((variable, level(planes)?))).collect()
    }

    /// The piece with some variables set to levels, and without those that then feed nothing back.
    pub(crate) fn reduced(&self, setting: &[(usize, u8)], keep: &[usize]) -> Self {
        let Network { levels, step, rules } = &self.network;
        let planes = plane_ranges(levels);
        let mut is_free = vec![true; levels.len()];
        let mut inputs = vec![Signal::FALSE; step.inputs];
        let setting = setting
            .iter()
            .map(|&(variable, level)| (self.kept.partition_point(|&kept| kept < variable), level));
        for (variable, level) in setting.clone() {
            is_free[variable] = false;
            (1..)
                .zip(planes[variable].clone())
                .for_each(|(at_least, p)| inputs[p] = Signal::constant(level >= at_least));
        }
        let variables: Vec<usize> = (0..levels.len()).filter(|&variable| is_free[variable]).collect();
        let over = |variables: &[usize]| {
            // A variable that is dropped may read as anything: no remaining rule looks at it.
            let remaining: Vec<usize> =
                variables.iter().flat_map(|&variable| planes[variable].clone()).collect();
            let mut inputs = inputs.clone();
            remaining.iter().enumerate().for_each(|(index, &plane)| inputs[plane] = Signal::input(index));
            let mut builder = Builder::new(remaining.len());
            let next = builder.append(step, &inputs);
            let step = builder.finish(&remaining.iter().map(|&plane| next[plane]).collect::<Vec<_>>());
            Network {
                levels: variables.iter().map(|&variable| levels[variable]).collect(),
                step,
                rules: None,
            }
        };
        let feeds = feeding_back(&over(&variables), |index| keep.contains(&self.kept[variables[index]]));
        let variables: Vec<usize> =
            variables.into_iter().zip(feeds).filter_map(|(v, feeds)| feeds.then_some(v)).collect();
        let kept = variables.iter().map(|&variable| self.kept[variable]).collect();
        let rules = rules.as_ref().map(|rules| rules.reduced(&variables, setting));
        Self { network: Network { rules, ..over(&variables) }, kept, settings: self.settings.clone() }
    }
}

/// Whether each variable is left once those that no remaining rule reads, and that are not to be kept, have gone.
fn feeding_back(Network { levels, step, .. }: &Network, keep: impl Fn(usize) -> bool) -> Vec<bool> {
    let planes = plane_ranges(levels);
    let mut readers = vec![0u32; step.nodes()];
    let reads = step.gates.iter().flat_map(|gate| gate.operands()).chain(step.outputs.iter().copied());
    reads.for_each(|signal| readers[signal.node()] += 1);

    let mut left = vec![true; levels.len()];
    let mut doubtful: Vec<usize> = (0..levels.len()).collect();
    while let Some(variable) = doubtful.pop() {
        let is_read = planes[variable].clone().any(|plane| readers[Signal::input(plane).node()] > 0);
        if is_read || keep(variable) || !std::mem::take(&mut left[variable]) {
            continue;
        }
        let mut released = step.outputs[planes[variable].clone()].to_vec();
        while let Some(node) = released.pop().map(Signal::node) {
            readers[node] -= 1;
            match node.checked_sub(step.first_gate()) {
                _ if readers[node] > 0 || node == 0 => {}
                Some(gate) => released.extend(step.gates[gate].operands()),
                None => doubtful.push(planes.partition_point(|planes| planes.end < node)),
            }
        }
    }
    left
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Model;

    #[test]
    fn drops_chains_of_outputs_and_shares_pieces_between_settings() {
        let model = Model::parse("a, b & u & v\nb, a\nout, a\nfar, out").unwrap();
        let network = Network::of(&model, &CancelToken::new()).unwrap();
        assert_eq!(Reduction::trimmed(&network, &[]).pieces[0].kept, [0, 1, 4, 5]);
        assert_eq!(Reduction::trimmed(&network, &[3]).pieces[0].kept, [0, 1, 2, 3, 4, 5]);

        let reduction = Reduction::split(&network, &CancelToken::new()).unwrap();
        let pieces: Vec<_> =
            reduction.pieces.iter().map(|piece| (&piece.kept[..], &piece.settings[..])).collect();
        assert_eq!(pieces, [(&[][..], &[0, 1, 2][..]), (&[0, 1], &[3])]);
        assert_eq!(reduction.weight(&reduction.pieces[1], &network.levels), 4u8.into());
    }
}
