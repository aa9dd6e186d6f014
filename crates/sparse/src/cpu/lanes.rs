//! The inner loops of the layouts that interleave 32 rows, written so that the compiler makes vector code of them.

use crate::Scalar;
use crate::layout::LANES;
use crate::memory::prefetch;

pub(super) type Lanes<T> = [T; LANES];

/// Runs `work`, compiled for AVX2 where the processor has it. All that it calls must be inlined to gain from that.
#[inline(always)]
pub(super) fn vectorized(work: impl FnOnce()) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2(work: impl FnOnce()) {
            work();
        }
        // SAFETY: the processor has AVX2.
        return unsafe { with_avx2(work) };
    }
    work();
}

/// Asks for the memory a little past `items`. One core cannot fill the bus with its own guesses.
#[inline(always)]
pub(super) fn prefetch_past<T>(items: *const T) {
    const AHEAD: usize = 2048;
    prefetch(std::ptr::slice_from_raw_parts(items.wrapping_byte_add(AHEAD), 1));
}

/// The stored values of a layout, a set of lanes at a time.
#[derive(Clone, Copy)]
pub(super) enum Stored<'a, T> {
    Plain(&'a [Lanes<T>]),
    Coded(&'a [Lanes<u8>], &'a [T; 256]),
}

impl<T: Scalar> Stored<'_, T> {
    /// Adds set number `index` times `x` to `sums`.
    #[inline(always)]
    pub fn add_product(self, index: usize, x: &Lanes<T>, sums: &mut Lanes<T>) {
        match self {
            Self::Plain(values) => {
                let values = &values[index];
                prefetch_past(values);
                add(sums, |lane| values[lane] * x[lane]);
            }
            Self::Coded(codes, dictionary) => {
                let codes = &codes[index];
                add(sums, |lane| dictionary[usize::from(codes[lane])] * x[lane]);
            }
        }
    }
}

/// Adds `term(lane)` to each sum.
#[inline(always)]
pub(super) fn add<T: Scalar>(sums: &mut Lanes<T>, term: impl Fn(usize) -> T) {
    update(sums, |lane, sum| sum + term(lane));
}

/// Eight lanes are read before any is written, so the compiler need not prove that the arrays are separate.
#[inline(always)]
pub(super) fn update<T: Scalar>(lanes: &mut Lanes<T>, next: impl Fn(usize, T) -> T) {
    for (group, values) in lanes.as_chunks_mut::<8>().0.iter_mut().enumerate() {
        let mut updated = *values;
        for (lane, value) in updated.iter_mut().enumerate() {
            *value = next(8 * group + lane, *value);
        }
        *values = updated;
    }
}
