//! Large host arrays whose element type is known only at run time.

use std::sync::LazyLock;

use bytemuck::Pod;
use rayon::prelude::*;

/// Bytes that are aligned for every element type.
pub(crate) struct Bytes {
    words: Vec<u64>,
    /// The first word in use, which starts a cache line so that vector loads do not straddle two.
    start: usize,
    len: usize,
}

impl Bytes {
    /// `len` zero bytes, whose pages are not touched until they are written.
    pub fn zeros(len: usize) -> Self {
        let mut words = vec![0; len.div_ceil(8) + 7];
        prefer_huge_pages(&mut words);
        Self { start: words.as_ptr().align_offset(64).min(7), words, len }
    }

    pub fn copy_of<T: Pod>(values: &[T]) -> Self {
        Self::join(&[bytemuck::cast_slice(values)])
    }

    /// The parts, one after another.
    pub fn join(parts: &[&[u8]]) -> Self {
        const TASK: usize = 1 << 22;
        let mut joined = Self::zeros(parts.iter().map(|part| part.len()).sum());
        let sources: Vec<_> = parts.iter().flat_map(|part| part.chunks(TASK)).collect();
        let targets = split(joined.cast_mut(), sources.iter().map(|source| source.len()));
        targets.into_par_iter().zip(sources).for_each(|(target, source)| target.copy_from_slice(source));
        joined
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn truncate(&mut self, len: usize) {
        self.words.truncate(self.start + len.div_ceil(8));
        self.words.shrink_to_fit();
        self.len = len;
    }

    #[inline]
    pub fn cast<T: Pod>(&self) -> &[T] {
        bytemuck::cast_slice(&bytemuck::cast_slice::<u64, u8>(&self.words[self.start..])[..self.len])
    }

    pub fn cast_mut<T: Pod>(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(
            &mut bytemuck::cast_slice_mut::<u64, u8>(&mut self.words[self.start..])[..self.len],
        )
    }
}

/// Cuts `whole` into consecutive parts of the given lengths, for threads to fill.
pub(crate) fn split<T>(mut whole: &mut [T], lengths: impl Iterator<Item = usize>) -> Vec<&mut [T]> {
    lengths.map(|len| whole.split_off_mut(..len).expect("the parts fit the whole")).collect()
}

/// Whether the machine, and the container if there is one, has that many bytes at all.
pub(crate) fn fits_in_memory(bytes: usize) -> bool {
    static LIMIT: LazyLock<usize> = LazyLock::new(|| {
        // SAFETY: these calls only read settings.
        let machine =
            unsafe { libc::sysconf(libc::_SC_PHYS_PAGES).saturating_mul(libc::sysconf(libc::_SC_PAGESIZE)) };
        let container = std::fs::read_to_string("/sys/fs/cgroup/memory.max").unwrap_or_default();
        container.trim().parse().unwrap_or(usize::MAX).min(machine as usize)
    });
    bytes <= *LIMIT
}

/// Gives freed memory back to the system. glibc would keep it, in pieces too small for the next large array.
pub(crate) fn release_freed() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it changes no memory that is in use.
    unsafe {
        libc::malloc_trim(0)
    };
}

/// A level of a core's caches.
#[derive(Clone, Copy)]
pub(crate) enum Cache {
    First,
    Second,
}

/// Asks for the cache lines of `items`, which need not exist.
#[inline(always)]
pub(crate) fn prefetch<T>(items: *const [T], cache: Cache) {
    #[cfg(target_arch = "x86_64")]
    for line in (0..items.len() * size_of::<T>()).step_by(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        let line = items.cast::<i8>().wrapping_add(line);
        // SAFETY: a prefetch never faults.
        unsafe {
            match cache {
                Cache::First => _mm_prefetch::<_MM_HINT_T0>(line),
                Cache::Second => _mm_prefetch::<_MM_HINT_T1>(line),
            }
        }
    }
}

/// Faulting in 4 KiB pages would take longer than filling them.
pub(crate) fn prefer_huge_pages<T>(words: &mut [T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = words.as_ptr().align_offset(HUGE_PAGE).min(words.len());
    let aligned = &mut words[skipped..];
    #[cfg(target_os = "linux")]
    if size_of_val(aligned) >= HUGE_PAGE {
        // SAFETY: the range is ours, and this advice does not change its contents.
        unsafe { libc::madvise(aligned.as_mut_ptr().cast(), size_of_val(aligned), libc::MADV_HUGEPAGE) };
    }
}
