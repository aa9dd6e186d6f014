//! `auto`: the symbolic method beside visiting every state, and a sample if neither finishes in time.
//!
//! Nobody can tell in advance how long decision diagrams will take, so the two run side by side. That costs
//! at most twice the time of whichever finishes first.

use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use kernsmith_runtime::{CancelToken, Device};

use super::cost::Costs;
use super::{Outcome, PreparedModel};
use crate::error::{Advice, Error, Result};
use crate::synchronous::method::Method;
use crate::synchronous::method::progress::{Listener, Progress};
use crate::synchronous::method::symbolic::{Solved, Workers};
use crate::synchronous::result::cycles::CycleBuilder;

/// A visit that is expected to be shorter than this runs without the symbolic method.
const INSTANT: f64 = 0.05;
/// Diagrams often finish at once, which saves starting a compiler or a GPU.
const HEAD_START: Duration = Duration::from_millis(300);
/// Estimates can be this far out, so a visit is tried, and timed, up to this multiple of the limit.
const ESTIMATE_MARGIN: f64 = 8.0;
const TICK: Duration = Duration::from_millis(50);

enum Event {
    Solved(Solved),
    /// The visit's progress, and whether it runs on a GPU.
    Visiting(Progress, bool),
    Visited(Result<Outcome>),
}

pub(crate) fn search(
    model: &PreparedModel,
    listener: &mut Listener,
    cancel: &CancelToken,
) -> Result<Outcome> {
    let methods = &[Method::Table, Method::Sweep][..if model.settings.may_compile { 2 } else { 1 }];
    // A GPU that was named is used whenever the states settle soon enough for a sweep.
    let gpu_named =
        model.settings.may_compile && model.settings.device.as_ref().is_some_and(Device::takes_cuda_path);
    let methods = if gpu_named && model.costs.settling_steps.is_some() { &methods[1..] } else { methods };
    let compiling = if gpu_named { Costs::compile_seconds(model.network.step.gates.len()) } else { 0.0 };
    if model.quickest(methods, model.costs).is_some_and(|visit| visit.seconds < INSTANT + compiling) {
        let (visit, device) = model.plan(methods)?;
        return model.visit(visit, device, listener, cancel);
    }

    let mut both = SideBySide::start(model, Some(model.schedule.end_of_exact()));
    match both.run(methods, listener, cancel) {
        Err(Error::TooLarge { .. }) => {
            let mut outcome = model.sample(listener, cancel)?;
            if let (Some(sampling), Some(measured)) = (&mut outcome.sampling, both.visit_seconds) {
                sampling.sweep_seconds = measured;
            }
            Ok(outcome)
        }
        outcome => outcome,
    }
}

/// The symbolic method alone, until it ends or is cancelled.
pub(crate) fn symbolic_only(
    model: &PreparedModel,
    listener: &mut Listener,
    cancel: &CancelToken,
) -> Result<Outcome> {
    SideBySide::start(model, None).run(&[], listener, cancel)
}

struct SideBySide<'a> {
    model: &'a PreparedModel<'a>,
    started: Instant,
    limit: f64,
    events: (Sender<Event>, Receiver<Event>),
    /// The symbolic method until it is given up, and the pieces that it has solved.
    workers: Option<Workers>,
    builder: CycleBuilder<'a>,
    solved: usize,
    /// Stops the visit.
    stop: CancelToken,
    /// What the whole visit would take with the machine to itself, once that has been measured.
    visit_seconds: Option<f64>,
}

impl<'a> SideBySide<'a> {
    /// `limit` counts from the start of the whole search.
    fn start(model: &'a PreparedModel, limit: Option<f64>) -> Self {
        let (started, events) = (Instant::now(), mpsc::channel());
        let sender = events.0.clone();
        // A worker may finish after the search has ended, when its result is no longer wanted.
        let workers = Workers::start(&model.split, model.costs.threads, move |solved| {
            drop(sender.send(Event::Solved(solved)))
        });
        Self {
            model,
            started,
            limit: limit.map_or(f64::INFINITY, |limit| (limit - model.schedule.elapsed()).max(0.0)),
            events,
            workers: Some(workers),
            builder: CycleBuilder::new(&model.dynamics, &model.split),
            solved: 0,
            stop: CancelToken::new(),
            visit_seconds: None,
        }
    }

    /// Fails with [`Error::TooLarge`] once both methods have been given up.
    fn run(&mut self, methods: &[Method], listener: &mut Listener, cancel: &CancelToken) -> Result<Outcome> {
        let (model, limit) = (self.model, self.limit);
        let (sender, stop) = (self.events.0.clone(), self.stop.clone());
        let visit =
            move || drop(sender.send(Event::Visited(visit_in_time(model, methods, limit, &sender, &stop))));
        std::thread::scope(|scope| {
            let can_visit = model.quickest(methods, model.costs).is_some();
            let outcome =
                self.wait_for_result(can_visit.then_some(|| drop(scope.spawn(visit))), listener, cancel);
            self.workers = None;
            self.stop.cancel();
            outcome
        })
    }

