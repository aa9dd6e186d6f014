//! A finished screen: each row's phenotypes against those of the unperturbed model.

use std::collections::BTreeMap;

use num_bigint::BigUint;

use super::outcome::{Answer, Found, Runs};
use super::{Effect, Perturbation, RowOutcome, RowSummary, Screen};
use crate::model::condition::Condition;
use crate::study::readout::{Phenotype, Readout};
use crate::synchronous::result::Landscape;

/// What a [`Screen`] found under synchronous or stochastic update.
#[derive(Clone, Debug)]
pub struct ScreenResult {
    pub(crate) screen: Screen,
    pub(super) found: Vec<Result<Found, String>>,
    pub(super) effects: Vec<Effect>,
}

/// The unperturbed model, or one perturbation or pair, under one condition.
#[derive(Clone, Copy, Debug)]
pub struct ScreenRow<'a> {
    result: &'a ScreenResult,
    pub(crate) index: usize,
}

/// One pattern's share in a row and in the unperturbed model.
#[derive(Clone, Debug)]
pub struct Change {
    phenotype: Phenotype,
    unperturbed: f64,
}

impl ScreenResult {
    /// The variables of each pattern.
    pub fn readout(&self) -> &Readout {
        self.screen.readout()
    }

    /// For each condition the unperturbed model, the single perturbations, then any pairs.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = ScreenRow<'_>> + Clone {
        (0..self.found.len()).map(|index| ScreenRow { result: self, index })
    }

    /// The outcomes from which [`Screen::assemble`] makes this result again.
    pub fn outcomes(&self) -> impl ExactSizeIterator<Item = RowOutcome> {
        let answer =
            |found: &Result<Found, String>| found.clone().map_or_else(Answer::Refused, Answer::Shares);
        self.found.iter().enumerate().map(move |(index, found)| self.screen.outcome(index, answer(found)))
    }

    /// The time at which the runs end, if the update is stochastic.
    pub fn time(&self) -> Option<f64> {
        self.runs().map(|runs| f64::from_bits(runs.time))
    }

    pub(crate) fn runs(&self) -> Option<Runs> {
        self.found[0].as_ref().ok()?.runs
    }

    pub(crate) fn update(&self) -> &'static str {
        if self.runs().is_some() { "stochastic" } else { "synchronous" }
    }

    pub(crate) fn summaries(&self) -> Vec<RowSummary<'_>> {
        self.rows()
            .map(|row| self.screen.summary(row.index, row.effect(), row.is_exact(), row.refusal()))
            .collect()
    }
}

impl<'a> ScreenRow<'a> {
    /// The condition's name, if the screen has conditions.
    pub fn condition(&self) -> Option<&'a str> {
        self.setting().condition.as_ref().map(Condition::name)
    }

    /// None, one or two, where a drug has one for each target.
    pub fn perturbations(&self) -> &'a [Perturbation] {
        &self.result.screen.plans[self.index].perturbations
    }

    /// `unperturbed`, or for instance `p53 knock-out + Ras over-expression`.
    pub fn label(&self) -> String {
        self.result.screen.plans[self.index].label()
    }

    /// The row of the unperturbed model under the same condition.
    pub fn baseline(&self) -> Self {
        Self { index: self.setting().baseline, ..*self }
    }

    /// Whether the row has shares, and they are counted rather than sampled.
    pub fn is_exact(&self) -> bool {
        self.found().is_some_and(|found| found.samples.is_none())
    }

    /// The number of states that were sampled, or of runs, if the shares are estimates.
    pub fn samples(&self) -> Option<u64> {
        self.found()?.samples
    }

    /// The limit that the perturbed model is past, if it is. Such a row has no shares.
    pub fn refusal(&self) -> Option<&'a str> {
        self.result.found[self.index].as_ref().err().map(String::as_str)
    }

    /// The phenotypes by falling share.
    pub fn phenotypes(&self) -> &'a [Phenotype] {
        self.found().map_or(&[], |found| &found.phenotypes)
    }

    /// The row's phenotypes, then those that only the unperturbed model has.
    pub fn changes(&self) -> Vec<Change> {
        let (Some(found), Some(baseline)) = (self.found(), self.baseline().found()) else {
            return Vec::new();
        };
        let (before, total, total_before) = (&baseline.phenotypes, found.total(), baseline.total());
        let mut shares: BTreeMap<_, _> = before.iter().map(|one| (one.pattern(), one)).collect();
        let kept = |one: &Phenotype| {
            // Equal shares of different totals can round differently, and would then pass for a change.
            let share = |old: &Phenotype| {
                if &old.count * &total == &one.count * &total_before {
                    one.fraction()
                } else {
                    old.fraction()
                }
            };
            Change { unperturbed: shares.remove(one.pattern()).map_or(0.0, share), phenotype: one.clone() }
        };
        let mut changes: Vec<_> = found.phenotypes.iter().map(kept).collect();
        changes.extend(before.iter().filter(|one| shares.contains_key(one.pattern())).map(|lost| Change {
            phenotype: Phenotype::new(lost.pattern.clone(), 0, BigUint::ZERO, &found.states, found.samples),
            unperturbed: lost.fraction(),
        }));
        changes
    }

    /// The share of the states, from 0 to 1, that would have to change their phenotype to turn the
    /// unperturbed model's shares into this row's. A refused row has none.
    pub fn shift(&self) -> Option<f64> {
        let moved = self.changes().iter().map(|change| change.difference().abs()).sum::<f64>();
        self.found().map(|_| (moved / 2.0).min(1.0))
    }

    /// The mean levels, the score and a pair's synergies.
    pub fn effect(&self) -> &'a Effect {
        &self.result.effects[self.index]
    }

    /// Runs do not count states.
    pub(crate) fn states(&self) -> Option<&'a BigUint> {
        self.found().filter(|found| found.runs.is_none()).map(|found| &found.states)
    }

    /// The indices of a pair's two singles.
    pub(crate) fn singles(&self) -> Option<[usize; 2]> {
        self.result.screen.plans[self.index].singles
    }

    pub(crate) fn landscape(&self) -> Option<&'a Landscape> {
        self.found()?.landscape.as_deref()
    }

    pub(crate) fn found(&self) -> Option<&'a Found> {
        self.result.found[self.index].as_ref().ok()
    }

    fn setting(&self) -> &'a super::Setting {
        let screen = &self.result.screen;
        &screen.settings[screen.plans[self.index].setting]
    }
}

impl Change {
    /// The pattern with its share in the row, which may be 0.
    pub fn phenotype(&self) -> &Phenotype {
        &self.phenotype
    }

    /// Its share in the unperturbed model, from 0 to 1.
    pub fn unperturbed(&self) -> f64 {
        self.unperturbed
    }

    /// The share in the row minus that in the unperturbed model.
    pub fn difference(&self) -> f64 {
        self.phenotype.fraction() - self.unperturbed
    }
}
