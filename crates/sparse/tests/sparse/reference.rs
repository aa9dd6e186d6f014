//! Devices, vectors of any element type, and a plain product to compare with.

use fastrand::Rng;
use kernsmith_array::{Array, DynArray};
use kernsmith_runtime::{Complex, DType, Device, DeviceOptions};
use kernsmith_sparse::{Error, Layout, Matrix, Plan, PlanOptions};

pub type Number = Complex<f64>;
pub const DTYPES: [DType; 4] = [DType::F32, DType::F64, DType::C64, DType::C128];

pub fn devices_with(options: DeviceOptions) -> Vec<Device> {
    match testkit::device_with(options.clone()) {
        gpu if gpu.is_gpu() => vec![gpu],
        cpu => vec![cpu, testkit::device_with(options.cuda_path_on_cpu(true))],
    }
}

pub fn devices() -> Vec<Device> {
    devices_with(DeviceOptions::new())
}

/// A number that `dtype` holds exactly.
pub fn random(rng: &mut Rng, dtype: DType) -> Number {
    let mut part = || if dtype.align() == 4 { f64::from(rng.f32() - 0.5) } else { rng.f64() - 0.5 };
    Number::new(part(), if dtype.is_complex() { part() } else { 0.0 })
}

pub fn random_vector(rng: &mut Rng, dtype: DType, len: usize) -> Vec<Number> {
    (0..len).map(|_| random(rng, dtype)).collect()
}

pub fn upload(device: &Device, dtype: DType, values: &[Number]) -> DynArray {
    fn convert<T: kernsmith_runtime::Element>(
        device: &Device,
        values: &[Number],
        to: fn(&Number) -> T,
    ) -> DynArray {
        Array::from_slice(device, &values.iter().map(to).collect::<Vec<_>>()).unwrap().into_dyn()
    }
    match dtype {
        DType::F32 => convert(device, values, |it| it.re as f32),
        DType::F64 => convert(device, values, |it| it.re),
        DType::C64 => convert(device, values, |it| Complex::new(it.re as f32, it.im as f32)),
        _ => convert(device, values, |it| *it),
    }
}

pub fn download(array: &DynArray) -> Vec<Number> {
    let bytes = array.to_bytes().unwrap();
    let parts: Vec<f64> = match array.dtype().align() {
        4 => bytes.as_chunks().0.iter().map(|&it| f32::from_ne_bytes(it).into()).collect(),
        _ => bytes.as_chunks().0.iter().map(|&it| f64::from_ne_bytes(it)).collect(),
    };
    match array.dtype().is_complex() {
        true => parts.chunks(2).map(|it| Number::new(it[0], it[1])).collect(),
        false => parts.into_iter().map(Number::from).collect(),
    }
}

pub type Triplet = (usize, usize, Number);

pub fn build(shape: [usize; 2], triplets: &[Triplet], dtype: DType) -> Matrix {
    let (rows, columns): (Vec<_>, Vec<_>) = triplets.iter().map(|it| (it.0, it.1)).unzip();
    let values = triplets.iter().map(|it| it.2);
    let matrix = match dtype.is_complex() {
        true => Matrix::from_triplets(shape, &rows, &columns, &values.collect::<Vec<_>>()),
        false => Matrix::from_triplets(shape, &rows, &columns, &values.map(|it| it.re).collect::<Vec<_>>()),
    };
    matrix.unwrap().cast(dtype).unwrap()
}

pub fn triplets(matrix: &Matrix) -> Vec<Triplet> {
    let wide = matrix.cast(DType::C128).unwrap();
    let (values, columns) = (wide.values::<Number>().unwrap(), matrix.columns());
    let rows = matrix.offsets().windows(2).enumerate();
    rows.flat_map(|(row, ends)| (ends[0]..ends[1]).map(move |at| (row, columns[at] as usize, values[at])))
        .collect()
}

/// Each row's sum, and the sum of the sizes of its terms.
pub fn product(rows: usize, triplets: &[Triplet], x: &[Number]) -> Vec<(Number, f64)> {
    let mut y = vec![(Number::ZERO, 0.0); rows];
    for &(row, column, value) in triplets {
        y[row] = (y[row].0 + value * x[column], y[row].1 + (value * x[column]).l1_norm());
    }
    y
}

/// `A x`, into a y that starts as NaN.
pub fn multiply(plan: &Plan, x: &[Number]) -> Vec<Number> {
    let (device, dtype) = (plan.device(), plan.dtype());
    let mut y = upload(device, dtype, &vec![Number::new(f64::NAN, f64::NAN); plan.shape()[0]]);
    plan.multiply(&upload(device, dtype, x), &mut y).unwrap();
    download(&y)
}

/// Rows that should be finite must be close, and the others must not be finite.
#[track_caller]
pub fn assert_close(plan: &Plan, found: &[Number], expected: &[(Number, f64)]) {
    let tolerance = if plan.dtype().align() == 4 { 4e-6 } else { 1e-14 };
    assert_eq!(found.len(), expected.len());
    for (row, (&found, &(sum, size))) in found.iter().zip(expected).enumerate() {
        let right =
            if sum.is_finite() { (found - sum).norm() <= tolerance * size } else { !found.is_finite() };
        let cuda = plan.device().takes_cuda_path();
        assert!(right, "row {row} is {found}, not {sum}, for {plan:?} (CUDA: {cuda})\n{}", plan.explain());
    }
}

#[track_caller]
pub fn assert_multiplies(plan: &Plan, triplets: &[Triplet]) {
    let [rows, columns] = plan.shape();
    let x = random_vector(&mut Rng::with_seed(3), plan.dtype(), columns);
    assert_close(plan, &multiply(plan, &x), &product(rows, triplets, &x));
}

/// A plan in each layout that applies, starting from `options`.
pub fn every_plan(device: &Device, matrix: &Matrix, options: PlanOptions) -> Vec<Plan> {
    let plans = Layout::ALL.iter().filter_map(|&layout| {
        match Plan::with_options(device, matrix, options.layout(layout)) {
            Err(Error::DoesNotApply { .. }) => None,
            plan => Some(plan.inspect(|plan| assert_eq!(plan.explain().layout, layout)).unwrap()),
        }
    });
    plans.collect()
}

pub fn message<T: std::fmt::Debug>(outcome: Result<T, Error>) -> String {
    outcome.unwrap_err().to_string()
}
