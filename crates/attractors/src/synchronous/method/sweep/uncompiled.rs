//! Running a sweep with no kernel, for a model of many levels whose kernel would take too long to compile.

use kernsmith_runtime::{CancelToken, Device, DeviceId, DeviceOptions};
use rayon::prelude::*;

use super::{Engine, Round, Units};
use crate::error::{Advice, Error, Result};
use crate::limits;
use crate::network::Network;
use crate::network::dynamics::{BATCH, Dynamics};
use crate::network::packing::Field;
use crate::synchronous::method::counter::{BasinCounter, HEAD_START};

/// A CPU's kernel of fewer gates compiles within seconds.
const QUICKLY_COMPILED: usize = 6000;
/// The longest that a sweep with no kernel should take on one core, in seconds.
const MOST_SECONDS: f64 = 20.0;

/// Hands every state of a unit to the counter.
pub(super) struct UncompiledEngine {
    pub(super) host: Device,
    between_units: Vec<Field>,
    within_unit: Vec<Field>,
}

impl UncompiledEngine {
    /// The engine, if it suits the network better than a kernel. It is an error if neither will do.
    pub(super) fn if_better(
        network: &Network,
        dynamics: &Dynamics,
        units: &Units,
        device: &Device,
    ) -> Result<Option<Self>> {
        let gates = network.step.gates.len();
        refuse_large_kernel(network, dynamics)?;
        let compiles_slowly = network.is_inflated() && gates > QUICKLY_COMPILED && !device.takes_cuda_path();
        if !(network.is_past_kernel_limit() || compiles_slowly && is_quick(dynamics)) {
            return Ok(None);
        }
        let fields = &dynamics.packing.fields;
        let within = (0..fields.len()).filter(|variable| !units.variables.contains(variable));
        Ok(Some(Self {
            host: if device.is_gpu() { DeviceOptions::new().open(DeviceId::Cpu)? } else { device.clone() },
            between_units: units.variables.iter().map(|&variable| fields[variable]).collect(),
            within_unit: within.map(|variable| fields[variable]).collect(),
        }))
    }
}

fn is_quick(dynamics: &Dynamics) -> bool {
    let states = dynamics.packing.enumerable().unwrap_or(u64::MAX) as f64;
    states * HEAD_START as f64 * dynamics.batch_seconds() / (BATCH as f64) < MOST_SECONDS
}

/// Fails if the network is too large for a kernel, and has too many states to do without.
pub(crate) fn refuse_large_kernel(network: &Network, dynamics: &Dynamics) -> Result<()> {
    if !network.is_past_kernel_limit() || is_quick(dynamics) {
        return Ok(());
    }
    let (gates, most) = (network.step.gates.len(), limits::KERNEL_GATES);
    let excess =
        format!("with this many levels the rules take {gates} gates, and the limit for a sweep is {most}");
    Err(Error::too_large(excess, Advice::AutoOrFix))
}

/// The key in which `fields` spell `number`, the first being its lowest digit.
fn spell(fields: &[Field], mut number: u64) -> u64 {
    let mut key = [0];
    for field in fields {
        field.set(&mut key, (number % u64::from(field.levels)) as u8);
        number /= u64::from(field.levels);
    }
    key[0]
}

impl Engine for UncompiledEngine {
    fn wave(&self) -> u64 {
        1
    }

    fn trial_seconds(&self) -> f64 {
        Round::SECONDS
    }

    fn run(&mut self, round: &Round, counter: &BasinCounter, cancel: &CancelToken) -> Result<bool> {
        let states: u64 = self.within_unit.iter().map(|field| u64::from(field.levels)).product();
        for index in 0..round.count {
            let unit = spell(&self.between_units, round.unit(index));
            let count_batch = |batch: u64| {
                cancel.check()?;
                let numbers = batch * BATCH as u64..states.min((batch + 1) * BATCH as u64);
                let arrivals = numbers.flat_map(|number| [unit | spell(&self.within_unit, number), 1]);
                counter.add_arrivals(&arrivals.collect::<Vec<_>>())
            };
            self.host
                .install(|| (0..states.div_ceil(BATCH as u64)).into_par_iter().try_for_each(count_batch))?;
        }
        Ok(true)
    }
}
