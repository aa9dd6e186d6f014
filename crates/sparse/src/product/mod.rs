//! Products with a matrix: the plan, and the CPU and GPU code that carries it out.

mod backend;
pub(crate) mod cpu;
mod csr;
mod explain;
mod factor;
pub(crate) mod gpu;
mod multiply;
mod operand;
mod plan;
mod replace;

pub(crate) use self::backend::Stored;
pub use self::explain::Explanation;
pub(crate) use self::factor::Factor;
pub(crate) use self::operand::Expected;
pub use self::operand::Output;
pub use self::plan::Plan;
pub use self::replace::Replacement;
