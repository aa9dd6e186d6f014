//! The name and description of a device.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

/// The name of a device: `cpu` or `cuda:N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceId {
    /// The host's processor.
    Cpu,
    /// An NVIDIA GPU, by CUDA's numbering.
    Cuda(usize),
}

impl DeviceId {
    /// The device that `KERNSMITH_DEVICE` names, or `None` if that is unset, empty or `auto`.
    pub fn from_env() -> Result<Option<Self>> {
        match &*std::env::var_os("KERNSMITH_DEVICE").unwrap_or_default().to_string_lossy() {
            "" | "auto" => Ok(None),
            name => name.parse().map(Some),
        }
    }
}

impl fmt::Display for DeviceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => f.write_str("cpu"),
            Self::Cuda(ordinal) => write!(f, "cuda:{ordinal}"),
        }
    }
}

/// Reads `cpu`, `cuda` or `cuda:N`.
impl FromStr for DeviceId {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "cpu" => Some(Self::Cpu),
            "cuda" => Some(Self::Cuda(0)),
            _ => name.strip_prefix("cuda:").and_then(|number| number.parse().ok()).map(Self::Cuda),
        }
        .ok_or_else(|| Error::Device { device: name.into(), reason: "name `cpu`, `cuda` or `cuda:N`".into() })
    }
}

/// What a device is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// Its name in options and messages.
    pub id: DeviceId,
    /// The product's name.
    pub name: String,
    /// A GPU's multiprocessors, or the CPU's worker threads.
    pub multiprocessors: usize,
    /// The most shared memory that one block can have.
    pub max_shared_bytes: usize,
    /// A GPU's memory.
    pub memory_bytes: Option<usize>,
    /// A GPU's compute capability, such as `(9, 0)`.
    pub compute_capability: Option<(u32, u32)>,
}
