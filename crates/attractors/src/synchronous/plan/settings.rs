//! Every option of a search, with its default. The builder, the command and Python all fill in this value.

use std::time::{Duration, Instant};

use kernsmith_runtime::{Device, DeviceId, DeviceOptions};

use crate::error::Result;
use crate::synchronous::method::Method;

/// The methods of `Search` with the same names describe these.
#[doc(hidden)]
#[derive(Clone)]
pub struct SearchSettings {
    pub method: Method,
    pub time_limit: Option<Duration>,
    /// A search that would start later is refused. Many searches that share a limit end by it in this way.
    pub last_start: Option<Instant>,
    pub reduce: bool,
    pub samples: Option<u64>,
    pub seed: u64,
    /// Without one, the search takes the device that should be fastest.
    pub device: Option<Device>,
    pub device_options: DeviceOptions,
    /// A screen turns this off, since it runs many small searches.
    pub may_compile: bool,
}

impl Default for SearchSettings {
    fn default() -> Self {
        Self {
            method: Method::default(),
            time_limit: None,
            last_start: None,
            reduce: true,
            samples: None,
            seed: 0,
            device: None,
            device_options: DeviceOptions::new(),
            may_compile: true,
        }
    }
}

impl SearchSettings {
    /// When `auto` settles for an estimate, if no limit is given.
    pub const AUTO_TIME_LIMIT: Duration = Duration::from_secs(60);

    /// The CPU threads that a search may use.
    pub fn threads(&self) -> Result<usize> {
        Ok(self.host()?.info().multiprocessors)
    }

    /// The CPU, which runs whatever is not compiled.
    pub(crate) fn host(&self) -> Result<Device> {
        match &self.device {
            Some(device) if !device.is_gpu() => Ok(device.clone()),
            _ => Ok(self.device_options.open(DeviceId::Cpu)?),
        }
    }
}
