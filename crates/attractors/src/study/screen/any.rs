//! A screen under any update, as the outputs, the command and Python take it.

use std::sync::atomic::{AtomicUsize, Ordering};

use kernsmith_runtime::CancelToken;

use super::{AsynchronousScreen, Effect, Perturbation, RowOutcome, Screen, ScreenResult};
use crate::deadline::with_ticks;
use crate::error::Result;
use crate::synchronous::plan::settings::SearchSettings;

#[doc(hidden)]
#[derive(Clone, Debug)]
pub enum AnyScreen {
    /// Under synchronous or stochastic update.
    Shares(ScreenResult),
    Asynchronous(AsynchronousScreen),
}

/// What a row has under every update.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct RowSummary<'a> {
    pub condition: Option<&'a str>,
    pub label: String,
    pub perturbations: &'a [Perturbation],
    /// The numbers of a pair's two singles, counting from its condition's unperturbed row.
    pub singles: Option<[usize; 2]>,
    pub effect: &'a Effect,
    pub is_exact: bool,
    pub refusal: Option<&'a str>,
}

impl AnyScreen {
    pub fn screen(&self) -> &Screen {
        match self {
            Self::Shares(result) => &result.screen,
            Self::Asynchronous(result) => &result.screen,
        }
    }

    pub fn update(&self) -> &'static str {
        match self {
            Self::Shares(result) => result.update(),
            Self::Asynchronous(_) => "asynchronous",
        }
    }

    pub fn summaries(&self) -> Vec<RowSummary<'_>> {
        match self {
            Self::Shares(result) => result.summaries(),
            Self::Asynchronous(result) => result.summaries(),
        }
    }

    pub fn outcomes(&self) -> Vec<RowOutcome> {
        match self {
            Self::Shares(result) => result.outcomes().collect(),
            Self::Asynchronous(result) => result.outcomes().collect(),
        }
    }

    /// The rows that are sampled or incomplete, and those that are refused.
    pub fn inexact_and_refused(&self) -> (usize, usize) {
        let rows: Vec<_> = match self {
            Self::Shares(result) => result.rows().map(|row| (row.is_exact(), row.refusal())).collect(),
            Self::Asynchronous(result) => result.rows().map(|row| (row.is_exact(), row.refusal())).collect(),
        };
        let refused = rows.iter().filter(|(_, refusal)| refusal.is_some()).count();
        (rows.iter().filter(|(is_exact, _)| !is_exact).count() - refused, refused)
    }
}

impl Screen {
    /// Runs every row under synchronous or asynchronous update, each with its share of any total time limit.
    /// `on_progress` is told how many are done, also while a long one runs.
    #[doc(hidden)]
    pub fn search(
        &self,
        is_asynchronous: bool,
        settings: &SearchSettings,
        cancel: &CancelToken,
        mut on_progress: impl FnMut(usize),
    ) -> Result<AnyScreen> {
        let done = AtomicUsize::new(0);
        let next = || settings.next_of(self.row_count() - done.load(Ordering::Relaxed));
        let on_row = |count| done.store(count, Ordering::Relaxed);
        let run = || match is_asynchronous {
            true => self
                .run_asynchronous(settings.threads()?, |it| it.settings(&next()).cancel_token(cancel), on_row)
                .map(AnyScreen::Asynchronous),
            false => self.run(|it| it.settings(&next()).cancel_token(cancel), on_row).map(AnyScreen::Shares),
        };
        let result =
            with_ticks(std::thread::Builder::new(), run, || on_progress(done.load(Ordering::Relaxed)))?;
        on_progress(self.row_count());
        Ok(result)
    }

    pub(super) fn summary<'a>(
        &'a self,
        index: usize,
        effect: &'a Effect,
        is_exact: bool,
        refusal: Option<&'a str>,
    ) -> RowSummary<'a> {
        let (plan, setting) = (&self.plans[index], &self.settings[self.plans[index].setting]);
        RowSummary {
            condition: setting.condition.as_ref().map(|condition| condition.name()),
            label: plan.label(),
            perturbations: &plan.perturbations,
            singles: plan.singles.map(|rows| rows.map(|row| row - setting.baseline)),
            effect,
            is_exact,
            refusal,
        }
    }
}

impl RowSummary<'_> {
    /// The rows of each condition, of which the first is the unperturbed one.
    pub fn by_condition(rows: &[Self]) -> impl Iterator<Item = &[Self]> {
        rows.chunk_by(|_, next| !next.perturbations.is_empty())
    }
}
