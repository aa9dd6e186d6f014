//! cuSPARSE called directly, with preprocessing and reused buffers: CSR, COO and sliced ELL.

use std::ffi::c_void;
use std::ptr::{from_ref, null_mut};

use anyhow::Result;
use kernsmith_runtime::{Buffer, DType, Device};
use kernsmith_sparse::Matrix;
use libloading::Library;
use rayon::prelude::*;

use crate::peer::{self, Operands, call};

type Handle = *mut c_void;
const INDEX_32: i32 = 2;
const CSR_ALGORITHMS: [i32; 2] = [2, 3];
const COO_ALGORITHMS: [i32; 2] = [1, 4];
const SELL_ALGORITHM: i32 = 5;
const SLICE: usize = 32;

pub struct Cusparse {
    library: Library,
    handle: Handle,
}

/// The addresses of a format's three arrays, and what else describes it.
#[derive(Clone, Copy)]
enum Format {
    Csr([u64; 3]),
    Coo([u64; 3]),
    Sell([u64; 3], i64),
}

impl Cusparse {
    pub fn load(device: &Device) -> Result<Self> {
        let (library, mut handle) = (peer::load("CUSPARSE_LIBRARY", "libcusparse.so.12")?, null_mut());
        let stream = device.stream().as_raw().unwrap_or(null_mut());
        // SAFETY: the signatures are those of cusparse.h.
        unsafe {
            call!(library, "cusparseCreate", &raw mut handle => *mut Handle);
            call!(library, "cusparseSetStream", handle => Handle, stream => Handle);
        }
        Ok(Self { library, handle })
    }

    /// The best time with CSR or COO, and the best with sliced ELL too.
    pub fn times(&self, matrix: &Matrix, operands: &mut Operands) -> Result<[f64; 2]> {
        let device = operands.device.clone();
        let offsets = Buffer::from_slice(&device, &peer::narrow_offsets(matrix)?)?;
        let mut rows = Vec::with_capacity(matrix.nnz());
        matrix.offsets()[1..].iter().zip(0u32..).for_each(|(&end, row)| rows.resize(end, row));
        let rows = Buffer::from_slice(&device, &rows)?;
        let columns = Buffer::from_slice(&device, matrix.columns())?;
        let values = Buffer::from_slice(&device, peer::value_bytes(matrix)?)?;
        let mut best = f64::INFINITY;
        for (csr, coo) in CSR_ALGORITHMS.into_iter().zip(COO_ALGORITHMS) {
            let format = Format::Csr([&offsets, &columns, &values].map(Buffer::address));
            best = best.min(self.time(matrix, format, csr, operands)?);
            let format = Format::Coo([&rows, &columns, &values].map(Buffer::address));
            best = best.min(self.time(matrix, format, coo, operands)?);
        }
        let Some(sliced) = sliced_ell(&device, matrix)? else { return Ok([best; 2]) };
        let format = Format::Sell(sliced.each_ref().map(Buffer::address), sliced[1].len() as i64 / 4);
        Ok([best, best.min(self.time(matrix, format, SELL_ALGORITHM, operands)?)])
    }

