//! Plans and new values from compressed rows that are already on the device.

use fastrand::Rng;
use kernsmith_array::{Array, DynArray};
use kernsmith_runtime::{DType, Device, DeviceOptions};
use kernsmith_sparse::{Layout, Matrix, Plan, PlanOptions, Replacement, SolveOptions, Solver};

use crate::products::check;
use crate::reference::*;
use crate::structures::{Structure, Values};

fn arrays(device: &Device, matrix: &Matrix) -> [DynArray; 3] {
    let offsets: Vec<_> = matrix.offsets().iter().map(|&it| it as i64).collect();
    let columns: Vec<_> = matrix.columns().iter().map(|&it| it as i32).collect();
    let values: Vec<_> = triplets(matrix).iter().map(|it| it.2).collect();
    [
        Array::from_slice(device, &offsets).unwrap().into_dyn(),
        Array::from_slice(device, &columns).unwrap().into_dyn(),
        upload(device, matrix.dtype(), &values),
    ]
}

pub fn plan_on(device: &Device, matrix: &Matrix, options: PlanOptions) -> Plan {
    let [offsets, columns, values] = arrays(device, matrix);
    Plan::from_csr(matrix.shape(), &offsets, &columns, &values, options).unwrap()
}

fn swapped(triplets: &[Triplet]) -> Vec<Triplet> {
    triplets.iter().map(|&(row, column, value)| (column, row, value)).collect()
}

#[test]
fn the_device_finds_the_layout_and_transposes() {
    let (rng, device) = (&mut Rng::with_seed(1), devices().pop().unwrap());
    let stencil = || Structure::diagonals([3300, 3400], &[-70, -33, -2, -1, 0, 1, 2, 31, 70, 150]);
    let mostly_empty = Structure::scattered(rng, [70_000, 300], 900).with_full_row(40_000);
    for (structure, dtype, values, layout, has_dictionary) in [
        (stencil(), DType::F64, Values::Constant, Layout::Diagonal, false),
        (stencil(), DType::F32, Values::Few, Layout::Diagonal, true),
        (stencil(), DType::C128, Values::Random, Layout::Diagonal, false),
        (stencil().disturbed(rng, 300), DType::F64, Values::Random, Layout::Diagonal, false),
        (Structure::skewed(rng, 5000, 30_000), DType::C64, Values::Few, Layout::General, true),
        (
            Structure::scattered(rng, [900, 70_001], 9000).with_full_row(3),
            DType::F32,
            Values::Random,
            Layout::General,
            false,
        ),
        (
            Structure { shape: [30_000, 900], ..Structure::scattered(rng, [9000, 900], 30_000) },
            DType::F32,
            Values::Random,
            Layout::General,
            false,
        ),
        (mostly_empty, DType::F64, Values::Random, Layout::General, false),
        (Structure::scattered(rng, [3, 0], 0), DType::F64, Values::Random, Layout::General, false),
    ] {
        let entries = structure.fill(rng, dtype, values);
        let plan = plan_on(&device, &build(structure.shape, &entries, dtype), PlanOptions::new());
        assert_eq!((plan.explain().layout, plan.explain().dictionary.is_some()), (layout, has_dictionary));
        check(&plan, &entries, rng);
        assert_multiplies(plan.transposed().unwrap(), &swapped(&entries));
        assert_eq!(triplets(plan.matrix()), entries);
    }
}

#[test]
fn one_odd_value_or_position_is_not_lost() {
    let (rng, device) = (&mut Rng::with_seed(2), devices().pop().unwrap());
    let band = Structure::diagonals([30_000; 2], &[-1, 0, 1]).fill(rng, DType::F64, Values::Constant);
    for odd in [
        (7777, 7777, 5.0.into()),
        (7777, 9, 5.0.into()),
        (7777, 29_000, 5.0.into()),
        (0, 1, f64::INFINITY.into()),
    ] {
        let matrix = build([30_000; 2], &[&band[..], &[odd]].concat(), DType::F64);
        assert_multiplies(&plan_on(&device, &matrix, PlanOptions::new()), &triplets(&matrix));
    }
}

