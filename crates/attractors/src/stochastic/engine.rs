//! The choice of a device for a job, and the code that runs the job there.

use kernsmith_runtime::{CancelToken, Device, DeviceId};

use super::cpu::CpuEngine;
use super::gpu::GpuEngine;
use super::job::Job;
use super::settings::StochasticSettings;
use super::totals::{Stop, Task, Totals};
use crate::error::{Error, Result};

/// The events that a few cores follow while a GPU starts and compiles a kernel.
const EVENTS_TO_START: f64 = 1e8;

/// Gets the runs done so far.
pub(super) type Listener<'a> = dyn FnMut(u64) + Send + 'a;

enum Code {
    Cpu(CpuEngine),
    Gpu(Box<GpuEngine>),
}

pub(super) struct Engine {
    code: Code,
    pub(super) device: Device,
}

impl Engine {
    /// Without a device in `settings`, takes a GPU if `rows` of the job are worth it. Neither the clock nor the
    /// number of threads enters that choice, since the devices' results differ in their last digits.
    pub(super) fn new(
        job: &Job,
        settings: &StochasticSettings,
        rows: usize,
        cancel: &CancelToken,
    ) -> Result<Self> {
        let on_gpu = |device: Device| {
            Ok(Self { code: Code::Gpu(Box::new(GpuEngine::new(job, &device, cancel)?)), device })
        };
        let on_cpu = |cpu, device| Ok(Self { code: Code::Cpu(cpu), device });
        match settings.device.clone() {
            Some(device) if device.takes_cuda_path() => on_gpu(device),
            Some(device) => on_cpu(CpuEngine::new(job), device),
            None => {
                let cpu = CpuEngine::new(job);
                let events = cpu.events_per_run(job) * job.runs as f64 * rows as f64;
                if events > EVENTS_TO_START
                    && let device = settings.device_options.open_best()?
                    && device.is_gpu()
                {
                    match on_gpu(device) {
                        Err(Error::TooLarge { .. }) => {}
                        outcome => return outcome,
                    }
                }
                on_cpu(cpu, settings.device_options.open(DeviceId::Cpu)?)
            }
        }
    }

    pub(super) fn count(
        &mut self,
        job: &Job,
        task: Task,
        listener: &mut Listener,
        cancel: &CancelToken,
    ) -> Result<Totals, Stop> {
        match &mut self.code {
            Code::Cpu(cpu) => cpu.count(job, task, &self.device, listener, cancel),
            Code::Gpu(gpu) => gpu.count(job, task, listener, cancel),
        }
    }
}
