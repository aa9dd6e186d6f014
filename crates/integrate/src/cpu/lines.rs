//! Strided host memory of any element type as numbered lines of real numbers, copied to and from blocks of `f64`.
//!
//! The rules have real weights, so a complex line is two real ones.

use std::cmp::Reverse;
use std::marker::PhantomData;
use std::ops::Range;
use std::slice;

use kernsmith_array::{DynArray, DynView, Storage};
use kernsmith_runtime::{DType, Element, Result, bf16, f16};

use super::{GROUP, PITCH};

/// The numbering of the lines that all operands share: neighbours in the samples' memory get consecutive numbers.
pub(super) struct Numbering {
    /// Axes and their extents, the fastest first. `None` is the real and imaginary part.
    axes: Vec<(Option<usize>, usize)>,
    /// Whether neighbouring lines are closer in memory than neighbouring samples.
    pub columns: bool,
}

impl Numbering {
    pub fn new(y: &DynView, along: usize) -> Self {
        let pace = |axis: usize| y.layout().strides()[axis].unsigned_abs();
        let mut others: Vec<_> =
            (0..y.shape().len()).filter(|&axis| axis != along && y.shape()[axis] > 1).collect();
        others.sort_by_key(|&axis| (pace(axis), Reverse(axis)));
        let columns = others.first().is_some_and(|&axis| pace(axis) < pace(along));
        let parts = y.dtype().is_complex().then_some((None, 2));
        let axes =
            parts.into_iter().chain(others.into_iter().map(|axis| (Some(axis), y.shape()[axis]))).collect();
        Self { axes, columns: columns || parts.is_some() }
    }

    pub fn count(&self) -> usize {
        self.axes.iter().map(|&(_, extent)| extent).product()
    }
}

pub(super) struct Lines<'a> {
    address: usize,
    dtype: DType,
    /// In bytes: between samples, and along each axis of the numbering, with its extent.
    along: isize,
    across: Vec<(isize, usize)>,
    length: usize,
    memory: PhantomData<&'a ()>,
}

impl<'a> Lines<'a> {
    /// `array` must have the samples' shape, but for `axis`, which it may lack altogether.
    pub fn new(
        array: &'a DynArray<impl Storage>,
        numbering: &Numbering,
        axis: usize,
        has_axis: bool,
    ) -> Result<Self> {
        array.buffer().as_host()?;
        let (size, strides) = (array.dtype().size() as isize, array.layout().strides());
        let stride = |of: Option<usize>| match of {
            Some(other) => strides[other - usize::from(!has_axis && other > axis)].wrapping_mul(size),
            None => size / 2 * isize::from(array.dtype().is_complex()),
        };
        Ok(Self {
            address: array.address() as usize,
            dtype: array.dtype(),
            along: if has_axis { stride(Some(axis)) } else { 0 },
            across: numbering.axes.iter().map(|&(of, extent)| (stride(of), extent)).collect(),
            length: if has_axis { array.shape()[axis] } else { 1 },
            memory: PhantomData,
        })
    }

    pub fn is_complex(&self) -> bool {
        self.dtype.is_complex()
    }

    pub fn length(&self) -> usize {
        self.length
    }

    /// Copies `samples` of each of `lines` to the start of its row of `block`.
    ///
    /// With `as_positions`, the rows are fit only for [`widths`](Self::widths).
    pub fn read(&self, lines: Range<usize>, samples: Range<usize>, as_positions: bool, block: &mut [f64]) {
        if matches!(self.dtype, DType::F32 | DType::F64) && self.along == self.dtype.size() as isize {
            return self.read_consecutive(lines, samples, block);
        }
        macro_rules! copy {
            ($($dtype:pat => $stored:ty, $convert:expr;)*) => {
                match self.dtype {$(
                    // SAFETY: `visit` gives addresses of elements of the borrowed array, which are aligned.
                    $dtype => self.visit(lines, samples, size_of::<$stored>(), block, |first, address, value| unsafe {
                        let before = if address == first { first } else { address.wrapping_add_signed(-self.along) };
                        *value = $convert(*(address as *const $stored), *(before as *const $stored));
                    }),
                )*}
            };
        }
        let since = |value: i128, before: i128| (if as_positions { value - before } else { value }) as f64;
        copy! {
            DType::F64 | DType::C128 => f64, |value, _| value;
            DType::F32 | DType::C64 => f32, |value, _| f64::from(value);
            DType::F16 => f16, |value, _| f64::from(value);
            DType::BF16 => bf16, |value, _| f64::from(value);
            DType::I64 => i64, |value, before| since(i128::from(value), i128::from(before));
            DType::U64 => u64, |value, before| since(i128::from(value), i128::from(before));
            DType::I32 => i32, |value, _| f64::from(value);
            DType::U32 => u32, |value, _| f64::from(value);
            DType::I16 => i16, |value, _| f64::from(value);
            DType::U16 => u16, |value, _| f64::from(value);
            DType::I8 => i8, |value, _| f64::from(value);
            _ => u8, |value, _| f64::from(value);
        }
    }

