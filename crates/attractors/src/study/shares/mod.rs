//! Sampled shares of a readout's phenotypes, for models with too many attractors to list.

mod walk;

use std::time::{Duration, Instant};

use kernsmith_runtime::CancelToken;

use super::readout::{Behaviour, Phenotype, Readout};
use crate::error::{Error, Result};
use crate::model::Model;
use crate::model::condition::Condition;
use crate::synchronous::method::Method;
use crate::synchronous::method::progress::Progress;
use crate::synchronous::plan::settings::SearchSettings;

/// Follows random states, and keeps only what the readout does where each ends. So any number of inputs may be free.
///
/// ```
/// use kernsmith_attractors::{Model, PhenotypeSampler, Readout};
///
/// let model = Model::parse("growth, food & !stress")?;
/// let shares = PhenotypeSampler::new(&model, Readout::new(&model, ["growth"])?).samples(10_000).run()?;
/// assert!((shares.findings()[0].phenotypes()[0].fraction() - 0.75).abs() < 0.02);
/// # Ok::<(), kernsmith_attractors::Error>(())
/// ```
#[must_use]
pub struct PhenotypeSampler<'a> {
    model: &'a Model,
    readout: Readout,
    conditions: &'a [Condition],
    settings: SearchSettings,
    cancel: CancelToken,
}

/// What a [`PhenotypeSampler`] finds.
#[derive(Clone, Debug)]
pub struct PhenotypeShares {
    pub(crate) model: Model,
    readout: Readout,
    pub(crate) seed: u64,
    samples: Vec<PhenotypeSample>,
}

/// The part of [`PhenotypeShares`] for one condition.
#[derive(Clone, Debug)]
pub struct PhenotypeSample {
    condition: Option<String>,
    model: Model,
    size: u64,
    phenotypes: Vec<Phenotype>,
}

/// The samples that show each pattern, in which `None` is oscillating. Pickles hold this, so it must not change.
type Counts = Vec<(Vec<Option<u8>>, u64)>;

impl<'a> PhenotypeSampler<'a> {
    /// A sample of a million states, or of as many as a minute allows, on the CPU.
    pub fn new(model: &'a Model, readout: Readout) -> Self {
        Self {
            model,
            readout,
            conditions: &[],
            settings: SearchSettings::default(),
            cancel: CancelToken::new(),
        }
    }

    /// The sampler to use after a search with these settings has failed, if it can take that search's place.
    pub(super) fn after(
        failure: &Error,
        model: &'a Model,
        readout: Option<&Readout>,
        settings: &SearchSettings,
        started: Instant,
    ) -> Option<Self> {
        let fits = matches!(failure, Error::TooManyAttractors { .. })
            && matches!(settings.method, Method::Auto | Method::Sample);
        let time_limit = settings.time_limit.map(|limit| limit.saturating_sub(started.elapsed()));
        let settings = SearchSettings { time_limit, ..settings.clone() };
        Some(Self { settings, ..Self::new(model, readout.filter(|_| fits)?.clone()) })
    }

    /// Takes a sample under each of these.
    pub fn conditions(self, conditions: &'a [Condition]) -> Self {
        Self { conditions, ..self }
    }

    /// The states in each sample.
    pub fn samples(mut self, samples: u64) -> Self {
        self.settings.samples = Some(samples);
        self
    }

