//! Times variants until none is left or the time is up, and keeps what became of each.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use kernsmith_runtime::Device;

use super::checkpoint::Checkpoint;
use super::search::Search;
use super::space::Space;
use super::worker::Worker;
use super::{TuneOptions, TuneProgress, Variant, Verdict, measure};
use crate::setup::Setup;
use crate::{Error, Result};

const TOO_SLOW: &str = "took more than ";

pub(super) struct Trials<'a> {
    setup: &'a Setup<'a>,
    device: &'a Device,
    options: &'a TuneOptions,
    worker: Option<Worker>,
    checkpoint: Option<Checkpoint>,
    pub baseline: Variant,
    /// Those that were timed or dropped, by their numbers in the space.
    pub variants: BTreeMap<usize, Variant>,
}

impl<'a> Trials<'a> {
    /// Starts with what the checkpoint holds of `space`.
    pub fn resume(
        setup: &'a Setup<'a>,
        device: &'a Device,
        options: &'a TuneOptions,
        space: &Space,
    ) -> Result<Self> {
        let opened =
            options.checkpoint.as_ref().map(|path| Checkpoint::open(path, setup, device)).transpose()?;
        let (checkpoint, stored) = opened.unzip();
        let mut trials = Self {
            setup,
            device,
            options,
            worker: None,
            checkpoint,
            baseline: space.baseline(),
            variants: BTreeMap::new(),
        };
        let launch = |it: &Variant| (it.params.clone(), it.grid, it.block, it.shared_bytes);
        // Under another timeout, one that was too slow gets another chance.
        let holds =
            |reason: &String| !reason.starts_with(TOO_SLOW) || *reason == too_slow(setup.options.timeout);
        for variant in stored.into_iter().flatten().filter(|it| it.dropped.as_ref().is_none_or(holds)) {
            if launch(&variant) == launch(&trials.baseline) {
                trials.baseline = variant;
            } else if let Some(number) = space.find(&variant.params)
                && launch(&variant) == launch(&space.variant(number)?)
            {
                trials.variants.insert(number, variant);
            }
        }
        Ok(trials)
    }

    /// # Safety
    /// As for [`Capture::tune`](crate::Capture::tune).
    pub unsafe fn run(
        &mut self,
        space: &Space,
        start: Instant,
        mut progress: impl FnMut(&TuneProgress),
    ) -> Result<()> {
        let (total, timeout) = (space.len() + 1, self.setup.options.timeout);
        if self.baseline.seconds.is_none() && self.baseline.dropped.is_none() {
            progress(&TuneProgress { done: self.variants.len(), total, is_checking: false });
            // SAFETY: the caller's conditions cover the baseline.
            self.baseline = match unsafe { self.measure(&space.baseline(), timeout) }? {
                // If the baseline fails here, every variant would fail too.
                Verdict::Lacking(reason) => return Err(Error::Tune { reason }),
                verdict => self.conclude(space.baseline(), verdict)?,
            };
        }
        let (places, axes) = space.places();
        let (mut search, resumed) = (Search::new(places, axes), self.variants.len());
        self.variants.iter().for_each(|(&number, variant)| search.record(number, variant.seconds));
        let limit = self.options.time_limit;
        while let Some(number) =
            if limit.is_some() { search.most_promising() } else { search.first_untried() }
        {
            // Each run tries at least one, so that resuming always gets further.
            let left = limit
                .filter(|_| self.variants.len() > resumed)
                .map_or(timeout, |it| it.saturating_sub(start.elapsed()));
            if left.is_zero() && left < timeout {
                break;
            }
            progress(&TuneProgress { done: self.variants.len() + 1, total, is_checking: false });
            let variant = space.variant(number)?;
            // SAFETY: the caller's conditions cover every variant.
            let variant = match unsafe { self.measure(&variant, timeout.min(left)) }? {
                Verdict::TooSlow if left < timeout => break,
                verdict => self.conclude(variant, verdict)?,
            };
            search.record(number, variant.seconds);
            self.variants.insert(number, variant);
        }
        self.worker = None;
        Ok(())
    }

    /// The fastest variant and its number. Of equals, it is the one listed first.
    pub fn fastest(&self) -> Option<(usize, &Variant)> {
        let timed = self.variants.iter().filter_map(|(&number, it)| Some((it.seconds?, number, it)));
        timed.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, number, variant)| (number, variant))
    }

    pub fn drop_variant(&mut self, number: usize, reason: String) -> Result<()> {
        let variant = self.variants[&number].clone();
        let variant = self.conclude(variant, Verdict::Dropped { reason, ran: false })?;
        self.variants.insert(number, variant);
        Ok(())
    }

    /// # Safety
    /// Without a worker, `variant` must be safe to replay.
    unsafe fn measure(&mut self, variant: &Variant, timeout: Duration) -> Result<Verdict> {
        let (capture, options) =
            (self.setup.capture, variant.apply(self.setup.options.clone()).timeout(timeout));
        if self.options.worker.is_empty() {
            // SAFETY: the caller promises that it is.
            let verdict = unsafe { measure(capture, self.device, &options) }?;
            if matches!(verdict, Verdict::Dropped { .. }) {
                self.device.synchronize()?;
            }
            return Ok(verdict);
        }
        let mut worker = self.worker.take().map_or_else(|| Worker::start(&self.options.worker), Ok)?;
        let verdict = worker.measure(capture, self.device, &options)?;
        self.worker = Some(worker)
            .filter(|_| !matches!(verdict, Verdict::TooSlow | Verdict::Dropped { ran: true, .. }));
        Ok(verdict)
    }

    /// Gives `variant` its time or its reason, and saves that unless the machine was at fault.
    fn conclude(&mut self, variant: Variant, verdict: Verdict) -> Result<Variant> {
        let (seconds, dropped) = match verdict {
            Verdict::Seconds(seconds) => (Some(seconds), None),
            Verdict::Dropped { reason, .. } => (None, Some(reason)),
            Verdict::TooSlow => (None, Some(too_slow(self.setup.options.timeout))),
            Verdict::Lacking(message) => {
                return Ok(Variant { dropped: message.lines().next().map(Into::into), ..variant });
            }
        };
        let variant = Variant { seconds, dropped, ..variant };
        self.checkpoint.as_mut().map_or(Ok(()), |checkpoint| checkpoint.add(&variant))?;
        Ok(variant)
    }
}

fn too_slow(timeout: Duration) -> String {
    format!("{TOO_SLOW}{timeout:?}")
}
