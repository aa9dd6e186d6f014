//! `auto`: the symbolic method against visiting every state, and a sample if neither finishes in time.
//!
//! Nobody can tell in advance how long decision diagrams will take, so the two run side by side. That costs
//! at most twice the time of whichever wins.

use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use kernsmith_runtime::{CancelToken, Device};

use crate::collect::Collector;
use crate::cost::Costs;
use crate::error::{Error, Result};
use crate::job::{Job, Outcome};
use crate::method::Method;
use crate::progress::{Listener, Progress, go_on};
use crate::symbolic::{Solved, Workers};

/// A visit that is expected to be shorter than this is not worth racing.
const INSTANT: f64 = 0.05;
/// Diagrams often finish at once, which saves starting a compiler or a GPU.
const HEAD_START: Duration = Duration::from_millis(300);
/// Estimates can be this far out, so a visit is tried, and timed, up to this multiple of the limit.
const BENEFIT_OF_DOUBT: f64 = 8.0;
const TICK: Duration = Duration::from_millis(50);

enum Event {
    Solved(Solved),
    /// The visit's progress, and whether it runs on a GPU.
    Visiting(Progress, bool),
    Visited(Result<Outcome>),
}

pub(crate) fn auto(job: &Job, listener: &mut Listener, cancel: &CancelToken) -> Result<Outcome> {
    let methods = &[Method::Table, Method::Sweep][..if job.settings.may_compile { 2 } else { 1 }];
    // A GPU that was named is used wherever a sweep is at home.
    let gpu_named =
        job.settings.may_compile && job.settings.device.as_ref().is_some_and(Device::takes_cuda_path);
    let methods = if gpu_named && job.costs.settling_steps.is_some() { &methods[1..] } else { methods };
    let compiling = if gpu_named { Costs::compile_seconds(job.network.step.gates.len()) } else { 0.0 };
    if job.quickest(methods, job.costs).is_some_and(|visit| visit.seconds < INSTANT + compiling) {
        let (visit, device) = job.plan(methods)?;
        return job.visit(visit, device, listener, cancel);
    }

    let mut race = Race::start(job, Some(job.settings.time_limit));
    match race.run(methods, listener, cancel) {
        Err(Error::TooLarge { .. }) => {
            let mut outcome = job.sample(listener, cancel)?;
            if let (Some(sampling), Some(measured)) = (&mut outcome.sampling, race.visit_seconds) {
                sampling.sweep_seconds = measured;
            }
            Ok(outcome)
        }
        outcome => outcome,
    }
}

/// The symbolic method with no rival and no time limit.
pub(crate) fn symbolic(job: &Job, listener: &mut Listener, cancel: &CancelToken) -> Result<Outcome> {
    Race::start(job, None).run(&[], listener, cancel)
}

struct Race<'a> {
    job: &'a Job<'a>,
    started: Instant,
    limit: f64,
    events: (Sender<Event>, Receiver<Event>),
    /// The symbolic side while it is in the race, and the pieces that it has solved.
    workers: Option<Workers>,
    collector: Collector<'a>,
    solved: usize,
    /// Stops the visit.
    stop: CancelToken,
    /// What the whole visit would take with the machine to itself, once that has been measured.
    visit_seconds: Option<f64>,
}

impl<'a> Race<'a> {
    fn start(job: &'a Job, limit: Option<Duration>) -> Self {
        let (started, events) = (Instant::now(), mpsc::channel());
        let sender = events.0.clone();
        // Nobody listens to a worker that outlives the race.
        let workers = Workers::start(&job.split, job.costs.threads, move |solved| {
            drop(sender.send(Event::Solved(solved)))
        });
        Self {
            job,
            started,
            limit: limit.map_or(f64::INFINITY, |limit| limit.as_secs_f64()),
            events,
            workers: Some(workers),
            collector: Collector::new(&job.dynamics, &job.split),
            solved: 0,
            stop: CancelToken::new(),
            visit_seconds: None,
        }
    }

