//! Every option of a search, with its default. The builder, the command and Python all fill in this value.

use std::time::{Duration, Instant};

use kernsmith_runtime::{Device, DeviceId, DeviceOptions};

use crate::error::Result;
use crate::synchronous::method::Method;

/// Even a total limit of 0 lets searches start for so long.
const LEAST_TOTAL: Duration = Duration::from_secs(1);

/// The methods of `Search` with the same names describe these.
#[doc(hidden)]
#[derive(Clone)]
pub struct SearchSettings {
    pub method: Method,
    pub time_limit: Option<Duration>,
    /// The end of the [total limit](Self::with_total_time_limit), after which no search starts.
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

    /// Bounds the searches of all conditions and rows together, from now.
    pub fn with_total_time_limit(self, total: Option<Duration>) -> Self {
        let last_start = total.and_then(|total| Instant::now().checked_add(total.max(LEAST_TOTAL)));
        Self { last_start, ..self }
    }

    /// The settings of the next search, where `left` of them have yet to share what remains of the total limit.
    pub fn next_of(&self, left: usize) -> Self {
        let remaining = self.last_start.map(|end| end.saturating_duration_since(Instant::now()));
        let share = remaining.map(|time| time.div_f64(left.max(1) as f64));
        Self { time_limit: share.into_iter().chain(self.time_limit).min(), ..self.clone() }
    }

    pub(crate) fn is_too_late(&self) -> bool {
        self.last_start.is_some_and(|last| Instant::now() > last)
    }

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
