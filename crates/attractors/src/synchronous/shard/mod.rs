//! Sweeping one shard of the states, with checkpoints.

mod merge;
mod part;
mod stored;

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::time::{Duration, Instant};

use kernsmith_runtime::CancelToken;

use crate::error::{Error, Result};
use crate::limits;
use crate::model::Model;
use crate::network::dynamics::Dynamics;
use crate::network::reduction::Reduction;
use crate::synchronous::method::basins::BasinCounts;
use crate::synchronous::method::counter::BasinCounter;
use crate::synchronous::method::progress::{Listener, Monitor};
use crate::synchronous::method::sweep::{Sweep, UNIT_STATES, Units, refuse_large_kernel};
use crate::synchronous::method::{Method, probe};
use crate::synchronous::plan::PreparedModel;
use crate::synchronous::plan::cost::Costs;
use crate::synchronous::plan::schedule::Schedule;
use crate::synchronous::plan::settings::SearchSettings;
use crate::synchronous::result::Run;
use crate::synchronous::result::cycles::CycleBuilder;
pub use part::Part;

/// The least time between checkpoints. It grows if writing one takes more than a twentieth of that.
const BETWEEN_CHECKPOINTS: Duration = Duration::from_secs(1);

/// One of several equal shares of a sweep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    pub(crate) index: u64,
    pub(crate) count: u64,
}

impl Shard {
    pub(crate) const WHOLE: Self = Self { index: 1, count: 1 };

    /// Shard number `index` of `count`, counting from 1.
    pub fn new(index: u64, count: u64) -> Result<Self> {
        if !(1..=count).contains(&index) {
            return Err(Error::Setting {
                reason: format!("there is no shard {index} of {count}: they count from 1"),
            });
        }
        Ok(Self { index, count })
    }

    /// Its number, from 1.
    pub fn index(&self) -> u64 {
        self.index
    }

    /// The number of shards in the whole sweep.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Its places in the order of the units.
    pub(crate) fn places(&self, units: &Units) -> Range<u64> {
        let boundary =
            |index: u64| (u128::from(units.count) * u128::from(index) / u128::from(self.count)) as u64;
        boundary(self.index - 1)..boundary(self.index)
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

pub(crate) fn sweep(
    model: &Model,
    settings: &SearchSettings,
    shard: Shard,
    checkpoint: Option<&Path>,
    listener: &mut Listener,
    cancel: &CancelToken,
) -> Result<(Part, Run)> {
    let started = Instant::now();
    let prepared = PreparedModel::new(model, settings, Schedule::start(settings, Method::Sweep), cancel)?;
    let earlier = match checkpoint.filter(|file| file.exists()) {
        Some(file) => Part::read(file)?.resuming(model, shard)?,
        None => Part::empty(model, shard, choose_units(&prepared)?),
    };
    // Fail before the sweep if the checkpoint cannot be written.
    if let Some(file) = checkpoint {
        earlier.write(file)?;
    }

    let reduction = match settings.reduce {
        true => Reduction::trimmed(&prepared.network, &earlier.units().variables),
        false => Reduction::none(&prepared.network),
    };
    let piece = &reduction.pieces[0];
    let dynamics = Dynamics::of(&piece.network);
    let states = prepared.states_to_sweep(&piece.network)?;
    let within_piece = |variable: &usize| piece.kept.partition_point(|kept| kept < variable);
    let units =
        Units { variables: earlier.units().variables.iter().map(within_piece).collect(), ..*earlier.units() };
    let (unit_states, places) = (states / units.count, earlier.places_left());
    if unit_states > UNIT_STATES {
        let reason = "this checkpoint was made with reductions, so it cannot go on without them".into();
        return Err(Error::Setting { reason });
    }

    let share = (places.end - places.start) as f64 / units.count as f64;
    let device = prepared.device_for(
        share * prepared.costs.sweep_seconds(&piece.network.levels, piece.network.step.gates.len()),
    )?;
    let mut sweep = Sweep::of_all_states(
        &piece.network,
        &dynamics,
        Some(units),
        prepared.costs.settling_steps,
        &device,
        cancel,
    )?;
    let extended = |counts: BasinCounts, next: u64| -> Result<Part> {
        let mut builder = CycleBuilder::new(&prepared.dynamics, &reduction);
        builder.add_basins(piece, counts.basins)?;
        let part = earlier.extended(&builder.finish(cancel)?, next - places.start)?;
        if let Some(file) = checkpoint {
            part.write(file)?;
        }
        Ok(part)
    };

    let mut monitor =
        Monitor::start(Method::Sweep, (places.end - places.start) * unit_states, listener, cancel);
    let searching = Instant::now();
    let mut next_checkpoint = searching + BETWEEN_CHECKPOINTS;
    let counter = BasinCounter::new(&dynamics, limits::WALK_STEPS, cancel);
    sweep.run(places.clone(), &counter, cancel, |next| {
        let now = Instant::now();
        if checkpoint.is_some() && now >= next_checkpoint {
            extended(counter.counts(), next)?;
            next_checkpoint = Instant::now() + BETWEEN_CHECKPOINTS.max(20 * now.elapsed());
        }
        monitor.reached((next - places.start) * unit_states)
    })?;
    let search = searching.elapsed();
    Ok((extended(counter.into_counts(), places.end)?, Run::since(started, &sweep.device, search)))
}

pub(crate) fn estimate(model: &Model, settings: &SearchSettings, cancel: &CancelToken) -> Result<Duration> {
    let prepared = PreparedModel::new(model, settings, Schedule::start(settings, Method::Sweep), cancel)?;
    let network = &prepared.trimmed.pieces[0].network;
    prepared.states_to_sweep(network)?;
    refuse_large_kernel(network, &Dynamics::of(network))?;
    let seconds = |costs: Costs| costs.sweep_seconds(&network.levels, network.step.gates.len());
    let on_gpu = prepared.device_for(seconds(prepared.costs))?.is_gpu();
    Ok(Duration::try_from_secs_f64(seconds(Costs { on_gpu, ..prepared.costs })).unwrap_or(Duration::MAX))
}

/// Units over the whole network's variables. Every shard works them out alike.
fn choose_units(prepared: &PreparedModel) -> Result<Units> {
    let piece = &prepared.trimmed.pieces[0];
    let dynamics = Dynamics::of(&piece.network);
    prepared.states_to_sweep(&piece.network)?;
    let units = Units::choose(&piece.network.levels, &probe::by_influence(&dynamics));
    Ok(Units { variables: units.variables.iter().map(|&variable| piece.kept[variable]).collect(), ..units })
}
