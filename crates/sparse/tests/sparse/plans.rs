//! Choosing, forcing and explaining layouts, replacing values, and the checks on a product's vectors.

use fastrand::Rng;
use kernsmith_array::{Array, DynArray};
use kernsmith_runtime::{Buffer, Complex, DType, Device, DeviceId, DeviceOptions, Lender, Source, Stream};
use kernsmith_sparse::{Layout, Matrix, Plan, PlanOptions, Replacement, SolveOptions, Solver};

use crate::on_device::plan_on;
use crate::reference::*;
use crate::structures::{Structure, Values};

fn matrix_of(structure: &Structure, values: Values) -> Matrix {
    build(structure.shape, &structure.fill(&mut Rng::with_seed(1), DType::F64, values), DType::F64)
}

fn tridiagonal(rows: usize) -> Structure {
    Structure::diagonals([rows; 2], &[-1, 0, 1])
}

#[test]
fn the_structure_decides_the_layout() {
    let (rng, device) = (&mut Rng::with_seed(1), Device::cpu().unwrap());
    let cases = [
        (tridiagonal(9000), Values::Constant, Layout::Diagonal, 0.4),
        (tridiagonal(9000).disturbed(rng, 50), Values::Constant, Layout::Diagonal, 0.5),
        (tridiagonal(9000), Values::Few, Layout::Diagonal, 1.4),
        (tridiagonal(9000), Values::Random, Layout::Diagonal, 8.4),
        (Structure::banded(rng, 2000, 5, 900).in_blocks(3), Values::Random, Layout::Blocks, 8.4),
        (Structure::banded(rng, 9000, 9, 900), Values::Random, Layout::Sliced, 10.2),
        (Structure::banded(rng, 9000, 9, 900), Values::Few, Layout::Sliced, 3.1),
        (Structure::banded(rng, 9000, 30, 900).uneven(rng), Values::Random, Layout::Sliced, 11.0),
        (Structure::skewed(rng, 9000, 9000), Values::Random, Layout::General, 17.0),
    ];
    for (structure, values, layout, most_bytes) in cases {
        let plan = Plan::new(&device, &matrix_of(&structure, values)).unwrap();
        let explanation = plan.explain();
        assert!(explanation.layout == layout && explanation.bytes_per_entry < most_bytes, "{explanation}");
        assert_eq!(explanation.dictionary, (values == Values::Few).then_some(41));
        assert!(explanation.to_string().contains(layout.name()) && !explanation.reason.is_empty());
    }
}

#[test]
fn a_forced_choice_that_does_not_apply_says_why() {
    let matrix = matrix_of(&Structure::scattered(&mut Rng::with_seed(2), [3000; 2], 9000), Values::Random);
    let refusal = |options| message(Plan::with_options(&Device::cpu().unwrap(), &matrix, options));
    assert!(refusal(PlanOptions::new().layout(Layout::Diagonal)).contains("only 0% of its entries"));
    assert!(refusal(PlanOptions::new().layout(Layout::Blocks)).contains("dense blocks"));
    assert!(refusal(PlanOptions::new().dictionary(true)).contains("256 distinct values"));
}

#[test]
fn a_dictionary_holds_256_values_and_no_more() {
    let matrix = matrix_of(&Structure::banded(&mut Rng::with_seed(3), 20_000, 5, 900), Values::Random);
    let mut values: Vec<_> = (0..matrix.nnz()).map(|entry| (entry % 256) as f64).collect();
    for (last, dictionary) in [(0.0, Some(256)), (-0.0, None)] {
        values[matrix.nnz() - 1] = last;
        let matrix = matrix.with_values(&values).unwrap();
        let plan = Plan::new(&testkit::device(), &matrix).unwrap();
        assert_eq!(plan.explain().dictionary, dictionary);
        assert_multiplies(&plan, &triplets(&matrix));
    }
}

