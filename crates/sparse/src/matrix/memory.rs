//! Large host arrays whose element type is known only at run time.

use std::alloc::{Layout, handle_alloc_error};
use std::sync::LazyLock;

use bytemuck::Pod;
use rayon::prelude::*;

/// From this many bytes on, an array has pages of its own. Once it was freed, glibc would keep it for each thread.
const WORTH_MAPPING: usize = 1 << 20;
/// A multiple of every size of page.
const PAGES: usize = 1 << 16;

/// Bytes that start a cache line, so that they are aligned for every element type and vector loads do not straddle two.
pub(crate) struct Bytes {
    start: *mut u8,
    len: usize,
    owner: Owner,
}

enum Owner {
    Heap { _bytes: Vec<u8> },
    Mapping { len: usize },
}

// SAFETY: it owns its bytes, as a `Vec` does.
unsafe impl Send for Bytes {}
// SAFETY: they change only through a mutable borrow.
unsafe impl Sync for Bytes {}

impl Bytes {
    /// `len` zero bytes, whose pages are not touched until they are written.
    pub fn zeros(len: usize) -> Self {
        if len < WORTH_MAPPING {
            return Self::scratch(len);
        }
        let layout = Layout::from_size_align(len, PAGES).expect("the size fits an address").pad_to_align();
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new anonymous mapping changes no other memory.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), layout.size(), access, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            handle_alloc_error(layout);
        }
        let mut bytes = Self { start: start.cast(), len, owner: Owner::Mapping { len: layout.size() } };
        prefer_huge_pages(bytes.cast_mut::<u8>());
        bytes
    }

    /// `len` zero bytes for one call. The allocator keeps their pages, which the next call then need not fault in.
    pub fn scratch(len: usize) -> Self {
        let mut bytes = vec![0u8; len + 63];
        prefer_huge_pages(&mut bytes);
        let start = bytes.as_mut_ptr().map_addr(|address| address.next_multiple_of(64));
        Self { start, len, owner: Owner::Heap { _bytes: bytes } }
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
        self.len = self.len.min(len);
        self.unmap_from(self.len.next_multiple_of(PAGES));
    }

    #[inline]
    pub fn cast<T: Pod>(&self) -> &[T] {
        // SAFETY: the owner holds `len` bytes from the start.
        bytemuck::cast_slice(unsafe { std::slice::from_raw_parts(self.start, self.len) })
    }

    pub fn cast_mut<T: Pod>(&mut self) -> &mut [T] {
        // SAFETY: the owner holds `len` bytes from the start, and they are borrowed mutably.
        bytemuck::cast_slice_mut(unsafe { std::slice::from_raw_parts_mut(self.start, self.len) })
    }

    /// `kept` must be a multiple of [`PAGES`], past which nothing is used again.
    fn unmap_from(&mut self, kept: usize) {
        if let Owner::Mapping { len } = &mut self.owner
            && kept < *len
        {
            // SAFETY: these pages are ours, and nothing borrows them.
            unsafe { libc::munmap(self.start.add(kept).cast(), *len - kept) };
            *len = kept;
        }
    }
}

impl Drop for Bytes {
    fn drop(&mut self) {
        self.unmap_from(0);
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
