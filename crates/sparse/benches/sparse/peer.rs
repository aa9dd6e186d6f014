//! What the peers share: calling a C library, and the operands of a timed product.

use anyhow::{Context, Result, ensure};
use kernsmith_array::{Array, DynArray};
use kernsmith_runtime::{DType, Device};
use kernsmith_sparse::Matrix;
use libloading::Library;
use rayon::prelude::*;

/// Calls a C function that returns a status, and returns early unless that is 0.
macro_rules! call {
    ($library:expr, $name:expr $(, $argument:expr => $type:ty)* $(,)?) => {{
        let function = $library.get::<unsafe extern "C" fn($($type),*) -> i32>($name)?;
        let status = function($($argument),*);
        anyhow::ensure!(status == 0, "{} failed with status {status}", $name);
    }};
}
pub(crate) use call;

/// Loads the library that `variable` names, or else `default` from the loader's path.
pub fn load(variable: &str, default: &str) -> Result<Library> {
    let path = std::env::var_os(variable).unwrap_or(default.into());
    // SAFETY: these are vendors' libraries, whose initialisers are sound.
    unsafe { Library::new(&path) }.with_context(|| format!("cannot load {default}; name it in {variable}"))
}

pub type Product<'a> = &'a dyn Fn(&DynArray, &mut DynArray) -> Result<()>;

/// x, y, and the answer that y must come to hold.
pub struct Operands {
    pub device: Device,
    pub x: DynArray,
    pub y: DynArray,
    expected: Vec<f64>,
}

impl Operands {
    /// `matrix` is in double precision, whatever `dtype` is.
    pub fn new(device: &Device, matrix: &Matrix, dtype: DType) -> Result<Self> {
        let mut rng = fastrand::Rng::with_seed(7);
        let x: Vec<f64> = (0..matrix.shape()[1]).map(|_| rng.f64() - 0.5).collect();
        let (columns, values) = (matrix.columns(), matrix.values::<f64>()?);
        let row =
            |ends: &[usize]| (ends[0]..ends[1]).map(|entry| values[entry] * x[columns[entry] as usize]).sum();
        let expected = matrix.offsets().par_windows(2).map(row).collect();
        let x = match dtype {
            DType::F32 => {
                Array::from_slice(device, &x.iter().map(|&it| it as f32).collect::<Vec<_>>())?.into_dyn()
            }
            _ => Array::from_slice(device, &x)?.into_dyn(),
        };
        Ok(Self {
            device: device.clone(),
            x,
            y: DynArray::zeros(device, dtype, matrix.shape()[0])?,
            expected,
        })
    }

    /// Checks the answer of `product`, and returns its median time in seconds.
    pub fn time(&mut self, product: impl Fn(&DynArray, &mut DynArray) -> Result<()>) -> Result<f64> {
        Ok(self.time_in_turns([&product])?[0])
    }

    /// Like `time` for several products, which take turns so that a busy machine slows them alike.
    pub fn time_in_turns<const N: usize>(&mut self, products: [Product; N]) -> Result<[f64; N]> {
        for product in products {
            self.y.fill_zero()?;
            product(&self.x, &mut self.y)?;
            self.check()?;
        }
        let (stream, mut times) = (self.device.stream(), [const { Vec::new() }; N]);
        let (turns, batch) = if self.device.is_gpu() { (9, 10) } else { (15, 1) };
        for _ in 0..turns {
            for (product, times) in products.iter().zip(&mut times) {
                // This one wakes its threads and refills the cache.
                product(&self.x, &mut self.y)?;
                let start = stream.record()?;
                (0..batch).try_for_each(|_| product(&self.x, &mut self.y))?;
                times.push(stream.record()?.elapsed_since(&start)? / batch);
            }
        }
        Ok(times.map(|mut times| times.select_nth_unstable(turns / 2).1.as_secs_f64()))
    }

    fn check(&self) -> Result<()> {
        let (found, tolerance) = match self.y.dtype() {
            DType::F32 => {
                (self.y.view().typed::<f32>()?.to_vec()?.into_par_iter().map(f64::from).collect(), 1e-5)
            }
            _ => (self.y.view().typed::<f64>()?.to_vec()?, 1e-13),
        };
        let wrong: f64 = found.par_iter().zip(&self.expected).map(|(a, b)| (a - b).powi(2)).sum();
        let error = (wrong / self.expected.par_iter().map(|it| it * it).sum::<f64>()).sqrt();
        ensure!(error <= tolerance, "the product is wrong by {error:e}");
        Ok(())
    }
}

pub fn value_bytes(matrix: &Matrix) -> Result<&[u8]> {
    Ok(match matrix.dtype() {
        DType::F32 => bytemuck::cast_slice(matrix.values::<f32>()?),
        _ => bytemuck::cast_slice(matrix.values::<f64>()?),
    })
}

pub fn narrow_offsets(matrix: &Matrix) -> Result<Vec<i32>> {
    Ok(matrix.offsets().iter().map(|&offset| offset.try_into()).collect::<Result<_, _>>()?)
}
