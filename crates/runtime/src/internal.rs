//! What the other crates and the Python package share with the runtime. Not part of the supported interface.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::Command;

use kernsmith_support::draft::Draft;

pub use crate::capture::{manifest, program};
pub use crate::cpu::Standalone;
pub use crate::launch::kernel_expression;
use crate::{Arg, DType, Device, DeviceId, Error, Global, Kernel, Param, Result, cpu, cuda};

/// A command that runs the host's C++ compiler.
pub fn host_compiler() -> Result<Command> {
    cpu::HostCompiler::find().map(|compiler| compiler.command())
}

/// Makes a draft in the system's temporary folder.
pub fn temporary_draft() -> Result<Draft> {
    let parent = std::env::temp_dir();
    Draft::new_in(&parent).map_err(Error::io("make a folder in", parent))
}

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

/// The GPU whose memory, of any library, holds `address`.
pub fn gpu_holding(address: u64) -> Result<DeviceId> {
    cuda::gpu_holding(address)
}

/// Names the package folders of the Python that has loaded this library, to look for NVRTC in.
pub fn set_python_packages(folders: Vec<PathBuf>) {
    cuda::HOST_PACKAGES.get_or_init(|| folders);
}

/// The size of the struct that `param` is or points to, if no array of numbers can stand for it.
pub fn struct_size(param: &Param) -> Option<usize> {
    (param.element_dtypes().is_empty() && param.element_name != "void").then_some(param.element_size)
}

/// The bytes of [`Arg::integer`], [`Arg::real`] or [`Arg::complex`] as a `dtype`, if it fits.
pub fn number_bytes(number: &Arg, dtype: DType) -> Option<Vec<u8>> {
    number.number_bytes(dtype)
}
