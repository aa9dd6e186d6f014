//! The levels that a row's readout ends at, from which its means and its score follow.

use std::collections::BTreeMap;

use num_bigint::BigUint;
use num_integer::Integer;
use serde::{Deserialize, Serialize};

use crate::share;
use crate::study::readout::{Behaviour, Readout};
use crate::synchronous::result::Landscape;

/// The attractors in which the readout oscillates about the same mean levels. A pattern does not say what those are.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "Packed", try_from = "Packed")]
pub(super) struct Oscillation {
    /// Each variable's levels, added up over `steps`.
    sums: Vec<u64>,
    steps: u64,
    /// States, samples or attractors, as the row's phenotypes count.
    count: BigUint,
}

/// Checkpoints and pickles hold this, so it must not change.
type Packed = (Vec<u64>, u64, String);

/// Mean levels of the readout, each with a weight.
pub(super) struct Levels {
    groups: Vec<(f64, Vec<f64>)>,
    /// The size of the sample, if they are of one.
    pub(super) samples: Option<u64>,
}

impl Oscillation {
    /// Each state of a cycle counts once.
    pub(super) fn of_cycles(landscape: &Landscape, readout: &Readout) -> Vec<Self> {
        let mut groups = BTreeMap::<_, BigUint>::new();
        let cycles = landscape.attractors().filter(|it| it.period() > 1);
        for cycle in cycles.filter(|&it| !is_steady(&readout.pattern(it))) {
            let mut sums = vec![0; readout.indices.len()];
            for state in cycle.states() {
                sums.iter_mut().zip(&readout.indices).for_each(|(sum, &at)| *sum += u64::from(state[at]));
            }
            let common = sums.iter().fold(cycle.period() as u64, |common, sum| common.gcd(sum));
            sums.iter_mut().for_each(|sum| *sum /= common);
            *groups.entry((sums, cycle.period() as u64 / common)).or_default() += cycle.count();
        }
        groups.into_iter().map(|((sums, steps), count)| Self { sums, steps, count }).collect()
    }

    /// Asynchronous update gives no time in each state, so a variable counts at the middle of its range.
    pub(super) fn of_ranges(ranges: &[(u8, u8)], count: &BigUint) -> Self {
        let sums = ranges.iter().map(|&(low, high)| u64::from(low) + u64::from(high)).collect();
        Self { sums, steps: 2, count: count.clone() }
    }

    pub(super) fn fits(&self, readout: &Readout) -> bool {
        self.sums.len() == readout.indices.len()
    }
}

impl From<Oscillation> for Packed {
    fn from(Oscillation { sums, steps, count }: Oscillation) -> Self {
        (sums, steps, count.to_string())
    }
}

impl TryFrom<Packed> for Oscillation {
    type Error = &'static str;

    fn try_from((sums, steps, count): Packed) -> Result<Self, Self::Error> {
        let count = count.parse().ok().filter(|_| steps > 0).ok_or("an oscillation has no size")?;
        Ok(Self { sums, steps, count })
    }
}

fn is_steady(pattern: &[Behaviour]) -> bool {
    !pattern.contains(&Behaviour::Oscillating)
}

impl Levels {
    /// There are none if `oscillations` are not all there, as in a row that the first release stored.
    pub(super) fn of<'a>(
        phenotypes: impl Iterator<Item = (&'a [Behaviour], &'a BigUint)> + Clone,
        oscillations: &'a [Oscillation],
        samples: Option<u64>,
    ) -> Option<Self> {
        let total: BigUint = phenotypes.clone().map(|(_, count)| count).sum();
        let steady = phenotypes.filter(|(pattern, _)| is_steady(pattern)).map(|(pattern, count)| {
            (count, pattern.iter().filter_map(|it| it.level()).map(f64::from).collect())
        });
        let unsteady = oscillations
            .iter()
            .map(|it| (&it.count, it.sums.iter().map(|&sum| sum as f64 / it.steps as f64).collect()));
        let groups: Vec<(&BigUint, Vec<f64>)> = steady.chain(unsteady).collect();
        if groups.is_empty() || groups.iter().map(|group| group.0).sum::<BigUint>() != total {
            return None;
        }
        // Dividing by a power of two rounds nothing, so a mean of small counts is the nearest float.
        let scale = BigUint::from(1u8) << total.bits();
        let groups = groups.into_iter().map(|(count, levels)| (share::ratio(count, &scale), levels));
        Some(Self { groups: groups.collect(), samples })
    }

    /// The mean and the variance of a `value` of the levels.
    pub(super) fn moments(&self, value: impl Fn(&[f64]) -> f64) -> (f64, f64) {
        let values = self.groups.iter().map(|(weight, levels)| (*weight, value(levels)));
        let (mut total, mut sum, mut least, mut most) = (0.0, 0.0, f64::INFINITY, f64::NEG_INFINITY);
        for (weight, value) in values.clone() {
            (total, sum) = (total + weight, sum + weight * value);
            (least, most) = (least.min(value), most.max(value));
        }
        // Rounding must not move a constant.
        let mean = (sum / total).max(least).min(most);
        (mean, values.map(|(weight, value)| weight * (value - mean).powi(2)).sum::<f64>() / total)
    }
}
