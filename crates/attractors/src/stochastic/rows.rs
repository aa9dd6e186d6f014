//! The same runs under many sets of pins, which are data for one compiled kernel.

use std::collections::BTreeMap;

use super::engine::Engine;
use super::job::Job;
use super::simulation::Stochastic;
use super::start::Start;
use super::totals::{Stop, Task, Wanted};
use crate::error::{Error, Result};

/// Levels of pins, and runs, in one task.
const MOST_PINS: usize = 1 << 26;
const MOST_RUNS: u64 = 1 << 48;

/// The readout's patterns at the end of one row's runs, with their counts, commonest first.
pub(crate) type LastPatterns = Vec<(Vec<u8>, u64)>;

pub(crate) struct RowRunner<'a> {
    simulation: Stochastic<'a>,
    job: Job<'a>,
    engine: Engine,
}

impl<'a> Stochastic<'a> {
    /// The runs of each row, once every setting is checked.
    #[doc(hidden)]
    pub fn planned_runs(&self) -> Result<u64> {
        Ok(self.job()?.runs)
    }

    /// Compiles what the device needs. `planned_rows` only guides the choice of a device.
    pub(crate) fn for_rows(mut self, planned_rows: usize) -> Result<RowRunner<'a>> {
        let job = self.job()?;
        let engine = self.engine(&job, planned_rows)?;
        Ok(RowRunner { simulation: self, job, engine })
    }
}

impl RowRunner<'_> {
    /// Each row lists variables and their levels, which override the model's pins and the start.
    ///
    /// Every row has the same seed and run numbers, so its result does not depend on the other rows. An error
    /// calls a row by what `name` gives for its place in `rows`.
    pub(crate) fn run(
        &mut self,
        rows: &[Vec<(usize, u8)>],
        name: impl Fn(usize) -> String,
    ) -> Result<Vec<LastPatterns>> {
        let Self { simulation: Stochastic { listener, cancel, .. }, job, engine } = self;
        let (own_pins, wanted, runs) = (job.pins(), Wanted::default(), job.runs);
        let mut batch = (MOST_PINS / own_pins.len().max(1)).min((MOST_RUNS / runs) as usize);
        let mut found: Vec<LastPatterns> = Vec::new();
        while found.len() < rows.len() {
            let (done, count) = (found.len(), batch.min(rows.len() - found.len()));
            let mut pins = own_pins.repeat(count);
            for (row, pinned) in rows[done..][..count].iter().enumerate() {
                pinned.iter().for_each(|&(variable, level)| pins[row * own_pins.len() + variable] = level);
            }
            let task = Task { pins: &pins, rows: count, runs, over_time: false, wanted: &wanted };
            let mut report = |more| listener(done as u64 * runs + more, rows.len() as u64 * runs);
            match engine.count(job, task, &mut report, cancel) {
                Ok(totals) => {
                    found.resize(done + count, Vec::new());
                    for ((pattern, row), cell) in totals.pattern_cells {
                        let pattern = job.layout.pattern.unpack(totals.patterns.words(pattern));
                        found[done + row as usize].push((pattern, cell.change));
                    }
                }
                // A kernel does not say in which row it met a bad rate, so smaller batches narrow that down too.
                Err(Stop::TooManyPatterns | Stop::TooManyFixedPoints | Stop::Failed(Error::Syntax(_)))
                    if count > 1 =>
                {
                    batch = count.div_ceil(4);
                }
                Err(Stop::Failed(Error::Syntax(mut bad_rate))) => {
                    bad_rate.add_note(&format!("this happens in {}", name(done)));
                    return Err(Error::Syntax(bad_rate));
                }
                Err(Stop::Failed(error)) => return Err(error),
                Err(_) => {
                    let excess = format!(
                        "{} has more than {} patterns, which is the limit",
                        name(done),
                        job.most_cells
                    );
                    return Err(Error::TooLarge { excess, help: "use a smaller readout", advice: None });
                }
            }
        }
        found
            .iter_mut()
            .for_each(|row| row.sort_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0))));
        Ok(found)
    }

    pub(crate) fn runs(&self) -> u64 {
        self.job.runs
    }

    /// Stands for the files and every setting that a row depends on, but for its time and seed. Stored rows hold it.
    pub(crate) fn digest(&self) -> u64 {
        let (job, settings) = (&self.job, &self.simulation.settings);
        let parameters: BTreeMap<_, _> =
            settings.parameters.iter().map(|(name, value)| (name, value.to_bits())).collect();
        let numbers = |start: &Start| match start {
            Start::Level(level) => vec![f64::from(*level).to_bits()],
            Start::Weights(weights) => weights.iter().map(|weight| weight.to_bits()).collect(),
        };
        let starts: BTreeMap<_, _> =
            settings.start.iter().map(|(name, start)| (name, numbers(start))).collect();
        let identity = (job.runs, job.is_discrete.then_some(job.tick.to_bits()), parameters, starts);
        let bytes = serde_json::to_vec(&identity).expect("it is plain data");
        u64::from_le_bytes(
            blake3::keyed_hash(job.source.digest.as_bytes(), &bytes).as_bytes().as_chunks().0[0],
        )
    }

    pub(crate) fn seed(&self) -> u64 {
        self.job.seed
    }

    pub(crate) fn time(&self) -> f64 {
        self.job.time
    }
}
