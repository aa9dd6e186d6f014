//! Products against a plain reference, over seeded structures, in every layout that applies.

use std::collections::HashSet;

use fastrand::Rng;
use kernsmith_runtime::{DType, DeviceOptions};
use kernsmith_sparse::{Layout, Plan, PlanOptions};

use crate::reference::*;
use crate::structures::{Structure, Values};

/// Overwriting, accumulating, repeating, and with infinities and NaNs in x.
pub fn check(plan: &Plan, triplets: &[Triplet], rng: &mut Rng) {
    let (device, dtype, [rows, columns]) = (plan.device(), plan.dtype(), plan.shape());
    let mut x = random_vector(rng, dtype, columns);
    let (found, sums) = (multiply(plan, &x), product(rows, triplets, &x));
    assert_close(plan, &found, &sums);
    assert_eq!(multiply(plan, &x), found);

    let (alpha, beta, before) = (random(rng, dtype), random(rng, dtype), random_vector(rng, dtype, rows));
    let mut y = upload(device, dtype, &before);
    plan.multiply_add(alpha, &upload(device, dtype, &x), beta, &mut y).unwrap();
    let scaled = sums.iter().zip(before).map(|(&(sum, size), y)| (alpha * sum + beta * y, size + y.norm()));
    assert_close(plan, &download(&y), &scaled.collect::<Vec<_>>());

    // Padding would most likely point at the first column, or at its row's neighbours.
    for column in (0..columns).filter(|column| column % 23 == 0 || column + 1 == columns) {
        x[column].re = if column % 2 == 0 { f64::INFINITY } else { f64::NAN };
    }
    assert_close(plan, &multiply(plan, &x), &product(rows, triplets, &x));
}

/// Returns each layout that applied, with whether it split entries off.
fn check_everywhere(
    structure: &Structure,
    dtype: DType,
    values: Values,
    rng: &mut Rng,
) -> HashSet<(Layout, bool)> {
    let (mut triplets, mut seen) = (structure.fill(rng, dtype, values), HashSet::new());
    rng.shuffle(&mut triplets);
    let matrix = build(structure.shape, &triplets, dtype);
    for device in devices() {
        for plan in every_plan(&device, &matrix, PlanOptions::new().dictionary(values == Values::Few)) {
            check(&plan, &triplets, rng);
            seen.insert((plan.explain().layout, plan.explain().split_entries > 0));
        }
    }
    assert!(seen.contains(&(Layout::General, false)));
    seen
}

#[test]
fn tiny_and_empty_matrices() {
    let rng = &mut Rng::with_seed(1);
    for shape in [[0, 0], [0, 5], [5, 0], [1, 1], [4000, 3]] {
        check_everywhere(&Structure { shape, positions: Vec::new() }, DType::F64, Values::Random, rng);
    }
    for (shape, entries) in [([1, 1], 1), ([31, 33], 20), ([33, 31], 31), ([257, 1], 100), ([9000, 40], 3)] {
        check_everywhere(&Structure::scattered(rng, shape, entries), DType::F64, Values::Random, rng);
    }
}

#[test]
fn stencils_in_every_type_with_and_without_strays() {
    let rng = &mut Rng::with_seed(2);
    let values = [Values::Constant, Values::Random, Values::Few, Values::Constant];
    for (dtype, values) in DTYPES.into_iter().zip(values) {
        let stencil = Structure::diagonals([3300, 3400], &[-70, -33, -2, -1, 0, 1, 2, 31, 70, 150]);
        assert!(check_everywhere(&stencil, dtype, values, rng).contains(&(Layout::Diagonal, false)));
        let seen = check_everywhere(&stencil.disturbed(rng, 40).with_full_row(7), dtype, values, rng);
        assert!(seen.contains(&(Layout::Diagonal, true)) && seen.contains(&(Layout::Sliced, true)));
    }
}

#[test]
fn blocks_of_several_sides() {
    let rng = &mut Rng::with_seed(3);
    for (side, dtype, values) in
        [(2, DType::C64, Values::Random), (3, DType::F64, Values::Random), (7, DType::F32, Values::Few)]
    {
        let blocks = Structure::scattered(rng, [150, 90], 700).in_blocks(side);
        assert!(check_everywhere(&blocks, dtype, values, rng).iter().any(|it| it.0 == Layout::Blocks));
        assert!(
            check_everywhere(&blocks.disturbed(rng, 9), dtype, values, rng).contains(&(Layout::Blocks, true))
        );
    }
}

#[test]
fn one_row_holds_most_entries() {
    let rng = &mut Rng::with_seed(4);
    for (row, columns) in [(0, 1792), (20, 9000), (39, 140_000)] {
        let structure = Structure::scattered(rng, [40, columns], 100).with_full_row(row);
        let seen = check_everywhere(&structure, DType::C128, Values::Random, rng);
        assert!(seen.contains(&(Layout::Tiled, columns > 100_000)));
    }
}

#[test]
fn columns_too_far_apart_for_narrow_offsets() {
    let rng = &mut Rng::with_seed(5);
    let wide = Structure::scattered(rng, [700, 600_000], 6000);
    assert!(check_everywhere(&wide, DType::F64, Values::Random, rng).contains(&(Layout::Sliced, false)));
    let mut mostly_near = Structure::banded(rng, 900, 9, 300);
    mostly_near.shape[1] = 200_000;
    mostly_near.positions.extend([(5, 199_999), (640, 66_000)]);
    assert!(
        check_everywhere(&mostly_near, DType::F64, Values::Random, rng).contains(&(Layout::Sliced, true))
    );
}

