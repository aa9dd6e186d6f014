//! From the attractors of a reduction's pieces to the cycles of the whole network.

use std::ops::Range;

use kernsmith_runtime::CancelToken;
use num_bigint::BigUint;

use crate::error::Result;
use crate::network::dynamics::{BATCH, Dynamics};
use crate::network::packing::{Key, Packing};
use crate::network::reduction::{Piece, Reduction};
use crate::synchronous::method::basins::{Basin, Quota};

/// Attractors with every state of their cycles, each from its smallest state.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cycles {
    /// What was counted for each, and its cycle's place in `keys`.
    pub(crate) attractors: Vec<(BigUint, Range<usize>)>,
    pub(crate) keys: Vec<u64>,
}

impl Cycles {
    /// The cycles of basins that were counted in the whole network.
    pub(crate) fn of_basins(whole: &Dynamics, basins: Vec<Basin>, cancel: &CancelToken) -> Result<Self> {
        let reduction = Reduction { split: Vec::new(), pieces: Vec::new() };
        let mut builder = CycleBuilder::new(whole, &reduction);
        for basin in basins {
            builder.members.extend_from_slice(&basin.member);
            builder.found.push((basin.states.into(), basin.period));
        }
        builder.finish(cancel)
    }
}

/// Takes the basins of each piece, and then follows a state of each to its cycle in the whole network.
pub(crate) struct CycleBuilder<'a> {
    whole: &'a Dynamics,
    reduction: &'a Reduction,
    quota: Quota,
    /// A state in each attractor's basin, and the attractor's count and period.
    members: Vec<u64>,
    found: Vec<(BigUint, u32)>,
}

impl<'a> CycleBuilder<'a> {
    pub(crate) fn new(whole: &'a Dynamics, reduction: &'a Reduction) -> Self {
        Self { whole, reduction, quota: Quota::default(), members: Vec::new(), found: Vec::new() }
    }

    /// Adds the basins of a piece, once for each of its settings.
    pub(crate) fn add_basins(&mut self, piece: &Piece, basins: Vec<Basin<impl Into<BigUint>>>) -> Result<()> {
        let levels: Vec<u8> = self.whole.packing.fields.iter().map(|field| field.levels).collect();
        self.add_weighted(piece, basins, &self.reduction.weight(piece, &levels))
    }

    pub(crate) fn add_weighted(
        &mut self,
        piece: &Piece,
        basins: Vec<Basin<impl Into<BigUint>>>,
        weight: &BigUint,
    ) -> Result<()> {
        let (fields, packing) = (&self.whole.packing.fields, Packing::of(&piece.network.levels));
        for basin in basins {
            let count = basin.states.into() * weight;
            let mut member = Key::from_elem(0, self.whole.packing.words);
            piece
                .kept
                .iter()
                .zip(packing.unpack(&basin.member))
                .for_each(|(&v, level)| fields[v].set(&mut member, level));
            for mut setting in piece.settings.iter().copied() {
                self.quota.admit(basin.period.into())?;
                for field in self.reduction.split.iter().rev().map(|&variable| fields[variable]) {
                    field.set(&mut member, (setting % u32::from(field.levels)) as u8);
                    setting /= u32::from(field.levels);
                }
                self.members.extend_from_slice(&member);
                self.found.push((count.clone(), basin.period));
            }
        }
        Ok(())
    }

    /// Walks each member to its cycle, which gives the dropped variables their levels.
    pub(crate) fn finish(mut self, cancel: &CancelToken) -> Result<Cycles> {
        const HEAD_START: usize = 24;
        let words = self.whole.packing.words;
        let (mut batch, mut walker) = (self.whole.batch(), self.whole.walker());
        for members in self.members.chunks_mut(BATCH * words) {
            cancel.check()?;
            batch.advance(members, HEAD_START);
        }

        let mut keys =
            Vec::with_capacity(self.found.iter().map(|(_, period)| *period as usize * words).sum());
        let mut attractors = Vec::with_capacity(self.found.len());
        for (key, (count, period)) in self.members.chunks_mut(words).zip(self.found) {
            let start = keys.len();
            // A state is on its cycle once a period's steps bring it back.
            while keys.get(start..start + words) != Some(key) {
                keys.truncate(start);
                for _ in 0..period {
                    cancel.check()?;
                    keys.extend_from_slice(key);
                    walker.step(key);
                }
            }
            let cycle = &mut keys[start..];
            let smallest =
                cycle.chunks(words).enumerate().min_by_key(|(_, key)| *key).map_or(0, |(at, _)| at);
            cycle.rotate_left(smallest * words);
            attractors.push((count, start..keys.len()));
        }
        Ok(Cycles { attractors, keys })
    }
}
