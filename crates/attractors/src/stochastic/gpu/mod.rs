//! Runs on a GPU, by a kernel that is generated for the model's logic. Everything else reaches it as data.

mod inputs;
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
use source::Shape;
use sums::{Room, Status, Sums};

const THREADS: usize = 512;
/// The CPU back end runs this kernel only in tests. With these a small model reaches both kinds of memory.
const THREADS_ON_CPU: usize = 64;
const SHARED_BYTES_ON_CPU: usize = 4096;
/// The size of the kernel's `Run`.
const RUN_BYTES: usize = 56;
/// The bytes of all threads' `Share`s. Fewer blocks run if they would take more.
const SHARE_BYTES: usize = 1 << 30;
/// A launch lasts from this long to twice as long, which is the wait for progress and for Ctrl-C.
const LAUNCH_TIME: Duration = Duration::from_millis(40);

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
        let (threads, shared_bytes) = match device.is_gpu() {
            true => (THREADS, device.info().max_shared_bytes),
            false => (THREADS_ON_CPU, SHARED_BYTES_ON_CPU),
        };
        let shape = Shape::new(job, threads, shared_bytes);
        let (source, target) = (source::render(job, shape, cancel)?, device.clone());
        let kernel = wait_for(cancel, move || target.compile(source))??.kernel("simulate")?;
        let shared_bytes = if shape.in_shared_memory { shape.table_bytes } else { 0 };
        let resident_blocks =
            device.info().multiprocessors * kernel.occupancy(threads as u32, shared_bytes)?.max(1) as usize;
        Ok(Self {
            kernel,
            shape,
            resident_blocks,
            inputs: Inputs::new(job, device)?,
            room: Room::new(job),
            steps: 256,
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
        let Shape { threads, table_bytes, in_shared_memory, .. } = self.shape;
        let (device, curves) = (self.kernel.device().clone(), job.layout.curves.bits());
        let share_bytes = if task.over_time { 16 * threads * (curves + self.room.visits) } else { 16 };
        let blocks = (task.total().div_ceil(threads as u64) as usize)
            .min(self.resident_blocks)
            .min(SHARE_BYTES / share_bytes);
        if blocks == 0 {
            let excess = "a run shows more patterns in one window than a GPU has room for".into();
            return Err(Error::TooLarge {
                excess,
                help: "use a shorter tick, a smaller readout or the CPU",
                advice: None,
            });
        }
        let zeros = |bytes_of_block| Buffer::zeros(&device, blocks * bytes_of_block);
        let (mut runs, mut started, mut tables) =
            (zeros(threads * RUN_BYTES)?, zeros(threads / 4)?, zeros(table_bytes)?);
        let (shares, pins) = (zeros(share_bytes)?, upload(&device, task.pins)?);
        let (common_wait, unit_wait) = job.mean_waits();
        let description = KernelJob {
            pins: pins.address(),
            shares: shares.address(),
            seed: mix(job.seed.wrapping_add(GOLDEN)),
            runs: task.runs,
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
        let grid =
            Grid::new(blocks as u32, threads as u32).shared(if in_shared_memory { table_bytes } else { 0 });
        loop {
            let clock = Instant::now();
            let arguments = (Arg::by_value(&description), &mut runs, &mut started, &mut tables, self.steps);
            // SAFETY: every buffer in `description` outlives the launch, which reading the status waits for, and has
            // the size that the job's numbers imply. The kernel was generated for this job's model.
            unsafe { self.kernel.launch(grid, arguments)? };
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
