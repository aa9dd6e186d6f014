//! Screens: what every knock-out, over-expression or drug does to a model's phenotypes.

mod any;
mod asynchronous;
mod effect;
mod levels;
mod outcome;
mod perturbation;
mod plan;
mod result;
mod stochastic;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

pub use any::{AnyScreen, RowSummary};
pub use asynchronous::{AsynchronousChange, AsynchronousRow, AsynchronousScreen};
pub use effect::{Effect, Measure};
pub use outcome::RowOutcome;
pub use perturbation::Perturbation;
pub use plan::ScreenOptions;
pub use result::{Change, ScreenResult, ScreenRow};

use crate::error::{Error, Result};
use crate::model::Model;
use crate::study::readout::Readout;
use crate::study::score::Score;
use crate::synchronous::search::Search;
use outcome::{Answer, Found};
use plan::{RowPlan, Setting};

/// Rows that run side by side. One search rarely fills the CPU, but each may take gigabytes.
const MOST_AT_ONCE: usize = 4;

/// The rows of a screen, ready to be run here or one by one elsewhere.
///
/// ```
/// use kernsmith_attractors::{Model, Screen, ScreenOptions};
///
/// let model = Model::parse("death, damage & !repair\nrepair, damage")?;
/// let screen = Screen::new(&model, ScreenOptions::new().only(["repair"]))?;
/// let result = screen.run(|search| search, |_done| {})?;
/// let shifts: Vec<_> = result.rows().map(|row| (row.label(), row.shift())).collect();
/// assert_eq!(shifts[1], ("repair knock-out".to_owned(), Some(0.5)));
/// # Ok::<(), kernsmith_attractors::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Screen {
    pub(crate) model: Model,
    readout: Readout,
    score: Option<Score>,
    settings: Vec<Setting>,
    plans: Vec<RowPlan>,
    /// Tells this screen's outcomes from those of any other.
    fingerprint: String,
}

impl Screen {
    /// The readout that was given and the score's variables, or else the model's [outputs](Readout::outputs).
    pub fn readout(&self) -> &Readout {
        &self.readout
    }

    /// The score, if one was given.
    pub fn score(&self) -> Option<&Score> {
        self.score.as_ref()
    }

    /// The number of rows: for each condition the unperturbed model, the single perturbations, then any pairs.
    pub fn row_count(&self) -> usize {
        self.plans.len()
    }

    /// Runs every row under synchronous update, which compiles nothing, and tells `on_row` how many are done after each.
    ///
    /// `configure` sets up each row's search: its time limit, samples, seed, device and cancel token.
    pub fn run(
        &self,
        configure: impl Fn(Search<'_>) -> Search<'_> + Sync,
        on_row: impl FnMut(usize),
    ) -> Result<ScreenResult> {
        let threads = configure(Search::new(&self.model)).threads()?;
        self.assemble(self.each_row(threads, |index| self.run_row(index, &configure), on_row)?)
    }

    /// What `job` gives for each row, in the order in which they finish.
    fn each_row<T: Send>(
        &self,
        threads: usize,
        job: impl Fn(usize) -> Result<T> + Sync,
        mut on_row: impl FnMut(usize),
    ) -> Result<Vec<T>> {
        let (claimed, (sender, receiver)) = (AtomicUsize::new(0), mpsc::channel());
        std::thread::scope(|scope| {
            for sender in std::iter::repeat_n(sender, threads.clamp(1, MOST_AT_ONCE)) {
                let rows = std::iter::repeat_with(|| claimed.fetch_add(1, Ordering::Relaxed));
                let mut rows = rows.take_while(|&index| index < self.plans.len());
                let job = &job;
                // The first error drops the receiver, and so ends every worker after its row.
                scope.spawn(move || rows.try_for_each(|index| sender.send(job(index)).ok()));
            }
            let counted =
                receiver.into_iter().zip(1..).map(|(outcome, done)| outcome.inspect(|_| on_row(done)));
            counted.collect::<Result<Vec<_>>>()
        })
    }

    /// Runs one row, counting from 0. A perturbed model that is past a limit gives a row that says so.
    pub fn run_row(
        &self,
        index: usize,
        configure: impl FnOnce(Search<'_>) -> Search<'_>,
    ) -> Result<RowOutcome> {
        self.search_row(index, |model| {
            let landscape = configure(Search::new(model)).without_compiling().run()?;
            let is_unperturbed = self.plans[index].perturbations.is_empty();
            Ok(Answer::Shares(Found::of(landscape, &self.readout, is_unperturbed)?))
        })
    }

    fn plan(&self, index: usize) -> Result<&RowPlan> {
        self.plans.get(index).ok_or(Error::ScreenRow { index, problem: "does not exist" })
    }

    fn outcome(&self, index: usize, answer: Answer) -> RowOutcome {
        RowOutcome { screen: self.fingerprint.clone(), index, answer }
    }

    /// What `search` finds in a row's model, or the limit that a perturbed one is past.
    fn search_row(&self, index: usize, search: impl FnOnce(&Model) -> Result<Answer>) -> Result<RowOutcome> {
        let plan = self.plan(index)?;
        let setting = &self.settings[plan.setting];
        let mut model = setting.model(&self.model)?;
        for perturbation in &plan.perturbations {
            model.variables[perturbation.index].fixed = Some(perturbation.level());
        }
        match search(&model) {
            Ok(answer) => Ok(self.outcome(index, answer)),
            Err(Error::TooLarge { excess, .. } | Error::TooManyAttractors { excess })
                if !plan.perturbations.is_empty() =>
            {
                Ok(self.outcome(index, Answer::Refused(excess)))
            }
            Err(cause) => Err(cause.under(setting.condition.as_ref())),
        }
    }

    /// Puts together the outcomes of all rows, in any order. A missing, repeated or foreign one is an error.
    pub fn assemble(&self, outcomes: impl IntoIterator<Item = RowOutcome>) -> Result<ScreenResult> {
        let found = self.in_order(outcomes, |answer| match answer {
            Answer::Shares(found) => found.fitted_to(&self.readout).map(Ok),
            Answer::Refused(excess) => Some(Err(excess)),
            Answer::Allowed(_) => None,
        })?;
        let runs_of = |index: usize| found[index].as_ref().ok().map(|found| found.runs);
        if let Some(index) = (1..found.len()).find(|&it| runs_of(it).is_some() && runs_of(it) != runs_of(0)) {
            return Err(Error::ScreenRow {
                index,
                problem: "has another update or other settings than the first",
            });
        }
        let effects = self.effects(found.iter().map(|row| row.as_ref().ok()?.levels()));
        Ok(ScreenResult { screen: self.clone(), found, effects })
    }

    /// What `accept` makes of each row's answer. It gives `None` for one that does not fit.
    fn in_order<T>(
        &self,
        outcomes: impl IntoIterator<Item = RowOutcome>,
        accept: impl Fn(Answer) -> Option<T>,
    ) -> Result<Vec<T>> {
        let mut rows: Vec<Option<T>> = self.plans.iter().map(|_| None).collect();
        for RowOutcome { screen, index, answer } in outcomes {
            let fitting = rows.get_mut(index).filter(|_| screen == self.fingerprint).zip(accept(answer));
            let (slot, row) =
                fitting.ok_or(Error::ScreenRow { index, problem: "belongs to another model or screen" })?;
            if slot.replace(row).is_some() {
                return Err(Error::ScreenRow { index, problem: "is there twice" });
            }
        }
        let present =
            |(index, row): (usize, Option<_>)| row.ok_or(Error::ScreenRow { index, problem: "is missing" });
        rows.into_iter().enumerate().map(present).collect()
    }
}
