//! Stochastic simulation.

mod corpus;
mod files;
mod master;
mod runs;

use kernsmith_attractors::{Stochastic, StochasticModel, StochasticSettings, TimeCourse};
use kernsmith_runtime::{Device, DeviceOptions};

/// The device that runs the generated kernel: the test GPU, or else the CPU back end.
fn kernel_device() -> Device {
    testkit::device_with(DeviceOptions::new().cuda_path_on_cpu(true))
}

fn settings(device: &Device, runs: u64, time: f64, tick: f64) -> StochasticSettings {
    let (runs, time, tick, device) = (Some(runs), Some(time), Some(tick), Some(device.clone()));
    StochasticSettings { runs, time, tick, device, ..StochasticSettings::default() }
}

fn run(model: &StochasticModel, settings: &StochasticSettings) -> TimeCourse {
    Stochastic::new(model).settings(settings).run().unwrap()
}

fn json(course: &TimeCourse) -> String {
    let mut bytes = Vec::new();
    course.write_json(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}