#[test]
fn the_device_encodes_what_the_host_does() {
    let (rng, device) = (&mut Rng::with_seed(3), devices().pop().unwrap());
    let stencil = Structure::diagonals([3300, 3400], &[-70, -33, -2, -1, 0, 1, 2, 31, 70, 150]);
    let blocks = Structure::banded(rng, 700, 5, 90).in_blocks(3);
    let uneven =
        Structure::banded(rng, 700, 20, 200).uneven(rng).in_blocks(3).disturbed(rng, 9).with_full_row(70);
    let mut mostly_near = Structure::banded(rng, 900, 9, 300);
    mostly_near.shape[1] = 200_000;
    mostly_near.positions.extend([(5, 199_999), (640, 66_000)]);
    let (chosen, forced) = (PlanOptions::new(), |layout| PlanOptions::new().layout(layout));
    for (structure, values, options, layout, is_split) in [
        (stencil.disturbed(rng, 40).with_full_row(7), Values::Constant, chosen, Layout::Diagonal, true),
        (blocks, Values::Random, chosen, Layout::Blocks, false),
        (uneven, Values::Random, forced(Layout::Blocks), Layout::Blocks, true),
        (mostly_near, Values::Few, forced(Layout::Sliced), Layout::Sliced, true),
        (
            Structure::scattered(rng, [700, 600_000], 6000),
            Values::Random,
            forced(Layout::Sliced),
            Layout::Sliced,
            false,
        ),
        (Structure::skewed(rng, 9000, 80_000), Values::Random, forced(Layout::Tiled), Layout::Tiled, false),
        (
            Structure::scattered(rng, [500, 3_000_000], 1500),
            Values::Random,
            forced(Layout::Tiled),
            Layout::Tiled,
            false,
        ),
    ] {
        let mut fill = || build(structure.shape, &structure.fill(rng, DType::F64, values), DType::F64);
        let (first, second) = (fill(), fill());
        let (mut plan, by_host) =
            (plan_on(&device, &first, options), Plan::with_options(&device, &first, options).unwrap());
        let own = plan.explain();
        assert_eq!((own.layout, own.split_entries > 0), (layout, is_split), "{own}");
        // The two deal a panel's entries differently.
        if layout != Layout::Tiled {
            assert_eq!(own.to_string(), by_host.explain().to_string());
        }
        check(&plan, &triplets(&first), rng);
        for plan in [&mut plan, &mut { by_host }] {
            assert_eq!(plan.replace_values_from(&arrays(&device, &second)[2]).unwrap(), Replacement::Kept);
            assert_multiplies(plan, &triplets(&second));
        }
    }
}

#[test]
fn a_row_too_long_for_a_panel_is_split_off() {
    let (rng, device) = (&mut Rng::with_seed(6), devices().pop().unwrap());
    let structure = Structure::scattered(rng, [40, 140_000], 300).with_full_row(20);
    let entries = structure.fill(rng, DType::C128, Values::Random);
    let plan = plan_on(
        &device,
        &build(structure.shape, &entries, DType::C128),
        PlanOptions::new().layout(Layout::Tiled),
    );
    assert_eq!((plan.explain().layout, plan.explain().split_entries), (Layout::Tiled, 140_000));
    assert_multiplies(&plan, &entries);
}

#[test]
fn values_that_a_sample_misses_join_the_dictionary() {
    let (rng, device) = (&mut Rng::with_seed(7), devices().pop().unwrap());
    let mut entries = Structure::diagonals([20_000; 2], &[-1, 0, 1]).fill(rng, DType::F32, Values::Few);
    for (rare, dictionary) in [(215, Some(256)), (216, None)] {
        (0..rare).for_each(|index| entries[277 * index].2 = (1.0 + index as f64).into());
        let plan = plan_on(&device, &build([20_000; 2], &entries, DType::F32), PlanOptions::new());
        assert_eq!(plan.explain().dictionary, dictionary);
        assert_multiplies(&plan, &entries);
    }
}

#[test]
fn other_sizes_find_their_kernels_cached() {
    let (rng, sources) = (&mut Rng::with_seed(4), tempfile::tempdir().unwrap());
    let device = devices_with(DeviceOptions::new().emit_source(sources.path())).pop().unwrap();
    let [first, second] = [20, 37].map(|side| {
        let rows = (side * side) as usize;
        for structure in [
            Structure::diagonals([rows; 2], &[-side, -1, 0, 1, side]),
            Structure::skewed(rng, rows, 9 * rows),
        ] {
            let matrix = build([rows; 2], &structure.fill(rng, DType::F64, Values::Random), DType::F64);
            plan_on(&device, &matrix, PlanOptions::new());
        }
        std::fs::read_dir(&sources).unwrap().count()
    });
    assert!(first > 0 && second == first);
}