#[test]
fn a_changing_time_step_never_recompiles() {
    let sources = tempfile::tempdir().unwrap();
    let count_sources = || {
        std::fs::read_dir(&sources)
            .unwrap()
            .inspect(|it| std::fs::remove_file(it.as_ref().unwrap().path()).unwrap())
            .count()
    };
    for device in devices_with(DeviceOptions::new().emit_source(sources.path())) {
        for kind in [Values::Constant, Values::Few, Values::Random] {
            let laplacian = matrix_of(&tridiagonal(700), kind);
            let step = |dt: f64| -> Vec<f64> {
                triplets(&laplacian).iter().map(|it| f64::from(it.0 == it.1) + dt * it.2.re).collect()
            };
            let mut plan = Plan::new(&device, &laplacian.with_values(&step(0.1)).unwrap()).unwrap();
            plan.transposed().unwrap();
            assert_eq!(count_sources() > 0, device.takes_cuda_path());
            for dt in [0.25, 0.0, 1e-3, 7.0] {
                assert_eq!(plan.replace_values(&step(dt)).unwrap(), Replacement::Kept);
                let expected = laplacian.with_values(&step(dt)).unwrap();
                assert_multiplies(&plan, &triplets(&expected));
                assert_multiplies(plan.transposed().unwrap(), &triplets(&expected.transpose().unwrap()));
            }
            assert_eq!(count_sources(), 0);
        }
    }
}

#[test]
fn a_changing_time_step_keeps_a_plan_with_split_entries() {
    let shape = matrix_of(&tridiagonal(700), Values::Random);
    // Neumann ends make two entries differ from the rest of their diagonal.
    let step = |dt: f64| -> Vec<f64> {
        let value =
            |&(i, j, _): &Triplet| if i != j { -dt } else { 1.0 + dt * if i % 699 == 0 { 1.0 } else { 2.0 } };
        triplets(&shape).iter().map(value).collect()
    };
    for device in devices() {
        let mut plan = Plan::new(&device, &shape.with_values(&step(0.1)).unwrap()).unwrap();
        for (dt, split) in [(0.25, 2), (0.0, 0), (7.0, 2)] {
            assert_eq!(plan.replace_values(&step(dt)).unwrap(), Replacement::Kept);
            assert_eq!(plan.explain().split_entries, split);
            assert_multiplies(&plan, &triplets(&shape.with_values(&step(dt)).unwrap()));
        }
    }
}

#[test]
fn new_values_reach_every_layout_from_the_host_and_from_the_device() {
    let rng = &mut Rng::with_seed(6);
    let structure =
        Structure::diagonals([150, 160], &[-9, 0, 1]).in_blocks(2).disturbed(rng, 9).with_full_row(7);
    let mut fill = || build(structure.shape, &structure.fill(rng, DType::F64, Values::Random), DType::F64);
    for device in devices() {
        let plans = every_plan(&device, &fill(), PlanOptions::new());
        assert_eq!(plans.len(), Layout::ALL.len());
        for mut plan in plans {
            let first = plan.matrix().clone();
            let (before, version) = (triplets(&first), plan.explain().to_string());
            plan.transposed().unwrap();
            for on_device in [false, true, true, false] {
                let matrix = fill();
                let values = matrix.values::<f64>().unwrap();
                let outcome = match on_device {
                    true => plan.replace_values_from(&Array::from_slice(&device, values).unwrap()),
                    false => plan.replace_values(values),
                };
                assert_eq!(
                    (outcome.unwrap(), plan.explain().to_string()),
                    (Replacement::Kept, version.clone())
                );
                assert_multiplies(&plan, &triplets(&matrix));
                assert_multiplies(plan.transposed().unwrap(), &triplets(&matrix.transpose().unwrap()));
                crate::dense::check(&plan, &triplets(&matrix), 2, [false; 2]);
            }
            assert_eq!(triplets(&first), before);
        }
    }
}

#[test]
fn a_graph_records_products_and_keeps_their_values() {
    let matrix = Matrix::from_triplets([2, 2], &[0, 0, 1], &[0, 1, 1], &[1.0, 2.0, 3.0]).unwrap();
    for device in devices() {
        let mut plan =
            Plan::with_options(&device, &matrix, PlanOptions::new().layout(Layout::General)).unwrap();
        let array = |values: &[f64]| Array::from_slice(&device, values).unwrap();
        let (mut x, mut y) = (array(&[0.0; 2]), array(&[0.0; 2]));
        let (block, mut image) = (
            array(&[1.0, 0.0, 0.0, 1.0]).reshape([2, 2]).unwrap(),
            Array::<f64>::zeros(&device, [2, 2]).unwrap(),
        );
        let graph = device.capture(|| {
            plan.multiply_add(1.0, &x, 1.0, &mut y).unwrap();
            plan.transposed().unwrap().multiply(&block, &mut image).unwrap();
            assert!(message(plan.replace_values(&[0.0; 3])).contains("a graph cannot record that"));
            Ok(())
        });
        assert_eq!(image.to_vec().unwrap(), [0.0; 4]);
        x.upload(&[1.0, 10.0]).unwrap();
        plan.replace_values(&[7.0; 3]).unwrap();
        // SAFETY: nothing else uses the arrays.
        (0..2).for_each(|_| unsafe { graph.as_ref().unwrap().launch() }.unwrap());
        assert_eq!(
            (y.to_vec().unwrap(), image.to_vec().unwrap()),
            (vec![42.0, 60.0], vec![1.0, 0.0, 2.0, 3.0])
        );
        assert_multiplies(&plan, &triplets(&matrix.with_values(&[7.0; 3]).unwrap()));
    }
}

