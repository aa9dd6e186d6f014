//! Searching with no circuit, for a model whose circuit is too large or would take too long to build.
//!
//! The rules are evaluated as they are written, which serves the table and samples.

use std::time::Instant;

use kernsmith_runtime::CancelToken;

use super::Outcome;
use super::schedule::Schedule;
use super::settings::SearchSettings;
use crate::deadline::run_for;
use crate::error::{Advice, Error, Result};
use crate::limits;
use crate::model::{Model, free_levels};
use crate::network::dynamics::{BATCH, Dynamics};
use crate::network::rules::arithmetic_gates;
use crate::synchronous::method::progress::{Listener, Monitor};
use crate::synchronous::method::sample::{Draws, FEWEST_DEFAULT_SAMPLES};
use crate::synchronous::method::{Method, probe, table};
use crate::synchronous::result::Sampling;
use crate::synchronous::result::cycles::Cycles;

/// Whether building the circuit would take longer than it could save.
pub(crate) fn is_quicker(model: &Model, settings: &SearchSettings) -> bool {
    let gates = arithmetic_gates(model);
    gates > limits::QUICK_GATES
        && match settings.method {
            // The default number of samples depends on the circuit.
            Method::Sample => settings.samples.is_some() || gates > limits::GATES,
            Method::Auto | Method::Table => table_seconds(&Dynamics::of_rules(model)) < 1.0,
            Method::Sweep | Method::Symbolic => false,
        }
}

/// The time of a table on one core, which is infinite past the table's limit.
fn table_seconds(dynamics: &Dynamics) -> f64 {
    table_states(dynamics).map_or(f64::INFINITY, |states| states as f64 * dynamics.step_seconds())
}

fn table_states(dynamics: &Dynamics) -> Option<u64> {
    dynamics.packing.enumerable().filter(|&states| states <= limits::TABLE_STATES)
}

/// The `table`, `sample` or `auto` method.
pub(crate) fn search(
    model: &Model,
    settings: &SearchSettings,
    schedule: &Schedule,
    listener: &mut Listener,
    cancel: &CancelToken,
) -> Result<Outcome> {
    super::refuse_many_inputs(&super::input_levels(model))?;
    let (dynamics, host) = (Dynamics::of_rules(model), settings.host()?);
    let threads = host.info().multiprocessors as f64;
    let exact_seconds = (schedule.end_of_exact() - schedule.elapsed()).max(0.2);
    let outcome = |cycles, method, started: Instant, sampling| Outcome {
        cycles,
        method,
        device: host.clone(),
        search: started.elapsed(),
        sampling,
    };

    let mut by_table = |cancel: &CancelToken| {
        let states = table_states(&dynamics).ok_or_else(|| {
            let excess = format!(
                "the model has more than the 2^{} states that a table holds",
                limits::TABLE_STATES.ilog2()
            );
            Error::too_large(excess, Advice::AutoOrFix)
        })?;
        let (started, mut monitor) =
            (Instant::now(), Monitor::start(Method::Table, states, listener, cancel));
        let counts = host.install(|| table::search(&dynamics, states, &mut monitor))?;
        monitor.reached(states)?;
        Ok(outcome(Cycles::of_basins(&dynamics, counts.basins, cancel)?, Method::Table, started, None))
    };
    if settings.method == Method::Table {
        return by_table(cancel);
    }
    if settings.method == Method::Auto
        && table_seconds(&dynamics) / threads < exact_seconds
        && let Some(outcome) = run_for(exact_seconds, cancel, by_table)?
    {
        return Ok(outcome);
    }

    let levels = free_levels(&model.variables);
    let numbers: Vec<usize> = (0..levels.len()).collect();
    let samples = settings.samples.unwrap_or(FEWEST_DEFAULT_SAMPLES);
    let draws = Draws { seed: settings.seed, samples, numbers: &numbers };
    let steps = probe::settling_steps(&dynamics).unwrap_or(0);
    let cutoff = schedule.cutoff(levels.len(), dynamics.step_seconds());
    let mut monitor = Monitor::start(Method::Sample, samples, listener, cancel);
    let counts = draws.follow_on_host(&dynamics, steps, &host, &cutoff, &mut monitor)?;
    let states: f64 = levels.into_iter().map(f64::from).product();
    let sweep_seconds = states * (steps + 4) as f64 * dynamics.batch_seconds() / BATCH as f64 / threads;
    let sampling = Sampling { samples: counts.states, seed: draws.seed, sweep_seconds };
    let cycles = Cycles::of_basins(&dynamics, counts.basins, cancel)?;
    Ok(outcome(cycles, Method::Sample, cutoff.started, Some(sampling)))
}