#[test]
fn new_entries_may_be_a_subset() {
    let rng = &mut Rng::with_seed(5);
    let structure = Structure::scattered(rng, [300, 200], 2000);
    for device in devices() {
        let all = structure.fill(rng, DType::F64, Values::Random);
        let mut plan = plan_on(&device, &build([300, 200], &all, DType::F64), PlanOptions::new());
        plan.transposed().unwrap();
        let replace = |plan: &mut Plan, shape, entries: &[Triplet], as_arrays| {
            let matrix = build(shape, entries, DType::F64);
            let [offsets, columns, values] = arrays(&device, &matrix);
            if as_arrays {
                plan.replace_csr(shape, &offsets, &columns, &values)
            } else {
                plan.replace_entries(&matrix)
            }
        };
        for (share, as_arrays) in [(1.0, true), (0.7, true), (0.0, true), (0.7, false)] {
            let mut entries = structure.fill(rng, DType::F64, Values::Random);
            entries.retain(|_| rng.f64() < share);
            assert_eq!(replace(&mut plan, [300, 200], &entries, as_arrays).unwrap(), Replacement::Kept);

            let column = (0..).find(|column| !structure.positions.contains(&(9, *column))).unwrap();
            let refusal = message(replace(&mut plan, [300, 200], &[(9, column, Number::ONE)], as_arrays));
            assert!(refusal.contains(&format!("other positions, such as (9, {column})")), "{refusal}");
            assert!(
                message(replace(&mut plan, [300, 201], &all, as_arrays)).contains("300 x 201, not 300 x 200")
            );

            assert_multiplies(&plan, &entries);
            assert_multiplies(plan.transposed().unwrap(), &swapped(&entries));
            assert_multiplies(&plan.cast(DType::C128).unwrap(), &entries);
            assert_eq!(plan.matrix().nnz(), all.len());
        }
    }
}

#[test]
fn the_solver_follows_new_values() {
    let band = Structure::diagonals([200; 2], &[-1, 0, 1]).positions;
    let step = |dt: f64, growth: f64| {
        let value = |&(i, j): &(usize, usize)| {
            (i, j, Number::from(if i == j { 1.0 + 2.0 * dt + growth * i as f64 } else { -dt }))
        };
        build([200; 2], &Vec::from_iter(band.iter().map(value)), DType::F64)
    };
    for device in devices() {
        let (mut plan, mut solver) = (plan_on(&device, &step(0.1, 0.0), PlanOptions::new()), Solver::new());
        // Jacobi solves the last, diagonal matrix in one step, but only with its own weights.
        for (dt, growth, kept, most_steps) in
            [(0.5, 0.0, true, 30), (0.5, 1.0, false, 30), (0.0, 7.0, true, 1)]
        {
            let outcome = plan.replace_values_from(&arrays(&device, &step(dt, growth))[2]).unwrap();
            assert_eq!(outcome == Replacement::Kept, kept);
            let (b, mut x) = (
                Array::from_slice(&device, &[1.0; 200]).unwrap(),
                Array::<f64>::zeros(&device, 200).unwrap(),
            );
            assert!(solver.solve(&plan, &b, &mut x, &SolveOptions::new()).unwrap().iterations <= most_steps);
            assert_multiplies(&plan, &triplets(&step(dt, growth)));
        }
    }
}

#[test]
fn unsound_arrays_are_refused() {
    for device in devices() {
        let plan = |offsets: &[i32], columns: &[i64]| {
            let (offsets, columns) =
                (Array::from_slice(&device, offsets).unwrap(), Array::from_slice(&device, columns).unwrap());
            Plan::from_csr(
                [2, 4],
                &offsets,
                &columns,
                &Array::from_slice(&device, &[1.0; 3]).unwrap(),
                PlanOptions::new(),
            )
        };
        assert_eq!(plan(&[0, 2, 3], &[1, 3, 0]).unwrap().nnz(), 3);
        for (offsets, columns, cause) in [
            (&[0, 2, 3][..], &[3, 1, 2][..], "must rise"),
            (&[0, 2, 3], &[1, 1, 0], "must rise"),
            (&[0, 2, 3], &[1, 4, 0], "column 4"),
            (&[0, 2, 3], &[-1, 2, 0], "column -1"),
            (&[0, 2, 3], &[1, 2 + (1 << 32), 0], "column 4294967298"),
            (&[0, 2, 3], &[1, 2], "2 columns for 3 values"),
            (&[0, 3], &[1, 2, 3], "need 3 offsets"),
            (&[0, 9, 3], &[1, 2, 3], "offsets of row 0"),
            (&[0, -1, 3], &[1, 2, 3], "offsets of row 0"),
            (&[1, 2, 3], &[1, 2, 3], "from 1 to 3"),
            (&[0, 1, 2], &[1, 2, 3], "from 0 to 2"),
        ] {
            assert!(message(plan(offsets, columns)).contains(cause), "{cause}");
        }
        let reals = Array::<f64>::zeros(&device, 3).unwrap();
        assert!(
            message(Plan::from_csr([2, 4], &reals, &reals, &reals, PlanOptions::new()))
                .contains("i32 or i64")
        );
        let mut plan = plan(&[0, 2, 3], &[1, 3, 0]).unwrap();
        assert!(
            message(plan.replace_values_from(&reals.view().slice(0, ..2).unwrap()))
                .contains("3 entries, but 2")
        );
        assert!(
            message(plan.replace_values_from(&Array::<f32>::zeros(&device, 3).unwrap()))
                .contains("holds f64")
        );
    }
}
