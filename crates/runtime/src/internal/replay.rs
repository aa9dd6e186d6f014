//! What `replay` needs to run a launch again, or to build it as a program of its own.

use std::ops::RangeInclusive;

pub use crate::backend::cpu::{Object, ProgramCompiler, Watched};
pub use crate::backend::cpu::{Standalone, lockstep_options, temporary_draft};
pub use crate::capture::set_checker;
pub use crate::launch::kernel_expression;
use crate::{Arg, DType, Device, Global, Kernel, Result};

/// A copy of `kernel` in which only these blocks run.
pub fn only_blocks(kernel: &Kernel, blocks: &[RangeInclusive<u64>]) -> Result<Kernel> {
    kernel.only_blocks(blocks)
}

/// Where a variable is on its device.
pub fn address_of(global: &Global) -> u64 {
    global.address()
}

/// A bare address, of elements of `dtype` or of anything.
pub fn pointer(device: &Device, address: u64, dtype: Option<DType>) -> Arg<'static> {
    Arg::address(device.id(), address, dtype)
}

/// A number from its bytes, which must be as many as `dtype` has.
pub fn scalar(dtype: DType, bytes: &[u8]) -> Arg<'static> {
    Arg::scalar(dtype, bytes)
}

/// The bytes of a number such as `3`, `true`, `-2.5e-3` or `1+2j`, if `dtype` can hold it.
pub fn parse_number(text: &str, dtype: DType) -> Option<Vec<u8>> {
    let mut bytes = vec![0; dtype.size()];
    crate::launch::Number::parse(text)?.write(dtype, &mut bytes).map(|()| bytes)
}
