//! The elementwise, reduction and scan generators: typed parameters and a line of C become a tuned kernel.
//!
//! A call binds its operands to the parameters (`binding`), folds their axes into a batch of planes (`axes`), cuts
//! those into tiles (`plan`), and launches a kernel that is rendered once for each set of types (`program`).

mod axes;
mod binding;
mod builder;
mod elementwise;
mod fold;
mod operand;
mod parameter;
mod plan;
mod planner;
mod program;
mod reduction;
mod scan;
mod source;

pub use elementwise::Elementwise;
pub use operand::{Operand, Scalar};
pub use reduction::{Axes, Reduction};
pub use scan::Scan;
