//! Runs on a GPU, by a kernel that is generated for the model's logic. Everything else reaches it as data.

mod gates;
mod inputs;
mod rules;
mod source;
mod sums;

use std::time::{Duration, Instant};

use kernsmith_runtime::{Arg, Buffer, CancelToken, Device, Grid, Kernel};

use super::engine::Listener;
use super::job::{Job, RATE_TO_WEIGHT};
use super::random::{GOLDEN, mix};
use super::totals::{Squares, Stop, Task, Totals};
use crate::deadline::wait_for;
use crate::error::{Error, Result};
use inputs::{Inputs, KernelJob, upload};
use rules::Rule;
use source::{LOG_ENTRIES, Shape};
use sums::{Room, Status, Sums};

/// The sizes of the kernel's structs.
const RUN_BYTES: usize = 24;
const RECORD_BYTES: usize = 40;
const SHARE_BYTES: usize = 16;
/// The bytes of all blocks' own memory. Fewer blocks run if they would take more.
const WORKING_BYTES: usize = 1 << 30;
/// An entry of a log has 16 bits for its curve.
const MOST_CURVES: usize = 0xFFFF;
/// A launch lasts from this long to twice as long, which is the wait for progress and for Ctrl-C.
const LAUNCH_TIME: Duration = Duration::from_millis(40);

fn too_large(excess: String) -> Error {
    Error::TooLarge {
        excess: format!("{excess}, which is past a GPU's limit"),
        help: "run this on the CPU",
        advice: None,
    }
}

pub(super) struct GpuEngine {
    kernel: Kernel,
    shape: Shape,
    resident_blocks: usize,
    inputs: Inputs,
    /// Grows when a task needs more, which then starts again.
    room: Room,
    /// The events that a thread takes in one launch.
    steps: u32,
}

impl GpuEngine {
    pub(super) fn new(job: &Job, device: &Device, cancel: &CancelToken) -> Result<Self> {
        if job.layout.curves.bits() > MOST_CURVES {
            return Err(too_large(format!("the watched variables have more than {MOST_CURVES} levels")));
        }
        let shape = Shape::new(job, device);
        let rules = rules::by_warp(job, shape.warps(), cancel)?;
        let is_compiled = rules.iter().flatten().map(Rule::cost).sum::<usize>() <= shape.most_compiled;
        let gates = if is_compiled { Vec::new() } else { gates::list(job, &rules, shape)? };
        let (source, target) = (source::render(job, shape, is_compiled.then_some(&rules))?, device.clone());
        let kernel = wait_for(cancel, move || target.compile(source))??.kernel("simulate")?;
        let blocks_at_once = kernel.occupancy(shape.threads as u32, shape.shared_bytes())?.max(1) as usize;
        Ok(Self {
            kernel,
            shape,
            resident_blocks: device.info().multiprocessors * blocks_at_once,
            inputs: Inputs::new(job, &gates, device)?,
            room: Room::new(job),
            steps: if is_compiled { 1024 } else { 64 },
        })
    }

    pub(super) fn count(
        &mut self,
        job: &Job,
        task: Task,
        listener: &mut Listener,
        cancel: &CancelToken,
    ) -> Result<Totals, Stop> {
        loop {
            let sums = Sums::new(job, task, self.room, self.kernel.device())?;
            let status = self.fill(job, task, &sums, listener, cancel)?;
            if !sums.has_overflowed(&status) {
                return Ok(sums.totals(&status)?);
            }
            self.room = self.room.after(job, &status)?;
        }
    }

    /// Launches the kernel until every run has ended, or `sums` has overflowed.
    fn fill(
        &mut self,
        job: &Job,
        task: Task,
        sums: &Sums,
        listener: &mut Listener,
        cancel: &CancelToken,
    ) -> Result<Status> {
        let (device, threads, curves) =
            (self.kernel.device().clone(), self.shape.threads, job.layout.curves.bits());
        // One step may log a start and a jump, each of at most every curve.
        let counting = [
            SHARE_BYTES * (curves + self.room.visits),
            8 * (LOG_ENTRIES + 2 * curves + 1),
            4 * job.layout.pattern.words(),
        ];
        let [shares, logs, long_patterns] =
            counting.map(|bytes| if task.over_time { threads * bytes } else { 0 });
        let of_block = [
            shares,
            logs,
            long_patterns,
            threads * RUN_BYTES,
            threads * RECORD_BYTES,
            8 * self.shape.warps(),
            self.shape.table_bytes(),
        ];
        let blocks = (task.total().div_ceil(threads as u64) as usize).min(self.resident_blocks);
        // One block may take four times the usual memory.
        let blocks = match of_block.iter().sum::<usize>() {
            bytes if bytes <= 4 * WORKING_BYTES => blocks.min(WORKING_BYTES / bytes).max(1),
            _ => return Err(too_large("a run shows too many patterns in one window".into())),
        };
        let memory = of_block
            .iter()
            .map(|bytes| Buffer::zeros(&device, blocks * bytes))
            .collect::<Result<Vec<_>, _>>()?;
        let [shares, logs, long_patterns, runs, records, started, tables] =
            std::array::from_fn(|it| memory[it].address());
        let pins = upload(&device, task.pins)?;
        let (common_wait, unit_wait) = job.mean_waits();
        let description = KernelJob {
            pins: pins.address(),
            shares,
            logs,
            long_patterns,
            runs,
            records,
            started,
            tables,
            seed: mix(job.seed.wrapping_add(GOLDEN)),
            runs_in_row: task.runs,
            total: task.total(),
            end: job.end(),
            common_wait,
            unit_wait,
            common_weight: job.common_rate * RATE_TO_WEIGHT,
            rate_to_weight: RATE_TO_WEIGHT,
            is_uniform: job.is_uniform.into(),
            is_discrete: job.is_discrete.into(),
            over_time: task.over_time.into(),
            curve_count: curves as u32,
            pattern_bits: job.layout.pattern.bits() as u32,
            square_shift: Squares::for_runs(job.runs).shift,
            visit_mask: self.room.visits as u32 - 1,
            ..sums.describe(self.inputs.describe())
        };
        let grid = Grid::new(blocks as u32, threads as u32).shared(self.shape.shared_bytes());
        loop {
            let clock = Instant::now();
            // SAFETY: every buffer in `description` outlives the launch, which reading the status waits for, and has
            // the size that the job's numbers imply. The kernel was generated for this job's model.
            unsafe { self.kernel.launch(grid, (Arg::by_value(&description), self.steps))? };
            let status = sums.status()?;
            if let Some(bit_and_way) = (status.bad_move as usize).checked_sub(1) {
                let variable = job.layout.state.ranges.partition_point(|range| range.end <= bit_and_way / 2);
                return Err(job.bad_rate(variable, bit_and_way % 2, status.bad_rate));
            }
            listener(status.finished);
            cancel.check()?;
            if status.finished == task.total() || sums.has_overflowed(&status) {
                return Ok(status);
            }
            if clock.elapsed() < LAUNCH_TIME {
                self.steps = (2 * self.steps).min(1 << 20);
            }
        }
    }
}
