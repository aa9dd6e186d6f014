//! Products with dense matrices, in both orders, against a plain reference.

use fastrand::Rng;
use kernsmith_array::{Array, DynArray};
use kernsmith_runtime::{DType, DeviceOptions};
use kernsmith_sparse::{Layout, Matrix, Plan, PlanOptions};

use crate::reference::*;
use crate::structures::{Structure, Values};

/// The matrix with these columns. It starts one element into its memory if it is to be `misaligned`.
fn block(plan: &Plan, columns: &[Vec<Number>], len: usize, by_columns: bool, misaligned: bool) -> DynArray {
    let mut all = vec![Number::ZERO; usize::from(misaligned)];
    match by_columns {
        true => all.extend(columns.concat()),
        false => all.extend((0..len).flat_map(|row| columns.iter().map(move |column| column[row]))),
    }
    let flat = upload(plan.device(), plan.dtype(), &all).slice(0, usize::from(misaligned)..).unwrap();
    if by_columns {
        flat.reshape([columns.len(), len]).unwrap().transpose()
    } else {
        flat.reshape([len, columns.len()]).unwrap()
    }
}

/// Overwriting NaNs, repeating and accumulating, with an infinity in x. `by_columns` is for x and for y.
pub fn check(plan: &Plan, triplets: &[Triplet], vectors: usize, by_columns: [bool; 2]) {
    let (rng, dtype, [rows, columns]) = (&mut Rng::with_seed(vectors as u64), plan.dtype(), plan.shape());
    let [mut x, before] =
        [columns, rows].map(|len| Vec::from_iter((0..vectors).map(|_| random_vector(rng, dtype, len))));
    if let Some(first) = x.last_mut().and_then(|vector| vector.first_mut()) {
        first.re = f64::INFINITY;
    }
    let multiply = |alpha, beta, y: &[Vec<Number>]| {
        let mut y = block(plan, y, rows, by_columns[1], vectors == 4);
        plan.multiply_add(alpha, &block(plan, &x, columns, by_columns[0], vectors == 4), beta, &mut y)
            .unwrap();
        download(&y.transpose())
    };
    let sums: Vec<_> = x.iter().flat_map(|x| product(rows, triplets, x)).collect();
    let poison = vec![vec![Number::new(f64::NAN, f64::NAN); rows]; vectors];
    let found = multiply(Number::ONE, Number::ZERO, &poison);
    assert_close(plan, &found, &sums);
    assert_eq!(format!("{:?}", multiply(Number::ONE, Number::ZERO, &poison)), format!("{found:?}"));

    let (alpha, beta) = (random(rng, dtype), random(rng, dtype));
    let scaled =
        sums.iter().zip(before.concat()).map(|(&(sum, size), y)| (alpha * sum + beta * y, size + y.norm()));
    assert_close(plan, &multiply(alpha, beta, &before), &scaled.collect::<Vec<_>>());
}

#[test]
fn blocks_of_vectors_in_both_orders_with_long_rows() {
    let rng = &mut Rng::with_seed(1);
    let structure = Structure::scattered(rng, [70, 1500], 400).with_full_row(0).with_full_row(37);
    for (dtype, vectors, by_columns) in [
        (DType::F32, 8, [false, false]),
        (DType::F32, 64, [true, true]),
        (DType::F32, 4, [false, false]),
        (DType::F64, 2, [true, false]),
        (DType::F64, 91, [false, true]),
        (DType::C64, 70, [false, false]),
        (DType::C128, 19, [true, true]),
    ] {
        let triplets = structure.fill(rng, dtype, Values::Random);
        for device in devices() {
            check(
                &Plan::new(&device, &build(structure.shape, &triplets, dtype)).unwrap(),
                &triplets,
                vectors,
                by_columns,
            );
        }
    }
}

#[test]
fn short_rows_in_both_orders() {
    let (rng, device) = (&mut Rng::with_seed(3), devices().pop().unwrap());
    let structure = Structure::banded(rng, 300, 5, 40).uneven(rng);
    for (dtype, vectors, by_columns) in
        [(DType::F32, 64, [false, false]), (DType::F64, 64, [false, true]), (DType::C64, 21, [true, true])]
    {
        let triplets = structure.fill(rng, dtype, Values::Random);
        let plan = Plan::new(&device, &build(structure.shape, &triplets, dtype)).unwrap();
        check(&plan, &triplets, vectors, by_columns);
    }
}

