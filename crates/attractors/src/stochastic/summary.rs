//! From the integer totals of runs to probabilities and their standard errors.

use kernsmith_runtime::CancelToken;

use super::job::Job;
use super::result::{Estimate, Shares, TimeCourse};
use super::totals::{Cell, Cells, Squares, Totals, WHOLE, Wanted};
use crate::error::Result;

/// The cells of one curve or pattern, by rising window.
type Curve = Vec<(usize, Cell)>;

fn curves(cells: Cells, count: usize) -> Vec<Curve> {
    let mut curves = vec![Curve::new(); count];
    cells
        .into_iter()
        .for_each(|((number, window), cell)| curves[number as usize].push((window as usize, cell)));
    curves.iter_mut().for_each(|curve| curve.sort_unstable_by_key(|&(window, _)| window));
    curves
}

struct Estimator {
    runs: u64,
    windows: usize,
    squares: Squares,
}

impl Estimator {
    /// From the sums of the runs' shares, and of their squares.
    fn of_shares(&self, shares: u64, squares: u64) -> Estimate {
        let runs = self.runs as f64;
        let fraction = shares as f64 / WHOLE as f64 / runs;
        let mean_square = squares as f64 / self.squares.of(WHOLE) as f64 / runs;
        Estimate {
            fraction,
            error: ((mean_square - fraction * fraction).max(0.0) / (runs - 1.0).max(1.0)).sqrt(),
        }
    }

    fn of_count(&self, count: u64) -> Estimate {
        self.of_shares(count * WHOLE, count * self.squares.of(WHOLE))
    }

    /// The windows in which any run has a share, each with its estimate.
    fn along(&self, curve: &Curve) -> Vec<(usize, Estimate)> {
        let (mut found, mut carried, mut next) = (Vec::new(), 0u64, 0);
        for &(window, cell) in curve.iter().chain(&[(self.windows, Cell::default())]) {
            if carried > 0 {
                let whole = self.of_count(carried);
                found.extend((next..window).map(|window| (window, whole)));
            }
            let shares = (carried * WHOLE).wrapping_add(cell.shares);
            if window < self.windows && shares > 0 {
                let squares = (carried * self.squares.of(WHOLE)).wrapping_add(cell.squares);
                found.push((window, self.of_shares(shares, squares)));
            }
            (carried, next) = (carried.wrapping_add(cell.change), window + 1);
        }
        found
    }
}

pub(super) fn summarise(
    job: &Job,
    totals: Totals,
    wanted: &Wanted,
    cancel: &CancelToken,
) -> Result<TimeCourse> {
    let (layout, order) = (&job.layout, totals.patterns_by_time(job.windows()));
    let estimator =
        Estimator { runs: job.runs, windows: job.windows(), squares: Squares::for_runs(job.runs) };
    let reached = |number| {
        (
            layout.state.unpack(totals.fixed_points.words(number)),
            estimator.of_count(totals.fixed_counts[&number]),
        )
    };
    let fixed_points = totals.fixed_points_by_count().into_iter().map(reached).collect();

    let of_patterns = curves(totals.pattern_cells, order.len());
    let (mut windows, mut last, mut listed) = (vec![Shares::new(); job.windows()], Shares::new(), 0);
    for (number, curve) in (0..).zip(order.iter().map(|&pattern| &of_patterns[pattern as usize])) {
        cancel.check()?;
        let at_end = curve.iter().fold(0u64, |runs, (_, cell)| runs.wrapping_add(cell.change));
        last.extend((at_end > 0).then(|| (number, estimator.of_count(at_end))));
        // One cell stands for all the windows up to the next, so the list can outgrow the totals.
        if listed <= job.most_cells {
            let points = estimator.along(curve);
            listed += points.len();
            if listed <= job.most_cells {
                points.into_iter().for_each(|(window, estimate)| windows[window].push((number, estimate)));
            }
        }
    }
    for shares in windows.iter_mut().chain([&mut last]) {
        shares.sort_by(|a, b| b.1.fraction.total_cmp(&a.1.fraction));
    }
    let in_every_window = |curve: &Curve| {
        let mut estimates = vec![Estimate::default(); job.windows()];
        estimator.along(curve).into_iter().for_each(|(window, estimate)| estimates[window] = estimate);
        estimates
    };
    let first_curves = layout.curves.ranges.iter().map(|range| range.start);
    Ok(TimeCourse {
        variables: job.model.variables.clone(),
        readout: job.readout.clone(),
        watched: layout.curves.variables.iter().copied().zip(first_curves).collect(),
        runs: job.runs,
        seed: job.seed,
        time: job.time,
        tick: job.tick,
        is_discrete: job.is_discrete,
        patterns: order
            .iter()
            .map(|&pattern| layout.pattern.unpack(totals.patterns.words(pattern)))
            .collect(),
        windows,
        curves: curves(totals.curve_cells, layout.curves.bits()).iter().map(in_every_window).collect(),
        last,
        fixed_points,
        fixed_fraction: estimator.of_count(totals.fixed_runs),
        lists_every_pattern: wanted.patterns.is_none() && listed <= job.most_cells,
        lists_every_fixed_point: wanted.fixed_points.is_none(),
        run: None,
    })
}
