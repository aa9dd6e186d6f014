//! Making the levels on the host's cores, by smoothed aggregation. The number of threads changes no bit.

mod aggregate;
mod balance;
mod blocks;
mod dense;
mod finest;
mod galerkin;
mod prolong;
mod smoother;
mod strength;
mod sums;

use std::borrow::Cow;

use rayon::prelude::*;

use self::aggregate::Aggregates;
use self::blocks::Blocks;
use self::finest::Proportions;
use self::prolong::Bases;
pub use self::prolong::Modes;
use self::strength::Links;
use super::AmgOptions;
use crate::matrix::scalar::is_single;
use crate::{Failure, Matrix};

/// The most rows of a level that is solved by its dense inverse.
const DENSE_ROWS: usize = 128;
/// Aggregation has stalled if it keeps a larger share of the rows than this.
const STALLED: f64 = 0.8;
/// The step that smooths a prolongator, as a multiple of the inverse of the bound on the spectrum. Theory gives 4/3 for
/// a tight bound.
const DAMPING: f64 = 1.5;
/// With more, the coarse levels of strong convection become unstable.
const NONSYMMETRIC_DAMPING: f64 = 1.3;

/// A level as the host made it. Its matrix is `W A` in single precision, so its right-hand side is weighted too.
pub struct Level {
    pub rows: usize,
    pub entries: usize,
    pub method: Method,
    /// From the level above, unless this is the finest.
    pub restrictor: Option<Matrix>,
    /// To the level above, unless this is the finest or an earlier setup's still holds.
    pub prolongator: Option<Matrix>,
}

pub enum Method {
    /// The inverse of `W A`, row by row.
    Solve(Vec<f64>),
    Smooth {
        matrix: Matrix,
        stages: Vec<[f64; 2]>,
    },
}

/// What a setup leaves for the next one, after the values have changed.
pub struct Kept {
    side: usize,
    pub symmetric: bool,
    proportions: Proportions,
    transfers: Vec<Transfer>,
}

struct Transfer {
    prolongator: Blocks,
    /// Unless it is the prolongator's transpose.
    restrictor: Option<Blocks>,
}

/// Gives the levels from the finest down. Everything here must be called on the device's threads.
pub struct Setup {
    /// The latest level, until the last has been given.
    matrix: Option<Blocks>,
    /// Its `W`.
    weights: Vec<f64>,
    /// What the rows of the user's matrix were multiplied by to give the finest level, if anything.
    row_scales: Option<Vec<f64>>,
    modes: Option<Modes>,
    radius: Option<f64>,
    /// The blocks that the coarser levels may still take.
    room: usize,
    /// How many levels have been given.
    depth: usize,
    /// The coarsest level's eigenvalues below this count as rounding errors.
    cutoff: f64,
    /// Whether the transfers are those of an earlier setup.
    pub is_refresh: bool,
    /// Whether the matrix is real and symmetric, and takes constants to zero.
    pub is_pure_neumann: bool,
    /// The vectors of the near-null space, or 0 while there is only one level.
    pub vectors: usize,
    /// Whether there may be a next setup. If not, each transfer is freed once its level is made.
    pub keeps_transfers: bool,
    pub kept: Kept,
}

impl Setup {
    /// The options must have passed their check, and `kept` must come from the same positions and options.
    pub fn new(
        matrix: &Matrix,
        options: &AmgOptions,
        kept: Option<Kept>,
        keeps_transfers: bool,
    ) -> Result<Self, Failure> {
        let (rows, is_complex) = (matrix.shape()[0], matrix.dtype().is_complex());
        let side = kept.as_ref().map(|kept| kept.side).or(options.dimensions()).unwrap_or_else(|| {
            match options.vectors() {
                _ if rows <= DENSE_ROWS => 1,
                // Elasticity on regular triangles fills 6/7 of its blocks, and five plain diagonals fill 5/6.
                None => finest::side(matrix, 0.845),
                Some(1) => 1,
                // Assemblers drop the entries that cancel.
                Some(_) => finest::side(matrix, 0.55),
            }
        });
        let examine = |finest: &Blocks| {
            let weights = smoother::weights(finest);
            if weights.par_iter().any(|weight| !weight.is_finite()) {
                return Err(Failure::NotFinite);
            } else if let Some(row) = weights.par_iter().position_first(|&weight| weight == 0.0) {
                return Err(Failure::ZeroDiagonal { row: if is_complex { row / 2 } else { row } });
            }
            Ok((finest::is_symmetric(finest, &weights), weights))
        };
        let mut finest = finest::blocks(matrix, side);
        let (mut symmetric, mut weights) = examine(&finest)?;
        let row_scales = balance::row_scales(&finest);
        if let Some(scales) = &row_scales {
            finest = finest.with_rows_scaled(scales);
            (symmetric, weights) = examine(&finest)?;
        }
        let proportions = Proportions::new(&finest, &weights);
        let kept = kept.filter(|kept| kept.symmetric == symmetric && kept.proportions.resemble(&proportions));
        let rounding = if is_single(matrix.dtype()) { 4e-7 } else { 1e-14 };
        Ok(Self {
            is_pure_neumann: symmetric
                && !is_complex
                && row_scales.is_none()
                && finest::rows_sum_to_zero(&finest, &weights, rounding),
            modes: if kept.is_some() { None } else { finest::modes(options.modes(), &finest, is_complex) },
            room: 3 * finest.matrix.nnz() / finest.height.pow(2),
            matrix: Some(finest),
            weights,
            row_scales,
            radius: None,
            depth: 0,
            cutoff: if is_single(matrix.dtype()) { 1e-4 } else { 1e-8 },
            is_refresh: kept.is_some(),
            vectors: 0,
            keeps_transfers,
            kept: kept.unwrap_or(Kept { side, symmetric, proportions, transfers: Vec::new() }),
        })
    }

