//! Running a sweep as a CUDA kernel: one block per task, counting into a hash table in the device's memory.

use kernsmith_array::Array;
use kernsmith_runtime::{CancelToken, Device, Grid, Kernel};

use super::layout::Layout;
use super::stages::Stages;
use super::tally::Tally;
use super::{Engine, Round, source};
use crate::error::Result;

pub(super) const LANES: u64 = 32;
pub(super) const LOCKSTEP: u64 = 32 * LANES;
const THREADS: u32 = 128;
/// The distinct states that one round may leave.
pub(super) const MOST_ARRIVALS: u64 = 1 << 20;

pub(super) struct GpuEngine {
    device: Device,
    sweep: Kernel,
    drain: Kernel,
    tasks: u64,
    wave: u64,
    across: Array<u32>,
    turns: Array<u32>,
    table: Table,
    arrivals: Array<u64>,
}

/// `Table` of gpu.cu.j2. It has twice as many slots as its capacity.
struct Table {
    slots: Array<u64>,
    claimed: Array<u32>,
    claims: Array<u32>,
}

impl Table {
    fn empty(device: &Device, capacity: usize) -> Result<Self> {
        let (slots, claimed) = (Array::zeros(device, 4 * capacity)?, Array::zeros(device, capacity)?);
        Ok(Self { slots, claimed, claims: Array::zeros(device, 1)? })
    }

    fn capacity(&self) -> usize {
        self.claimed.len()
    }
}

impl GpuEngine {
    /// The table holds `most_arrivals` states, but never fewer than one task can leave.
    pub(super) fn new(device: &Device, layout: &Layout, stages: &Stages, most_arrivals: u64) -> Result<Self> {
        let tasks = layout.cells().div_ceil(THREADS.into());
        let module = device.compile(source::for_gpu(layout, stages, THREADS, tasks)?)?;
        let sweep = module.kernel("sweep")?;
        let most_cells = (most_arrivals / layout.cell_states()).max(THREADS.into());
        let capacity = (layout.cells().min(most_cells) * layout.cell_states()).next_power_of_two() as usize;
        Ok(Self {
            device: device.clone(),
            wave: device.info().multiprocessors as u64 * u64::from(sweep.occupancy(THREADS, 0)?.max(1)),
            sweep,
            drain: module.kernel("drain")?,
            tasks,
            across: Array::from_slice(device, &layout.across_table())?,
            turns: Array::from_slice(device, &layout.turn_table())?,
            table: Table::empty(device, capacity)?,
            arrivals: Array::zeros(device, 2 * capacity)?,
        })
    }
}

impl Engine for GpuEngine {
    fn tasks(&self) -> u64 {
        self.tasks
    }

    fn wave(&self) -> u64 {
        self.wave
    }

    fn trial_seconds(&self) -> f64 {
        0.002
    }

    fn run(&mut self, round: &Round, tally: &Tally, _: &CancelToken) -> Result<bool> {
        let capacity = self.table.capacity();
        let Table { slots, claimed, claims } = &mut self.table;
        let Round { first, stride, count, repeats } = *round;
        let mask = 2 * capacity as u32 - 1;
        let arguments = (
            &self.across,
            &self.turns,
            first,
            stride,
            repeats,
            &mut *slots,
            &mut *claimed,
            &mut *claims,
            mask,
        );
        // SAFETY: the kernel and both its input tables come from one layout. It indexes `slots` through
        // `mask`, and `claimed` only below the capacity.
        unsafe { self.sweep.launch(Grid::new(count as u32, THREADS), arguments)? };

        let distinct = claims.to_vec()?[0];
        if distinct as usize > capacity {
            self.table = Table::empty(&self.device, capacity)?;
            return Ok(false);
        }
        // SAFETY: the first `distinct` entries of `claimed` are slots, and `arrivals` has a pair for each.
        unsafe {
            self.drain.launch(
                Grid::covering(distinct as usize),
                (slots, &*claimed, claims, distinct, &mut self.arrivals),
            )?
        };
        let arrivals = self.arrivals.view().slice(0, ..2 * distinct as usize)?.to_vec()?;
        tally.add(bytemuck::cast_slice(&arrivals))?;
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use kernsmith_runtime::testing;

    use super::*;
    use crate::Model;
    use crate::dynamics::Dynamics;
    use crate::network::Network;
    use crate::packing::Packing;
    use crate::progress::Monitor;
    use crate::sweep::Sweep;
    use crate::sweep::tuner::Tuner;

    /// A shift register that drains into its last bit. After one step it has far more states than the table.
    #[test]
    fn rounds_that_overflow_the_table_are_run_again_in_parts() {
        let shifts: String = (1..17).map(|bit| format!("g{bit}, g{}\n", bit - 1)).collect();
        let network =
            Network::of(&Model::parse(&format!("g0, g16 & g0\n{shifts}last, last | g16")).unwrap()).unwrap();
        let dynamics = Dynamics::new(&network, Packing::of(&network.levels).unwrap());
        let layout = Layout::choose(&network.levels, &(0..18).collect::<Vec<_>>(), LANES, LOCKSTEP, 1);
        let stages = Stages::of(&network, &dynamics.packing, &layout);
        let mut engine = GpuEngine::new(&testing::device(), &layout, &stages, 0).unwrap();

        let cancel = CancelToken::new();
        let whole = Round { first: 0, stride: 1, count: engine.tasks, repeats: 0 };
        assert!(!engine.run(&whole, &Tally::new(&dynamics, &cancel), &cancel).unwrap());

        let sweep = Sweep { engine: Box::new(engine), tuner: Tuner::new(0, 1) };
        let census = sweep.run(&dynamics, &mut Monitor::start(1 << 18, None, &cancel)).unwrap();
        let mut basins: Vec<_> = census.basins.iter().map(|basin| (basin.first, basin.states)).collect();
        basins.sort_unstable();
        assert_eq!(basins, [(0, 1), (1, (1 << 18) - 3), ((1 << 18) - 1, 2)]);
    }
}
