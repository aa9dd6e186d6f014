//! Chooses the variant to time next, from the times of those before it. It needs no device, and repeats for the same times.
//!
//! A Gaussian process predicts each candidate's speed from the variants that resemble it. The one with the highest
//! optimistic prediction goes next, so the search both refines the best so far and visits what it knows least.

/// Variants that are spread over the space before any prediction is trusted.
const FIRST_TRIALS: usize = 8;
/// The model holds this many of the fastest trials, and as many of the latest others.
const MODELLED: usize = 80;
/// The candidates of a step: so many near each of a few of the fastest trials, and so many from anywhere.
const LEADERS: usize = 3;
const NEAR_EACH: usize = 150;
const ANYWHERE: usize = 300;

/// Two variants are apart by this for each parameter that differs, and by this times how much of its range it differs.
const PER_CHANGE: f64 = 0.1;
const PER_RANGE: f64 = 0.5;
/// The variance of a timing, as a share of that between variants.
const NOISE: f64 = 0.01;
/// How many standard deviations of doubt count in a candidate's favour.
const OPTIMISM: f64 = 2.5;

pub(super) struct Search {
    /// For each variant in turn, where each of its `axes` values lies in its range, from 0 to 1.
    places: Vec<f32>,
    axes: usize,
    untried: Vec<usize>,
    /// Each variant with its speed, which is zero if it was dropped.
    trials: Vec<(usize, f64)>,
}

impl Search {
    pub fn new(places: Vec<f32>, axes: usize) -> Self {
        Self { untried: (0..places.len() / axes).collect(), places, axes, trials: Vec::new() }
    }

    /// Notes the time of a variant, or that it was dropped.
    pub fn record(&mut self, variant: usize, seconds: Option<f64>) {
        if let Ok(at) = self.untried.binary_search(&variant) {
            self.untried.remove(at);
            self.trials.push((variant, seconds.map_or(0.0, |it| 1.0 / it.max(1e-9))));
        }
    }

    pub fn first_untried(&self) -> Option<usize> {
        self.untried.first().copied()
    }

    pub fn most_promising(&self) -> Option<usize> {
        let mut trials = self.trials.clone();
        trials.sort_by(|a, b| b.1.total_cmp(&a.1));
        // While all trials are alike, as when all were dropped, there is nothing to predict from.
        if trials.len() < FIRST_TRIALS || trials[0].1 == trials[trials.len() - 1].1 {
            return self.scattered(1).next();
        }
        let leaders = trials.iter().take(LEADERS).flat_map(|leader| self.nearest(leader.0));
        let candidates: Vec<_> = leaders.chain(self.scattered(ANYWHERE)).collect();
        trials.truncate(MODELLED);
        let latest = self.trials.iter().rev().filter(|it| !trials.contains(it)).take(MODELLED);
        let model = Model::fit(self, [trials.clone(), latest.copied().collect()].concat());
        let rated = candidates.into_iter().map(|variant| (variant, model.optimistic_speed(variant)));
        rated.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(variant, _)| variant)
    }

    fn distance(&self, a: usize, b: usize) -> f64 {
        let [a, b] = [a, b].map(|variant| &self.places[variant * self.axes..][..self.axes]);
        let differences = a.iter().zip(b).filter(|(a, b)| a != b).map(|(a, b)| f64::from((a - b).abs()));
        differences.map(|difference| PER_CHANGE + PER_RANGE * difference).sum()
    }

    fn nearest(&self, variant: usize) -> impl Iterator<Item = usize> {
        let mut all: Vec<_> =
            self.untried.iter().map(|&other| (self.distance(variant, other), other)).collect();
        if all.len() > NEAR_EACH {
            all.select_nth_unstable_by(NEAR_EACH, |a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        }
        all.into_iter().take(NEAR_EACH).map(|(_, other)| other)
    }

    /// Untried variants, in steps of the golden ratio. They are other ones after each trial.
    fn scattered(&self, count: usize) -> impl Iterator<Item = usize> {
        let (first, untried) = (self.trials.len() * count + 1, self.untried.len());
        let shares =
            (first..first + count.min(untried)).map(|step| (step as f64 * 0.618_033_988_749_895).fract());
        shares.map(move |share| self.untried[(share * untried as f64) as usize])
    }
}

/// A Gaussian process over speeds that have been scaled to mean 0 and variance 1.
struct Model<'a> {
    search: &'a Search,
    variants: Vec<usize>,
    /// The rows of the Cholesky factor of their covariance.
    factor: Vec<Vec<f64>>,
    /// Their speeds, divided by that factor.
    speeds: Vec<f64>,
}

impl<'a> Model<'a> {
    fn fit(search: &'a Search, trials: Vec<(usize, f64)>) -> Self {
        let mean = trials.iter().map(|it| it.1).sum::<f64>() / trials.len() as f64;
        let variance = trials.iter().map(|it| (it.1 - mean).powi(2)).sum::<f64>() / trials.len() as f64;
        let mut model = Self { search, variants: Vec::new(), factor: Vec::new(), speeds: Vec::new() };
        for (variant, speed) in trials {
            let mut row = model.weights(variant);
            let diagonal = (1.0 + NOISE - dot(&row, &row)).max(NOISE).sqrt();
            let scaled = (speed - mean) / variance.sqrt().max(f64::MIN_POSITIVE);
            model.speeds.push((scaled - dot(&row, &model.speeds)) / diagonal);
            row.push(diagonal);
            model.factor.push(row);
            model.variants.push(variant);
        }
        model
    }

    /// Its covariance with each trial, divided by the factor.
    fn weights(&self, variant: usize) -> Vec<f64> {
        let mut weights = Vec::with_capacity(self.variants.len() + 1);
        for (&other, row) in self.variants.iter().zip(&self.factor) {
            let covariance = (-self.search.distance(variant, other)).exp();
            weights.push((covariance - dot(row, &weights)) / row[weights.len()]);
        }
        weights
    }

    fn optimistic_speed(&self, variant: usize) -> f64 {
        let weights = self.weights(variant);
        dot(&weights, &self.speeds) + OPTIMISM * (1.0 - dot(&weights, &weights)).max(0.0).sqrt()
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
