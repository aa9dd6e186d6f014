//! Unmapped space around CPU arrays, so that a kernel's overrun is a crash whose array can be named.

use std::ffi::c_void;
use std::ops::Range;

use anyhow::{Result, ensure};
use kernsmith::{Buffer, DynArray, Lender};

/// The unmapped space on each side of an array. It is a multiple of every page size.
const MARGIN: usize = 16 << 20;

/// What CUDA promises of an allocation.
const ALIGNMENT: usize = 256;

struct Mapping(Range<usize>);

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the range is one mapping, whose buffer is gone.
        unsafe { libc::munmap(self.0.start as *mut c_void, self.0.len()) };
    }
}

/// A copy of a contiguous CPU array between two margins, so that an overrun faults instead of damaging other data.
pub fn with_margins(array: &DynArray) -> Result<DynArray> {
    let bytes = array.len() * array.dtype().size();
    let padded = bytes.next_multiple_of(ALIGNMENT);
    let inside = padded.next_multiple_of(64 << 10);
    let (whole, flags) = (inside + 2 * MARGIN, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: a new mapping replaces nothing.
    let start = unsafe { libc::mmap(std::ptr::null_mut(), whole, libc::PROT_NONE, flags, -1, 0) };
    ensure!(start != libc::MAP_FAILED, "cpu is out of memory: could not map {whole} bytes");
    let mapping = Mapping(start as usize..start as usize + whole);
    let first = mapping.0.start + MARGIN;
    // SAFETY: the range lies within the mapping.
    let status = unsafe { libc::mprotect(first as *mut c_void, inside, libc::PROT_READ | libc::PROT_WRITE) };
    ensure!(status == 0, "cpu is out of memory: could not allocate {bytes} bytes");
    let address = (first + inside - padded) as u64;
    // SAFETY: the memory is zeroed, and belongs to the owner alone.
    let mut buffer =
        unsafe { Buffer::from_raw(array.device(), address, bytes, Lender::new().owner(mapping)) }?;
    buffer.copy_from(0, array.buffer(), 0..bytes)?;
    Ok(DynArray::from_buffer(buffer, array.dtype(), array.layout().clone())?)
}

/// The margins of an array from [`with_margins`], each with the side that it is on.
pub fn around(array: &DynArray) -> [(Range<usize>, &'static str); 2] {
    let start = array.buffer().address() as usize;
    let end = start + array.buffer().len();
    [(start - MARGIN..start, "before the start"), (end..end + MARGIN, "past the end")]
}
