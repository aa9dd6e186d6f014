//! A search or an analysis under each condition, with one total time limit, as the command and Python run them.

use std::path::Path;
use std::time::{Duration, Instant};

use kernsmith_runtime::CancelToken;
use num_bigint::BigUint;

use super::by_condition::Survey;
use super::readout::Readout;
use super::shares::{PhenotypeSampler, PhenotypeShares};
use crate::asynchronous::analysis::Analysis;
use crate::error::Result;
use crate::model::Model;
use crate::model::condition::Condition;
use crate::synchronous::method::progress::Progress;
use crate::synchronous::plan::settings::SearchSettings;
use crate::synchronous::result::Landscape;
use crate::synchronous::search::Search;

/// With no conditions, the model is searched once. Each listener is told how many conditions are done.
#[doc(hidden)]
pub struct EachCondition<'a> {
    pub model: &'a Model,
    pub conditions: &'a [Condition],
    pub readout: Option<&'a Readout>,
    pub settings: &'a SearchSettings,
    pub cancel: &'a CancelToken,
}

/// What is at work under the present condition, and how far it is.
#[doc(hidden)]
pub enum Stage<'a> {
    Search(&'a Progress),
    /// As [`Analysis::on_progress`] reports it.
    Analysis(Duration, Option<&'a BigUint>),
    /// Synchronous cycles have been checked under asynchronous update for so long.
    CheckingCycles(Duration),
}

#[doc(hidden)]
pub enum AnySurvey {
    Attractors(Survey),
    /// The attractors were too many to list.
    Shares(PhenotypeShares),
}

impl EachCondition<'_> {
    /// The synchronous attractors.
    pub fn search(
        &self,
        checkpoint: Option<&Path>,
        check_asynchronous: bool,
        mut listener: impl FnMut(usize, Stage) + Send,
    ) -> Result<AnySurvey> {
        let (started, mut done) = (Instant::now(), 0);
        let survey = Survey::run(self.model, self.conditions, self.readout.cloned(), |model| {
            let mut search =
                Search::new(model).settings(&self.settings_after(done)).cancel_token(self.cancel);
            if let Some(file) = checkpoint {
                search = search.checkpoint(file);
            }
            let mut landscape = search.on_progress(|now| listener(done, Stage::Search(now))).run()?;
            if check_asynchronous {
                landscape = self.check_cycles(model, landscape, done, &mut listener)?;
            }
            done += 1;
            Ok(landscape)
        });
        survey.map(AnySurvey::Attractors).or_else(|failure| {
            let sampler = PhenotypeSampler::after(&failure, self.model, self.readout, self.settings, started);
            let sampler = sampler.filter(|_| checkpoint.is_none()).ok_or(failure)?;
            let sampler = sampler.conditions(self.conditions).cancel_token(self.cancel);
            sampler.run_with_progress(|done, now| listener(done, Stage::Search(now))).map(AnySurvey::Shares)
        })
    }

    /// Checks the cycles that were found in `model`, which is under the condition that follows `done` others.
    pub fn check_cycles(
        &self,
        model: &Model,
        landscape: Landscape,
        done: usize,
        mut listener: impl FnMut(usize, Stage) + Send,
    ) -> Result<Landscape> {
        let analysis = Analysis::new(model).settings(&self.settings_after(done)).cancel_token(self.cancel);
        analysis
            .on_progress(move |elapsed, _| listener(done, Stage::CheckingCycles(elapsed)))
            .check_asynchronous(landscape)
    }

    /// What `find` gives under each condition.
    pub fn analyse<T>(
        &self,
        limit: Option<usize>,
        find: fn(Analysis) -> Result<T>,
        mut listener: impl FnMut(usize, Stage) + Send,
    ) -> Result<Vec<T>> {
        self.conditions.iter().try_for_each(|condition| condition.apply(self.model).map(drop))?;
        let analyse = |done: usize| {
            // Many quick searches would otherwise report nothing.
            listener(done, Stage::Analysis(Duration::ZERO, None));
            let mut analysis = Analysis::new(self.model).settings(&self.settings_after(done));
            if let Some(condition) = self.conditions.get(done) {
                analysis = analysis.condition(condition);
            }
            if let Some(readout) = self.readout {
                analysis = analysis.readout(readout);
            }
            if let Some(limit) = limit {
                analysis = analysis.limit(limit);
            }
            let analysis = analysis.cancel_token(self.cancel);
            find(analysis.on_progress(|elapsed, found| listener(done, Stage::Analysis(elapsed, found))))
        };
        (0..self.conditions.len().max(1)).map(analyse).collect()
    }

    fn settings_after(&self, done: usize) -> SearchSettings {
        self.settings.next_of(self.conditions.len() - done)
    }
}
