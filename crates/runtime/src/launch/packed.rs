//! A launch's arguments, laid out as the fields of one struct.

use std::ffi::c_void;
use std::ptr::null_mut;

use smallvec::SmallVec;

use super::check::Slot;

/// As aligned as any parameter that CUDA knows.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(128))]
struct Chunk([u8; 128]);

/// The bytes of every argument. Up to 128 of them need no allocation.
pub(crate) struct Packed(SmallVec<[Chunk; 1]>);

impl Packed {
    #[inline]
    pub(super) fn zeroed(slots: &[Slot]) -> Self {
        let bytes = slots.last().map_or(0, |slot| slot.bytes.end);
        let (zero, chunks) = (Chunk([0; 128]), bytes.div_ceil(size_of::<Chunk>()));
        Self(if chunks <= 1 { SmallVec::from_buf([zero]) } else { SmallVec::from_elem(zero, chunks) })
    }

    #[inline]
    pub(super) fn slot_mut(&mut self, slot: &Slot) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.0)[slot.bytes.clone()]
    }

    pub(super) fn slot(&self, slot: &Slot) -> &[u8] {
        &bytemuck::cast_slice(&self.0)[slot.bytes.clone()]
    }

    /// Gives `launch` the address of each argument, as `cuLaunchKernel` takes them. Nothing writes through these.
    #[inline]
    pub(super) fn with_pointers<R>(&self, slots: &[Slot], launch: impl FnOnce(&[*mut c_void]) -> R) -> R {
        let (mut few, mut many) = ([null_mut(); 16], Vec::new());
        let pointers = few.get_mut(..slots.len()).unwrap_or_else(|| {
            many.resize(slots.len(), null_mut());
            &mut many
        });
        let start = self.0.as_ptr().cast::<u8>();
        for (pointer, slot) in pointers.iter_mut().zip(slots) {
            *pointer = start.wrapping_add(slot.bytes.start).cast_mut().cast();
        }
        launch(pointers)
    }
}