#[test]
fn random_structures() {
    let rounds = if testkit::device().is_gpu() { 60 } else { 16 };
    for seed in 0..rounds {
        let rng = &mut Rng::with_seed(100 + seed);
        let (rows, columns, per_row) = (rng.usize(1..2500), rng.usize(1..2500), rng.usize(1..12));
        let structure = match seed % 4 {
            0 => Structure::scattered(rng, [rows, columns], rows * per_row),
            1 => Structure::skewed(rng, rows, rows * per_row),
            2 => Structure::banded(rng, rows, per_row, 500),
            _ => Structure::diagonals([rows, columns], &[(); 5].map(|()| rng.isize(-600..600)))
                .disturbed(rng, per_row),
        };
        let values = if rng.u8(..4) == 0 { Values::Few } else { Values::Random };
        check_everywhere(&structure, DTYPES[rng.usize(..4)], values, rng);
    }
}

#[test]
fn many_panels() {
    let rng = &mut Rng::with_seed(6);
    let triplets = Structure::skewed(rng, 40_000, 200_000).fill(rng, DType::F64, Values::Random);
    for device in devices() {
        let options = PlanOptions::new().layout(Layout::Tiled);
        let plan = Plan::with_options(&device, &build([40_000; 2], &triplets, DType::F64), options).unwrap();
        assert!(!plan.explain().details.starts_with("1 panel"));
        assert_multiplies(&plan, &triplets);
    }
}

#[test]
fn a_large_band_gathers_from_shared_memory() {
    let (rng, device) = (&mut Rng::with_seed(7), devices().pop().unwrap());
    let rows = if device.is_gpu() { 2100 * device.info().multiprocessors.max(128) } else { 270_000 };
    let (even, uneven) =
        (Structure::banded(rng, rows, 5, 4000), Structure::banded(rng, rows, 13, 4000).uneven(rng));
    for (band, ending) in [(even, "offsets, x in shared memory"), (uneven, "length, x in shared memory")] {
        let triplets = band.fill(rng, DType::F32, Values::Random);
        let plan = Plan::new(&device, &build([rows; 2], &triplets, DType::F32)).unwrap();
        assert!(plan.explain().details.ends_with(ending), "{}", plan.explain());
        assert_multiplies(&plan, &triplets);
    }
}

#[test]
fn a_wide_band_of_short_rows_gets_the_general_layout() {
    let (rng, device) = (&mut Rng::with_seed(12), devices().pop().unwrap());
    let triplets = Structure::banded(rng, 60_000, 3, 15_000).fill(rng, DType::F32, Values::Random);
    let plan = Plan::new(&device, &build([60_000; 2], &triplets, DType::F32)).unwrap();
    assert_eq!(plan.explain().layout, Layout::General);
    assert!(plan.explain().reason.starts_with("the columns are near each other"), "{}", plan.explain());
    assert_multiplies(&plan, &triplets);
}

#[test]
fn uneven_rows_are_sorted_by_length() {
    let rng = &mut Rng::with_seed(11);
    for (rows, side, layout) in
        [(2600, 1, Layout::Sliced), (545, 1, Layout::Sliced), (700, 3, Layout::Blocks)]
    {
        let band = Structure::banded(rng, rows, 20, 200).uneven(rng).in_blocks(side);
        let structure = band.disturbed(rng, 9).with_full_row(400).with_full_row(70);
        let triplets = structure.fill(rng, DType::F64, Values::Random);
        for device in devices() {
            let matrix = build(structure.shape, &triplets, DType::F64);
            let plan = Plan::with_options(&device, &matrix, PlanOptions::new().layout(layout)).unwrap();
            let explanation = plan.explain();
            assert!(explanation.details.contains("sorted") && explanation.split_entries > 0, "{explanation}");
            check(&plan, &triplets, rng);
        }
    }
}

#[test]
fn the_transposed_product_does_not_conjugate() {
    let rng = &mut Rng::with_seed(8);
    let triplets =
        Structure::scattered(rng, [300, 77], 900).with_full_row(3).fill(rng, DType::C128, Values::Random);
    let swapped: Vec<_> = triplets.iter().map(|&(row, column, value)| (column, row, value)).collect();
    for device in devices() {
        for plan in every_plan(&device, &build([300, 77], &triplets, DType::C128), PlanOptions::new()) {
            check(plan.transposed().unwrap(), &swapped, rng);
        }
    }
}

#[test]
fn an_infinite_value_stays_in_its_own_rows() {
    let rng = &mut Rng::with_seed(9);
    let mut triplets = Structure::diagonals([100; 2], &[0, 50]).fill(rng, DType::F64, Values::Constant);
    triplets.iter_mut().filter(|it| it.1 > it.0).for_each(|it| it.2 = f64::NEG_INFINITY.into());
    for (device, dictionary) in devices().iter().flat_map(|device| [(device, false), (device, true)]) {
        let options = PlanOptions::new().dictionary(dictionary);
        for plan in every_plan(device, &build([100; 2], &triplets, DType::F64), options) {
            assert_multiplies(&plan, &triplets);
        }
    }
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    let rng = &mut Rng::with_seed(10);
    let triplets =
        Structure::banded(rng, 30_000, 6, 4).with_full_row(11).fill(rng, DType::F32, Values::Random);
    let (matrix, x) = (build([30_000; 2], &triplets, DType::F32), random_vector(rng, DType::F32, 30_000));
    let [one, five] = [1, 5].map(|threads| {
        let plans = every_plan(
            &testkit::device_with(DeviceOptions::new().threads(threads)),
            &matrix,
            PlanOptions::new(),
        );
        plans.iter().map(|plan| multiply(plan, &x)).collect::<Vec<_>>()
    });
    assert!(one.len() >= 4 && one == five);
}
