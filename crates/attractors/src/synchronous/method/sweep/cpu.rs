//! Running a sweep on the CPU: one call of the generated code per cell, on all the device's threads.

use std::sync::atomic::{AtomicU64, Ordering};

use kernsmith_runtime::{CancelToken, CompileOptions, Device, HostLibrary};
use rayon::prelude::*;

use super::layout::Layout;
use super::stages::Stages;
use super::{Engine, Round, source};
use crate::deadline::wait_for;
use crate::error::Result;
use crate::synchronous::method::counter::BasinCounter;

/// Each thread's cache has 2^13 entries, which is 128 KB and so stays in the second-level cache.
const CACHE_BITS: u32 = 13;
/// Evictions that a thread gathers before it takes the counter's lock.
const EVICTIONS_PER_TALLY: usize = 4096;

/// A key and its count.
type Arrival = [u64; 2];
/// `sweep` of cpu.cpp.j2.
type SweepCell = unsafe extern "C" fn(u64, *const u32, *const u32, u32, *mut Arrival, *mut Arrival) -> u64;

/// The bits in this CPU's widest vector.
pub(super) fn lanes() -> u64 {
    #[cfg(target_arch = "x86_64")]
    for (lanes, present) in
        [(512, is_x86_feature_detected!("avx512f")), (256, is_x86_feature_detected!("avx2"))]
    {
        if present {
            return lanes;
        }
    }
    128
}

pub(super) struct CpuEngine {
    device: Device,
    program: Program,
    workspaces: Vec<Workspace>,
}

struct Program {
    sweep_cell: SweepCell,
    unit_cells: u64,
    across: Vec<u32>,
    turns: Vec<u32>,
    _keeps_the_code_loaded: HostLibrary,
}

/// One thread's memory. `evicted` has room for a cell's states beyond [`EVICTIONS_PER_TALLY`].
struct Workspace {
    cache: Vec<Arrival>,
    evicted: Vec<Arrival>,
}

impl CpuEngine {
    pub(super) fn new(
        device: &Device,
        stages: &Stages,
        layout: &Layout,
        between_units: &[u8],
        cancel: &CancelToken,
    ) -> Result<Self> {
        let options = CompileOptions::new().option("-fno-strict-aliasing");
        let source = source::for_cpu(stages, layout, between_units, CACHE_BITS)?;
        let host = device.clone();
        // SAFETY: the source has no code that runs when it is loaded or unloaded.
        let library = wait_for(cancel, move || unsafe { host.compile_host(source, &options) })??;
        let program = Program {
            // SAFETY: the template defines `sweep` with this signature, and `Program` keeps the library.
            sweep_cell: unsafe { library.function("sweep")? },
            unit_cells: layout.cells(),
            across: layout.across_table(),
            turns: layout.turn_table(),
            _keeps_the_code_loaded: library,
        };
        let workspace = |_| Workspace {
            cache: bytemuck::zeroed_vec(1 << CACHE_BITS),
            evicted: bytemuck::zeroed_vec(EVICTIONS_PER_TALLY + layout.cell_states() as usize),
        };
        Ok(Self {
            device: device.clone(),
            program,
            workspaces: (0..device.info().multiprocessors).map(workspace).collect(),
        })
    }
}

impl Engine for CpuEngine {
    fn wave(&self) -> u64 {
        (4 * self.workspaces.len() as u64).div_ceil(self.program.unit_cells)
    }

    fn trial_seconds(&self) -> f64 {
        0.004
    }

    fn run(&mut self, round: &Round, counter: &BasinCounter, cancel: &CancelToken) -> Result<bool> {
        let (program, workspaces) = (&self.program, &mut self.workspaces);
        let next = AtomicU64::new(0);
        let cell = |index: u64| {
            round.unit(index / program.unit_cells) * program.unit_cells + index % program.unit_cells
        };
        let claim = || {
            Some(next.fetch_add(1, Ordering::Relaxed))
                .filter(|&index| index < round.count * program.unit_cells)
        };
        let cells = || std::iter::from_fn(claim).map(cell);
        let work =
            |workspace: &mut Workspace| program.run(cells(), round.repeats, workspace, counter, cancel);
        self.device.install(|| workspaces.par_iter_mut().with_max_len(1).try_for_each(work))?;
        Ok(true)
    }
}

impl Program {
    fn run(
        &self,
        cells: impl Iterator<Item = u64>,
        repeats: u32,
        Workspace { cache, evicted }: &mut Workspace,
        counter: &BasinCounter,
        cancel: &CancelToken,
    ) -> Result<()> {
        let mut evictions = 0;
        for cell in cells {
            cancel.check()?;
            let (across, turns, room) =
                (self.across.as_ptr(), self.turns.as_ptr(), evicted[evictions..].as_mut_ptr());
            // SAFETY: the code and both tables come from one layout, and `cell` is one of its cells. The cache
            // has 2^CACHE_BITS entries, and `room` one for each state of a cell.
            evictions +=
                unsafe { (self.sweep_cell)(cell, across, turns, repeats, cache.as_mut_ptr(), room) } as usize;
            if evictions > EVICTIONS_PER_TALLY {
                counter.add_arrivals(evicted[..std::mem::take(&mut evictions)].as_flattened())?;
            }
        }
        let cached = cache.iter_mut().filter(|slot| slot[0] != 0).map(std::mem::take);
        counter.add_arrivals(
            cached.chain(evicted[..evictions].iter().copied()).collect::<Vec<_>>().as_flattened(),
        )
    }
}