#[test]
fn the_rows_of_dense_blocks_go_together_unless_they_differ() {
    let (rng, device) = (&mut Rng::with_seed(4), devices().pop().unwrap());
    let structure = Structure::banded(rng, 150, 7, 40).in_blocks(3).disturbed(rng, 9).with_full_row(70);
    let triplets = structure.fill(rng, DType::F64, Values::Random);
    let matrix = build(structure.shape, &triplets, DType::F64);
    let plan = Plan::with_options(&device, &matrix, PlanOptions::new().layout(Layout::Blocks)).unwrap();
    [2, 22].into_iter().for_each(|vectors| check(&plan, &triplets, vectors, [false; 2]));
}

#[test]
fn the_rows_of_a_shuffled_grid_are_clustered() {
    let (rng, sources) = (&mut Rng::with_seed(5), tempfile::tempdir().unwrap());
    let device = devices_with(DeviceOptions::new().threads(1).emit_source(sources.path())).pop().unwrap();
    let side = (1600 * device.info().multiprocessors).isqrt();
    let grid = Structure::diagonals([side * side; 2], &[-(side as isize), -1, 0, 1, side as isize]);
    let mut numbers = Vec::from_iter(0..side * side);
    for is_shuffled in [false, true] {
        let positions = grid.positions.iter().map(|&(row, column)| (numbers[row], numbers[column])).collect();
        let triplets = Structure { positions, ..grid }.with_full_row(9).fill(rng, DType::F64, Values::Random);
        let options = PlanOptions::new().layout(Layout::General);
        let plan = Plan::with_options(&device, &build(grid.shape, &triplets, DType::F64), options).unwrap();
        check(&plan, &triplets, 16, [false; 2]);
        let texts = std::fs::read_dir(&sources)
            .unwrap()
            .map(|it| std::fs::read_to_string(it.unwrap().path()).unwrap());
        assert_eq!(
            texts.filter(|text| text.contains("Piece* __restrict__ pieces")).count(),
            usize::from(is_shuffled)
        );
        rng.shuffle(&mut numbers);
    }
}

#[test]
fn tiny_empty_and_tall_matrices() {
    let rng = &mut Rng::with_seed(2);
    for (shape, entries) in
        [([0, 0], 0), ([0, 5], 0), ([5, 0], 0), ([1, 1], 1), ([33, 31], 40), ([40_000, 9], 30_000)]
    {
        let triplets = Structure::scattered(rng, shape, entries).fill(rng, DType::F32, Values::Random);
        for device in devices() {
            let plan = Plan::new(&device, &build(shape, &triplets, DType::F32)).unwrap();
            [0, 1, 8].into_iter().for_each(|vectors| check(&plan, &triplets, vectors, [false; 2]));
        }
    }
}

#[test]
fn wrong_blocks_are_refused() {
    let matrix = Matrix::from_triplets([2, 3], &[0, 1], &[2, 0], &[1.0, 2.0]).unwrap();
    for device in devices() {
        let plan = Plan::new(&device, &matrix).unwrap();
        let zeros = |shape: &[usize]| Array::<f64>::zeros(&device, shape).unwrap();
        for (x, mut y, cause) in [
            (zeros(&[2, 4]), zeros(&[2, 4]), "x has the shape [2, 4], but the matrix needs [3, 4]"),
            (zeros(&[3, 4]), zeros(&[2, 5]), "y has the shape [2, 5], but the matrix needs [2, 4]"),
            (zeros(&[3, 4]), zeros(&[8]), "y has the shape [8]"),
            (zeros(&[3]), zeros(&[2, 4]), "y has the shape [2, 4]"),
            (zeros(&[3, 4, 1]), zeros(&[2, 4]), "x has the shape [3, 4, 1]"),
            (zeros(&[3, 6]).slice(1, ..4).unwrap(), zeros(&[2, 4]), "x is not contiguous"),
        ] {
            assert!(message(plan.multiply(&x, &mut y)).contains(cause), "{cause}");
        }
    }
}