    /// The differences between the positions in a row. 64-bit integers were subtracted as they were read, which
    /// keeps close timestamps apart.
    pub fn widths(&self, row: &[f64], widths: &mut [f64]) {
        if matches!(self.dtype, DType::I64 | DType::U64) {
            return widths.copy_from_slice(&row[1..]);
        }
        widths.iter_mut().zip(row.iter().zip(&row[1..])).for_each(|(width, (from, to))| *width = to - from);
    }

    /// The common case, through slices, which the compiler vectorises.
    fn read_consecutive(&self, lines: Range<usize>, samples: Range<usize>, block: &mut [f64]) {
        for (line, row) in lines.zip(block.chunks_mut(PITCH)) {
            if let Some(wide) = self.consecutive::<f64>(line) {
                row[..samples.len()].copy_from_slice(&wide[samples.clone()]);
            } else if let Some(narrow) = self.consecutive::<f32>(line) {
                row.iter_mut()
                    .zip(&narrow[samples.clone()])
                    .for_each(|(value, &narrow)| *value = narrow.into());
            }
        }
    }

    /// A whole line where it is, if its samples are of this type and next to each other.
    pub fn consecutive<T: Element>(&self, line: usize) -> Option<&'a [T]> {
        let fits = self.dtype == T::DTYPE && self.along == size_of::<T>() as isize;
        fits.then(|| match self.length {
            0 => &[],
            // SAFETY: these are consecutive, aligned elements of the borrowed array.
            length => unsafe { slice::from_raw_parts(self.start(line) as *const T, length) },
        })
    }

    /// The reverse of [`read`](Self::read), for floats.
    ///
    /// # Safety
    /// The array must be writable, and nothing else may use these elements meanwhile.
    pub unsafe fn write(&self, lines: Range<usize>, samples: Range<usize>, block: &mut [f64]) {
        // SAFETY: `visit` gives addresses of aligned elements of this size, which the caller leaves to us.
        unsafe {
            match self.dtype.align() {
                4 => self.visit(lines, samples, 4, block, |_, address, value| {
                    *(address as *mut f32) = *value as f32
                }),
                _ => {
                    self.visit(lines, samples, 8, block, |_, address, value| *(address as *mut f64) = *value)
                }
            }
        }
    }

    /// Calls `copy` with the addresses of a line's first chosen sample and of each one, and its place in `block`.
    #[inline]
    fn visit(
        &self,
        lines: Range<usize>,
        samples: Range<usize>,
        size: usize,
        block: &mut [f64],
        copy: impl Fn(usize, usize, &mut f64),
    ) {
        assert!(samples.end <= self.length && lines.len() <= GROUP);
        let mut firsts = [0; GROUP];
        let firsts = &mut firsts[..lines.len()];
        for (first, line) in firsts.iter_mut().zip(lines) {
            *first = self.start(line).wrapping_add_signed(self.along.wrapping_mul(samples.start as isize));
        }
        let at = |first: usize, k: usize| first.wrapping_add_signed(self.along.wrapping_mul(k as isize));
        if firsts.len() > 2 && self.along.unsigned_abs() > 16 {
            for k in 0..samples.len() {
                firsts
                    .iter()
                    .enumerate()
                    .for_each(|(row, &first)| copy(first, at(first, k), &mut block[row * PITCH + k]));
            }
            return;
        }
        for (&first, row) in firsts.iter().zip(block.chunks_mut(PITCH)) {
            let row = row[..samples.len()].iter_mut().enumerate();
            if self.along == size as isize {
                row.for_each(|(k, value)| copy(first, first + k * size, value));
            } else {
                row.for_each(|(k, value)| copy(first, at(first, k), value));
            }
        }
    }

    fn start(&self, mut line: usize) -> usize {
        self.across.iter().fold(self.address, |address, &(stride, extent)| {
            let index = line % extent;
            line /= extent;
            address.wrapping_add_signed(stride * index as isize)
        })
    }
}
