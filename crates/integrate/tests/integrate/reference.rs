//! The rules on one line, written another way: by integrating Newton's form of each parabola.

use kernsmith_integrate::Even;

/// The area of interval `j` under the parabola through samples `first..first + 3`.
fn under_parabola(y: &[f64], x: &[f64], first: usize, j: usize) -> f64 {
    let slope = |k: usize| (y[k + 1] - y[k]) / (x[k + 1] - x[k]);
    let curvature = (slope(first + 1) - slope(first)) / (x[first + 2] - x[first]);
    under_line(y, x, j) - curvature * (x[j + 1] - x[j]).powi(3) / 6.0
}

fn under_line(y: &[f64], x: &[f64], j: usize) -> f64 {
    (y[j] + y[j + 1]) * (x[j + 1] - x[j]) / 2.0
}

/// The area of each interval, by Simpson's rule if `even` is given.
pub fn areas(y: &[f64], x: &[f64], even: Option<Even>) -> Vec<f64> {
    let n = y.len();
    let area = |j: usize, even: Even| match even {
        _ if n % 2 == 1 => under_parabola(y, x, j / 2 * 2, j),
        Even::First if j == n - 2 => under_line(y, x, j),
        Even::Last if j == 0 => under_line(y, x, j),
        Even::Last => under_parabola(y, x, (j - 1) / 2 * 2 + 1, j),
        _ => under_parabola(y, x, (j / 2 * 2).min(n - 3), j),
    };
    let each = |j| match even.filter(|_| n > 2) {
        None => under_line(y, x, j),
        Some(Even::Avg) => (area(j, Even::First) + area(j, Even::Last)) / 2.0,
        Some(even) => area(j, even),
    };
    (0..n - 1).map(each).collect()
}

/// Richardson's table, for samples 1 apart.
pub fn romberg(y: &[f64]) -> f64 {
    let (mut row, mut step) = (Vec::new(), y.len() - 1);
    while step > 0 {
        let mut next =
            vec![(y.iter().step_by(step).sum::<f64>() - (y[0] + y[y.len() - 1]) / 2.0) * step as f64];
        for (order, coarser) in row.iter().enumerate() {
            next.push(next[order] + (next[order] - coarser) / (4f64.powi(order as i32 + 1) - 1.0));
        }
        (row, step) = (next, step / 2);
    }
    row[row.len() - 1]
}
