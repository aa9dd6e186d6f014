//! New values for an encoded matrix: where each slot's value comes from, and copying it from there.

use std::sync::Arc;

use rayon::prelude::*;

use super::sliced::{SLICES_PER_TASK, Slices};
use super::{Backend, Design, Encoded, LANES, Part, Target, Values};
use crate::matrix::memory::{Bytes, Cache, prefetch, split};
use crate::matrix::scalar::with_scalar;
use crate::{Matrix, Result, Scalar};

/// The entries that are copied and then scattered while they are still in the cache.
const TASK: usize = 1 << 14;

/// The longest rows that are dealt a step at a time.
const FEW_STEPS: usize = 5;
/// Longer rows are dealt so many at a time, so that one store writes several values.
const TOGETHER: usize = 4;

/// For each slot of a part's values, its entry as a `u32` that counts from 1, or 0 for padding.
pub(crate) struct Sources {
    /// `None` in the general layout, whose values are in the matrix's order, and in the CPU's slices.
    pub main: Option<Bytes>,
    pub rest: Option<Bytes>,
}

impl Sources {
    /// Found by encoding the entries' numbers in place of their values. The design must have no constants.
    pub fn find(matrix: &Matrix, design: &Design, target: Target) -> Result<Option<Self>> {
        if *design == Design::General {
            return Ok(Some(Self { main: None, rest: None }));
        }
        let Ok(entries) = u32::try_from(matrix.nnz()) else { return Ok(None) };
        let mut numbers = Bytes::zeros(matrix.nnz() * size_of::<u32>());
        numbers.cast_mut().iter_mut().zip(1..=entries).for_each(|(slot, number)| *slot = number);
        let numbers = Values { items: Arc::new(numbers), size: size_of::<u32>() };
        let Encoded { mut main, rest, .. } = Encoded::of_items(matrix, design, numbers, target)?;
        let is_needed = target.backend == Backend::Gpu || !matches!(main, Part::Sliced(_));
        let main =
            main.own_values().filter(|_| is_needed).map(|values| std::mem::replace(values, Bytes::zeros(0)));
        Ok(Some(Self { main, rest: rest.and_then(|rest| Arc::into_inner(rest.values)) }))
    }
}

impl Part {
    /// The general layout shares the matrix's.
    fn own_values(&mut self) -> Option<&mut Bytes> {
        match self {
            Self::General(_) => None,
            Self::Diagonal(part) => Some(&mut part.values),
            Self::Sliced(part) => Some(&mut part.values),
            Self::Tiled(part) => Some(&mut part.values),
        }
    }
}

impl Encoded {
    /// Gives this and the `matrix` that it was made from the bytes of new values. It must have no dictionary.
    pub fn scatter(&mut self, matrix: &mut Matrix, sources: &Sources, given: &[u8]) {
        if let Part::General(part) = &mut self.main {
            part.values = Arc::new(Bytes::zeros(0));
        }
        if Arc::get_mut(&mut matrix.values).is_none() {
            matrix.values = Arc::new(Bytes::zeros(given.len()));
        }
        with_scalar!(matrix.dtype(), T => {
            let given: &[T] = bytemuck::cast_slice(given);
            let mut values = std::mem::replace(&mut matrix.values, Arc::new(Bytes::zeros(0)));
            let copy = Arc::get_mut(&mut values).expect("it was just made unique").cast_mut();
            if let Part::Sliced(part) = &mut self.main {
                copy_and_deal(given, copy, matrix.offsets(), part);
            } else {
                let (slots, entries) = (self.main.own_values().map(Bytes::cast_mut), sources.main.as_ref().map(Bytes::cast));
                copy_and_gather(given, copy, slots.unwrap_or_default(), entries.unwrap_or_default());
            }
            matrix.values = values;
            if let Some((rest, entries)) = self.rest.as_mut().zip(sources.rest.as_ref()) {
                let slots = Arc::get_mut(&mut rest.values).expect("the split entries have values of their own");
                copy_and_gather(given, &mut [], slots.cast_mut(), entries.cast());
            }
        });
        if let Part::General(part) = &mut self.main {
            part.values = matrix.values.clone();
        }
    }
}

