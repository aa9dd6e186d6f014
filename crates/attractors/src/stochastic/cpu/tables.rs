//! Each variable's next move as a table over the levels of its regulators, filled in as runs meet them.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU64};

use crate::error::{Error, Result};
use crate::model::formula::Formula;
use crate::stochastic::job::{Job, RATE_TO_WEIGHT, is_valid};

/// Entries in one table and in all. A variable that gets none is evaluated whenever a regulator changes.
const LARGEST_TABLE: usize = 1 << 20;
const ALL_TABLES: usize = 1 << 23;

/// An entry has the variable's next level in its low bits, and these flags.
pub(super) const LEVEL: u8 = 0x3F;
pub(super) const KNOWN: u8 = 0x40;
pub(super) const MOVES: u8 = 0x80;

/// One end of a regulation, and what a level of the regulator adds to the target's place in the tables.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub(super) variable: u32,
    pub(super) stride: u32,
}

/// A list of links for each variable.
pub(super) struct Links {
    starts: Vec<u32>,
    links: Vec<Link>,
}

impl Links {
    fn new(lists: Vec<Vec<Link>>) -> Self {
        let mut starts = vec![0];
        lists.iter().for_each(|list| starts.push(starts[starts.len() - 1] + list.len() as u32));
        Self { starts, links: lists.concat() }
    }

    #[inline(always)]
    pub(super) fn of(&self, variable: usize) -> &[Link] {
        &self.links[self.starts[variable] as usize..self.starts[variable + 1] as usize]
    }
}

/// All threads fill the same tables. Whichever gets to an entry first, its value is the same.
pub(super) struct Tables {
    /// Each variable counts among its own regulators.
    pub(super) regulators: Links,
    pub(super) targets: Links,
    /// Where each variable's table starts. Without one this is 0, an entry that is never known.
    pub(super) origins: Vec<u32>,
    entries: Vec<AtomicU8>,
    /// The bits of each entry's weight, unless all rates are equal.
    weights: Vec<AtomicU64>,
    /// What to evaluate for each variable's rate up and rate down.
    parts: Vec<[Vec<Formula>; 2]>,
}

impl Tables {
    pub(super) fn new(job: &Job) -> Self {
        let (model, formulas, count) = (job.model, &job.moves.formulas, job.model.variables.len());
        let rates = |variable: usize| job.moves.of_variables[variable].each_ref().map(|it| it.rate);
        let regulators_of = |variable: usize| {
            let mut found = match (&job.source.rates.written, &model.rules[variable]) {
                (None, Some(rule)) => rule.regulators(),
                _ => formulas.variables(&rates(variable)),
            };
            found.extend((!found.contains(&variable)).then_some(variable));
            found
        };
        let levels = |variable: &usize| usize::from(model.variables[*variable].levels);
        let size = |regulators: &[usize]| regulators.iter().map(levels).fold(1, usize::saturating_mul);
        let mut by_size: Vec<_> = (0..count).map(|variable| (variable, regulators_of(variable))).collect();
        by_size.sort_by_cached_key(|(_, regulators)| size(regulators));

        let (mut regulators, mut targets) = (vec![Vec::new(); count], vec![Vec::new(); count]);
        let (mut origins, mut entries) = (vec![0; count], 1);
        for (target, sources) in by_size {
            let mut stride = 0;
            if size(&sources) <= LARGEST_TABLE.min(ALL_TABLES - entries) {
                (origins[target], stride) = (entries as u32, 1);
                entries += size(&sources);
            }
            for source in sources {
                regulators[target].push(Link { variable: source as u32, stride });
                targets[source].push(Link { variable: target as u32, stride });
                stride *= levels(&source) as u32;
            }
        }
        Self {
            regulators: Links::new(regulators),
            targets: Links::new(targets),
            origins,
            entries: (0..entries).map(|_| AtomicU8::new(0)).collect(),
            weights: (0..if job.is_uniform { 0 } else { entries }).map(|_| AtomicU64::new(0)).collect(),
            parts: (0..count)
                .map(|variable| rates(variable).map(|it| formulas.varying_parts(&[it])))
                .collect(),
        }
    }

    pub(super) fn table(&self) -> Table<'_> {
        Table { entries: &self.entries, weights: &self.weights }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Table<'a> {
    entries: &'a [AtomicU8],
    weights: &'a [AtomicU64],
}

impl Table<'_> {
    /// 0 if it is not known yet.
    #[inline(always)]
    pub(super) fn entry(self, place: u32) -> u8 {
        self.entries[place as usize].load(Acquire)
    }

    /// Of an entry that is known.
    #[inline(always)]
    pub(super) fn weight(self, place: u32) -> f64 {
        f64::from_bits(self.weights[place as usize].load(Relaxed))
    }
}

/// Evaluates rules and rates for one thread.
pub(super) struct Filler<'a> {
    job: &'a Job<'a>,
    tables: &'a Tables,
    values: Vec<f64>,
    stack: Vec<u32>,
    /// The first bad rate. It waits here, so that the loop over events has no way out to prepare for.
    mistake: Option<Error>,
}

impl<'a> Filler<'a> {
    pub(super) fn new(job: &'a Job, tables: &'a Tables) -> Self {
        Self { job, tables, values: job.values.clone(), stack: Vec::new(), mistake: None }
    }

    #[inline(always)]
    pub(super) fn check(&mut self) -> Result<()> {
        if self.mistake.is_none() { Ok(()) } else { self.mistake.take().map_or(Ok(()), Err) }
    }

    /// Works out the entry and the weight of `variable` in `state`, which belong at `place`.
    #[cold]
    #[inline(never)]
    pub(super) fn fill(&mut self, variable: usize, place: u32, state: &[u8]) -> (u8, f64) {
        let Self { job, tables, values, stack, mistake } = self;
        let (level, about) = (state[variable], &job.model.variables[variable]);
        let next = match (&job.source.rates.written, &job.model.rules[variable]) {
            (Some(_), _) => 1 - level,
            (None, None) => level,
            (None, Some(rule)) => match rule.evaluate(about.levels, state, stack) {
                target if about.stepwise => target.clamp(level.saturating_sub(1), level + 1),
                target => target,
            },
        };
        let way = usize::from(next < level);
        let parts = tables.parts[variable][way].iter().copied();
        job.moves.formulas.evaluate(parts, |_| f64::NAN, |index| state[index], values);
        let rate = values[job.moves.of_variables[variable][way].rate.index()];
        if !is_valid(rate) {
            mistake.get_or_insert_with(|| job.bad_rate(variable, way, rate));
            return (KNOWN, 0.0);
        }
        let (entry, weight) = match next != level && rate > 0.0 {
            true => (KNOWN | MOVES | next, rate * RATE_TO_WEIGHT),
            false => (KNOWN, 0.0),
        };
        if place != 0 {
            if let Some(slot) = tables.weights.get(place as usize) {
                slot.store(weight.to_bits(), Relaxed);
            }
            tables.entries[place as usize].store(entry, Release);
        }
        (entry, weight)
    }
}