#[test]
fn a_forced_choice_outlives_another_that_stops_applying() {
    // Its rows are even, but the transpose has one long row, which slices cannot hold.
    let column = Structure { shape: [3000; 2], positions: (0..3000).map(|row| (row, 0)).collect() };
    let options = PlanOptions::new().layout(Layout::Sliced).dictionary(false);
    let plan = Plan::with_options(&testkit::device(), &matrix_of(&column, Values::Few), options).unwrap();
    let explanation = plan.transposed().unwrap().explain();
    assert!(explanation.layout != Layout::Sliced && explanation.dictionary.is_none(), "{explanation}");
}

#[test]
fn values_that_no_longer_fit_are_planned_again() {
    for device in devices() {
        let mut plan = Plan::new(&device, &matrix_of(&tridiagonal(700), Values::Constant)).unwrap();
        for (values, cause) in [(Values::Few, "constant"), (Values::Random, "dictionary")] {
            let matrix = matrix_of(&tridiagonal(700), values);
            let outcome = plan.replace_values(matrix.values::<f64>().unwrap()).unwrap();
            assert!(
                matches!(&outcome, Replacement::Replanned { reason, .. } if reason.contains(cause)),
                "{outcome:?}"
            );
            assert_multiplies(&plan, &triplets(&matrix));
        }
        assert!(message(plan.replace_values(&[1.0f64])).contains("2098 entries, but 1"));
        assert!(message(plan.replace_values(&[1.0f32; 2098])).contains("holds f64"));
    }
}

#[test]
fn wrong_vectors_are_refused() {
    let matrix = Matrix::from_triplets([2, 3], &[0, 1], &[2, 0], &[1.0, 2.0]).unwrap();
    for device in devices() {
        let plan = Plan::new(&device, &matrix).unwrap();
        let zeros = |len: usize| Array::<f64>::zeros(&device, len).unwrap();
        assert!(
            message(plan.multiply(&zeros(2), &mut zeros(2)))
                .contains("x has the shape [2], but the matrix needs 3")
        );
        assert!(message(plan.multiply(&zeros(3), &mut zeros(3))).contains("y has the shape [3]"));
        let single = Array::<f32>::zeros(&device, 3).unwrap();
        assert!(
            message(plan.multiply(&single, &mut zeros(2))).contains("x holds f32, but the matrix holds f64")
        );
        let strided = zeros(6).map_layout(|it| it.step_by(0, 2)).unwrap();
        assert!(message(plan.multiply(&strided, &mut zeros(2))).contains("not contiguous"));
        assert!(message(plan.multiply_add(Complex::I, &zeros(3), 0.0, &mut zeros(2))).contains("complex"));
        if device.is_gpu() {
            let on_host = Array::<f64>::zeros(&Device::cpu().unwrap(), 3).unwrap();
            assert!(message(plan.multiply(&on_host, &mut zeros(2))).contains("x is on cpu"));
        }

        let memory = zeros(5);
        let borrow = |start: u64, len: usize, read_only| {
            let lender = Lender::new().read_only(read_only);
            // SAFETY: `memory` outlives the borrows, and overlapping ones are refused before they are used.
            let buffer =
                unsafe { Buffer::from_raw(&device, memory.buffer().address() + 8 * start, 8 * len, lender) };
            DynArray::from_buffer(
                buffer.unwrap(),
                DType::F64,
                kernsmith_array::Layout::row_major(len).unwrap(),
            )
            .unwrap()
        };
        assert!(
            message(plan.multiply(&borrow(0, 3, true), &mut borrow(2, 2, false))).contains("share memory")
        );
        assert!(message(plan.multiply(&borrow(0, 3, true), &mut borrow(3, 2, true))).contains("read-only"));
        plan.multiply(&borrow(0, 3, true), &mut borrow(3, 2, false)).unwrap();
    }
}