    /// The seed, which gives the same states as it does in a [`Search`](crate::Search). The default is 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.seed = seed;
        self
    }

    /// Ends each sample after this time, or one second if that is longer, with the states that it has.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.settings.time_limit = Some(limit);
        self
    }

    /// Ends the run with [`Error::Cancelled`] soon after `token` is cancelled.
    pub fn cancel_token(self, token: &CancelToken) -> Self {
        Self { cancel: token.clone(), ..self }
    }

    /// Takes the samples.
    pub fn run(self) -> Result<PhenotypeShares> {
        self.run_with_progress(|_, _| {})
    }

    /// `listener` is also told how many conditions are done.
    pub(super) fn run_with_progress(
        self,
        mut listener: impl FnMut(usize, &Progress) + Send,
    ) -> Result<PhenotypeShares> {
        let mut done = 0;
        self.collect(self.settings.seed, |model| {
            let settings = self.settings.next_of(self.conditions.len() - done);
            let counts =
                walk::count(model, &self.readout, &settings, &mut |now| listener(done, now), &self.cancel);
            done += 1;
            counts
        })
    }

    /// The result that gave these [bytes](PhenotypeShares::to_bytes).
    #[doc(hidden)]
    pub fn restore(self, bytes: &[u8]) -> Result<PhenotypeShares> {
        let damaged = |cause: String| Error::Damaged { what: "a sample of phenotypes", cause };
        let (seed, all): (u64, Vec<Counts>) =
            serde_json::from_slice(bytes).map_err(|cause| damaged(cause.to_string()))?;
        let fits =
            |(pattern, count): &(Vec<_>, u64)| pattern.len() == self.readout.indices.len() && *count > 0;
        let mut all = all.into_iter().filter(|counts| !counts.is_empty() && counts.iter().all(fits));
        self.collect(seed, |_| all.next().ok_or_else(|| damaged("its samples do not fit the readout".into())))
    }

    fn collect(&self, seed: u64, mut count: impl FnMut(&Model) -> Result<Counts>) -> Result<PhenotypeShares> {
        self.readout.check(&self.model.variables)?;
        let sample = |condition: Option<&Condition>| {
            let model = condition.map_or_else(|| Ok(self.model.clone()), |one| one.apply(self.model))?;
            let counts = count(&model).map_err(|cause| cause.under(condition))?;
            Ok(PhenotypeSample::new(condition, model, counts))
        };
        let conditions = self.conditions.iter().map(Some).chain(self.conditions.is_empty().then_some(None));
        let samples = conditions.map(sample).collect::<Result<_>>()?;
        Ok(PhenotypeShares { model: self.model.clone(), readout: self.readout.clone(), seed, samples })
    }
}

impl PhenotypeShares {
    /// The variables of each pattern.
    pub fn readout(&self) -> &Readout {
        &self.readout
    }

    /// One for each condition, in their order, or a single one.
    pub fn findings(&self) -> &[PhenotypeSample] {
        &self.samples
    }

    #[doc(hidden)]
    pub fn to_bytes(&self) -> Vec<u8> {
        let pack = |one: &Phenotype| {
            (one.pattern.iter().map(|it| it.level()).collect(), u64::try_from(&one.count).unwrap_or(0))
        };
        let all: Vec<Counts> =
            self.samples.iter().map(|sample| sample.phenotypes.iter().map(pack).collect()).collect();
        serde_json::to_vec(&(self.seed, all)).expect("it holds only numbers and lists")
    }
}

impl PhenotypeSample {
    fn new(condition: Option<&Condition>, model: Model, counts: Counts) -> Self {
        let (size, states) = (counts.iter().map(|(_, count)| count).sum(), model.states());
        let phenotype = |(pattern, count): (Vec<_>, u64)| {
            Phenotype::new(
                pattern.into_iter().map(Behaviour::of_level).collect(),
                0,
                count.into(),
                &states,
                Some(size),
            )
        };
        let mut phenotypes: Vec<_> = counts.into_iter().map(phenotype).collect();
        phenotypes.sort_by(|a, b| b.count.cmp(&a.count).then_with(|| a.pattern.cmp(&b.pattern)));
        Self { condition: condition.map(|one| one.name().to_owned()), model, size, phenotypes }
    }

    /// The condition's name, if there are conditions.
    pub fn condition(&self) -> Option<&str> {
        self.condition.as_deref()
    }

    /// The model under that condition.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The states that were followed.
    pub fn samples(&self) -> u64 {
        self.size
    }

    /// The phenotypes by falling share. No attractors are listed, so each counts 0 of them.
    pub fn phenotypes(&self) -> &[Phenotype] {
        &self.phenotypes
    }
}
