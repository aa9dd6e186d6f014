//! Products with a matrix: the plan, and the CPU and GPU code that carries it out.

mod backend;
pub(crate) mod cpu;
mod explain;
pub(crate) mod gpu;
mod operand;
mod plan;

pub(crate) use self::backend::Stored;
pub use self::explain::Explanation;
pub use self::operand::Output;
pub use self::plan::{Plan, Replacement};
