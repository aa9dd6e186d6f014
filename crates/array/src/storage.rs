//! How an array holds its memory: owning a [`Buffer`], or borrowing as `&` or `&mut` would.

use std::marker::PhantomData;

use kernsmith_runtime::Buffer;

/// Memory that an array can read: a [`Buffer`], [`Shared`] or [`Exclusive`].
pub trait Storage: sealed::Read {}

/// Memory that an array can also write: a [`Buffer`] or [`Exclusive`].
pub trait StorageMut: Storage + sealed::Write {}

/// Memory borrowed for reading.
#[derive(Debug)]
pub struct Shared<'a>(pub(crate) Buffer, pub(crate) PhantomData<&'a Buffer>);

/// Memory borrowed for reading and writing.
// Its buffer is never handed out as `&mut`, through which it could be swapped out to outlive the borrow.
#[derive(Debug)]
pub struct Exclusive<'a>(pub(crate) Buffer, pub(crate) PhantomData<&'a mut Buffer>);

impl Storage for Buffer {}
impl Storage for Shared<'_> {}
impl Storage for Exclusive<'_> {}
impl StorageMut for Buffer {}
impl StorageMut for Exclusive<'_> {}

mod sealed {
    use super::{Buffer, Exclusive, Shared};

    pub trait Read {
        fn memory(&self) -> &Buffer;
    }

    pub trait Write {
        fn memory_mut(&mut self) -> &mut Buffer;
    }

    impl Read for Buffer {
        #[inline]
        fn memory(&self) -> &Buffer {
            self
        }
    }

    impl Read for Shared<'_> {
        #[inline]
        fn memory(&self) -> &Buffer {
            &self.0
        }
    }

    impl Read for Exclusive<'_> {
        #[inline]
        fn memory(&self) -> &Buffer {
            &self.0
        }
    }

    impl Write for Buffer {
        #[inline]
        fn memory_mut(&mut self) -> &mut Buffer {
            self
        }
    }

    impl Write for Exclusive<'_> {
        #[inline]
        fn memory_mut(&mut self) -> &mut Buffer {
            &mut self.0
        }
    }
}
