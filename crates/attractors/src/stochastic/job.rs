//! A model and its settings, checked and turned into the numbers that both devices work from.

use rustc_hash::FxHashMap;

use super::layout::Layout;
use super::model::StochasticModel;
use super::moves::Moves;
use super::settings::{Configured, Given, StochasticSettings, mistake};
use super::start::Starts;
use crate::error::{Error, Result};
use crate::limits;
use crate::model::Model;
use crate::model::rates::Setting;
use crate::study::readout::Readout;

/// Rates are scaled by this into weights, whose sum cannot overflow. Mutants have rates near 1e308.
pub(super) const RATE_TO_WEIGHT: f64 = 1.0 / 65536.0;
/// In a row of pins, a variable that is not pinned.
pub(super) const FREE: u8 = u8::MAX;

pub(super) struct Job<'a> {
    pub(super) source: &'a StochasticModel,
    pub(super) model: &'a Model,
    pub(super) moves: Moves,
    /// The value of each constant among the moves' formulas.
    pub(super) values: Vec<f64>,
    /// The rate that most moves have, and whether all have it. Choosing among those takes only a count.
    pub(super) common_rate: f64,
    pub(super) is_uniform: bool,
    pub(super) starts: Starts,
    pub(super) readout: Readout,
    pub(super) layout: Layout,
    pub(super) runs: u64,
    pub(super) seed: u64,
    pub(super) time: f64,
    pub(super) tick: f64,
    pub(super) is_discrete: bool,
    /// Patterns, each counted once for each window or row that has it.
    pub(super) most_cells: usize,
    pub(super) most_fixed_points: usize,
}

impl<'a> Job<'a> {
    pub(super) fn new(
        source: &'a StochasticModel,
        settings: &StochasticSettings,
        readout: Option<Readout>,
    ) -> Result<Self> {
        let model = &source.model;
        let configured = Configured::new(source, &settings.parameters)?;
        let readout = readout.unwrap_or_else(|| configured.readout(model));
        readout.check(&model.variables)?;
        let watched = watched(model, &readout, &settings.watch)?;
        let moves = Moves::of(&source.rates);
        let values = constants(source, &moves, &configured)?;
        let rates: Vec<_> = moves.of_variables.iter().flatten().map(|it| it.constant_rate(&values)).collect();
        let common_rate = commonest(rates.iter().flatten().copied());

        let setting = |setting, chosen, default| configured.setting(setting, chosen, default);
        let runs =
            setting(Setting::Runs, settings.runs.map(|runs| runs as f64), StochasticSettings::RUNS as f64);
        if !(1.0..=limits::RUNS as f64).contains(&runs.0) {
            return Err(mistake(
                runs.1,
                format!("the runs must be from 1 to {}, and not {}", limits::RUNS, runs.0),
            ));
        }
        let most = |limit: usize, levels: usize| limit.min(levels).min(settings.most_listed.unwrap_or(limit));
        let layout = Layout::new(model, &readout.indices, watched);
        let job = Self {
            source,
            model,
            is_uniform: rates.iter().all(|&rate| rate == Some(0.0) || rate == Some(common_rate)),
            common_rate,
            moves,
            values,
            starts: Starts::new(model, &configured.starts, &settings.start)?,
            runs: runs.0 as u64,
            seed: settings.seed.unwrap_or(setting(Setting::Seed, None, 0.0).0 as i64 as u64),
            time: positive("time", setting(Setting::Time, settings.time, StochasticSettings::TIME))?,
            tick: positive("tick", setting(Setting::Tick, settings.tick, StochasticSettings::TICK))?,
            is_discrete: setting(Setting::Discrete, settings.discrete.map(f64::from), 0.0).0 != 0.0,
            most_cells: most(limits::WINDOW_PATTERNS, limits::LISTED_LEVELS / layout.pattern.bits().max(1)),
            most_fixed_points: most(
                limits::REACHED_FIXED_POINTS,
                limits::LISTED_LEVELS / 4 / layout.state.bits().max(1),
            ),
            readout,
            layout,
        };
        job.check_constant_rates(&configured).map(|()| job)
    }

