//! Runs on the CPU, with no compiler. An event costs a table lookup for each variable that it regulates.

mod choice;
mod record;
mod tables;
mod walk;

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use kernsmith_runtime::{CancelToken, Device};
use rayon::prelude::*;

use super::engine::Listener;
use super::job::Job;
use super::random::Draws;
use super::totals::{Stop, Task, Totals, Wanted};
use crate::error::Error;
use record::check_size;
use tables::Tables;
use walk::Walker;

/// A thread takes runs for about this long at a time.
const BATCH_TIME: Duration = Duration::from_millis(10);
/// It hands in its totals once they have this many entries.
const OWN_ENTRIES: usize = 1 << 17;

pub(super) struct CpuEngine {
    tables: Tables,
}

/// What the threads of one task share.
struct Shared<'a, 'b> {
    next: AtomicU64,
    has_stopped: AtomicBool,
    totals: Mutex<Totals>,
    progress: Mutex<(u64, &'a mut Listener<'b>)>,
}

impl CpuEngine {
    pub(super) fn new(job: &Job) -> Self {
        Self { tables: Tables::new(job) }
    }

    /// From a few runs, with a start counted as an event for each variable.
    pub(super) fn events_per_run(&self, job: &Job) -> f64 {
        const RUNS: u64 = 32;
        const MOST_EVENTS: usize = 1 << 18;
        let (pins, wanted) = (job.pins(), Wanted::default());
        let task = Task { pins: &pins, rows: 1, runs: RUNS, over_time: false, wanted: &wanted };
        let (mut walker, mut events) = (Walker::new(job, &self.tables, task), 0);
        let mut count = || {
            events += Draws::COUNT;
            if events > MOST_EVENTS { Err(Error::Cancelled.into()) } else { Ok(()) }
        };
        let whole = (0..RUNS).take_while(|&run| walker.follow(run, &mut count).is_ok()).count();
        events as f64 / whole.max(1) as f64 + pins.len() as f64
    }

    pub(super) fn count(
        &self,
        job: &Job,
        task: Task,
        device: &Device,
        listener: &mut Listener,
        cancel: &CancelToken,
    ) -> Result<Totals, Stop> {
        let (next, has_stopped, totals) = Default::default();
        let shared = Shared { next, has_stopped, totals, progress: Mutex::new((0, listener)) };
        let threads = device.info().multiprocessors.min(task.total() as usize);
        let work = |_| {
            let stop = self.work(job, task, threads as u64, &shared, cancel).err();
            shared.has_stopped.fetch_or(stop.is_some(), Relaxed);
            stop
        };
        // Batches are taken in order and then finished, so the earliest failure is the same with any threads.
        let stop = device.install(|| (0..threads).into_par_iter().filter_map(work).min_by_key(|stop| stop.0));
        match stop {
            Some((_, stop)) => Err(stop),
            None => Ok(shared.totals.into_inner().expect("a panic would have come through")),
        }
    }

    /// One thread's part. A failure comes with its run.
    fn work(
        &self,
        job: &Job,
        task: Task,
        threads: u64,
        shared: &Shared,
        cancel: &CancelToken,
    ) -> Result<(), (u64, Stop)> {
        let (mut walker, mut batch) = (Walker::new(job, &self.tables, task), 1);
        let hand_in = |walker: &mut Walker| {
            let mut totals = shared.totals.lock().expect("no thread panics");
            totals.merge(walker.recorder.take());
            check_size(job, &totals)
        };
        while !shared.has_stopped.load(Relaxed)
            && let first = shared.next.fetch_add(batch, Relaxed)
            && first < task.total()
        {
            let (end, started) = (task.total().min(first + batch), Instant::now());
            for run in first..end {
                walker.follow(run, &mut || Ok(cancel.check()?)).map_err(|stop| (run, stop))?;
                if walker.recorder.entries() > OWN_ENTRIES {
                    hand_in(&mut walker).map_err(|stop| (run, stop))?;
                }
            }
            let wanted = if started.elapsed() < BATCH_TIME { 2 * batch } else { batch / 2 };
            batch = wanted.min((task.total() - end) / threads).max(1);
            let (done, listener) = &mut *shared.progress.lock().expect("no thread panics");
            *done += end - first;
            listener(*done);
        }
        hand_in(&mut walker).map_err(|stop| (u64::MAX, stop))
    }
}