    fn time(&self, matrix: &Matrix, format: Format, algorithm: i32, operands: &mut Operands) -> Result<f64> {
        let (library, [rows, columns], nnz) =
            (&self.library, matrix.shape().map(|it| it as i64), matrix.nnz() as i64);
        let (kind, one): (i32, *const c_void) = match matrix.dtype() {
            DType::F32 => (0, from_ref(&1f32).cast()),
            _ => (1, from_ref(&1f64).cast()),
        };
        let (mut a, mut x, mut y, mut size) = (null_mut(), null_mut(), null_mut(), 0usize);
        macro_rules! product {
            ($name:literal, $last:expr => $type:ty) => {
                call!(library, $name, self.handle => Handle, 0 => i32, one => *const c_void, a => Handle, x => Handle,
                    &0f64 => &f64, y => Handle, kind => i32, algorithm => i32, $last => $type)
            };
        }
        // SAFETY: the signatures are those of cusparse.h, and the arrays outlive the descriptors.
        unsafe {
            match format {
                Format::Csr([i, j, v]) => {
                    call!(library, "cusparseCreateCsr", &raw mut a => *mut Handle, rows => i64,
                    columns => i64, nnz => i64, i => u64, j => u64, v => u64, INDEX_32 => i32, INDEX_32 => i32,
                    0 => i32, kind => i32)
                }
                Format::Coo([i, j, v]) => {
                    call!(library, "cusparseCreateCoo", &raw mut a => *mut Handle, rows => i64,
                    columns => i64, nnz => i64, i => u64, j => u64, v => u64, INDEX_32 => i32, 0 => i32, kind => i32)
                }
                Format::Sell([i, j, v], slots) => {
                    call!(library, "cusparseCreateSlicedEll", &raw mut a => *mut Handle,
                    rows => i64, columns => i64, nnz => i64, slots => i64, SLICE as i64 => i64, i => u64, j => u64,
                    v => u64, INDEX_32 => i32, INDEX_32 => i32, 0 => i32, kind => i32)
                }
            }
            for (descriptor, vector) in [(&raw mut x, &operands.x), (&raw mut y, &operands.y)] {
                call!(library, "cusparseCreateDnVec", descriptor => *mut Handle, vector.len() as i64 => i64,
                    vector.buffer().address() => u64, kind => i32);
            }
            product!("cusparseSpMV_bufferSize", &raw mut size => *mut usize);
            let workspace = Buffer::zeros(&operands.device, size)?;
            product!("cusparseSpMV_preprocess", workspace.address() => u64);
            let time = operands.time(|_, _| {
                product!("cusparseSpMV", workspace.address() => u64);
                Ok(())
            })?;
            call!(library, "cusparseDestroySpMat", a => Handle);
            call!(library, "cusparseDestroyDnVec", x => Handle);
            call!(library, "cusparseDestroyDnVec", y => Handle);
            Ok(time)
        }
    }
}

/// Slice offsets, columns and values, unless padding would triple the matrix.
fn sliced_ell(device: &Device, matrix: &Matrix) -> Result<Option<[Buffer; 3]>> {
    let (offsets, size, rows) = (matrix.offsets(), matrix.dtype().size(), matrix.shape()[0]);
    let rows_of = |slice: usize| slice * SLICE..rows.min((slice + 1) * SLICE);
    let mut starts = vec![0];
    for slice in 0..rows.div_ceil(SLICE) {
        starts.push(
            starts[slice]
                + SLICE * rows_of(slice).map(|row| offsets[row + 1] - offsets[row]).max().unwrap_or(0),
        );
    }
    let slots = starts[starts.len() - 1];
    if slots > 3 * matrix.nnz() {
        return Ok(None);
    }
    let (mut columns, mut values, given) =
        (vec![0i32; slots], vec![0u8; slots * size], peer::value_bytes(matrix)?);
    let (mut columns_left, mut values_left) = (&mut columns[..], &mut values[..]);
    let cut = |len: usize| columns_left.split_off_mut(..len).zip(values_left.split_off_mut(..len * size));
    let slices: Vec<_> = starts.windows(2).map(|ends| ends[1] - ends[0]).filter_map(cut).collect();
    slices.into_par_iter().enumerate().for_each(|(slice, (columns, values))| {
        columns.fill(-1);
        for row in rows_of(slice) {
            for (entry, slot) in (offsets[row]..offsets[row + 1]).zip((row % SLICE..).step_by(SLICE)) {
                columns[slot] = matrix.columns()[entry] as i32;
                values[slot * size..][..size].copy_from_slice(&given[entry * size..][..size]);
            }
        }
    });
    let starts: Vec<_> = starts.into_iter().map(i32::try_from).collect::<Result<_, _>>()?;
    let upload = |bytes: &[u8]| Buffer::from_slice(device, bytes);
    Ok(Some([
        upload(bytemuck::cast_slice(&starts))?,
        upload(bytemuck::cast_slice(&columns))?,
        upload(&values)?,
    ]))
}
