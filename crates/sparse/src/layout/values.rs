//! A matrix's values as opaque items: the numbers themselves, or one-byte codes into a dictionary.

use std::sync::Arc;

use rayon::prelude::*;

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
        let (plain, mut codes) = (Self::plain(matrix), Bytes::zeros(matrix.nnz()));
        // Each task gives codes of its own at first, so that a value is looked up only once.
        let of_task = |(task, codes): (usize, &mut [u8])| {
            let mut own = Distinct::new();
            for (entry, code) in (task * TASK..).zip(codes) {
                *code = own.code(&plain, entry)?;
            }
            Some(own.entries)
        };
        let tasks = codes.cast_mut::<u8>().par_chunks_mut(TASK).enumerate().map(of_task);
        let of_tasks: Vec<_> = tasks.collect::<Option<_>>()?;
        let mut distinct = Distinct::of(&plain, of_tasks.iter().flatten().copied())?.entries;
        distinct.sort_by_key(|&entry| (!matrix.value(entry).is_finite(), plain.bits(entry)));
        distinct.first().filter(|&&entry| matrix.value(entry).is_finite())?;

        let (mut table, mut sorted) = (Bytes::zeros(CODES * plain.size), Distinct::new());
        for &entry in &distinct {
            plain.copy(entry, table.cast_mut(), sorted.code(&plain, entry)?.into());
        }
        let final_codes = |own: &Vec<usize>| own.iter().map(|&entry| sorted.code(&plain, entry)).collect();
        let final_codes: Vec<Vec<u8>> = of_tasks.iter().map(final_codes).collect::<Option<_>>()?;
        codes.cast_mut::<u8>().par_chunks_mut(TASK).zip(final_codes).for_each(|(codes, final_codes)| {
            codes.iter_mut().for_each(|code| *code = final_codes[usize::from(*code)]);
        });
        Some((Self { items: Arc::new(codes), size: 1 }, table, distinct.len()))
    }

    /// Whether a sample of the values fits a dictionary.
    pub fn look_few(matrix: &impl Survey) -> Result<bool> {
        let sampled = Vec::from_iter(sample(matrix.nnz(), 1 << 14));
        let values = Self { items: Arc::new(matrix.values_at(&sampled)?), size: matrix.dtype().size() };
        Ok(Distinct::of(&values, 0..sampled.len()).is_some())
    }

    #[inline(always)]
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

/// Distinct items, numbered as they come. Bits are compared, so 0 and -0 differ.
struct Distinct {
    /// The first entry with each item.
    entries: Vec<usize>,
    /// A hash table of items and their numbers. It is mostly empty, so a search seldom takes a second step.
    table: Vec<Option<(u128, u8)>>,
}

impl Distinct {
    const TABLE_BITS: u32 = 10;

    fn new() -> Self {
        Self { entries: Vec::new(), table: vec![None; 1 << Self::TABLE_BITS] }
    }

    /// `None` if there are too many for a dictionary.
    fn of(values: &Values, mut entries: impl Iterator<Item = usize>) -> Option<Self> {
        let mut all = Self::new();
        entries.all(|entry| all.code(values, entry).is_some()).then_some(all)
    }

    /// The number of the item of `entry`, unless it is one too many.
    #[inline(always)]
    fn code(&mut self, values: &Values, entry: usize) -> Option<u8> {
        let bits = values.bits(entry);
        let hash = (bits as u64 ^ ((bits >> 64) as u64).rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut place = (hash >> (64 - Self::TABLE_BITS)) as usize;
        while let Some((known, code)) = self.table[place] {
            if known == bits {
                return Some(code);
            }
            place = (place + 1) % (1 << Self::TABLE_BITS);
        }
        let code = u8::try_from(self.entries.len()).ok()?;
        self.table[place] = Some((bits, code));
        self.entries.push(entry);
        Some(code)
    }
}

/// The matrix's distinct values, by rising bits, and their number, if they fit a dictionary and are all finite.
pub(crate) fn finite_dictionary(matrix: &Matrix) -> Option<(Bytes, usize)> {
    let (_, table, used) = Values::coded(matrix)?;
    (0..matrix.nnz()).all(|entry| matrix.value(entry).is_finite()).then_some((table, used))
}