/// Layouts keep roughly to the order of the rows, so a share of the slots takes from the same share of the entries.
fn copy_and_gather<T: Scalar>(given: &[T], copy: &mut [T], slots: &mut [T], sources: &[u32]) {
    let (tasks, entries, count) = (copy.len().max(slots.len()).div_ceil(TASK), copy.len(), slots.len());
    let start = |task: usize, len: usize| (task as u128 * len as u128 / tasks as u128) as usize;
    let shares = |len| (0..tasks).map(move |task| start(task + 1, len) - start(task, len));
    let work = split(copy, shares(entries)).into_par_iter().zip(split(slots, shares(count)));
    work.enumerate().for_each(|(task, (copy, slots))| {
        copy.copy_from_slice(&given[start(task, entries)..][..copy.len()]);
        for (slot, &source) in slots.iter_mut().zip(&sources[start(task, count)..]) {
            *slot = given.get((source as usize).wrapping_sub(1)).copied().unwrap_or(T::zeroed());
        }
    });
}

/// Slices keep the start of each row in order, so they need no sources. Their padding stays zero.
fn copy_and_deal<T: Scalar>(given: &[T], copy: &mut [T], offsets: &[usize], part: &mut Slices) {
    let (outline, block) = (&part.outline, part.outline.slicing.block);
    let offset = |row: usize| offsets[row.min(offsets.len() - 1)];
    let start = |slice: usize| offset(slice * LANES * block);
    let slots = outline.shares(part.values.cast_mut::<[T; LANES]>(), block * block);
    let firsts = (0..outline.slices.len()).step_by(SLICES_PER_TASK);
    let copies = split(copy, firsts.map(|first| start(first + SLICES_PER_TASK) - start(first)));
    slots.into_par_iter().zip(copies).enumerate().for_each(|(task, (mut slots, copy))| {
        let first = task * SLICES_PER_TASK;
        copy.copy_from_slice(&given[start(first)..][..copy.len()]);
        for slice in (first..outline.slices.len()).take(SLICES_PER_TASK) {
            let own = slots
                .split_off_mut(..outline.slices[slice].steps as usize * block * block)
                .expect("it has a share");
            if block == 1 && own.len() <= FEW_STEPS {
                let starts = std::array::from_fn(|lane| offset(outline.block_row(slice, lane)));
                deal_short_rows(given, starts, &outline.lengths[slice], own);
                continue;
            }
            for lane in (0..LANES).step_by(TOGETHER) {
                // The next slice is asked for a share at a time, so that its memory comes while this one is filled.
                let share = slots.as_ptr().cast::<T>().wrapping_add(lane * own.len());
                prefetch(std::ptr::slice_from_raw_parts(share, TOGETHER * own.len()), Cache::Second);
                for within in 0..block {
                    let rows = std::array::from_fn(|i| {
                        let start = offset(outline.block_row(slice, lane + i) * block + within);
                        &given[start..][..usize::from(outline.lengths[slice][lane + i]) * block]
                    });
                    deal_rows(rows, lane, own.get_mut(within..).unwrap_or_default(), block);
                }
            }
        }
    });
}

/// Entry `index` of each row goes to `slots[index * stride]`. Rows are taken together as far as the shortest goes.
fn deal_rows<T: Scalar>(rows: [&[T]; TOGETHER], first_lane: usize, slots: &mut [[T; LANES]], stride: usize) {
    let shortest = rows.iter().map(|row| row.len()).min().unwrap_or(0);
    let heads = rows.map(|row| &row[..shortest]);
    for index in 0..shortest {
        slots[index * stride][first_lane..][..TOGETHER].copy_from_slice(&heads.map(|head| head[index]));
    }
    for (lane, row) in (first_lane..).zip(rows) {
        for (index, &value) in row.iter().enumerate().skip(shortest) {
            slots[index * stride][lane] = value;
        }
    }
}

/// A loop along each short row would mispredict its end, which costs more than the copying.
fn deal_short_rows<T: Scalar>(
    given: &[T],
    starts: [usize; LANES],
    lengths: &[u16; LANES],
    slots: &mut [[T; LANES]],
) {
    for (step, slots) in slots.iter_mut().enumerate() {
        for ((slot, start), &length) in slots.iter_mut().zip(starts).zip(lengths) {
            let is_entry = step < usize::from(length);
            *slot = given[(start + step).min(given.len() - 1)].keep_if(is_entry);
        }
    }
}
