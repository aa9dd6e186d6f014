//! Searches defines and block sizes on a capture, for the fastest variant that has the recorded outputs and no fault.

mod checkpoint;
mod formula;
mod options;
mod search;
mod space;
mod trials;
mod winner;
mod worker;

use std::collections::BTreeMap;
use std::time::Instant;

use kernsmith_runtime::{Device, Grid, Severity};
use serde::{Deserialize, Serialize};

pub use self::options::TuneOptions;
use self::space::Space;
use self::trials::Trials;
use self::winner::{Checker, Outcome};
pub use self::worker::serve_tuning;
use crate::setup::Setup;
use crate::{Capture, Error, ReplayOptions, Result};

const DEFAULT_REPEATS: u32 = 11;

/// The result of a tuning. It serialises as the command's JSON.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Tuning {
    /// The kernel's name.
    pub kernel: String,
    /// The device that it was timed on.
    pub device: String,
    /// The launch with no parameter changed.
    pub baseline: Variant,
    /// The fastest variant that passed, which is the first of `variants`.
    pub best: Option<Variant>,
    /// Those that passed, fastest first, and then those that were dropped.
    pub variants: Vec<Variant>,
    /// The variants that the time limit left no time for.
    pub untried: usize,
    /// Whether `best` passed a [check](Capture::check) of its whole launch.
    pub checked: bool,
    /// Why it had only a part of that check or none, although one was asked for.
    pub check_warning: Option<String>,
}

/// One combination of values, and how it fared.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Variant {
    /// Each parameter's value.
    pub params: BTreeMap<String, String>,
    /// `gridDim`.
    pub grid: [u32; 3],
    /// `blockDim`.
    pub block: [u32; 3],
    /// Dynamic shared memory for each block.
    pub shared_bytes: usize,
    /// The median time, unless it was dropped.
    pub seconds: Option<f64>,
    /// Why it was dropped, in one line.
    pub dropped: Option<String>,
}

/// How far a tuning has come.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TuneProgress {
    /// The variants that have been timed or dropped.
    pub done: usize,
    /// The number of variants, counting the baseline.
    pub total: usize,
    /// Whether the timing is over, and the fastest variant is being checked.
    pub is_checking: bool,
}

#[derive(Serialize, Deserialize)]
enum Verdict {
    Seconds(f64),
    /// A wrong kernel that `ran` may have harmed its process.
    Dropped {
        reason: String,
        ran: bool,
    },
    /// It outlasted the timeout, and its worker must be stopped.
    TooSlow,
    /// The machine lacks a compiler, memory or a file. This is the whole message.
    Lacking(String),
}

impl Variant {
    fn new(shape: Grid, params: BTreeMap<String, String>) -> Self {
        let [grid, block] = [shape.blocks, shape.threads].map(|it| [it.x, it.y, it.z]);
        Self { params, grid, block, shared_bytes: shape.shared_bytes, seconds: None, dropped: None }
    }

    /// `options` with this variant's defines and shape, to replay, check or export it.
    pub fn apply(&self, options: ReplayOptions) -> ReplayOptions {
        let defines = self.params.iter().filter(|(name, _)| *name != space::BLOCK);
        let options = defines.fold(options, |options, (name, value)| options.define(name, value));
        options.grid(Grid::new(self.grid, self.block).shared(self.shared_bytes))
    }
}

