//! The loop around every method: only the true residual ends a solve or starts it again, and the best iterate is kept.

use bytemuck::Zeroable;

use super::precondition::Inverse;
use super::run::{Ending, Lowest, Run, SLIGHT_GAIN};
use super::vectors::Vector::{B, Best, Image, Kept, Ones, Residual, X};
use super::vectors::{Check, Space, State, Sum, Sums};
use super::{Method, SolveOptions, System, bicgstab, cg, gmres, minres};
use crate::matrix::scalar::is_single;
use crate::{Failure, Report, Result};

/// How often a method may start again from the true residual without lowering it.
const FRUITLESS_RESTARTS: usize = 3;
/// GMRES restarts all the time, so far less counts as a gain. A million of these would leave a third of the residual.
const LEAST_GAIN_OF_GMRES: f64 = 1e-6;
/// An iterate with a true residual this far above the lowest has lost the solution in rounding.
const SPOILT: f64 = 10.0;

/// Runs `method` from the guess in x, after `iterations` of other methods, and leaves its best iterate there.
///
/// If `inverse` is a failure, the solve succeeds only if the guess is good enough.
pub(super) fn solve(
    space: &mut Space,
    system: &mut System,
    (method, inverse): (Method, Result<Inverse, Failure>),
    options: &SolveOptions,
    iterations: usize,
) -> Result<(Report, Option<Failure>)> {
    space.add_magnitudes(B, Sum::SPARE)?;
    space.add_magnitudes(X, Sum::SPARE.next())?;
    space.fetch()?;
    let [b_size, x_size] = [Sum::SPARE, Sum::SPARE.next()].map(|sum| space.sum(sum).re);
    if b_size == 0.0 {
        space.clear(X)?;
        return Ok((Report { iterations, residual: 0.0, relative_residual: 0.0 }, None));
    }
    let (dtype, rows) = (space.table.dtype, space.table.rows);
    let (max_exponent, epsilon) =
        if is_single(dtype) { (120.0, f32::EPSILON.into()) } else { (1000.0, f64::EPSILON) };
    let exponent = (b_size / rows as f64).log2().clamp(-max_exponent, max_exponent);
    let failure = inverse.as_ref().err().copied();
    let mut run = Run {
        space,
        system,
        inverse: inverse.unwrap_or(Inverse::Diagonal(None)),
        options,
        epsilon,
        scale: 2f64.powi(-exponent as i32),
        b_norm: 0.0,
        mean: 0.0,
        iterations: iterations as u64,
        limit: options.limit_for(method, rows) as u64,
        lowest: Lowest { residual: f64::INFINITY, is_zero: false, plateau: None },
        checked: 0.0,
        checked_at: 0,
        last_gain: (f64::INFINITY, 0),
        cycle: options.restart_for(rows),
    };
    let residual = run.first_residual(x_size == 0.0)?;
    let goal = (options.relative_tolerance_for(dtype) * run.b_norm).max(options.absolute * run.scale);
    let is_pure_neumann =
        matches!(&run.inverse, Inverse::Amg(amg) if amg.is_pure_neumann) && run.system.shift == 0.0;
    let (residual, failure) = match is_pure_neumann && residual > goal && residual.is_finite() {
        true => run.solve_neumann(method, residual, goal)?,
        false => run.restart(method, residual, goal, failure)?,
    };
    Ok((run.report(residual), failure))
}

impl Run<'_, '_> {
    /// Measures b and the guess's residual. A guess so large that b is lost in its rounding gives way to zero.
    fn first_residual(&mut self, guess_is_zero: bool) -> Result<f64> {
        let of_b = Sum::SPARE.next();
        self.space.update(Residual, 0.0, &[(self.scale.into(), B)], Some(Sums::squares(of_b)))?;
        let of_guess = match guess_is_zero {
            true => self.space.fetch().map(|()| None)?,
            false => Some(self.true_residual(X, Residual)?),
        };
        self.b_norm = self.space.sum(of_b).re.sqrt();
        let Some(residual) = of_guess else {
            self.lowest = Lowest { residual: self.b_norm, is_zero: true, plateau: None };
            return Ok(self.b_norm);
        };
        if residual * self.epsilon <= self.b_norm || !self.b_norm.is_finite() {
            return Ok(residual);
        }
        self.multiply(X, Image)?;
        if !self.magnitude(Image)?.is_finite() {
            return Ok(residual);
        }
        self.space.clear(X)?;
        self.first_residual(true)
    }

    /// Like [`restart`](Self::restart), for a symmetric matrix that takes constants to zero.
    ///
    /// No x can match the mean of b, and a method that tries drives x along the constants. So it solves for the rest
    /// of b, which gives the least residual that there is.
    fn solve_neumann(&mut self, method: Method, residual: f64, goal: f64) -> Result<(f64, Option<Failure>)> {
        self.space.real_dot(Ones, B, Sum::SPARE, Check::Nothing)?;
        self.space.fetch()?;
        let rows = self.space.table.rows as f64;
        let mean = self.space.sum(Sum::SPARE).re * self.scale / rows;
        let least = mean.abs() * rows.sqrt();
        if least <= goal / 100.0 || !least.is_finite() {
            return self.restart(method, residual, goal, None);
        }
        self.mean = mean;
        let rest = self.true_residual(X, Residual)?;
        if self.lowest.is_zero {
            self.lowest.residual = rest;
        }
        let goal_of_rest = if least < goal { (goal * goal - least * least).sqrt() } else { goal };
        let (_, failure) = self.restart(method, rest, goal_of_rest, None)?;
        self.mean = 0.0;
        let residual = self.true_residual(X, Residual)?;
        Ok((
            residual,
            (residual > goal || !residual.is_finite()).then(|| failure.unwrap_or(Failure::Singular)),
        ))
    }

