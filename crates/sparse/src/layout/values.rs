//! A matrix's values as opaque items: the numbers themselves, or one-byte codes into a dictionary.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::sample;
use super::survey::Survey;
use crate::matrix::memory::Bytes;
use crate::{Matrix, Result};

const CODES: usize = 256;
const TASK: usize = 1 << 16;

/// One item for each entry. An item of zero bytes, which layouts pad with, always stands for a finite number.
pub(super) struct Values {
    pub items: Arc<Bytes>,
    pub size: usize,
}

impl Values {
    pub fn plain(matrix: &Matrix) -> Self {
        Self { items: matrix.values.clone(), size: matrix.dtype().size() }
    }

    /// The codes, the dictionary and its number of values, if they fit and one of them is finite.
    pub fn coded(matrix: &Matrix) -> Option<(Self, Bytes, usize)> {
        let (plain, entries) = (Self::plain(matrix), matrix.nnz());
        let of_task = |task: usize| plain.distinct(task * TASK..entries.min((task + 1) * TASK));
        let tasks = (0..entries.div_ceil(TASK)).into_par_iter().map(of_task);
        let mut distinct = tasks.try_reduce(Vec::new, |a, b| plain.distinct(a.into_iter().chain(b)))?;
        distinct.sort_by_key(|&entry| (!matrix.value(entry).is_finite(), plain.bits(entry)));
        distinct.first().filter(|&&entry| matrix.value(entry).is_finite())?;

        let mut table = Bytes::zeros(CODES * plain.size);
        let mut code_of = FxHashMap::with_capacity_and_hasher(4 * CODES, Default::default());
        for (code, &entry) in distinct.iter().enumerate() {
            plain.copy(entry, table.cast_mut(), code);
            code_of.insert(plain.bits(entry), code as u8);
        }
        let mut codes = Bytes::zeros(entries);
        codes.cast_mut::<u8>().par_chunks_mut(TASK).enumerate().for_each(|(task, codes)| {
            (task * TASK..).zip(codes).for_each(|(entry, code)| *code = code_of[&plain.bits(entry)]);
        });
        Some((Self { items: Arc::new(codes), size: 1 }, table, distinct.len()))
    }

    /// Whether a sample of the values fits a dictionary.
    pub fn look_few(matrix: &impl Survey) -> Result<bool> {
        let sampled = Vec::from_iter(sample(matrix.nnz(), 1 << 14));
        let values = Self { items: Arc::new(matrix.values_at(&sampled)?), size: matrix.dtype().size() };
        Ok(values.distinct(0..sampled.len()).is_some())
    }

    /// One entry for each distinct item, unless there are too many. Bits are compared, so 0 and -0 differ.
    fn distinct(&self, entries: impl Iterator<Item = usize>) -> Option<Vec<usize>> {
        let mut seen = FxHashSet::default();
        let firsts: Vec<_> = entries.filter(|&entry| seen.insert(self.bits(entry))).take(CODES + 1).collect();
        (firsts.len() <= CODES).then_some(firsts)
    }

    #[inline]
    pub fn bits(&self, entry: usize) -> u128 {
        match self.size {
            1 => self.item::<1>(entry)[0].into(),
            4 => u32::from_ne_bytes(self.item(entry)).into(),
            8 => u64::from_ne_bytes(self.item(entry)).into(),
            _ => u128::from_ne_bytes(self.item(entry)),
        }
    }

    /// Makes the item of `entry` item number `slot` of `target`.
    #[inline]
    pub fn copy(&self, entry: usize, target: &mut [u8], slot: usize) {
        // A copy of known size is one move, where any other is a call.
        match self.size {
            1 => target.as_chunks_mut::<1>().0[slot] = self.item(entry),
            4 => target.as_chunks_mut::<4>().0[slot] = self.item(entry),
            8 => target.as_chunks_mut::<8>().0[slot] = self.item(entry),
            _ => target.as_chunks_mut::<16>().0[slot] = self.item(entry),
        }
    }

    #[inline]
    fn item<const SIZE: usize>(&self, entry: usize) -> [u8; SIZE] {
        self.items.cast::<u8>().as_chunks().0[entry]
    }
}

/// The matrix's distinct values, by rising bits, and their number, if they fit a dictionary and are all finite.
pub(crate) fn finite_dictionary(matrix: &Matrix) -> Option<(Bytes, usize)> {
    let (_, table, used) = Values::coded(matrix)?;
    (0..matrix.nnz()).all(|entry| matrix.value(entry).is_finite()).then_some((table, used))
}
