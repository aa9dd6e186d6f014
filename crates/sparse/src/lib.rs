//! Sparse products specialised to the matrix, and iterative solvers, on an NVIDIA GPU or the CPU.
//!
//! A [`Matrix`] lives on the host. A [`Plan`] looks at it once, stores it on a device in the [`Layout`] that moves
//! the fewest bytes, and multiplies vectors and dense matrices by it. A [`Solver`] solves systems with a plan.
//!
//! ```
//! use kernsmith_array::Array;
//! use kernsmith_runtime::Device;
//! use kernsmith_sparse::{Matrix, Plan, SolveOptions, Solver};
//!
//! let device = Device::best()?;
//! let matrix = Matrix::from_triplets([2, 2], &[0, 0, 1, 1], &[0, 1, 0, 1], &[2.0, -1.0, -1.0, 2.0])?;
//! let plan = Plan::new(&device, &matrix)?;
//!
//! let x = Array::from_slice(&device, &[1.0, 1.0])?;
//! let mut y = Array::<f64>::zeros(&device, 2)?;
//! plan.multiply(&x, &mut y)?;
//! assert_eq!(y.to_vec()?, [1.0, 1.0]);
//!
//! let mut solution = Array::<f64>::zeros(&device, 2)?;
//! let report = Solver::new().solve(&plan, &y, &mut solution, &SolveOptions::new())?;
//! assert!(report.relative_residual <= 1e-8);
//! # Ok::<(), kernsmith_sparse::Error>(())
//! ```

// Each module imports only those above it.
mod outcome;

mod error;

mod matrix;

mod layout;
mod market;

mod product;

mod solve;

pub use error::{Error, Result};
pub use layout::{Layout, PlanOptions};
pub use matrix::Matrix;
pub use matrix::scalar::Scalar;
pub use outcome::{Failure, Report, Unsolved};
pub use product::{Explanation, Output, Plan, Replacement};
pub use solve::{
    AmgOptions, Choice, Method, Multigrid, MultigridLevel, Operator, Preconditioner, SolveOptions, Solver,
    System,
};
