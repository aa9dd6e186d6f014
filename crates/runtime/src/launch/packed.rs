//! A launch's arguments, laid out as the fields of one struct.

use std::ffi::c_void;

use smallvec::SmallVec;

use super::check::Slot;

/// As aligned as any parameter that CUDA knows.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(128))]
struct Chunk([u8; 128]);

/// The bytes of every argument. Up to 256 of them need no allocation.
pub(crate) struct Packed(SmallVec<[Chunk; 2]>);

impl Packed {
    #[inline]
    pub(super) fn zeroed(slots: &[Slot]) -> Self {
        let bytes = slots.last().map_or(0, |slot| slot.bytes.end);
        Self(SmallVec::from_elem(Chunk([0; 128]), bytes.div_ceil(size_of::<Chunk>())))
    }

    #[inline]
    pub(super) fn slot_mut(&mut self, slot: &Slot) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.0)[slot.bytes.clone()]
    }

    /// The address of each argument, as `cuLaunchKernel` takes them. Nothing writes through these.
    #[inline]
    pub(super) fn pointers(&self, slots: &[Slot]) -> SmallVec<[*mut c_void; 16]> {
        let start = self.0.as_ptr().cast::<u8>();
        slots.iter().map(|slot| start.wrapping_add(slot.bytes.start).cast_mut().cast()).collect()
    }
}
