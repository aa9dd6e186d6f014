//! One cycle of restarted GMRES, for any matrix. It is preconditioned on the right, so it lowers the residual of the
//! system itself.

use kernsmith_runtime::Complex;

use super::precondition::Inverse;
use super::run::{Ending, Run};
use super::vectors::Vector::{Basis, Image, Residual, Work};
use super::vectors::{Sum, divide};
use crate::{Failure, Result};

type Number = Complex<f64>;

/// The first of a new vector's products with the basis.
const PRODUCTS: Sum = Sum::own(0);

pub(super) fn iterate(run: &mut Run) -> Result<Ending> {
    let length = run.cycle.min((run.limit - run.iterations) as usize);
    // Multigrid rounds to single precision, so its image of a sum is not the sum of its images. Each is kept instead.
    let is_flexible = matches!(run.inverse, Inverse::Amg(_));
    if is_flexible {
        run.space.table.check_memory(2 * length + 1)?;
    }
    run.space.table.reserve_basis(length + 1)?;
    run.space.reserve_sums(length + 1)?;
    let (start, goal) = (run.space.state().residual.sqrt(), run.space.state().goal.sqrt());
    run.space.update(Basis(0), 0.0, &[(start.recip().into(), Residual)], None)?;
    let (mut problem, mut loss) = (LeastSquares::new(start), 0.0);
    let ending = loop {
        let count = problem.columns.len() + 1;
        let z = run.precondition(Basis(count - 1), if is_flexible { Work(count - 1) } else { Image })?;
        run.multiply(z, Basis(count))?;
        let (column, norm) = orthogonalise(run, count, &mut loss)?;
        let size = column.iter().fold(norm, |size, it| size.hypot(it.norm()));
        if !size.is_finite() {
            break Ending::Fail(Failure::NotFinite);
        }
        let is_independent = problem.add(column, norm, 4.0 * run.epsilon * size);
        run.iterations += 1;
        run.show_progress(problem.residual());
        if !is_independent {
            break Ending::Retry(Failure::Singular);
        } else if problem.residual() <= goal || norm <= run.epsilon * size {
            break Ending::Done;
        } else if count == length || run.check_cancelled().is_err() {
            // A gain that the true residual does not share was lost to rounding.
            break Ending::Retry(if problem.residual() < 0.99 * start {
                Failure::Stalled
            } else {
                Failure::Stagnated
            });
        }
        run.space.update(Basis(count), norm.recip(), &[], None)?;
    };
    let weights = problem.solution();
    if is_flexible {
        for (index, &weight) in weights.iter().enumerate() {
            run.space.advance((weight.into(), Work(index)), None)?;
        }
    } else if !weights.is_empty() {
        run.space.set_sums(PRODUCTS, &weights)?;
        run.space.clear(Residual)?;
        run.space.subtract(weights.len(), Residual, PRODUCTS)?;
        let z = run.precondition(Residual, Image)?;
        run.space.advance(((-1.0).into(), z), None)?;
    }
    run.show_iterate()?;
    run.check_cancelled().map(|()| ending)
}

/// Takes the first `count` vectors of the basis out of the next. Returns how much of each, and the norm of the rest.
///
/// Classical Gram-Schmidt does that in two passes and one wait, but multiplies the basis's `loss` of orthogonality by
/// the factor that the vector shrinks. Where the loss would pass half of the digits, it is applied twice.
fn orthogonalise(run: &mut Run, count: usize, loss: &mut f64) -> Result<(Vec<Number>, f64)> {
    let mut column = vec![Number::ZERO; count];
    let mut take_out = |column: &mut [Number]| -> Result<f64> {
        run.space.project(count, Basis(count), PRODUCTS)?;
        run.space.subtract(count, Basis(count), PRODUCTS)?;
        run.space.fetch()?;
        column.iter_mut().enumerate().for_each(|(index, it)| *it += run.space.sum(Sum::own(index)));
        Ok(run.space.sum(Sum::own(count)).re.sqrt())
    };
    let mut norm = take_out(&mut column)?;
    let grown = (*loss + run.epsilon) * column.iter().fold(norm, |size, it| size.hypot(it.norm())) / norm;
    if grown > run.epsilon.sqrt() {
        norm = take_out(&mut column)?;
    } else {
        *loss = grown;
    }
    Ok((column, norm))
}

/// The small problem for the weights of the basis, which rotations keep triangular.
struct LeastSquares {
    columns: Vec<Vec<Number>>,
    /// Each has a complex cosine and a real sine.
    rotations: Vec<(Number, f64)>,
    right_side: Vec<Number>,
}

impl LeastSquares {
    fn new(residual: f64) -> Self {
        Self { columns: Vec::new(), rotations: Vec::new(), right_side: vec![residual.into()] }
    }

    /// Adds a column with the entry `below` its diagonal, unless it depends on the others but for `rounding`.
    fn add(&mut self, mut column: Vec<Number>, below: f64, rounding: f64) -> bool {
        for (row, &(cosine, sine)) in self.rotations.iter().enumerate() {
            let (upper, lower) = (column[row], column[row + 1]);
            (column[row], column[row + 1]) =
                (cosine.conj() * upper + sine * lower, cosine * lower - sine * upper);
        }
        let last = self.columns.len();
        let pivot = column[last].norm().hypot(below);
        if pivot <= rounding {
            return false;
        }
        let (cosine, sine, remaining) = (column[last] / pivot, below / pivot, self.right_side[last]);
        column[last] = pivot.into();
        self.right_side[last] = cosine.conj() * remaining;
        self.right_side.push(-sine * remaining);
        self.rotations.push((cosine, sine));
        self.columns.push(column);
        true
    }

    fn residual(&self) -> f64 {
        self.right_side[self.columns.len()].norm()
    }

    fn solution(&self) -> Vec<Number> {
        let mut weights = self.right_side[..self.columns.len()].to_vec();
        for (last, column) in self.columns.iter().enumerate().rev() {
            let weight = divide(weights[last], column[last]);
            weights[last] = weight;
            weights[..last].iter_mut().zip(column).for_each(|(other, entry)| *other -= weight * entry);
        }
        weights
    }
}
