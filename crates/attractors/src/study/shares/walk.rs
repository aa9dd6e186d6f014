//! Following batches of random states onto their cycles, and noting what the readout does there.

use std::time::Instant;

use kernsmith_runtime::CancelToken;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Counts;
use crate::deadline::run_for;
use crate::error::{Advice, Error, Result};
use crate::limits;
use crate::model::Model;
use crate::network::dynamics::{BATCH, Batch, Dynamics, ROW_WORDS};
use crate::study::readout::Readout;
use crate::synchronous::method::Method;
use crate::synchronous::method::progress::{Listener, Monitor};
use crate::synchronous::method::sample::{Draws, check_size};
use crate::synchronous::plan::settings::SearchSettings;

const DEFAULT_SAMPLES: u64 = 1_000_000;
/// Levels in all the patterns of one sample.
const MOST_LEVELS: usize = 1 << 26;

/// Where a variable of the readout has its level.
#[derive(Clone, Copy)]
enum Source {
    Fixed(u8),
    Field(usize),
}

/// Batches are counted in the order of their numbers, so a sample that is cut short equals a smaller one.
pub(super) fn count(
    model: &Model,
    readout: &Readout,
    settings: &SearchSettings,
    listener: &mut Listener,
    cancel: &CancelToken,
) -> Result<Counts> {
    settings.samples.map_or(Ok(()), check_size)?;
    let default_limit = settings.samples.is_none().then_some(SearchSettings::AUTO_TIME_LIMIT);
    let seconds =
        settings.time_limit.or(default_limit).map_or(f64::INFINITY, |limit| limit.as_secs_f64().max(1.0));
    let (started, (model, numbers)) = (Instant::now(), upstream(model, readout));
    let dynamics = run_for(seconds / 2.0, cancel, |stop| Dynamics::quickest(&model, stop))?;
    let dynamics = dynamics.unwrap_or_else(|| Dynamics::of_rules(&model));
    let source = |&index: &usize| match model.variables[index].fixed {
        Some(level) => Source::Fixed(level),
        None => Source::Field(model.variables[..index].iter().filter(|other| other.fixed.is_none()).count()),
    };
    let sources: Vec<_> = readout.indices.iter().map(source).collect();
    let draws = Draws {
        seed: settings.seed,
        samples: settings.samples.unwrap_or(DEFAULT_SAMPLES),
        numbers: &numbers,
    };
    let (host, batches, mut counts) =
        (settings.host()?, draws.samples.div_ceil(BATCH as u64), FxHashMap::default());
    let round = 4 * host.info().multiprocessors;
    let mut monitor = Monitor::start(Method::Sample, draws.samples, listener, cancel);
    run_for(seconds - started.elapsed().as_secs_f64(), cancel, |stop| {
        let follow = |batch: &mut Batch, index| patterns(batch, &dynamics, &draws, index, &sources, stop);
        for first in (0..batches).step_by(round) {
            let indices = (first..batches.min(first + round as u64)).into_par_iter();
            for found in host.install(|| indices.map_init(|| dynamics.batch(), follow).collect::<Vec<_>>()) {
                for pattern in found?.chunks(sources.len()) {
                    match counts.get_mut(pattern) {
                        Some(count) => *count += 1,
                        None => drop(counts.insert(pattern.to_vec(), 1)),
                    }
                }
            }
            if counts.len() > limits::ATTRACTORS.min(MOST_LEVELS / sources.len()) {
                return Err(Error::too_large("the readout has too many phenotypes to list", Advice::FixSome));
            }
            monitor.reached((first + round as u64) * BATCH as u64)?;
        }
        Ok(())
    })?;
    if counts.is_empty() {
        let excess = "a sampled state did not reach its attractor within the time limit";
        return Err(Error::too_large(excess, Advice::RaiseTimeLimit));
    }
    Ok(counts.into_iter().collect())
}

/// The model with all that cannot reach the readout pinned, which shortens its cycles. For each variable that is
/// still free, also its number among those that were.
fn upstream(model: &Model, readout: &Readout) -> (Model, Vec<usize>) {
    let (mut matters, mut open) = (vec![false; model.variables.len()], readout.indices.clone());
    while let Some(index) = open.pop() {
        if !std::mem::replace(&mut matters[index], true) && model.variables[index].fixed.is_none() {
            open.extend(model.rules[index].iter().flat_map(|rule| rule.regulators()));
        }
    }
    let (mut model, mut numbers) = (model.clone(), Vec::new());
    let free = model.variables.iter_mut().zip(matters).filter(|(variable, _)| variable.fixed.is_none());
    for (number, (variable, matters)) in free.enumerate() {
        if matters { numbers.push(number) } else { variable.fixed = Some(0) }
    }
    (model, numbers)
}

/// The pattern of each sample in one batch, one after the other.
fn patterns(
    batch: &mut Batch,
    dynamics: &Dynamics,
    draws: &Draws,
    index: u64,
    sources: &[Source],
    stop: &CancelToken,
) -> Result<Vec<Option<u8>>> {
    let (fields, words) = (&dynamics.packing.fields, dynamics.packing.words);
    draws.fill(batch, fields, index);
    let changed = settle(batch, stop)?;
    let mut keys = vec![0; BATCH * words];
    batch.read_keys(&mut keys);
    let level = |sample: usize, source| match source {
        Source::Fixed(level) => Some(level),
        Source::Field(place) => {
            let (word, bit) = (sample / 64, sample % 64);
            let is_steady = changed[fields[place].bits()].iter().all(|row| row[word] >> bit & 1 == 0);
            is_steady.then(|| fields[place].get(&keys[(bit * ROW_WORDS + word) * words..][..words]))
        }
    };
    let drawn = (draws.samples - index * BATCH as u64).min(BATCH as u64) as usize;
    Ok((0..drawn).flat_map(|sample| sources.iter().map(move |&source| level(sample, source))).collect())
}

/// Steps until every state has come back to where it was at one moment, which is then on its cycle: Brent's method.
/// Gives the bits that have changed since.
fn settle(batch: &mut Batch, stop: &CancelToken) -> Result<Vec<[u64; ROW_WORDS]>> {
    for window in (2..=limits::SAMPLE_WALK_STEPS.ilog2()).map(|power| 1u64 << power) {
        let (marked, mut changed) = (batch.rows.clone(), vec![[0; ROW_WORDS]; batch.rows.len()]);
        let mut away = [u64::MAX; ROW_WORDS];
        for _ in 0..window {
            stop.check()?;
            batch.step_rows(1);
            let mut differs = [0; ROW_WORDS];
            for ((now, marked), changed) in batch.rows.iter().zip(&marked).zip(&mut changed) {
                for word in 0..ROW_WORDS {
                    differs[word] |= now[word] ^ marked[word];
                    changed[word] |= now[word] ^ marked[word];
                }
            }
            away.iter_mut().zip(differs).for_each(|(away, differs)| *away &= differs);
            if away == [0; ROW_WORDS] {
                return Ok(changed);
            }
        }
    }
    Err(Error::walk_too_long(limits::SAMPLE_WALK_STEPS))
}
