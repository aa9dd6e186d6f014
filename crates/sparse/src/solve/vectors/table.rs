//! The vectors of a solve, by name.

use kernsmith_array::{Array, DynArray, Storage};
use kernsmith_runtime::{Complex, DType, Device};

use crate::matrix::memory::fits_in_memory;
use crate::matrix::scalar::{Number, with_scalar};
use crate::product::cpu::WORTH_THREADS;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Vector {
    /// The caller's, and only read.
    B,
    /// The caller's.
    X,
    Residual,
    /// A product. No method needs it from one iteration to the next.
    Image,
    /// The iterate with the lowest running residual, while x is worse.
    Best,
    /// The iterate with the lowest true residual so far.
    Kept,
    /// Only read.
    Ones,
    Work(usize),
    /// These lie in one array, so that a kernel can run through them.
    Basis(usize),
}

/// Each vector is allocated on first use, and kept for the next solve.
pub(crate) struct Table {
    pub device: Device,
    pub dtype: DType,
    pub rows: usize,
    named: Vec<Option<DynArray>>,
    basis: Option<DynArray>,
}

impl Table {
    pub fn new(device: &Device, dtype: DType, rows: usize) -> Self {
        Self { device: device.clone(), dtype, rows, named: Vec::new(), basis: None }
    }

    /// # Safety
    /// Both are contiguous, apart, and of the table's size and type. Until [`give_back`](Self::give_back), nothing
    /// else may write `b` or use `x`.
    pub unsafe fn borrow(&mut self, b: &DynArray<impl Storage>, x: &DynArray<impl Storage>) -> Result<()> {
        // SAFETY: the caller lends both.
        let given = unsafe { [alias(b)?.reshape(self.rows)?, alias(x)?.reshape(self.rows)?] };
        self.named.splice(..self.named.len().min(2), given.map(Some));
        Ok(())
    }

    pub fn give_back(&mut self) {
        self.named.iter_mut().take(2).for_each(|vector| *vector = None);
    }

    /// Whether the vectors are long enough for the CPU's threads to share the loops over them.
    pub fn uses_threads(&self) -> bool {
        let is_long = 3 * self.rows * self.dtype.size() >= WORTH_THREADS;
        is_long && !self.device.takes_cuda_path() && self.device.info().multiprocessors > 1
    }

    /// The distance between two vectors of the basis, which keeps each as well aligned as the first.
    pub fn stride(&self) -> usize {
        self.rows.next_multiple_of(64)
    }

    pub fn reserve_basis(&mut self, vectors: usize) -> Result<()> {
        let len = vectors.saturating_mul(self.stride());
        if self.basis.as_ref().is_none_or(|basis| basis.len() < len) {
            self.basis = None;
            self.check_memory(vectors)?;
            self.basis = Some(DynArray::zeros(&self.device, self.dtype, len)?);
        }
        Ok(())
    }

    /// The host would promise the memory, and the process would be killed when it is used.
    pub fn check_memory(&self, vectors: usize) -> Result<()> {
        let needed = vectors.saturating_mul(self.rows * self.dtype.size());
        if self.device.is_gpu() || fits_in_memory(needed) {
            return Ok(());
        }
        let reason =
            format!("there is no memory for the vectors of {} rows: {} GiB", self.rows, needed >> 30);
        Err(Error::Invalid { operation: "solve", reason })
    }

    /// Handles to `written` and to each of `read`, which must be others.
    pub fn get<const N: usize>(
        &mut self,
        written: Vector,
        read: [Option<Vector>; N],
    ) -> Result<(DynArray, [Option<DynArray>; N])> {
        assert!(
            !matches!(written, Vector::B | Vector::Ones) && !read.contains(&Some(written)),
            "{written:?} cannot be written"
        );
        let mut others = [const { None }; N];
        for (other, vector) in others.iter_mut().zip(read) {
            *other = vector.map(|vector| self.handle(vector)).transpose()?;
        }
        Ok((self.handle(written)?, others))
    }

    /// The first `count` vectors of the basis as one array, of which `apart` must not be one.
    pub fn basis(&self, count: usize, apart: Vector) -> Result<DynArray> {
        assert!(!matches!(apart, Vector::Basis(index) if index < count), "{apart:?} is in the basis");
        // SAFETY: it is only read, and only during one operation.
        let whole = unsafe { alias(self.basis.as_ref().expect("the basis was reserved")) }?;
        Ok(whole.slice(0, ..count * self.stride())?)
    }

    /// A handle that serves one operation, and is dropped before the next.
    pub fn handle(&mut self, vector: Vector) -> Result<DynArray> {
        let index = match vector {
            Vector::B => 0,
            Vector::X => 1,
            Vector::Residual => 2,
            Vector::Image => 3,
            Vector::Best => 4,
            Vector::Kept => 5,
            Vector::Ones => 6,
            Vector::Work(index) => 7 + index,
            Vector::Basis(index) => {
                let start = index * self.stride();
                return Ok(self.basis(index + 1, Vector::X)?.slice(0, start..start + self.rows)?);
            }
        };
        if self.named.len() <= index {
            self.named.resize_with(index + 1, || None);
        }
        let array = match &mut self.named[index] {
            Some(array) => array,
            absent if vector == Vector::Ones => absent.insert(with_scalar!(self.dtype, T => {
                Array::from_slice(&self.device, &vec![T::narrow(Complex::ONE); self.rows])?.into_dyn()
            })),
            absent => absent.insert(DynArray::zeros(&self.device, self.dtype, self.rows)?),
        };
        // SAFETY: operations take turns, and `get` keeps what one writes apart from what it reads.
        unsafe { alias(array) }
    }
}

/// # Safety
/// While either handle writes, the other must not be used.
unsafe fn alias(array: &DynArray<impl Storage>) -> Result<DynArray> {
    // SAFETY: the caller keeps the uses apart.
    Ok(DynArray::from_buffer(unsafe { array.buffer().alias() }, array.dtype(), array.layout().clone())?)
}