    /// A rate that depends on the state is checked when a run meets it.
    fn check_constant_rates(&self, configured: &Configured) -> Result<()> {
        for (variable, moves) in self.moves.of_variables.iter().enumerate() {
            for (way, rate) in moves.iter().map(|it| it.rate).enumerate() {
                let value = self.values[rate.index()];
                if !self.moves.formulas.varies(rate) && !is_valid(value) {
                    let name = format!("{}_{}", ["u", "d"][way], self.model.variables[variable].name);
                    return Err(match configured.parameters.get(name.as_str()) {
                        Some((_, Some(place))) if self.source.rates.written.is_none() => {
                            place.error(self.describe_bad_rate(variable, way, value))
                        }
                        _ => self.bad_rate(variable, way, value),
                    });
                }
            }
        }
        Ok(())
    }

    /// `way` is 0 for the rate up and 1 for the rate down.
    pub(super) fn bad_rate(&self, variable: usize, way: usize, rate: f64) -> Error {
        let place = self.source.rates.written.as_ref().map(|written| &written.rates[variable][way]);
        mistake(place, self.describe_bad_rate(variable, way, rate))
    }

    fn describe_bad_rate(&self, variable: usize, way: usize, rate: f64) -> String {
        let (name, way) = (self.model.variables[variable].label(), ["up", "down"][way]);
        format!("the rate {way} of `{name}` comes to {rate}, but a rate must be finite and not negative")
    }

    /// As in MaBoSS, this is cut short in floating point: 0.3 / 0.1 gives two.
    pub(super) fn windows(&self) -> usize {
        (self.time / self.tick) as usize
    }

    /// The time in ticks, at or after which nothing happens.
    pub(super) fn end(&self) -> f64 {
        // Rounding must not add a step to discrete time.
        self.time / self.tick - if self.is_discrete { 1e-9 } else { 0.0 }
    }

    /// The mean wait, in ticks, for one move at the common rate, and for a weight of 1.
    pub(super) fn mean_waits(&self) -> (f64, f64) {
        (1.0 / self.common_rate / self.tick, RATE_TO_WEIGHT / self.tick)
    }

    /// The model's own pins as a row.
    pub(super) fn pins(&self) -> Vec<u8> {
        self.model.variables.iter().map(|variable| variable.fixed.unwrap_or(FREE)).collect()
    }
}

/// The readout, and then the other variables in `names`.
fn watched(model: &Model, readout: &Readout, names: &[String]) -> Result<Vec<usize>> {
    let others = match names.iter().any(|name| name == "*") {
        true => (0..model.variables.len()).collect(),
        false => names.iter().map(|name| model.position(name)).collect::<Result<Vec<_>>>()?,
    };
    let mut is_taken = vec![false; model.variables.len()];
    let all = readout.indices.iter().copied().chain(others);
    Ok(all.filter(|&variable| !std::mem::replace(&mut is_taken[variable], true)).collect())
}

pub(super) fn is_valid(rate: f64) -> bool {
    (0.0..f64::INFINITY).contains(&rate)
}

fn positive(what: &str, (value, place): Given) -> Result<f64> {
    match value > 0.0 && value.is_finite() {
        true => Ok(value),
        false => Err(mistake(place, format!("the {what} must be finite and above 0, and not {value}"))),
    }
}

fn constants(source: &StochasticModel, moves: &Moves, configured: &Configured) -> Result<Vec<f64>> {
    let value = |(number, name): (usize, &String)| match (
        configured.parameters.get(name.as_str()),
        &source.rates.written,
    ) {
        (Some(given), _) => Ok(given.0),
        (None, None) => Ok(1.0),
        (None, Some(written)) => Err(written.parameters[number]
            .error(format!("`${name}` has no value; give it one in a .cfg file, or set the parameter"))),
    };
    let parameters = moves.formulas.parameters.iter().enumerate().map(value).collect::<Result<Vec<_>>>()?;
    let mut values = vec![0.0; moves.formulas.all().len()];
    moves.formulas.evaluate(moves.formulas.all(), |number| parameters[number], |_| 0, &mut values);
    Ok(values)
}

/// Among the valid rates above 0, or else 1.
fn commonest(rates: impl Iterator<Item = f64>) -> f64 {
    let mut counts = FxHashMap::<u64, usize>::default();
    for rate in rates.filter(|&rate| rate > 0.0 && is_valid(rate)) {
        *counts.entry(rate.to_bits()).or_default() += 1;
    }
    counts
        .into_iter()
        .max_by_key(|&(bits, count)| (count, bits))
        .map_or(1.0, |(bits, _)| f64::from_bits(bits))
}