    /// Returns the true residual of the iterate that it leaves in x, and the failure if that misses the goal.
    fn restart(
        &mut self,
        method: Method,
        mut residual: f64,
        goal: f64,
        failure: Option<Failure>,
    ) -> Result<(f64, Option<Failure>)> {
        let least_gain = match (method, self.options.max_iterations) {
            (Method::Gmres, Some(_)) => 0.0,
            (Method::Gmres, None) if !matches!(self.inverse, Inverse::Amg(_)) => LEAST_GAIN_OF_GMRES,
            _ => SLIGHT_GAIN,
        };
        let (mut ending, mut fruitless, mut spoilt) = (failure.map(Ending::Fail), 0, 0);
        // The residual from which the method last started, and the lowest at that time.
        let (mut start, mut lowest) = (f64::INFINITY, f64::INFINITY);
        // What made the last restart necessary. If the iterations then run out, it says more than the limit does.
        let mut obstacle = None;
        let failure = loop {
            if residual <= goal && residual.is_finite() {
                return Ok((residual, None));
            }
            self.keep_if_lowest(X, residual)?;
            let cause = match ending {
                _ if !residual.is_finite() => break Failure::NotFinite,
                Some(Ending::Fail(failure)) => break failure,
                Some(Ending::Retry(cause)) => cause,
                Some(Ending::Done) | None => Failure::Stalled,
            };
            if self.iterations >= self.limit {
                break obstacle.unwrap_or(Failure::IterationLimit);
            }
            let is_spoilt = residual > SPOILT * self.lowest.residual.max(100.0 * self.epsilon * self.b_norm);
            // GMRES forms x only at the end of a cycle, so a shorter one may stop before the harm is done.
            if is_spoilt && method == Method::Gmres && self.cycle > 1 {
                self.cycle /= 2;
                self.go_back()?;
                residual = self.true_residual(X, Residual)?;
                (ending, start, lowest) = (None, f64::INFINITY, f64::INFINITY);
                continue;
            }
            let is_fruitless = self.lowest.residual >= lowest * (1.0 - least_gain);
            fruitless += usize::from(is_fruitless);
            obstacle = (is_fruitless || ending == Some(Ending::Done)).then_some(cause);
            // From the same start the method would only repeat itself, and from as good a one it would blow up again.
            let is_hopeless = residual == start || (is_fruitless && cause == Failure::Diverged);
            if fruitless == FRUITLESS_RESTARTS || is_hopeless {
                break if spoilt > 0 { blame_for_spoiling(method) } else { cause };
            }
            if is_spoilt {
                spoilt += 1;
                if spoilt == 2 || self.lowest.residual == start {
                    break blame_for_spoiling(method);
                }
                self.go_back()?;
                residual = self.true_residual(X, Residual)?;
            }
            (start, lowest) = (residual, self.lowest.residual);
            // After a drift it aims lower, to leave room for the next.
            ending = Some(self.iterate(
                method,
                residual,
                if ending == Some(Ending::Done) { goal / 4.0 } else { goal },
            )?);
            residual = self.true_residual(X, Residual)?;
        };
        if self.lowest.residual.is_finite() && self.lowest.residual != residual {
            self.go_back()?;
            residual = self.lowest.residual;
        }
        Ok((residual, (residual > goal || !residual.is_finite()).then_some(failure)))
    }

    /// Runs the method once from the true `residual`, and leaves in x what it takes for its best iterate.
    fn iterate(&mut self, method: Method, residual: f64, goal: f64) -> Result<Ending> {
        self.check_cancelled()?;
        (self.checked, self.checked_at) = (residual.powi(2), self.iterations);
        self.space.start(State {
            scale: self.scale,
            residual: self.checked,
            best_residual: self.checked,
            // Far below the rounding error there is nothing to gain.
            goal: goal.max(residual * self.epsilon.powf(1.5)).powi(2),
            iterations: self.iterations,
            limit: self.limit,
            moving: 1,
            ..State::zeroed()
        })?;
        let ending = match method {
            Method::Cg => cg::iterate(self),
            Method::Minres => minres::iterate(self),
            Method::Bicgstab => bicgstab::iterate(self),
            Method::Gmres => gmres::iterate(self),
            Method::Auto => unreachable!("a method has been chosen"),
        }?;
        if self.space.state().best_is_saved != 0 {
            self.space.copy(Best, X)?;
        }
        Ok(ending)
    }

    fn go_back(&mut self) -> Result<()> {
        if self.lowest.is_zero { self.space.clear(X) } else { self.space.copy(Kept, X) }
    }
}

/// BiCGSTAB's iterates can blow up with any matrix, and those of the others only along a null vector.
fn blame_for_spoiling(method: Method) -> Failure {
    if method == Method::Bicgstab { Failure::Diverged } else { Failure::Singular }
}
