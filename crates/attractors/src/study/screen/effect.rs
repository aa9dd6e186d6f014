//! A row in a few numbers: its mean levels, its score, and a pair's synergy. docs/reference/drugs.md has the definitions.

use super::Screen;
use super::levels::Levels;
use crate::share::Z;

/// Of a score's range. A synergy below it is rounding.
const ROUNDING: f64 = 1e-12;

/// A number that is exact, or else has an interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Measure {
    value: f64,
    interval: Option<(f64, f64)>,
}

/// What one row of a screen does to the readout.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Effect {
    means: Vec<Measure>,
    score: Option<Measure>,
    bliss: Option<Measure>,
    best_single: Option<Measure>,
}

/// A mean, and the variance that sampling gives it, which is 0 only if it is exact.
#[derive(Clone, Copy)]
struct Mean {
    value: f64,
    variance: f64,
}

impl Measure {
    /// The exact number, or the sample's.
    pub fn value(&self) -> f64 {
        self.value
    }

    /// The 95% interval, if any row that it comes from is sampled.
    pub fn interval(&self) -> Option<(f64, f64)> {
        self.interval
    }

    /// The interval, or else the value twice.
    #[doc(hidden)]
    pub fn bounds(&self) -> (f64, f64) {
        self.interval.unwrap_or((self.value, self.value))
    }
}

impl Effect {
    /// The mean level of each variable of the readout. A refused or incomplete row has none.
    pub fn means(&self) -> &[Measure] {
        &self.means
    }

    /// The screen's [score](crate::ScreenOptions::score) of those means.
    pub fn score(&self) -> Option<Measure> {
        self.score
    }

    /// How far a pair scores below what Bliss independence expects from its two singles.
    pub fn bliss(&self) -> Option<Measure> {
        self.bliss
    }

    /// How far a pair scores below the lower of its two singles.
    pub fn best_single(&self) -> Option<Measure> {
        self.best_single
    }
}

impl Mean {
    /// Of a `value` that lies in `range`.
    fn of(levels: &Levels, range: (f64, f64), value: impl Fn(&[f64]) -> f64) -> Self {
        let (value, spread) = levels.moments(|levels| value(levels).clamp(range.0, range.1));
        let Some(samples) = levels.samples.map(|samples| samples as f64) else {
            return Self { value, variance: 0.0 };
        };
        // As Agresti and Coull do, add about two samples at each end, so that a sample of one value has an error too.
        let (added, total) = (Z * Z / 2.0, samples + Z * Z);
        let centre = (samples * value + added * (range.0 + range.1)) / total;
        let square = |value: f64| (value - centre).powi(2);
        let squares = samples * (spread + square(value)) + added * (square(range.0) + square(range.1));
        Self { value, variance: squares / total / total }
    }

    fn within(self, (low, high): (f64, f64)) -> Measure {
        let (value, reach) = (self.value, Z * self.variance.sqrt());
        let interval = ((value - reach).max(low).min(value), (value + reach).min(high).max(value));
        Measure { value, interval: (self.variance > 0.0).then_some(interval) }
    }

    /// How far `pair` lies below this.
    fn above(self, pair: Self, (low, high): (f64, f64)) -> Measure {
        let (width, value) = (high - low, self.value - pair.value);
        let value = if value.abs() < ROUNDING * width { 0.0 } else { value };
        Self { value, variance: self.variance + pair.variance }.within((-width, width))
    }
}

/// The score of two perturbations that act independently: each leaves its own share of the way to the lowest score.
/// If neither lowers the score, it is the way to the highest, which keeps the answer in range.
fn independent(none: Mean, [a, b]: [Mean; 2], (low, high): (f64, f64)) -> Mean {
    let end = if a.value.min(b.value) < none.value || none.value == high { low } else { high };
    let [left_by_a, left_by_b] = [a, b].map(|single| (single.value - end) / (none.value - end));
    let slopes = [(a, left_by_b), (b, left_by_a), (none, left_by_a * left_by_b)];
    let variance = slopes.iter().map(|(mean, slope)| mean.variance * slope * slope).sum();
    Mean { value: end + (a.value - end) * left_by_b, variance }
}

fn best_single(singles: [Mean; 2], pair: Mean, range: (f64, f64)) -> Measure {
    let [a, b] = singles.map(|single| single.above(pair, range));
    let interval = (a.bounds().0.min(b.bounds().0), a.bounds().1.min(b.bounds().1));
    Measure { value: a.value.min(b.value), interval: a.interval.or(b.interval).map(|_| interval) }
}

impl Screen {
    /// The effect of each row, from its levels.
    pub(super) fn effects(&self, rows: impl Iterator<Item = Option<Levels>>) -> Vec<Effect> {
        let variables = self.readout.variables();
        let weight = |name: &str| {
            let mut terms = self.score.iter().flat_map(|score| score.terms());
            terms.find(|term| term.0.name() == name).map_or(0.0, |term| term.1)
        };
        let weights: Vec<f64> = variables.iter().map(|variable| weight(variable.name())).collect();
        let weigh =
            |levels: &[f64]| levels.iter().zip(&weights).fold(0.0, |sum, (x, weight)| sum + x * weight);
        let range = self.score.as_ref().map(|score| score.range()).filter(|(low, high)| low < high);

        let (mut effects, mut scores) = (Vec::new(), Vec::<Option<Mean>>::new());
        for (levels, plan) in rows.zip(&self.plans) {
            let mut effect = Effect::default();
            scores.push(levels.as_ref().zip(range).map(|(levels, range)| Mean::of(levels, range, weigh)));
            if let Some(levels) = &levels {
                for (column, variable) in variables.iter().enumerate() {
                    let range = (0.0, f64::from(variable.levels - 1));
                    effect.means.push(Mean::of(levels, range, |levels| levels[column]).within(range));
                }
            }
            if let Some((score, range)) = scores[effects.len()].zip(range) {
                effect.score = Some(score.within(range));
                // The unperturbed row and the singles come before their pairs.
                if let Some([Some(a), Some(b)]) = plan.singles.map(|rows| rows.map(|row| scores[row])) {
                    let none = scores[self.settings[plan.setting].baseline];
                    effect.bliss = none.map(|none| independent(none, [a, b], range).above(score, range));
                    effect.best_single = Some(best_single([a, b], score, range));
                }
            }
            effects.push(effect);
        }
        effects
    }
}
