//! Integrals of sampled data, with the names and meaning of SciPy's.
//!
//! Each function takes an array with any strides, runs on its device and current stream, reads it once, and
//! computes in `f64`. The result is `f32` or `Complex<f32>` for samples of that precision or less, and otherwise
//! `f64` or `Complex<f64>`. On the CPU no compiler is needed.
//!
//! ```
//! # use kernsmith_array::Array;
//! # use kernsmith_integrate as integrate;
//! use integrate::{Even, Options};
//!
//! # let device = kernsmith_runtime::Device::cpu()?;
//! let cubes = Array::from_slice(&device, &[0, 1, 8, 27, 64, 125, 216, 343, 512, 729])?;
//! let area: f64 = integrate::simpson(&cubes, &Options::new().even(Even::Avg))?.item()?;
//! assert!((area - 1642.5).abs() < 1e-9);
//! # Ok::<(), kernsmith_runtime::Error>(())
//! ```

mod cpu;
mod gpu;
mod integral;
mod options;
mod rule;
mod weights;

use kernsmith_array::{DynArray, Storage};
use kernsmith_runtime::Result;
pub use options::{Even, Options};
pub use weights::{simpson_weights, simpson_weights_2d, trapezoid_weights, trapezoid_weights_2d};

use crate::integral::{integrate, integrate_2d};
use crate::rule::Rule;

/// The trapezoid rule. The result lacks the axis. Fewer than two samples give 0.
pub fn trapezoid(y: &DynArray<impl Storage>, options: &Options) -> Result<DynArray> {
    integrate(Rule::Trapezoid, &y.view(), options)
}

/// Simpson's rule. The result lacks the axis. See [`Even`] for an even number of samples.
pub fn simpson(y: &DynArray<impl Storage>, options: &Options) -> Result<DynArray> {
    integrate(Rule::Simpson(options.even), &y.view(), options)
}

/// Romberg's method, for 2<sup>k</sup> + 1 evenly spaced samples. The result lacks the axis.
pub fn romb(y: &DynArray<impl Storage>, options: &Options) -> Result<DynArray> {
    integrate(Rule::Romberg, &y.view(), options)
}

/// The running integral by the trapezoid rule: one value for each interval, after [`Options::initial`] if given.
pub fn cumulative_trapezoid(y: &DynArray<impl Storage>, options: &Options) -> Result<DynArray> {
    integrate(Rule::CumulativeTrapezoid, &y.view(), options)
}

/// The running integral by Simpson's rule. `x` must rise strictly, and checking that waits for the result.
pub fn cumulative_simpson(y: &DynArray<impl Storage>, options: &Options) -> Result<DynArray> {
    integrate(Rule::CumulativeSimpson, &y.view(), options)
}

/// The trapezoid rule over a two-dimensional grid with spacings `dx` and `dy`.
pub fn trapezoid_2d(z: &DynArray<impl Storage>, dx: f64, dy: f64) -> Result<DynArray> {
    integrate_2d(Rule::Trapezoid, &z.view(), dx, dy)
}

/// Simpson's rule over a two-dimensional grid with spacings `dx` and `dy`.
pub fn simpson_2d(z: &DynArray<impl Storage>, dx: f64, dy: f64, even: Even) -> Result<DynArray> {
    integrate_2d(Rule::Simpson(even), &z.view(), dx, dy)
}
