//! The inner loops of the layouts that interleave 32 rows, written so that the compiler makes vector code of them.

use crate::Scalar;
use crate::layout::LANES;
use crate::matrix::memory::{Cache, prefetch};

pub(super) type Lanes<T> = [T; LANES];

/// Like [`vectorized`], but for AVX-512 where there is that. With fewer instructions for each cache line, a core has
/// more lines on their way. It slows loops that gather. `work` is told whether it has AVX-512.
#[inline(always)]
pub(super) fn widely_vectorized(work: impl FnOnce(bool)) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512vl") {
        #[target_feature(enable = "avx512bw,avx512vl")]
        fn with_avx512(work: impl FnOnce(bool)) {
            work(true);
        }
        // SAFETY: the processor has those parts of AVX-512.
        return unsafe { with_avx512(work) };
    }
    vectorized(
        #[inline(always)]
        || work(false),
    );
}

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

/// Asks for the memory past `items`. One core cannot fill the bus with its own guesses, and its second cache can wait
/// for more lines than its first.
#[inline(always)]
pub(super) fn prefetch_past<T>(items: *const T) {
    let ahead = |bytes| std::ptr::slice_from_raw_parts(items.wrapping_byte_add(bytes), 1);
    prefetch(ahead(6144), Cache::Second);
    prefetch(ahead(1024), Cache::First);
}

/// The stored values of a layout, a set of lanes at a time.
#[derive(Clone, Copy)]
pub(super) enum LaneValues<'a, T> {
    Plain(&'a [Lanes<T>]),
    Coded(&'a [Lanes<u8>], &'a [T; 256]),
}

impl<T: Scalar> LaneValues<'_, T> {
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
