//! The options that every subcommand takes.

use std::path::PathBuf;
use std::time::Duration;

use kernsmith::{Device, DeviceId, DeviceOptions};

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Options {
    /// Where to run: auto, cpu, cuda or cuda:N
    #[arg(long, global = true, env = "KERNSMITH_DEVICE", default_value = "auto", value_parser = parse_device)]
    pub device: DeviceChoice,

    /// CPU threads to use [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    pub threads: Option<u16>,

    /// Print one JSON document on standard output, and nothing else
    #[arg(long, global = true)]
    pub json: bool,

    /// Save the source of every kernel that is compiled in this folder
    #[arg(long, global = true, value_name = "DIR")]
    pub emit_source: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceChoice {
    /// The subcommand takes the fastest for its job.
    Auto,
    Named(DeviceId),
}

fn parse_device(name: &str) -> Result<DeviceChoice, &'static str> {
    match name {
        "auto" | "" => Ok(DeviceChoice::Auto),
        _ => name.parse().map(DeviceChoice::Named).map_err(|_| "expected auto, cpu, cuda or cuda:N"),
    }
}

pub fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.strip_suffix('s').unwrap_or(text).parse().ok().filter(|seconds| *seconds >= 0.0);
    Ok(Duration::try_from_secs_f64(seconds.ok_or("expected a number of seconds, from 0 up")?)
        .unwrap_or(Duration::MAX))
}

/// A count, which may be written as `1e6`.
pub fn parse_count<T: TryFrom<u64>>(text: &str) -> Result<T, &'static str> {
    let count = text.parse().ok().filter(|count: &f64| (1.0..1e18).contains(count) && count.fract() == 0.0);
    let count = count.ok_or("expected a whole number, from 1 up, such as 5000 or 1e6")?;
    T::try_from(count as u64).map_err(|_| "the number is too large")
}

/// A count that may also be 0.
pub fn parse_limit<T: TryFrom<u64>>(text: &str) -> Result<T, &'static str> {
    let Ok(count) = text.parse().or_else(|_| parse_count::<u64>(text)) else {
        return Err("expected a whole number, from 0 up, such as 5000 or 1e6");
    };
    T::try_from(count).map_err(|_| "the number is too large")
}

impl Options {
    /// `--threads` and `--emit-source`, for a subcommand that chooses the device itself.
    pub fn device_options(&self) -> DeviceOptions {
        let options = DeviceOptions::new().threads(self.threads.map_or(0, usize::from));
        match &self.emit_source {
            Some(folder) => options.emit_source(folder),
            None => options,
        }
    }

    /// The named device, or under `auto` a GPU if one is ready.
    pub fn open_device(&self) -> kernsmith::Result<Device> {
        match self.device {
            DeviceChoice::Auto => self.device_options().open_best(),
            DeviceChoice::Named(id) => self.device_options().open(id),
        }
    }

    /// The named device, or `None` if the library should choose by the size of the job.
    pub fn named_device(&self) -> kernsmith::Result<Option<Device>> {
        (self.device != DeviceChoice::Auto).then(|| self.open_device()).transpose()
    }

    /// For work that only the CPU does. A GPU that was named must still exist.
    pub fn warn_if_gpu(&self, reason: &str) -> kernsmith::Result<()> {
        if matches!(self.device, DeviceChoice::Named(id) if id != DeviceId::Cpu) {
            self.open_device()?;
            crate::output::note(format_args!("warning: {reason}"));
        }
        Ok(())
    }
}