    /// Fails with [`Error::TooLarge`] once both sides are out.
    fn run(&mut self, methods: &[Method], listener: &mut Listener, cancel: &CancelToken) -> Result<Outcome> {
        let (job, limit) = (self.job, self.limit);
        let (sender, stop) = (self.events.0.clone(), self.stop.clone());
        let rival =
            move || drop(sender.send(Event::Visited(visit_in_time(job, methods, limit, &sender, &stop))));
        std::thread::scope(|scope| {
            let has_rival = job.quickest(methods, job.costs).is_some();
            let outcome = self.referee(has_rival.then_some(|| drop(scope.spawn(rival))), listener, cancel);
            self.workers = None;
            self.stop.cancel();
            outcome
        })
    }

    fn referee(
        &mut self,
        mut start_visit: Option<impl FnOnce()>,
        listener: &mut Listener,
        cancel: &CancelToken,
    ) -> Result<Outcome> {
        let (mut visiting, mut visit_reports) = (false, false);
        let mut failure = out_of_time();
        while self.workers.is_some() || visiting || start_visit.is_some() {
            go_on(cancel)?;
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
                    self.collector.add_basins(&self.job.split.pieces[piece], basins)?;
                    self.solved += 1;
                    if self.solved == self.job.split.pieces.len() {
                        listener(&self.symbolic_progress());
                        return self.symbolic_outcome(cancel);
                    }
                }
                Ok(Event::Solved(Err(Error::Cancelled))) | Err(_) => {}
                Ok(Event::Solved(Err(error @ Error::TooLarge { .. }))) => {
                    (self.workers, failure) = (None, error)
                }
                Ok(Event::Visiting(progress, on_gpu)) => {
                    self.judge(&progress, on_gpu);
                    // The time left of a visit that has been stopped would only alarm.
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

    /// A visit that is all but done at the limit may finish.
    fn deadline(&self) -> f64 {
        1.1 * self.limit + 0.2
    }

    /// Stops a visit that cannot finish in time, and clears the CPU for one that can only if left alone.
    fn judge(&mut self, progress: &Progress, on_gpu: bool) {
        let Some(remaining) = progress.remaining().filter(|_| progress.elapsed() > Duration::from_secs(1))
        else {
            return;
        };
        let rivals = self.workers.as_ref().filter(|_| !on_gpu).map_or(0, |workers| workers.count);
        let share = self.job.costs.threads as f64 / (self.job.costs.threads + rivals) as f64;
        let alone = remaining.as_secs_f64() * share;
        let left = self.limit - self.started.elapsed().as_secs_f64();
        // Once the rivals have gone, the mean rate understates the present one, so the deadline decides.
        if alone > left + (self.deadline() - self.limit)
            && (self.workers.is_some() || alone > 3.0 * self.limit)
        {
            self.visit_seconds = Some(alone + progress.elapsed().as_secs_f64() * share);
            self.stop.cancel();
        } else if rivals > 0 && alone > 0.85 * left && progress.elapsed().as_secs_f64() > 0.1 * self.limit {
            self.workers = None;
        }
    }

    fn symbolic_progress(&self) -> Progress {
        let (done, total) = (self.solved as u64, self.job.split.pieces.len() as u64);
        Progress { method: Method::Symbolic, done, total, elapsed: self.started.elapsed() }
    }

    fn symbolic_outcome(&mut self, cancel: &CancelToken) -> Result<Outcome> {
        self.stop.cancel();
        let collector =
            std::mem::replace(&mut self.collector, Collector::new(&self.job.dynamics, &self.job.split));
        let (cycles, device) = (collector.finish(cancel)?, self.job.host.clone());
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
    job: &Job,
    methods: &[Method],
    limit: f64,
    events: &Sender<Event>,
    stop: &CancelToken,
) -> Result<Outcome> {
    let attempt = |methods| {
        let (visit, device) = job.plan(methods)?;
        if visit.seconds > BENEFIT_OF_DOUBT * limit {
            return Err(out_of_time());
        }
        let on_gpu = device.is_gpu();
        job.visit(visit, device, &mut |progress| drop(events.send(Event::Visiting(*progress, on_gpu))), stop)
    };
    match attempt(methods) {
        Err(Error::Runtime(cause)) if !job.costs.on_gpu => {
            tracing::warn!("going on without the sweep, which failed: {cause}");
            attempt(&[Method::Table])
        }
        outcome => outcome,
    }
}

fn out_of_time() -> Error {
    Error::TooLarge { excess: "no exact method finished in time".into(), help: "raise `--time-limit`" }
}
