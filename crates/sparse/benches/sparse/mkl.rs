//! MKL's inspector-executor product, before and after `mkl_sparse_optimize`.

use std::ffi::c_void;

use anyhow::Result;
use kernsmith_runtime::DType;
use kernsmith_sparse::Matrix;
use libloading::Library;

use crate::peer::{self, Operands, Product, call};

type Handle = *mut c_void;
const NOT_TRANSPOSED: i32 = 10;

#[repr(C)]
struct Description([i32; 3]);
const GENERAL: Description = Description([20, 40, 50]);

pub struct Mkl(Library);

impl Mkl {
    pub fn load(threads: usize) -> Result<Self> {
        let library = peer::load("MKL_LIBRARY", "libmkl_rt.so")?;
        // SAFETY: the signature is that of mkl_service.h.
        unsafe { library.get::<unsafe extern "C" fn(i32)>("MKL_Set_Num_Threads")?(threads as i32) };
        Ok(Self(library))
    }

    /// The times of `ours`, of plain CSR, and of the better of that and the optimised one.
    ///
    /// Set `KMP_BLOCKTIME=1`, or MKL's threads spin through our turn.
    pub fn times(&self, ours: Product, matrix: &Matrix, operands: &mut Operands) -> Result<[f64; 3]> {
        let (library, mut handles) = (&self.0, [std::ptr::null_mut(); 2]);
        let (offsets, [rows, columns]) = (peer::narrow_offsets(matrix)?, matrix.shape().map(|it| it as i32));
        let single = matrix.dtype() == DType::F32;
        let create = if single { "mkl_sparse_s_create_csr" } else { "mkl_sparse_d_create_csr" };
        // SAFETY: the signatures are those of mkl_spblas.h, and the arrays outlive the handle, which only reads them.
        unsafe {
            for a in &mut handles {
                call!(library, create, a => *mut Handle, 0 => i32, rows => i32, columns => i32,
                    offsets.as_ptr() => *const i32, offsets[1..].as_ptr() => *const i32,
                    matrix.columns().as_ptr() => *const u32, peer::value_bytes(matrix)?.as_ptr() => *const u8);
            }
            let (x, y) = (operands.x.buffer().address(), operands.y.buffer().address());
            let product = |a| {
                match single {
                    true => call!(library, "mkl_sparse_s_mv", NOT_TRANSPOSED => i32, 1.0 => f32, a => Handle,
                        GENERAL => Description, x => u64, 0.0 => f32, y => u64),
                    false => {
                        call!(library, "mkl_sparse_d_mv", NOT_TRANSPOSED => i32, 1.0 => f64, a => Handle,
                        GENERAL => Description, x => u64, 0.0 => f64, y => u64)
                    }
                }
                Ok(())
            };
            call!(library, "mkl_sparse_set_mv_hint", handles[1] => Handle, NOT_TRANSPOSED => i32,
                GENERAL => Description, 100_000 => i32);
            call!(library, "mkl_sparse_optimize", handles[1] => Handle);
            let [ours, plain, optimised] =
                operands.time_in_turns([ours, &|_, _| product(handles[0]), &|_, _| product(handles[1])])?;
            for a in handles {
                call!(library, "mkl_sparse_destroy", a => Handle);
            }
            Ok([ours, plain, plain.min(optimised)])
        }
    }
}