    /// What turns a residual of the user's matrix into the finest level's right-hand side. It must be asked for first.
    pub fn finest_weights(&self) -> Cow<'_, [f64]> {
        match &self.row_scales {
            Some(scales) => self.weights.iter().zip(scales).map(|(weight, scale)| weight * scale).collect(),
            None => Cow::Borrowed(&self.weights),
        }
    }

    pub fn next_level(&mut self) -> Option<Level> {
        let (mut matrix, mut restrictor, mut prolongator) = (self.matrix.take()?, None, None);
        if self.depth > 0 {
            let (coarse, unweighted) = match self.is_refresh {
                true => self.kept.transfers.get(self.depth - 1)?.apply(&matrix, usize::MAX)?,
                false => self.coarsen(&matrix)?,
            };
            matrix = coarse;
            let above = std::mem::replace(&mut self.weights, smoother::weights(&matrix));
            smoother::drop_cancelled(&mut self.weights, &unweighted, &above, self.cutoff / 100.0);
            let factor = |row: usize, column: usize| {
                if above[column] == 0.0 { 0.0 } else { self.weights[row] / above[column] }
            };
            restrictor = Some(unweighted.scaled::<f32>(factor));
            self.vectors = matrix.height;
            if !self.is_refresh {
                prolongator = self.kept.transfers.last().map(|it| it.prolongator.matrix.clone());
                self.kept.transfers.retain(|_| self.keeps_transfers);
            }
        }
        let (rows, entries) = (self.weights.len(), matrix.matrix.nnz());
        let inverse =
            if rows <= DENSE_ROWS { dense::inverse(&matrix, &self.weights, self.cutoff) } else { None };
        let method = inverse.map_or_else(|| self.smooth(matrix), Method::Solve);
        self.depth += 1;
        Some(Level { rows, entries, method, restrictor, prolongator })
    }

    /// The smoother of `matrix`, which is kept to be coarsened.
    fn smooth(&mut self, matrix: Blocks) -> Method {
        // With one unknown a node, the weights' own bound is close enough.
        let radius = || if matrix.height == 1 { 1.0 } else { smoother::radius(&matrix, &self.weights) };
        self.radius = self.kept.symmetric.then(radius);
        // More smoothing on the small levels costs little, and keeps the steps from growing with their number.
        let stages = smoother::stages(self.radius, if self.depth < 2 { 2 } else { 4 });
        let weighted = matrix.scaled::<f64>(|row, _| self.weights[row]);
        self.matrix = Some(matrix);
        Method::Smooth { matrix: weighted, stages }
    }

    /// The next level's matrix and its restrictor, if there is a next level.
    fn coarsen(&mut self, matrix: &Blocks) -> Option<(Blocks, Blocks)> {
        let (weights, symmetric, modes) = (&self.weights, self.kept.symmetric, self.modes.take());
        let mirrored = (!symmetric && modes.is_none()).then(|| matrix.mirrored());
        let links = match modes {
            Some(_) => Links::of_norms(matrix, weights),
            None => Links::of_signs(matrix, weights, mirrored.as_ref().map(|it| &it.0)),
        };
        let aggregates = Aggregates::new(matrix, &links);
        if aggregates.count == 0 || aggregates.count as f64 > STALLED * matrix.nodes() as f64 {
            return None;
        }
        let (bases, modes) = modes.map(|modes| Bases::new(&aggregates, matrix.height, &modes)).unzip();
        let mut transposed = mirrored.filter(|it| it.1).map(|it| it.0);
        let mut attempt = |damping: f64, limit: usize| {
            let prolongator = |matrix: &Blocks, links: &Links| match &bases {
                Some(bases) => bases.smoothed(matrix, weights, damping),
                None => prolong::of_constants(matrix, links, &aggregates, damping),
            };
            // Smoothing one side downwind and the other upwind keeps the coarse levels of convection stable.
            let restrictor = (!symmetric).then(|| {
                // With the same positions, the transpose has the same links.
                let has_own_links = transposed.is_none() && bases.is_none();
                let transposed = transposed.take().unwrap_or_else(|| matrix.transposed::<f64>());
                let own = has_own_links
                    .then(|| Links::of_signs(&transposed, weights, Some(&transposed.mirrored().0)));
                prolongator(&transposed, own.as_ref().unwrap_or(&links))
            });
            let restrictor = restrictor.map(|smoothed| smoothed.transposed::<f32>());
            let transfer = Transfer { prolongator: prolongator(matrix, &links), restrictor };
            Some((transfer.apply(matrix, limit)?, transfer))
        };
        // On graphs that are not meshes, smoothing may fill the coarse matrix.
        let area = modes.as_ref().map_or(1, |modes| modes.count.pow(2));
        let limit = (self.room / 2 * area).max(DENSE_ROWS.pow(2));
        let damping = self.radius.map_or(NONSYMMETRIC_DAMPING, |radius| DAMPING / radius);
        let (coarse, transfer) = attempt(damping, limit).or_else(|| attempt(0.0, usize::MAX))?;
        (self.modes, self.room) = (modes, self.room.saturating_sub(coarse.0.matrix.nnz() / area));
        self.kept.transfers.push(transfer);
        Some(coarse)
    }
}

impl Transfer {
    /// The coarse matrix and the restrictor, unless that matrix would have more than `limit` entries.
    fn apply(&self, matrix: &Blocks, limit: usize) -> Option<(Blocks, Blocks)> {
        let restrictor = self.restrictor.clone().unwrap_or_else(|| self.prolongator.transposed::<f32>());
        Some((galerkin::product(&restrictor, matrix, &self.prolongator, limit)?, restrictor))
    }
}
