//! What the Python package needs of the runtime.

use std::path::PathBuf;

use crate::backend::cuda;
use crate::{Arg, DType, Device, DeviceId, DeviceOptions, Param, Result};

/// The GPU whose memory, of any library, holds `address`.
pub fn gpu_holding(address: u64) -> Result<DeviceId> {
    cuda::gpu_holding(address)
}

/// GPU 0, or `None` if the machine has none. The error says why the one that it has is not ready.
pub fn first_gpu() -> Result<Option<Device>> {
    DeviceOptions::new().open_first_gpu()
}

/// The warning that a library gave when it wanted a GPU and took the CPU.
pub fn gpu_warning() -> Option<&'static str> {
    crate::device::GPU_WARNING.get().map(String::as_str)
}

/// Names the package folders of the Python that has loaded this library, to look for NVRTC in.
pub fn set_python_packages(folders: Vec<PathBuf>) {
    cuda::HOST_PACKAGES.get_or_init(|| folders);
}

/// The size of the struct that `param` is or points to, if no array of numbers can stand for it.
pub fn struct_size(param: &Param) -> Option<usize> {
    (param.element_dtypes().is_empty() && param.element_name != "void").then_some(param.element_size)
}

/// `len` contiguous, writable elements that their owner uses and frees only on the stream of the launch.
#[inline]
pub fn ordered_array(device: DeviceId, address: u64, dtype: DType, len: usize) -> Arg<'static> {
    Arg::ordered_array(device, address, dtype, len)
}

/// The bytes of [`Arg::integer`], [`Arg::real`] or [`Arg::complex`] as a `dtype`, if it fits.
pub fn number_bytes(number: &Arg, dtype: DType) -> Option<Vec<u8>> {
    number.number_bytes(dtype)
}
