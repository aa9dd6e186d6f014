//! Running a sweep as a CUDA kernel: one thread per cell, counting into a hash table in the device's memory.

use kernsmith_array::Array;
use kernsmith_runtime::{CancelToken, Device, Grid, Kernel};

use super::stages::Stages;
use super::{Engine, Round, source};
use crate::deadline::wait_for;
use crate::error::Result;
use crate::synchronous::method::counter::BasinCounter;

pub(super) const LANES: u64 = 32;
pub(super) const LOCKSTEP: u64 = 32 * LANES;
const THREADS: u32 = 128;

/// Where the kernel's starting states come from.
pub(super) struct Cells {
    /// Defines `run_cell`, which reads `data`.
    pub(super) source: String,
    pub(super) data: Vec<u32>,
    pub(super) per_unit: u64,
}

pub(super) struct GpuEngine {
    sweep: Kernel,
    drain: Kernel,
    unit_cells: u64,
    wave: u64,
    data: Array<u32>,
    /// The words of a key and its count.
    record_words: usize,
    /// With `claimed` and `claims`, this is `Table` of gpu.cu.j2. It has two slots for each entry of `claimed`.
    slots: Array<u64>,
    claimed: Array<u32>,
    claims: Array<u32>,
    arrivals: Array<u64>,
}

impl GpuEngine {
    /// The table has room for every state of one unit.
    pub(super) fn new(
        device: &Device,
        stages: &Stages,
        cells: Cells,
        unit_states: u64,
        cancel: &CancelToken,
    ) -> Result<Self> {
        let (source, target) =
            (source::for_gpu(stages, &cells.source, THREADS, cells.per_unit)?, device.clone());
        let module = wait_for(cancel, move || target.compile(source))??;
        let sweep = module.kernel("sweep")?;
        let resident_blocks = device.info().multiprocessors as u64 * u64::from(sweep.occupancy(THREADS, 0)?);
        let (capacity, record_words) =
            (unit_states.next_power_of_two() as usize, stages.constant_bits.len() + 1);
        Ok(Self {
            sweep,
            drain: module.kernel("drain")?,
            unit_cells: cells.per_unit,
            wave: (resident_blocks * u64::from(THREADS) / cells.per_unit).max(1),
            data: Array::from_slice(device, &cells.data)?,
            record_words,
            slots: Array::zeros(device, 2 * capacity * record_words)?,
            claimed: Array::zeros(device, capacity)?,
            claims: Array::zeros(device, 1)?,
            arrivals: Array::zeros(device, capacity * record_words)?,
        })
    }
}

impl Engine for GpuEngine {
    fn wave(&self) -> u64 {
        self.wave
    }

    fn trial_seconds(&self) -> f64 {
        0.002
    }

    fn run(&mut self, round: &Round, counter: &BasinCounter, _: &CancelToken) -> Result<bool> {
        let Self { data, slots, claimed, claims, arrivals, .. } = self;
        let Round { first, stride, units, count, repeats } = *round;
        let capacity = claimed.len() as u32;
        let grid = Grid::covering_with((count * self.unit_cells) as usize, THREADS);
        let mask = 2 * capacity - 1;
        let arguments =
            (&*data, first, stride, units, count, repeats, &mut *slots, &mut *claimed, &mut *claims, mask);
        // SAFETY: `data` was made with the kernel's `run_cell`. The kernel indexes `slots` through `mask`, and
        // `claimed` only below the capacity.
        unsafe { self.sweep.launch(grid, arguments)? };

        let distinct = claims.to_vec()?[0];
        if distinct > capacity {
            slots.fill_zero()?;
            claims.fill_zero()?;
            return Ok(false);
        }
        // SAFETY: the first `distinct` entries of `claimed` are slots, and `arrivals` has a record for each.
        unsafe {
            self.drain.launch(
                Grid::covering(distinct as usize),
                (slots, &*claimed, claims, distinct, &mut *arrivals),
            )?
        };
        counter
            .add_arrivals(&arrivals.view().slice(0, ..distinct as usize * self.record_words)?.to_vec()?)?;
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use kernsmith_runtime::DeviceOptions;

    use super::*;
    use crate::Model;
    use crate::network::Network;
    use crate::network::dynamics::Dynamics;
    use crate::synchronous::method::sweep::tuner::Tuner;
    use crate::synchronous::method::sweep::{Sweep, Units};

    /// A shift register that drains into its last bit. After one step it has far more states than one unit.
    #[test]
    fn rounds_that_overflow_the_table_are_run_again_in_parts() {
        let shifts: String = (1..17).map(|bit| format!("g{bit}, g{}\n", bit - 1)).collect();
        let model = Model::parse(&format!("g0, g16 & g0\n{shifts}last, last | g16")).unwrap();
        let cancel = CancelToken::new();
        let network = Network::of(&model, &cancel).unwrap();
        let dynamics = Dynamics::of(&network);
        let device = testkit::device_with(DeviceOptions::new().cuda_path_on_cpu(true));
        let units = Units { variables: (12..18).collect(), ..Units::numbered(64) };
        let mut sweep =
            Sweep::of_all_states(&network, &dynamics, Some(units), Some(1), &device, &cancel).unwrap();

        let counter = BasinCounter::new(&dynamics, 100, &cancel);
        let whole = Round { first: 0, stride: 1, units: 64, count: 64, repeats: 0 };
        assert!(!sweep.engine.run(&whole, &counter, &cancel).unwrap());

        sweep.tuner = Tuner::new(0, 1);
        sweep.run(0..64, &counter, &cancel, |_| Ok(())).unwrap();
        let mut basins: Vec<_> =
            counter.counts().basins.iter().map(|basin| (basin.member[0], basin.states)).collect();
        basins.sort_unstable();
        assert_eq!(basins, [(0, 1), (1, (1 << 18) - 3), ((1 << 18) - 1, 2)]);
    }
}
