//! How a search's time limit is divided among its stages.

use std::time::{Duration, Instant};

use kernsmith_runtime::CancelToken;

use super::settings::SearchSettings;
use crate::deadline::run_for;
use crate::error::{Advice, Error, Result};
use crate::synchronous::method::Method;
use crate::synchronous::method::sample::Cutoff;

/// The share of the limit for which `auto` tries the exact methods.
const EXACT_SHARE: f64 = 0.9;
/// The least seconds that a sample gets, so that even a limit of 0 gives an estimate.
const LEAST_SAMPLING: f64 = 1.0;
/// The seconds past the limit in which an estimate may be finished, and the least that any search gets.
const GRACE: f64 = 2.0;

/// Times are seconds from the start of the search, and infinite where there is no limit.
#[derive(Clone, Copy)]
pub(crate) struct Schedule {
    pub(crate) started: Instant,
    /// The limit that the caller gave, which nothing may outlast.
    given: f64,
    /// That, or else the default of `auto`, which only decides when to settle for an estimate.
    limit: f64,
    is_too_late: bool,
    may_sample: bool,
    samples_given: bool,
}

impl Schedule {
    pub(crate) fn start(settings: &SearchSettings, method: Method) -> Self {
        let seconds = |limit: Option<Duration>| limit.map_or(f64::INFINITY, |limit| limit.as_secs_f64());
        // By default the exact methods get all of their minute, and the sample comes on top.
        let default =
            (method == Method::Auto).then_some(SearchSettings::AUTO_TIME_LIMIT.div_f64(EXACT_SHARE));
        Self {
            started: Instant::now(),
            given: seconds(settings.time_limit),
            limit: seconds(settings.time_limit.or(default)),
            is_too_late: settings.is_too_late(),
            may_sample: matches!(method, Method::Auto | Method::Sample),
            samples_given: settings.samples.is_some(),
        }
    }

    pub(crate) fn elapsed(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }

    /// When to give up building circuits, and sample by the rules as they are written.
    pub(crate) fn end_of_preparing(&self) -> f64 {
        if self.may_sample { (self.given / 2.0).max(0.5) } else { f64::INFINITY }
    }

    /// When `auto` gives up the exact methods.
    pub(crate) fn end_of_exact(&self) -> f64 {
        EXACT_SHARE * self.limit
    }

    /// When to end a sample that starts now. Each state on its cycles has so many `variables`, and takes
    /// `step_seconds` to find again for the result.
    pub(crate) fn cutoff(&self, variables: usize, step_seconds: f64) -> Cutoff {
        /// The levels on all cycles past which a sample of the default size stops growing.
        const MOST_LEVELS: usize = 1 << 24;
        /// Roughly the time to write one level out.
        const LEVEL_SECONDS: f64 = 15e-9;
        let limit = if self.samples_given { self.given } else { self.limit };
        let is_capped = limit.is_finite() && !self.samples_given;
        Cutoff {
            started: Instant::now(),
            seconds: (limit - self.elapsed()).max(LEAST_SAMPLING),
            is_firm: self.given.is_finite(),
            cycle_state_seconds: step_seconds + variables as f64 * LEVEL_SECONDS,
            most_cycle_states: if is_capped { (MOST_LEVELS / variables.max(1)) as u64 } else { u64::MAX },
        }
    }

    /// Runs a whole search, and refuses it if it outlasts the limit that was given.
    pub(crate) fn enforce<T>(
        &self,
        cancel: &CancelToken,
        search: impl FnOnce(&CancelToken) -> Result<T>,
    ) -> Result<T> {
        if self.is_too_late {
            let excess = "the total time limit ran out before this search began".to_owned();
            return Err(Error::too_large(excess, Advice::RaiseTimeLimit));
        }
        let end = if self.may_sample { self.given + GRACE } else { self.given.max(GRACE) };
        run_for(end - self.elapsed(), cancel, search)?.ok_or_else(|| {
            let excess = format!("the search did not finish within the time limit of {} s", self.given);
            Error::too_large(excess, Advice::RaiseTimeLimit)
        })
    }
}
