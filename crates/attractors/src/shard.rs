//! Sweeping one shard of the states, with checkpoints.

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::time::{Duration, Instant};

use kernsmith_runtime::CancelToken;

use crate::census::Census;
use crate::collect::Collector;
use crate::cost::Costs;
use crate::dynamics::Dynamics;
use crate::error::{Error, Result};
use crate::job::{Job, Settings};
use crate::landscape::Run;
use crate::method::Method;
use crate::model::Model;
use crate::packing::Packing;
use crate::part::Part;
use crate::progress::{Listener, Monitor};
use crate::reduce::Reduction;
use crate::sweep::{Sweep, Units};
use crate::tally::Tally;
use crate::{limits, probe};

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
    settings: &Settings,
    shard: Shard,
    checkpoint: Option<&Path>,
    listener: &mut Listener,
    cancel: &CancelToken,
) -> Result<(Part, Run)> {
    let started = Instant::now();
    let job = Job::new(model, settings)?;
    let earlier = match checkpoint.filter(|file| file.exists()) {
        Some(file) => Part::read(file)?.resuming(model, shard)?,
        None => Part::empty(model, shard, choose_units(&job)?),
    };
    // This finds out at once, not after an hour, that the file cannot be written.
    checkpoint.map_or(Ok(()), |file| earlier.write(file))?;

    let reduction = match settings.reduce {
        true => Reduction::trimmed(&job.network, &earlier.units().variables),
        false => Reduction::none(&job.network),
    };
    let piece = &reduction.pieces[0];
    let dynamics = Dynamics::of(&piece.network);
    let states = dynamics.packing.enumerable().ok_or_else(|| job.too_large_for(&[Method::Sweep]))?;
    let within_piece = |variable: &usize| piece.kept.partition_point(|kept| kept < variable);
    let units =
        Units { variables: earlier.units().variables.iter().map(within_piece).collect(), ..*earlier.units() };
    let (unit_states, places) = (states / units.count, earlier.places_left());
    if unit_states > crate::sweep::UNIT_STATES {
        let reason = "this checkpoint was made with reductions, so it cannot go on without them".into();
        return Err(Error::Setting { reason });
    }

    let share = (places.end - places.start) as f64 / units.count as f64;
    let device = job
        .device_for(share * job.costs.sweep_seconds(&piece.network.levels, piece.network.step.gates.len()))?;
    let mut sweep =
        Sweep::of_all_states(&piece.network, &dynamics, Some(units), job.costs.settling_steps, &device)?;
    let extended = |census: Census, next: u64| -> Result<Part> {
        let mut collector = Collector::new(&job.dynamics, &reduction);
        collector.add_basins(piece, census.basins)?;
        let part = earlier.extended(&collector.finish(cancel)?, next - places.start)?;
        checkpoint.map_or(Ok(()), |file| part.write(file))?;
        Ok(part)
    };

    let mut forward = |progress: &_| listener(progress);
    let mut monitor =
        Monitor::start(Method::Sweep, (places.end - places.start) * unit_states, &mut forward, cancel);
    let searching = Instant::now();
    let mut next_checkpoint = searching + BETWEEN_CHECKPOINTS;
    let tally = Tally::new(&dynamics, limits::WALK_STEPS, cancel);
    sweep.run(places.clone(), &tally, cancel, |next| {
        let now = Instant::now();
        if checkpoint.is_some() && now >= next_checkpoint {
            extended(tally.census(), next)?;
            next_checkpoint = Instant::now() + BETWEEN_CHECKPOINTS.max(20 * now.elapsed());
        }
        monitor.reached((next - places.start) * unit_states)
    })?;
    let search = searching.elapsed();
    Ok((extended(tally.into_census(), places.end)?, Run::since(started, &device, search)))
}

pub(crate) fn estimate(model: &Model, settings: &Settings) -> Result<Duration> {
    let job = Job::new(model, settings)?;
    let network = &job.trimmed.pieces[0].network;
    Packing::of(&network.levels).enumerable().ok_or_else(|| job.too_large_for(&[Method::Sweep]))?;
    let seconds = |costs: Costs| costs.sweep_seconds(&network.levels, network.step.gates.len());
    let on_gpu = job.device_for(seconds(job.costs))?.is_gpu();
    Ok(Duration::try_from_secs_f64(seconds(Costs { on_gpu, ..job.costs })).unwrap_or(Duration::MAX))
}

/// Units over the whole network's variables. Every shard works them out alike.
fn choose_units(job: &Job) -> Result<Units> {
    let piece = &job.trimmed.pieces[0];
    let dynamics = Dynamics::of(&piece.network);
    dynamics.packing.enumerable().ok_or_else(|| job.too_large_for(&[Method::Sweep]))?;
    let units = Units::choose(&piece.network.levels, &probe::by_influence(&dynamics));
    Ok(Units { variables: units.variables.iter().map(|&variable| piece.kept[variable]).collect(), ..units })
}