impl Capture {
    /// Replays and times the variants, and drops those that do not compile, fail, or give other outputs.
    ///
    /// The fastest is then [checked](Self::check), and dropped for the next if it has a fault. `progress` is called
    /// before each variant and each check, and once at the end.
    ///
    /// # Safety
    /// Without a [worker](TuneOptions::worker), the duties of [`replay`](Self::replay) hold for every variant, and a
    /// fault on a GPU ends the tuning with an error. With one, no kernel runs in this process.
    pub unsafe fn tune(
        &self,
        device: &Device,
        options: &TuneOptions,
        mut progress: impl FnMut(&TuneProgress),
    ) -> Result<Tuning> {
        let start = Instant::now();
        if !self.has_outputs() {
            return Err(Error::option(
                "tune",
                "the captured launch never finished, so nothing tells a right variant from a wrong one",
            ));
        }
        if self
            .manifest
            .allocations
            .iter()
            .all(|it| it.after.as_ref().is_none_or(|after| *after == it.before))
        {
            return Err(Error::option(
                "tune",
                "the captured launch changed no memory, so a variant that writes nothing would pass; \
                 capture one whose outputs do not hold the answer yet",
            ));
        }
        let repeat = Some(options.replay.repeat).filter(|&runs| runs > 0).unwrap_or(DEFAULT_REPEATS);
        let common = options.replay.clone().repeat(repeat);
        let setup = Setup::new(self, &common)?;
        // Report a damaged capture once, and not as a failure of every variant.
        for contents in self.manifest.allocations.iter().flat_map(|it| it.after.iter().chain([&it.before])) {
            self.read(&contents.file)?;
        }
        let space = Space::new(&setup, options)?;
        let mut trials = Trials::resume(&setup, device, options, &space)?;
        // SAFETY: the caller meets this function's conditions.
        unsafe { trials.run(&space, start, &mut progress) }?;

        let (done, total) = (trials.variants.len() + 1, space.len() + 1);
        let (mut checker, mut checked, mut check_warning) = (Checker::default(), false, None);
        while let Some((number, fastest)) = trials.fastest().filter(|_| !options.skips_check) {
            progress(&TuneProgress { done, total, is_checking: true });
            match checker.check(self, fastest, &common)? {
                Outcome::Faulty(reason) => {
                    trials.drop_variant(number, reason)?;
                    continue;
                }
                Outcome::Clean => checked = true,
                Outcome::Incomplete(warning) => check_warning = Some(warning),
            }
            break;
        }
        progress(&TuneProgress { done, total, is_checking: false });

        let mut variants: Vec<_> = trials.variants.into_values().collect();
        let time = |variant: &Variant| variant.seconds.unwrap_or(f64::INFINITY);
        variants.sort_by(|a, b| time(a).total_cmp(&time(b)));
        Ok(Tuning {
            kernel: self.kernel().into(),
            device: device.id().to_string(),
            baseline: trials.baseline,
            best: variants.first().filter(|variant| variant.seconds.is_some()).cloned(),
            variants,
            untried: total - done,
            checked,
            check_warning,
        })
    }
}

/// # Safety
/// As for [`Capture::replay`].
unsafe fn measure(capture: &Capture, device: &Device, options: &ReplayOptions) -> Result<Verdict> {
    use kernsmith_runtime::Error::{Compile, Io, LaunchShape, Missing, OutOfMemory};
    // SAFETY: the caller meets the safety conditions of `Capture::replay`.
    let (reason, ran) = match unsafe { capture.replay(device, options) } {
        Ok(replay) => match replay.outputs().iter().find(|output| !output.passed()) {
            None => return Ok(Verdict::Seconds(replay.median_time().unwrap_or_default().as_secs_f64())),
            Some(output) => (format!("wrong output: {output}"), true),
        },
        Err(_) if options.cancel.is_cancelled() => return Err(Error::Cancelled),
        Err(Error::Runtime(error @ (Missing { .. } | OutOfMemory { .. } | Io { .. }))) => {
            return Ok(Verdict::Lacking(error.to_string()));
        }
        Err(Error::Runtime(Compile(error))) => {
            let first = error.diagnostics.iter().find(|it| it.severity == Severity::Error);
            (format!("does not compile: {}", first.map_or(&error.log, |it| &it.message)), false)
        }
        Err(error) => {
            (error.to_string(), !matches!(error, Error::Option { .. } | Error::Runtime(LaunchShape { .. })))
        }
    };
    Ok(Verdict::Dropped { reason: reason.lines().next().unwrap_or_default().into(), ran })
}