#[test]
fn threads_share_a_plan_on_their_own_streams() {
    let rng = &mut Rng::with_seed(4);
    let triplets =
        Structure::scattered(rng, [50, 9000], 99).with_full_row(9).fill(rng, DType::F64, Values::Random);
    for device in devices() {
        let plan = Plan::new(&device, &build([50, 9000], &triplets, DType::F64)).unwrap();
        let work = |seed| {
            let x = random_vector(&mut Rng::with_seed(seed), DType::F64, 9000);
            let expected = product(50, &triplets, &x);
            Stream::new(&device)
                .unwrap()
                .scope(|| (0..20).for_each(|_| assert_close(&plan, &multiply(&plan, &x), &expected)));
        };
        std::thread::scope(|scope| (0..3).for_each(|seed| drop(scope.spawn(move || work(seed)))));
    }
}

#[test]
fn every_kernel_compiles_under_nvrtc() {
    let (rng, sources) = (&mut Rng::with_seed(5), tempfile::tempdir().unwrap());
    let options = DeviceOptions::new().cuda_path_on_cpu(true).emit_source(sources.path());
    let device = options.open(DeviceId::Cpu).unwrap();
    for (dtype, values) in
        DTYPES.into_iter().zip([Values::Few, Values::Random, Values::Random, Values::Constant])
    {
        let structure = tridiagonal(200).in_blocks(2);
        let matrix = build(structure.shape, &structure.fill(rng, dtype, values), dtype);
        let plans = every_plan(&device, &matrix, PlanOptions::new().dictionary(values == Values::Few));
        let zeros = || DynArray::zeros(&device, dtype, 400).unwrap();
        Solver::new().solve(&plans[0], &zeros(), &mut zeros(), &SolveOptions::new()).unwrap();
        let block = |vectors| DynArray::zeros(&device, dtype, [400, vectors]).unwrap();
        plans[0].multiply(&block(dtype.size() / 2), &mut block(dtype.size() / 2)).unwrap();
        if dtype == DType::F64 {
            let mut by_columns = DynArray::zeros(&device, dtype, [32, 400]).unwrap().transpose();
            plans[0].multiply(&block(32), &mut by_columns).unwrap();
            let vectors = DynArray::zeros(&device, dtype, [32, 400]).unwrap().transpose();
            plans[0].multiply(&vectors, &mut by_columns).unwrap();
            plans[2].multiply(&block(4), &mut block(4)).unwrap();
            plan_on(&device, &matrix, PlanOptions::new().layout(Layout::Blocks));
            plan_on(&device, &matrix, PlanOptions::new().layout(Layout::Tiled)).transposed().unwrap();
        }
    }
    let band = Structure::banded(rng, 270_000, 13, 4000).uneven(rng);
    Plan::new(&device, &build(band.shape, &band.fill(rng, DType::F32, Values::Random), DType::F32)).unwrap();

    let mut compiled = 0;
    for file in std::fs::read_dir(&sources).unwrap() {
        let path = file.unwrap().path();
        let (text, source) = (std::fs::read_to_string(&path).unwrap(), Source::from_file(&path).unwrap());
        // Every card gets each template once, and in each type if it asks for the card. One card does for the rest.
        let is_other_type = text.contains(" scalar;") && !text.contains("typedef double scalar;");
        if is_other_type && !text.contains("__CUDA_ARCH__") && !text.contains("nearby[") {
            testkit::compile_for_one_card(source).unwrap();
        } else {
            testkit::compile_for_cards(source).unwrap();
        }
        compiled += 1;
    }
    // For each type the layouts, the solver and a dense product; a window, three more dense products, and seven that plan.
    assert_eq!(compiled, 4 * (Layout::ALL.len() + 2) + 4 + 7);
}

#[test]
fn the_products_of_a_band_match_their_snapshots() {
    let structure = tridiagonal(200);
    let entries = structure.fill(&mut Rng::with_seed(5), DType::F64, Values::Random);
    let matrix = build(structure.shape, &entries, DType::F64);
    let plan = |device: &_, layout| {
        drop(Plan::with_options(device, &matrix, PlanOptions::new().layout(layout)).unwrap())
    };
    testkit::assert_snapshot!("snapshots/diagonal.cu", |device| plan(device, Layout::Diagonal));
    testkit::assert_snapshot!("snapshots/general.cu", |device| plan(device, Layout::General));
}
