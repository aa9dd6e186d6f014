//! A screen under asynchronous update: the phenotypes that each perturbation allows.

use std::collections::BTreeMap;

use num_bigint::BigUint;

use super::levels::{Levels, Oscillation};
use super::outcome::{Allowed, Answer};
use super::plan::RowPlan;
use super::{Effect, Perturbation, RowOutcome, RowSummary, Screen};
use crate::asynchronous::analysis::Analysis;
use crate::asynchronous::listing::PhenotypeCount;
use crate::asynchronous::stored::{PackedPhenotype, damaged};
use crate::error::Result;
use crate::model::condition::Condition;
use crate::study::readout::{Behaviour, Readout};

/// What [`Screen::run_asynchronous`] found. There are no basins, so phenotypes have counts of attractors.
#[derive(Clone, Debug)]
pub struct AsynchronousScreen {
    pub(crate) screen: Screen,
    found: Vec<Found>,
    effects: Vec<Effect>,
}

#[derive(Clone, Debug, Default)]
struct Found {
    phenotypes: Vec<PhenotypeCount>,
    oscillations: Vec<Oscillation>,
    is_exact: bool,
    refusal: Option<String>,
}

/// The unperturbed model, or one perturbation or pair, under one condition.
#[derive(Clone, Copy, Debug)]
pub struct AsynchronousRow<'a> {
    result: &'a AsynchronousScreen,
    index: usize,
}

/// One pattern's attractors in a row and in the unperturbed model.
#[derive(Clone, Copy, Debug)]
pub struct AsynchronousChange<'a> {
    pattern: &'a [Behaviour],
    count: &'a BigUint,
    unperturbed: &'a BigUint,
    kind: &'static str,
}

static NONE: BigUint = BigUint::ZERO;

impl Screen {
    /// Finds the asynchronous attractors of every row, and tells `on_row` how many rows are done after each.
    ///
    /// As many rows as `threads` run side by side, up to four. `configure` gives each its time limit and
    /// cancel token.
    ///
    /// ```
    /// use kernsmith_attractors::{Model, Screen, ScreenOptions};
    ///
    /// let model = Model::parse("death, damage & !repair\nrepair, damage")?;
    /// let screen = Screen::new(&model, ScreenOptions::new().only(["repair"]))?;
    /// let result = screen.run_asynchronous(1, |analysis| analysis, |_done| {})?;
    /// let changes = result.rows().nth(1).expect("it is the knock-out").changes();
    /// assert_eq!([changes[0].kind(), changes[1].kind()], ["kept", "gained"]);
    /// # Ok::<(), kernsmith_attractors::Error>(())
    /// ```
    pub fn run_asynchronous(
        &self,
        threads: usize,
        configure: impl Fn(Analysis<'_>) -> Analysis<'_> + Sync,
        on_row: impl FnMut(usize),
    ) -> Result<AsynchronousScreen> {
        let run_row = |index| self.run_asynchronous_row(index, &configure);
        self.assemble_asynchronous(self.each_row(threads, run_row, on_row)?)
    }

    /// The same for one row, as [`run_row`](Self::run_row) is.
    pub fn run_asynchronous_row(
        &self,
        index: usize,
        configure: impl FnOnce(Analysis<'_>) -> Analysis<'_>,
    ) -> Result<RowOutcome> {
        self.search_row(index, |model| {
            let listing = configure(Analysis::new(model)).readout(&self.readout).limit(0).attractors()?;
            let oscillations =
                listing.unsteady.iter().map(|(ranges, count)| Oscillation::of_ranges(ranges, count));
            Ok(Answer::Allowed(Allowed {
                phenotypes: listing.phenotypes().iter().map(PhenotypeCount::pack).collect(),
                exact: listing.count().is_some(),
                oscillations: oscillations.collect(),
            }))
        })
    }

    /// Puts together the outcomes of all asynchronous rows, as [`assemble`](Self::assemble) does.
    pub fn assemble_asynchronous(
        &self,
        outcomes: impl IntoIterator<Item = RowOutcome>,
    ) -> Result<AsynchronousScreen> {
        let unpack = |packed| PhenotypeCount::unpack(packed, Some(&self.readout)).ok();
        let found = self.in_order(outcomes, |answer| match answer {
            Answer::Allowed(Allowed { phenotypes, exact, oscillations }) => Some(Found {
                phenotypes: phenotypes.into_iter().map(unpack).collect::<Option<_>>()?,
                oscillations: Some(oscillations).filter(|all| all.iter().all(|it| it.fits(&self.readout)))?,
                is_exact: exact,
                refusal: None,
            }),
            Answer::Refused(excess) => Some(Found { refusal: Some(excess), ..Found::default() }),
            Answer::Shares(_) => None,
        })?;
        let effects = self.effects(found.iter().map(Found::levels));
        Ok(AsynchronousScreen { screen: self.clone(), found, effects })
    }

    /// The result in a pickle of format 1, which has all rows in one piece.
    #[doc(hidden)]
    pub fn restore_asynchronous(&self, bytes: &[u8]) -> Result<AsynchronousScreen> {
        let rows: Vec<(Vec<PackedPhenotype>, bool, Option<String>)> =
            serde_json::from_slice(bytes).map_err(damaged)?;
        self.assemble_asynchronous(rows.into_iter().zip(0..).map(|((phenotypes, exact, refusal), index)| {
            let allowed = Answer::Allowed(Allowed { phenotypes, exact, oscillations: Vec::new() });
            self.outcome(index, refusal.map_or(allowed, Answer::Refused))
        }))
    }
}

impl Found {
    /// A mean over only some of the attractors would mislead.
    fn levels(&self) -> Option<Levels> {
        let phenotypes = self.phenotypes.iter().map(|it| (it.pattern(), it.count()));
        Levels::of(phenotypes, &self.oscillations, None).filter(|_| self.is_exact)
    }

    fn answer(&self) -> Answer {
        let phenotypes = self.phenotypes.iter().map(PhenotypeCount::pack).collect();
        let allowed = Allowed { phenotypes, exact: self.is_exact, oscillations: self.oscillations.clone() };
        self.refusal.clone().map_or(Answer::Allowed(allowed), Answer::Refused)
    }
}

impl AsynchronousScreen {
    /// The variables of each pattern.
    pub fn readout(&self) -> &Readout {
        self.screen.readout()
    }

    /// For each condition the unperturbed model, the single perturbations, then any pairs.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = AsynchronousRow<'_>> + Clone {
        (0..self.found.len()).map(|index| AsynchronousRow { result: self, index })
    }

    /// The outcomes from which [`Screen::assemble_asynchronous`] makes this result again.
    pub fn outcomes(&self) -> impl ExactSizeIterator<Item = RowOutcome> {
        self.found.iter().enumerate().map(|(index, found)| self.screen.outcome(index, found.answer()))
    }

    pub(crate) fn summaries(&self) -> Vec<RowSummary<'_>> {
        self.rows()
            .map(|row| self.screen.summary(row.index, row.effect(), row.is_exact(), row.refusal()))
            .collect()
    }
}

