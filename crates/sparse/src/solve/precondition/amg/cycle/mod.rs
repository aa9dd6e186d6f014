//! The levels on their device, and the cycle through them.

mod vectors;

use kernsmith_array::Array;

pub use self::vectors::Vectors;
use super::setup;
use crate::Result;
use crate::product::Factor;
use crate::product::gpu::Kernels;

/// A level's matrices and vectors.
pub struct Level {
    /// The weighted right-hand side, which a cycle turns into a residual.
    pub b: Array<f32>,
    /// After a cycle the answer is `x + step`.
    pub x: Array<f32>,
    pub step: Array<f32>,
    pub entries: usize,
    pub method: Method,
    transfer: Option<Transfer>,
}

pub enum Method {
    Solve(Array<f64>),
    Smooth { matrix: Factor, stages: Vec<[f64; 2]> },
}

/// The ways from the level above and back.
struct Transfer {
    restrictor: Factor,
    prolongator: Factor,
}

impl Level {
    /// Stores a level on the device. Without a prolongator of its own it takes `earlier`.
    pub fn new(kernels: &Kernels, level: setup::Level, earlier: Option<Factor>) -> Result<Self> {
        let store = |matrix| Factor::new(kernels, matrix);
        let restrictor = level.restrictor.map(store).transpose()?;
        let prolongator = level.prolongator.map(store).transpose()?.or(earlier);
        let transfer =
            restrictor.zip(prolongator).map(|(restrictor, prolongator)| Transfer { restrictor, prolongator });
        let method = match level.method {
            setup::Method::Solve(inverse) => Method::Solve(Array::from_slice(&kernels.device, &inverse)?),
            setup::Method::Smooth { matrix, stages } => Method::Smooth { matrix: store(matrix)?, stages },
        };
        let vector = || Array::zeros(&kernels.device, level.rows);
        Ok(Self { b: vector()?, x: vector()?, step: vector()?, entries: level.entries, method, transfer })
    }

    pub fn into_prolongator(self) -> Option<Factor> {
        self.transfer.map(|transfer| transfer.prolongator)
    }

    pub fn bytes(&self) -> usize {
        let matrix = match &self.method {
            Method::Solve(inverse) => inverse.len() * size_of::<f64>(),
            Method::Smooth { matrix, .. } => matrix.bytes,
        };
        let transfer = self.transfer.as_ref().map_or(0, |it| it.restrictor.bytes + it.prolongator.bytes);
        matrix + transfer + 3 * self.b.len() * size_of::<f32>()
    }
}

/// One V-cycle on the first of `levels`, whose `x` must hold a copy of its `b`.
///
/// The answer is a sum of corrections, each made from the residual that the last one left. They come in the same order
/// backwards, which makes the cycle symmetric if the matrix is.
pub fn run(vectors: &Vectors, levels: &mut [Level]) -> Result<()> {
    let [Level { b, x, step, method, .. }, below @ ..] = levels else { return Ok(()) };
    let (matrix, stages) = match &*method {
        Method::Solve(inverse) => return vectors.solve(inverse, b, x),
        Method::Smooth { matrix, stages } => (matrix, stages.iter().map(Some)),
    };
    let coarse = (!below.is_empty()).then_some(None);
    // The first correction is made in x itself, and the others in `step`.
    for (index, correction) in stages.clone().chain(coarse).chain(stages.rev()).enumerate() {
        if index > 0 {
            matrix.multiply(-1.0, if index == 1 { x } else { step }, 1.0, b)?;
        }
        match (index, correction) {
            (0, _) | (1, None) => {}
            (1, Some(_)) => vectors.start(b, step)?,
            _ => vectors.advance(b, x, step)?,
        }
        match correction {
            Some(&[of_b, of_product]) => {
                matrix.multiply(of_product, b, of_b, if index == 0 { x } else { step })?
            }
            None => correct(vectors, below, b, step)?,
        }
    }
    Ok(())
}

/// Leaves in `step` the correction that `levels` make of the residual of the level above them.
fn correct(
    vectors: &Vectors,
    levels: &mut [Level],
    residual: &Array<f32>,
    step: &mut Array<f32>,
) -> Result<()> {
    const HAS_TRANSFER: &str = "only the finest level has no transfer";
    let Level { b, x, method, transfer, .. } = &mut levels[0];
    let smooths = matches!(method, Method::Smooth { .. });
    transfer.as_ref().expect(HAS_TRANSFER).restrictor.multiply(1.0, residual, 0.0, b)?;
    if smooths {
        vectors.start(b, x)?;
    }
    run(vectors, levels)?;
    let Level { b, x, step: last, transfer, .. } = &mut levels[0];
    if smooths {
        vectors.advance(b, x, last)?;
    }
    transfer.as_ref().expect(HAS_TRANSFER).prolongator.multiply(1.0, x, 0.0, step)
}
