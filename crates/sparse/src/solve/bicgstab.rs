//! BiCGSTAB, for any matrix. It is preconditioned on the right, so its residual is that of the system itself.

use super::run::{Ending, Run};
use super::vectors::Vector::{Image, Residual, Work};
use super::vectors::{Factor, Sum, Sums, divide};
use crate::{Failure, Result};

pub(super) fn iterate(run: &mut Run) -> Result<Ending> {
    let [shadow, p, v, spare, p_hat, s_hat] = [0, 1, 2, 3, 4, 5].map(Work);
    // Each is a vector's squared norm, followed by its product with the shadow, or for t with s.
    let [of_v, of_t, of_r] = [0, 2, 4].map(Sum::own);
    let (mut r, mut s) = (Residual, spare);
    run.space.copy(r, shadow)?;
    run.space.copy(r, p)?;
    let shadow_norm = run.space.state().residual.sqrt();
    let mut rho = run.space.state().residual.into();
    loop {
        let p_hat = run.precondition(p, p_hat)?;
        run.multiply(p_hat, v)?;
        run.space.measure(v, Sums::squares(of_v).and_dot(shadow))?;
        let alpha = Factor::over_conjugate(rho, of_v.next());
        run.space.update(r, 1.0, &[(-alpha, v)], None)?;
        std::mem::swap(&mut r, &mut s);

        let s_hat = run.precondition(s, s_hat)?;
        run.multiply(s_hat, Image)?;
        run.space.measure(Image, Sums::squares(of_t).and_dot(s))?;
        let omega = of_t.next().over(of_t);
        // Without a preconditioner x needs s itself, so only then does r go to another vector.
        let sums = Some(Sums::residual(of_r).and_dot(shadow));
        if s_hat == s {
            run.space.update(r, 0.0, &[(1.0.into(), s), (-omega, Image)], sums)?;
        } else {
            std::mem::swap(&mut r, &mut s);
            run.space.update(r, 1.0, &[(-omega, Image)], sums)?;
        }
        run.space.advance((alpha, p_hat), Some((omega, s_hat)))?;
        if let Some(ending) = run.look()? {
            return Ok(ending);
        }

        let [sigma, next_rho] = [of_v, of_r].map(|sum| run.space.sum(sum.next()).conj());
        let (omega, state) = (divide(run.space.sum(of_t.next()), run.space.sum(of_t)), run.space.state());
        if state.residual * run.epsilon.powi(2) > state.best_residual {
            return Ok(Ending::Retry(Failure::Diverged));
        }
        // A restart takes a new shadow, which cures most breakdowns.
        let least_rho = run.epsilon.powi(2) * shadow_norm * state.residual.sqrt();
        if sigma.norm() == 0.0 || omega.norm() == 0.0 || next_rho.norm() <= least_rho {
            return Ok(Ending::Retry(Failure::Breakdown));
        }
        if run.has_stagnated() {
            return Ok(Ending::Fail(Failure::Stagnated));
        }
        let ratio = divide(next_rho, sigma);
        run.space.update(p, divide(ratio, omega), &[(1.0.into(), r), ((-ratio).into(), v)], None)?;
        rho = next_rho;
    }
}
