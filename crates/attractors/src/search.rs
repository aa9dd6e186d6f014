//! Running a search: from a model and the caller's choices to a checked result.

use std::time::Instant;

use kernsmith_runtime::{CancelToken, Device, DeviceId, DeviceOptions};

use crate::circuit::Signal;
use crate::dynamics::Dynamics;
use crate::error::{Error, FIX_SOME, Result};
use crate::landscape::{Landscape, Run};
use crate::method::{Method, Workload};
use crate::model::Model;
use crate::network::{Network, plane_ranges};
use crate::packing::Packing;
use crate::progress::{Listener, Monitor, Progress};
use crate::sweep::Sweep;
use crate::{limits, probe, table};

/// A search for all the attractors of a model, to be set up and then [`run`](Self::run).
#[must_use]
pub struct Search<'a> {
    model: &'a Model,
    method: Method,
    device: Option<Device>,
    device_options: DeviceOptions,
    listener: Option<Box<Listener<'a>>>,
    cancel: CancelToken,
}

impl<'a> Search<'a> {
    /// A search by the method and on the device that should be fastest.
    pub fn new(model: &'a Model) -> Self {
        Self {
            model,
            method: Method::Auto,
            device: None,
            device_options: DeviceOptions::new(),
            listener: None,
            cancel: CancelToken::new(),
        }
    }

    /// Uses this method.
    pub fn method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// Sweeps on this device. A table is always in the host's memory; the result says which device ran.
    pub fn device(self, device: &Device) -> Self {
        Self { device: Some(device.clone()), ..self }
    }

    /// The options for any device that the search opens itself.
    pub fn device_options(self, device_options: DeviceOptions) -> Self {
        Self { device_options, ..self }
    }

    /// Calls `listener` as the search goes on, about ten times a second or more.
    pub fn on_progress(self, listener: impl FnMut(&Progress) + Send + 'a) -> Self {
        Self { listener: Some(Box::new(listener)), ..self }
    }

    /// Ends the search with [`Error::Cancelled`] soon after `token` is cancelled.
    pub fn cancel_token(self, token: &CancelToken) -> Self {
        Self { cancel: token.clone(), ..self }
    }

    /// Finds every attractor with its exact basin, and checks that the basins add up.
    pub fn run(mut self) -> Result<Landscape> {
        let started = Instant::now();
        let packing = packing_of(self.model, self.method)?;
        let network = Network::of(self.model)?;
        refuse_many_inputs(&network)?;
        let dynamics = Dynamics::new(&network, packing);
        let host = match &self.device {
            Some(device) if !device.is_gpu() => device.clone(),
            _ => self.device_options.open(DeviceId::Cpu)?,
        };
        let sweep = self.prepare_sweep(&network, &dynamics, &host)?;

        let setup = started.elapsed();
        let mut monitor = Monitor::start(dynamics.packing.states, self.listener.as_deref_mut(), &self.cancel);
        monitor.reached(0)?;
        let (method, device, census) = match sweep {
            Some((sweep, device)) => (Method::Sweep, device, sweep.run(&dynamics, &mut monitor)?),
            None => (Method::Table, host.clone(), host.install(|| table::search(&dynamics, &mut monitor))?),
        };
        monitor.reached(dynamics.packing.states)?;
        let run = Run { method, device: device.info().clone(), setup, search: started.elapsed() - setup };
        Landscape::new(self.model, &dynamics, census, run, &self.cancel)
    }

    /// The compiled sweep and its device, or `None` if the table is to be used.
    fn prepare_sweep(
        &self,
        network: &Network,
        dynamics: &Dynamics,
        host: &Device,
    ) -> Result<Option<(Sweep, Device)>> {
        if self.method == Method::Table {
            return Ok(None);
        }
        let workload = Workload {
            states: dynamics.packing.states,
            gates: network.step.gates.len(),
            settling_steps: probe::settling_steps(dynamics),
            threads: host.info().multiprocessors,
        };
        let gpu_named = self.device.as_ref().is_some_and(Device::takes_cuda_path);
        if self.method == Method::Auto && workload.method(gpu_named) == Method::Table {
            return Ok(None);
        }
        let device = match &self.device {
            Some(device) => device.clone(),
            None if workload.repays_a_gpu() => self.device_options.open_best()?,
            None => host.clone(),
        };
        let table_would_do =
            self.method == Method::Auto && !gpu_named && workload.states <= limits::TABLE_STATES;
        match Sweep::prepare(network, dynamics, workload.settling_steps, &device) {
            Err(Error::Runtime(kernsmith_runtime::Error::Missing { .. })) if table_would_do => Ok(None),
            prepared => Ok(Some((prepared?, device))),
        }
    }
}

/// Refuses a model that is too large before any work is spent on its rules.
fn packing_of(model: &Model, method: Method) -> Result<Packing> {
    let levels: Vec<u8> = model.variables.iter().filter(|v| v.fixed.is_none()).map(|v| v.levels).collect();
    let size = format!("2^{:.1} states", levels.iter().map(|&levels| f64::from(levels).log2()).sum::<f64>());
    let packing = Packing::of(&levels).map_err(|bits| Error::TooLarge {
        excess: format!(
            "the model has {size} of {bits} bits each, and a search takes at most {} bits",
            limits::KEY_BITS
        ),
        help: FIX_SOME,
    })?;
    if method == Method::Table && packing.states > limits::TABLE_STATES {
        return Err(Error::TooLarge {
            excess: format!(
                "the model has {size}, and a table holds at most 2^{}",
                limits::TABLE_STATES.ilog2()
            ),
            help: "use `--method sweep`, or pin some variables with `--fix NAME=LEVEL`",
        });
    }
    Ok(packing)
}

/// Each setting of the variables that keep their level has attractors of its own.
fn refuse_many_inputs(network: &Network) -> Result<()> {
    let keeps = |plane: usize| network.step.outputs[plane] == Signal::input(plane);
    let variables = plane_ranges(&network.levels).into_iter().zip(&network.levels);
    let held: Vec<u64> =
        variables.filter(|(planes, _)| planes.clone().all(keeps)).map(|(_, &l)| l.into()).collect();
    let settings: u64 = held.iter().product();
    if settings <= limits::ATTRACTORS as u64 {
        return Ok(());
    }
    let excess = format!(
        "{} variables keep their level, so the model has at least {settings} attractors; the limit is {}",
        held.len(),
        limits::ATTRACTORS
    );
    Err(Error::TooLarge { excess, help: FIX_SOME })
}
