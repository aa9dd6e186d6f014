//! Conjugate gradients, for a symmetric or Hermitian matrix that is positive or negative definite.

use kernsmith_array::DynArray;

use super::precondition::Inverse;
use super::run::{Ending, LARGE_RISE, Run};
use super::vectors::Vector::{self, Image, Residual};
use super::vectors::{Check, Space, State, Sum, Sums};
use crate::{Failure, Result};

const DIRECTION: Vector = Vector::Work(0);
/// `p* A p`.
const CURVATURE: Sum = Sum::own(0);
/// The most iterations between two looks at the state. Those after the last useful one cost only their products.
const BATCH: u64 = 8;

/// The places of `r* r` and `r* M r` in an iteration, which must not be those of the one before.
fn places(iteration: u64) -> Sum {
    Sum::own(1 + 2 * (iteration % 2) as usize)
}

pub(super) fn iterate(run: &mut Run) -> Result<Ending> {
    let ending = match run.inverse {
        Inverse::Diagonal(weights) if run.system.preconditioner.is_none() => with_weights(run, weights),
        _ => with_any_preconditioner(run),
    }?;
    if ending == Ending::Fail(Failure::NotPositiveDefinite) && has_met_a_null_vector(run)? {
        return Ok(Ending::Fail(Failure::Singular));
    }
    Ok(ending)
}

/// Whether the curvature lost its sign only in rounding, since the matrix all but takes the direction to zero.
fn has_met_a_null_vector(run: &mut Run) -> Result<bool> {
    run.multiply(Image, Residual)?;
    for (index, vector) in [DIRECTION, Image, Residual].into_iter().enumerate() {
        run.space.measure(vector, Sums::squares(Sum::own(index)))?;
    }
    run.space.fetch()?;
    let [direction, image, next_image] = [0, 1, 2].map(|index| run.space.sum(Sum::own(index)).re.sqrt());
    let has_risen = run.space.state().residual > LARGE_RISE.powi(2) * run.space.state().best_residual;
    Ok(image == 0.0 || (has_risen && image / direction < run.epsilon.cbrt() * (next_image / image)))
}

/// An iteration is the product and two passes, which apply the weights on their way.
fn with_weights(run: &mut Run, weights: Option<&DynArray>) -> Result<Ending> {
    let rho = |iteration| if weights.is_some() { places(iteration).next() } else { places(iteration) };
    if run.precondition(Residual, DIRECTION)? == Residual {
        run.space.copy(Residual, DIRECTION)?;
    }
    run.space.real_dot(Residual, DIRECTION, rho(run.iterations), Check::Nothing)?;
    let mut earlier = *run.space.state();
    loop {
        let now = *run.space.state();
        let count = if run.may_queue() { batch(&earlier, &now) } else { 1 };
        for iteration in run.iterations..run.iterations + count {
            let finish = |space: &mut Space| {
                let (step, keep) = (rho(iteration).over(CURVATURE), rho(iteration + 1).over(rho(iteration)));
                let sums = Sums::residual(places(iteration + 1)).and_weighted(weights);
                space.update(Residual, 1.0, &[(-step, Image)], Some(sums))?;
                space.advance_and_turn((step, DIRECTION), weights, Residual, keep)
            };
            let (plan, space) = (run.system.plan().filter(|_| run.system.shift == 0.0), &mut *run.space);
            match plan.filter(|_| space.table.uses_threads()) {
                // Waking the threads once, and not for each pass, matters most on a busy machine.
                Some(plan) => plan.device().install(|| {
                    space.apply(DIRECTION, Image, |x, y| plan.multiply(x, y))?;
                    space.real_dot(DIRECTION, Image, CURVATURE, Check::Curvature)?;
                    finish(space)
                })?,
                None => {
                    run.multiply_and_dot(DIRECTION, Image, CURVATURE, Check::Curvature)?;
                    finish(run.space)?;
                }
            }
        }
        if let Some(ending) = run.look()? {
            return Ok(ending);
        }
        earlier = now;
    }
}

/// The host looks after each iteration, so that no preconditioner is applied in vain.
fn with_any_preconditioner(run: &mut Run) -> Result<Ending> {
    let mut earlier = None;
    loop {
        let (squares, z) = (places(run.iterations), run.precondition(Residual, Image)?);
        let rho = squares.next();
        run.space.real_dot(Residual, z, rho, Check::Nothing)?;
        let keep = earlier.replace(rho).map_or(0.0.into(), |earlier| rho.over(earlier));
        run.space.update(DIRECTION, keep, &[(1.0.into(), z)], None)?;
        run.multiply_and_dot(DIRECTION, Image, CURVATURE, Check::Curvature)?;
        let step = rho.over(CURVATURE);
        run.space.update(Residual, 1.0, &[(-step, Image)], Some(Sums::residual(squares)))?;
        run.space.advance((step, DIRECTION), None)?;
        match run.look()? {
            Some(Ending::Done) => return Ok(Ending::Done),
            _ if run.space.sum(rho).re == 0.0 => return Ok(Ending::Fail(Failure::PreconditionerNotDefinite)),
            Some(ending) => return Ok(ending),
            None => {}
        }
    }
}

/// The iterations to queue next: fewer than a batch if the last one's rate would reach the goal sooner.
fn batch(earlier: &State, now: &State) -> u64 {
    let rate = (now.residual / earlier.residual).ln() / (now.iterations - earlier.iterations) as f64;
    let needed = (now.goal / now.residual).ln() / rate;
    let wanted = if needed > 0.0 { BATCH.min(needed.ceil() as u64) } else { BATCH };
    wanted.min(now.limit - now.iterations)
}
