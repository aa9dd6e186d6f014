//! What is installed on this machine, as `kernsmith doctor` reports it.

use std::path::PathBuf;

use super::{cpu, cuda};
use crate::{Cache, DeviceInfo, Result};

/// A compiler that was found and starts.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CompilerInfo {
    /// The program or library.
    pub path: PathBuf,
    /// Its version, in its own words.
    pub version: String,
    /// For NVRTC, the folder with `cuda_fp16.h` and the other CUDA headers, if it was found.
    pub headers: Option<PathBuf>,
}

/// The newest CUDA version that the NVIDIA driver supports, such as `(13, 0)`.
pub fn driver_version() -> Result<(u32, u32)> {
    cuda::driver_version()
}

/// Every GPU. Creates no context.
pub fn gpus() -> Result<Vec<DeviceInfo>> {
    (0..cuda::gpu_count()?).map(cuda::describe).collect()
}

/// The NVRTC that would compile for the first GPU, or for any architecture if there is none.
pub fn nvrtc() -> Result<CompilerInfo> {
    let compiler = match cuda::describe(0) {
        Ok(gpu) => super::nvrtc_for(&gpu, &Cache::disabled()),
        Err(_) => cuda::Compiler::find(cuda::Target { capability: None, driver: None }, &Cache::disabled()),
    }?;
    let (major, minor) = compiler.version()?;
    let headers = compiler.header_dir().map(PathBuf::from);
    Ok(CompilerInfo { path: compiler.path().into(), version: format!("{major}.{minor}"), headers })
}

/// The C++ compiler that the CPU back end would use.
pub fn host_compiler() -> Result<CompilerInfo> {
    let compiler = cpu::HostCompiler::find()?;
    Ok(CompilerInfo { path: compiler.path().into(), version: compiler.version()?, headers: None })
}
