//! MINRES, for a symmetric or Hermitian matrix that need not be definite.
//!
//! Lanczos's recurrence makes the matrix tridiagonal, and one rotation an iteration keeps that factorised. With a
//! preconditioner the method lowers another norm than the tolerance's, so the residual itself is updated too.

use std::mem::swap;

use super::run::{Ending, Run};
use super::vectors::Vector::{Image, Residual, Work};
use super::vectors::{Check, Sum, Sums};
use crate::{Failure, Result};

const ALPHA: Sum = Sum::own(0);
/// `v* M v` of the newest Lanczos vector.
const SQUARED: Sum = Sum::own(1);
const RESIDUAL: Sum = Sum::own(2);

pub(super) fn iterate(run: &mut Run) -> Result<Ending> {
    // The last two Lanczos vectors, the last two directions, and room for the former's preconditioned forms.
    let [mut v, mut old_v, mut w, mut old_w, mut room, mut old_room] = [0, 1, 2, 3, 4, 5].map(Work);
    [old_v, w, old_w].into_iter().try_for_each(|vector| run.space.clear(vector))?;
    run.space.copy(Residual, v)?;
    let mut z = run.precondition(v, room)?;
    run.space.real_dot(v, z, SQUARED, Check::Nothing)?;
    run.space.fetch()?;
    // A negative definite preconditioner serves as its negative would.
    let (sign, mut size) = (run.space.sum(SQUARED).re.signum(), run.space.sum(SQUARED).re.abs().sqrt());
    if size == 0.0 {
        return Ok(Ending::Fail(Failure::PreconditionerNotDefinite));
    }
    let (mut remaining, mut beta, mut old_size) = (size, 0.0, 1.0);
    let (mut rotation, mut old_rotation) = ((1.0, 0.0), (1.0, 0.0));
    loop {
        run.space.update(z, sign / size, &[], None)?;
        size = if z == v { 1.0 } else { size };
        run.multiply_and_dot(z, Image, ALPHA, Check::Nothing)?;
        let terms = [(1.0.into(), Image), (ALPHA * (-1.0 / size), v)];
        run.space.update(old_v, -beta / old_size, &terms, (z == v).then_some(Sums::squares(SQUARED)))?;
        swap(&mut v, &mut old_v);
        swap(&mut room, &mut old_room);
        let next_z = run.precondition(v, room)?;
        if next_z != v {
            run.space.real_dot(v, next_z, SQUARED, Check::Nothing)?;
        }
        run.space.fetch()?;

        let (alpha, squared) = (run.space.sum(ALPHA).re, sign * run.space.sum(SQUARED).re);
        let (next_beta, rounding) = (squared.abs().sqrt(), run.epsilon * alpha.hypot(beta));
        if !(alpha + squared).is_finite() {
            return Ok(Ending::Fail(Failure::NotFinite));
        } else if squared < 0.0 && next_beta > 100.0 * rounding {
            return Ok(Ending::Fail(Failure::PreconditionerNotDefinite));
        }
        let (two_above, rotated) = (old_rotation.1 * beta, old_rotation.0 * beta);
        let above = rotation.0 * rotated + rotation.1 * alpha;
        let diagonal = rotation.0 * alpha - rotation.1 * rotated;
        let pivot = diagonal.hypot(next_beta);
        if pivot <= 4.0 * rounding {
            return Ok(Ending::Retry(Failure::Singular));
        }
        let (cosine, sine) = (diagonal / pivot, next_beta / pivot);
        let step = cosine * remaining;

        let terms = [(pivot.recip().into(), z), ((-above / pivot).into(), w)];
        run.space.update(old_w, -two_above / pivot, &terms, None)?;
        swap(&mut w, &mut old_w);
        run.space.update(
            Residual,
            sine * sine,
            &[((-step / pivot).into(), v)],
            Some(Sums::residual(RESIDUAL)),
        )?;
        run.space.advance((step.into(), w), None)?;
        if let Some(ending) = run.look()? {
            return Ok(ending);
        } else if next_beta <= rounding {
            return Ok(Ending::Done);
        } else if run.has_stagnated() {
            return Ok(Ending::Fail(Failure::Stagnated));
        }
        (old_rotation, rotation, remaining) = (rotation, (cosine, sine), -sine * remaining);
        (z, beta, old_size, size) = (next_z, next_beta, size, next_beta);
    }
}