    fn wait_for_result(
        &mut self,
        mut start_visit: Option<impl FnOnce()>,
        listener: &mut Listener,
        cancel: &CancelToken,
    ) -> Result<Outcome> {
        let (mut visiting, mut visit_reports) = (false, false);
        let mut failure = out_of_time();
        while self.workers.is_some() || visiting || start_visit.is_some() {
            cancel.check()?;
            let elapsed = self.started.elapsed();
            if let Some(start) = start_visit.take_if(|_| elapsed > HEAD_START || self.workers.is_none()) {
                start();
                visiting = true;
            }
            if elapsed.as_secs_f64() > self.limit {
                self.workers = None;
            }
            if elapsed.as_secs_f64() > self.deadline() {
                self.stop.cancel();
            }
            match self.events.1.recv_timeout(TICK) {
                Ok(Event::Solved(Ok((piece, basins)))) => {
                    self.builder.add_basins(&self.model.split.pieces[piece], basins)?;
                    self.solved += 1;
                    if self.solved == self.model.split.pieces.len() {
                        listener(&self.symbolic_progress());
                        return self.symbolic_outcome(cancel);
                    }
                }
                Ok(Event::Solved(Err(Error::Cancelled))) | Err(_) => {}
                Ok(Event::Solved(Err(error @ Error::TooLarge { .. }))) => {
                    (self.workers, failure) = (None, error)
                }
                Ok(Event::Visiting(progress, on_gpu)) => {
                    self.check_pace(&progress, on_gpu);
                    // Hide the estimate once the visit is cancelled.
                    visit_reports = !self.stop.is_cancelled();
                    if visit_reports {
                        listener(&progress);
                    }
                }
                Ok(Event::Visited(Err(Error::Cancelled | Error::TooLarge { .. }))) => {
                    (visiting, visit_reports) = (false, false)
                }
                Ok(Event::Solved(Err(error))) => return Err(error),
                Ok(Event::Visited(outcome)) => return outcome,
            }
            if !visit_reports && self.workers.is_some() {
                listener(&self.symbolic_progress());
            }
        }
        Err(failure)
    }

    /// A visit that is nearly done at the limit may finish.
    fn deadline(&self) -> f64 {
        1.1 * self.limit + 0.2
    }

    /// Stops a visit that cannot finish in time, and stops the symbolic workers if it can only finish without them.
    fn check_pace(&mut self, progress: &Progress, on_gpu: bool) {
        let Some(remaining) = progress.remaining().filter(|_| progress.elapsed() > Duration::from_secs(1))
        else {
            return;
        };
        let symbolic_threads = self.workers.as_ref().filter(|_| !on_gpu).map_or(0, |workers| workers.count);
        let share = self.model.costs.threads as f64 / (self.model.costs.threads + symbolic_threads) as f64;
        let alone = remaining.as_secs_f64() * share;
        let left = self.limit - self.started.elapsed().as_secs_f64();
        // Once the symbolic workers have stopped, the mean rate understates the present one, so the deadline decides.
        if alone > left + (self.deadline() - self.limit)
            && (self.workers.is_some() || alone > 3.0 * self.limit)
        {
            self.visit_seconds = Some(alone + progress.elapsed().as_secs_f64() * share);
            self.stop.cancel();
        } else if symbolic_threads > 0
            && alone > 0.85 * left
            && progress.elapsed().as_secs_f64() > 0.1 * self.limit
        {
            self.workers = None;
        }
    }

    fn symbolic_progress(&self) -> Progress {
        let (done, total) = (self.solved as u64, self.model.split.pieces.len() as u64);
        Progress { method: Method::Symbolic, done, total, elapsed: self.started.elapsed() }
    }

    fn symbolic_outcome(&mut self, cancel: &CancelToken) -> Result<Outcome> {
        self.stop.cancel();
        let builder =
            std::mem::replace(&mut self.builder, CycleBuilder::new(&self.model.dynamics, &self.model.split));
        let (cycles, device) = (builder.finish(cancel)?, self.model.host.clone());
        Ok(Outcome {
            cycles,
            method: Method::Symbolic,
            device,
            search: self.started.elapsed(),
            sampling: None,
        })
    }
}

/// Visits every state, unless that clearly takes longer than `limit` seconds.
fn visit_in_time(
    model: &PreparedModel,
    methods: &[Method],
    limit: f64,
    events: &Sender<Event>,
    stop: &CancelToken,
) -> Result<Outcome> {
    let attempt = |methods| {
        let (visit, device) = model.plan(methods)?;
        if visit.seconds > ESTIMATE_MARGIN * limit {
            return Err(out_of_time());
        }
        let on_gpu = device.is_gpu();
        model.visit(
            visit,
            device,
            &mut |progress| drop(events.send(Event::Visiting(*progress, on_gpu))),
            stop,
        )
    };
    match attempt(methods) {
        Err(Error::Runtime(cause)) if !model.costs.on_gpu => {
            tracing::warn!("going on without the sweep, which failed: {cause}");
            attempt(&[Method::Table])
        }
        outcome => outcome,
    }
}

fn out_of_time() -> Error {
    Error::too_large("no exact method finished in time", Advice::RaiseTimeLimit)
}