impl<'a> AsynchronousRow<'a> {
    /// The condition's name, if the screen has conditions.
    pub fn condition(&self) -> Option<&'a str> {
        self.result.screen.settings[self.plan().setting].condition.as_ref().map(Condition::name)
    }

    /// None, one or two, where a drug has one for each target.
    pub fn perturbations(&self) -> &'a [Perturbation] {
        &self.plan().perturbations
    }

    /// `unperturbed`, or for instance `p53 knock-out + Ras over-expression`.
    pub fn label(&self) -> String {
        self.plan().label()
    }

    /// The row of the unperturbed model under the same condition.
    pub fn baseline(&self) -> Self {
        Self { index: self.result.screen.settings[self.plan().setting].baseline, ..*self }
    }

    /// Whether the search is complete. If not, the row may allow more than is proved.
    pub fn is_exact(&self) -> bool {
        self.result.found[self.index].is_exact
    }

    /// The limit that the perturbed model is past, if it is. Such a row has no phenotypes.
    pub fn refusal(&self) -> Option<&'a str> {
        self.result.found[self.index].refusal.as_deref()
    }

    /// The phenotypes that are proved, by falling count of attractors.
    pub fn phenotypes(&self) -> &'a [PhenotypeCount] {
        &self.result.found[self.index].phenotypes
    }

    /// The row's phenotypes, then those that only the unperturbed model has. A refused row has none.
    pub fn changes(&self) -> Vec<AsynchronousChange<'a>> {
        if self.refusal().is_some() {
            return Vec::new();
        }
        let baseline = self.baseline();
        let gained = if baseline.is_exact() { "gained" } else { "unknown" };
        let lost = if self.is_exact() { "lost" } else { "unknown" };
        let mut before: BTreeMap<_, _> =
            baseline.phenotypes().iter().map(|it| (it.pattern(), it.count())).collect();
        let mut changes = Vec::new();
        for (pattern, count) in self.phenotypes().iter().map(|it| (it.pattern(), it.count())) {
            let (unperturbed, kind) = before.remove(pattern).map_or((&NONE, gained), |count| (count, "kept"));
            changes.push(AsynchronousChange { pattern, count, unperturbed, kind });
        }
        for (pattern, unperturbed) in before {
            changes.push(AsynchronousChange { pattern, count: &NONE, unperturbed, kind: lost });
        }
        changes
    }

    /// The mean levels, the score and a pair's synergies. Each attractor counts once, and a variable that
    /// oscillates in it counts at the middle of its range.
    pub fn effect(&self) -> &'a Effect {
        &self.result.effects[self.index]
    }

    fn plan(&self) -> &'a RowPlan {
        &self.result.screen.plans[self.index]
    }
}

impl<'a> AsynchronousChange<'a> {
    /// What each variable of the readout does.
    pub fn pattern(&self) -> &'a [Behaviour] {
        self.pattern
    }

    /// The attractors that are proved to show the pattern in the row.
    pub fn count(&self) -> &'a BigUint {
        self.count
    }

    /// The same in the unperturbed model.
    pub fn unperturbed(&self) -> &'a BigUint {
        self.unperturbed
    }

    /// `kept`, `gained` or `lost`; or `unknown` if the search that lacks the pattern is incomplete.
    pub fn kind(&self) -> &'static str {
        self.kind
    }
}
