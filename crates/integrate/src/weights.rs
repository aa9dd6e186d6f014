//! The weights of the rules as arrays: the integral is their dot product with the samples.

use kernsmith_array::{Array, DynArray, Layout, Operand, Scalar};
use kernsmith_runtime::{Buffer, DType, Device, Error, Result, bytemuck};

use crate::integral::{Integral, refuse};
use crate::rule::{Piece, Rule, panel, tail};
use crate::{Even, Options};

/// The weights of the trapezoid rule for `n` samples spaced by `options`, of a type that an integral can have.
pub fn trapezoid_weights(device: &Device, dtype: DType, n: usize, options: &Options) -> Result<DynArray> {
    upload(device, dtype, &[n], &[1.0], &line(Rule::Trapezoid, n, options)?)
}

/// The weights of Simpson's rule for `n` samples spaced by `options`, of a type that an integral can have.
pub fn simpson_weights(device: &Device, dtype: DType, n: usize, options: &Options) -> Result<DynArray> {
    upload(device, dtype, &[n], &[1.0], &line(Rule::Simpson(options.even), n, options)?)
}

/// The weights of [`trapezoid_2d`](crate::trapezoid_2d) for a grid of `shape`.
pub fn trapezoid_weights_2d(
    device: &Device,
    dtype: DType,
    shape: [usize; 2],
    dx: f64,
    dy: f64,
) -> Result<DynArray> {
    grid(Rule::Trapezoid, device, dtype, shape, dx, dy)
}

/// The weights of [`simpson_2d`](crate::simpson_2d) for a grid of `shape`.
pub fn simpson_weights_2d(
    device: &Device,
    dtype: DType,
    shape: [usize; 2],
    dx: f64,
    dy: f64,
    even: Even,
) -> Result<DynArray> {
    grid(Rule::Simpson(even), device, dtype, shape, dx, dy)
}

fn grid(rule: Rule, device: &Device, dtype: DType, shape: [usize; 2], dx: f64, dy: f64) -> Result<DynArray> {
    Layout::row_major(shape)?;
    let (rows, columns) =
        (line(rule, shape[0], &Options::new().dx(dy))?, line(rule, shape[1], &Options::new().dx(dx))?);
    upload(device, dtype, &shape, &rows, &columns)
}

fn line(rule: Rule, n: usize, options: &Options) -> Result<Vec<f64>> {
    // Samples that take no memory, against which the options are checked as for an integral.
    let device = options.x.as_ref().map_or_else(Device::cpu, |x| Ok(x.device().clone()))?;
    let samples = Array::<f64>::zeros(&device, 1)?.map_layout(|one| one.broadcast(n))?.into_dyn();
    let samples = samples.view();
    let integral = Integral::new(rule, &samples, options)?;
    let Operand::Scalar(Scalar::Real(dx)) = integral.dx else {
        return Err(refuse("dx must be a number for weights"));
    };
    let widths = integral.x.map(|x| crate::cpu::widths(&x.copy_to(&Device::cpu()?)?)).transpose()?;
    let h = |interval: usize| widths.as_ref().map_or(1.0, |widths| widths[interval]);

    let mut weights = zeros(n)?;
    for (piece, starts, share) in rule.stretches(n) {
        for i in starts.step_by(if piece == Piece::Panel { 2 } else { 1 }) {
            let parts = match piece {
                Piece::Trapezoid => &[h(i) / 2.0; 2][..],
                Piece::Panel => &panel(h(i), h(i + 1)),
                Piece::Tail => &tail(h(i), h(i + 1)),
            };
            weights[i..].iter_mut().zip(parts).for_each(|(weight, part)| *weight += share * dx * part);
        }
    }
    Ok(weights)
}

/// The outer product of `rows` and `columns`.
fn upload(device: &Device, dtype: DType, shape: &[usize], rows: &[f64], columns: &[f64]) -> Result<DynArray> {
    if !matches!(dtype, DType::F32 | DType::F64 | DType::C64 | DType::C128) {
        return Err(refuse(&format!("weights are f32, f64 or complex, not {dtype}")));
    }
    let layout = Layout::row_major(shape)?;
    let mut bytes = zeros::<u8>(layout.len().saturating_mul(dtype.size()))?;
    let weights = rows.iter().flat_map(|row| columns.iter().map(move |column| row * column));
    for (element, weight) in bytes.chunks_exact_mut(dtype.size()).zip(weights) {
        match dtype.align() {
            4 => element[..4].copy_from_slice(&(weight as f32).to_ne_bytes()),
            _ => element[..8].copy_from_slice(&weight.to_ne_bytes()),
        }
    }
    DynArray::from_buffer(Buffer::from_slice(device, &bytes)?, dtype, layout)
}

fn zeros<T: bytemuck::Zeroable>(len: usize) -> Result<Vec<T>> {
    let bytes = len.saturating_mul(size_of::<T>());
    bytemuck::try_zeroed_vec(len).map_err(|()| Error::OutOfMemory { device: "cpu".into(), bytes })
}
