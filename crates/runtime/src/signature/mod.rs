//! The parameter types of kernels, as the compiler reports them.

pub(crate) mod probe;

use serde::{Deserialize, Serialize};

/// One parameter of a kernel, with typedefs resolved.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Param {
    pub(crate) type_name: String,
    pub(crate) element_name: String,
    pub(crate) is_pointer: bool,
    pub(crate) is_const: bool,
    pub(crate) is_enum: bool,
    /// The size of the value, or of what the pointer points to, array extents included.
    pub(crate) target_size: usize,
    pub(crate) element_size: usize,
    pub(crate) element_align: usize,
}
