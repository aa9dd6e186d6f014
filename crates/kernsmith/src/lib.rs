//! Write a kernel after the problem is known, compile it at run time, and run it on an NVIDIA GPU or the CPU.
//!
//! ```
//! use kernsmith::{Array, Device, Grid};
//!
//! const SOURCE: &str = "
//!     __global__ void axpy(const float* x, float* y, float a, int n) {
//!         int i = blockIdx.x * blockDim.x + threadIdx.x;
//!         if (i < n) y[i] += a * x[i];
//!     }";
//!
//! let device = Device::best()?;
//! let axpy = device.compile(SOURCE)?.kernel("axpy")?;
//! let x = Array::from_slice(&device, &[1.0f32, 2.0, 3.0])?;
//! let mut y = Array::<f32>::zeros(&device, 3)?;
//! // SAFETY: axpy touches n elements of x and y.
//! unsafe { axpy.launch(Grid::covering(3), (&x, &mut y, 2.0f32, 3i32))? };
//! assert_eq!(y.to_vec()?, [2.0, 4.0, 6.0]);
//! # Ok::<(), kernsmith::Error>(())
//! ```
//!
//! Each library is a module behind a default feature of the same name. The `cudarc` feature, which is off by
//! default, lets kernels take cudarc's slices and run on its streams.

#[cfg(all(
    doctest,
    feature = "ascend",
    feature = "attractors",
    feature = "integrate",
    feature = "replay",
    feature = "sparse"
))]
mod manual;

pub use kernsmith_array::*;
#[cfg(feature = "ascend")]
#[doc(inline)]
pub use kernsmith_ascend as ascend;
#[cfg(feature = "attractors")]
#[doc(inline)]
pub use kernsmith_attractors as attractors;
#[cfg(feature = "integrate")]
#[doc(inline)]
pub use kernsmith_integrate as integrate;
#[cfg(feature = "replay")]
#[doc(inline)]
pub use kernsmith_replay as replay;
pub use kernsmith_runtime::*;
#[cfg(feature = "sparse")]
#[doc(inline)]
pub use kernsmith_sparse as sparse;
