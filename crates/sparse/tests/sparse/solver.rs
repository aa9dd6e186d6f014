//! Conjugate gradients: convergence, the true residual, failures and the workspace.

use fastrand::Rng;
use kernsmith_array::DynArray;
use kernsmith_runtime::{CancelToken, DType};
use kernsmith_sparse::{
    Error, Failure, Matrix, Plan, PlanOptions, Preconditioner, Report, SolveOptions, Solver, Unsolved,
};

use crate::reference::*;
use crate::structures::{Structure, Values};

fn norm(vector: impl Iterator<Item = Number>) -> f64 {
    vector.fold(0.0, |norm, it| norm.hypot(it.norm()))
}

pub fn relative_residual(matrix: &Matrix, b: &[Number], x: &DynArray) -> f64 {
    let image = product(b.len(), &triplets(matrix), &download(x));
    norm(b.iter().zip(image).map(|(b, (sum, _))| b - sum)) / norm(b.iter().copied())
}

pub fn solve(plan: &Plan, b: &[Number], options: &SolveOptions) -> (Result<Report, Error>, DynArray) {
    let (device, dtype) = (plan.device(), plan.matrix().dtype());
    let mut x = DynArray::zeros(device, dtype, b.len()).unwrap();
    (Solver::new().solve(plan, &upload(device, dtype, b), &mut x, options), x)
}

#[track_caller]
pub fn assert_solves(plan: &Plan, b: &[Number], options: &SolveOptions, tolerance: f64) -> Report {
    let (report, x) = solve(plan, b, &options.clone().relative_tolerance(tolerance));
    let (report, residual) = (report.unwrap(), relative_residual(plan.matrix(), b, &x));
    assert!(report.relative_residual <= tolerance, "{report:?}");
    assert!((report.relative_residual - residual).abs() <= tolerance / 10.0, "{report:?}, not {residual}");
    report
}

#[track_caller]
pub fn unsolved(plan: &Plan, b: &[Number], options: &SolveOptions) -> Unsolved {
    let (Err(Error::Unsolved(unsolved)), x) = solve(plan, b, options) else { panic!("it did not fail") };
    assert_eq!(download(&x), download(&unsolved.best));
    *unsolved
}

/// Hermitian and diagonally dominant, with a diagonal that varies a hundredfold.
fn definite(structure: &Structure, dtype: DType, rng: &mut Rng) -> Matrix {
    let (mut entries, mut diagonal) = (Vec::new(), vec![1.0; structure.shape[0]]);
    for (row, column, value) in structure.fill(rng, dtype, Values::Random) {
        entries.extend([(row, column, value), (column, row, value.conj())]);
        [row, column].into_iter().for_each(|at| diagonal[at] += value.norm());
    }
    entries.extend(
        diagonal.iter().enumerate().map(|(row, sum)| (row, row, (sum * (1 + row % 100) as f64).into())),
    );
    build(structure.shape, &entries, dtype)
}

pub fn laplacian(rows: usize, diagonal: f64) -> Matrix {
    let positions = Structure::diagonals([rows; 2], &[-1, 0, 1]).positions.into_iter();
    let entries: Vec<_> =
        positions.map(|(i, j)| (i, j, if i == j { diagonal } else { -1.0 }.into())).collect();
    build([rows; 2], &entries, DType::F64)
}

pub fn plain() -> SolveOptions {
    SolveOptions::new().preconditioner(Preconditioner::None)
}

#[test]
fn every_type_and_layout_takes_the_same_few_iterations() {
    let rng = &mut Rng::with_seed(1);
    for dtype in DTYPES {
        let structure = Structure::diagonals([1100; 2], &[0, 2, 9]).in_blocks(2);
        let structure = if dtype == DType::F64 { structure.with_full_row(5) } else { structure };
        let (matrix, b) = (definite(&structure, dtype, rng), random_vector(rng, dtype, 2200));
        let (tolerance, mut counts) = (if dtype.align() == 4 { 1e-4 } else { 1e-11 }, Vec::new());
        for device in devices() {
            let plans = every_plan(&device, &matrix, PlanOptions::new());
            assert!(plans.len() >= 4);
            counts.extend(
                plans.iter().map(|plan| assert_solves(plan, &b, &SolveOptions::new(), tolerance).iterations),
            );
        }
        assert!(counts.iter().all(|count| count.abs_diff(counts[0]) <= 1 && *count < 15), "{counts:?}");
        let plan = Plan::new(&devices()[0], &matrix).unwrap();
        assert!(assert_solves(&plan, &b, &plain(), tolerance).iterations > 4 * counts[0]);
    }
}

/// Small enough for `compute-sanitizer`, with a row that spans tiles.
#[test]
fn a_short_solve_with_a_dictionary_in_every_layout() {
    let pairs = Structure::diagonals([1000; 2], &[-1, 0, 1]).in_blocks(2).positions;
    let mut entries: Vec<_> =
        pairs.into_iter().map(|(i, j)| (i, j, if i == j { 4096 << (i % 3) } else { 1 })).collect();
    entries.extend((0..2000).flat_map(|other| [(4, other, 1), (other, 4, 1), (5, other, 1), (other, 5, 1)]));
    let entries: Vec<_> = entries.into_iter().map(|(i, j, value)| (i, j, f64::from(value).into())).collect();
    let b = random_vector(&mut Rng::with_seed(5), DType::F64, 2000);
    for device in devices() {
        let plans =
            every_plan(&device, &build([2000; 2], &entries, DType::F64), PlanOptions::new().dictionary(true));
        assert_eq!(plans.len(), 5);
        for plan in plans {
            assert!(assert_solves(&plan, &b, &SolveOptions::new(), 1e-9).iterations < 8);
        }
    }
}

#[test]
fn a_guess_that_dwarfs_b_and_the_default_tolerance_of_each_type() {
    for device in devices() {
        for (dtype, size, tolerance) in
            [(DType::F64, 1e-200, 1e-8), (DType::F64, 1e-30, 1e-8), (DType::F32, 1e-36, 1e-5)]
        {
            let plan = Plan::new(&device, &laplacian(200, 3.0).cast(dtype).unwrap()).unwrap();
            let (b, mut x) =
                (upload(&device, dtype, &[size.into(); 200]), upload(&device, dtype, &[1e3.into(); 200]));
            Solver::new().solve(&plan, &b, &mut x, &SolveOptions::new()).unwrap();
            assert!(relative_residual(plan.matrix(), &download(&b), &x) <= 1.1 * tolerance);
        }
    }
}

#[test]
fn zero_huge_and_tiny_right_hand_sides() {
    for device in devices() {
        let plan = Plan::new(&device, &laplacian(40, 2.0)).unwrap();
        for size in [1.0, 1e-250, 1e250] {
            // By symmetry, half of the eigenvectors are never needed.
            assert_eq!(assert_solves(&plan, &[size.into(); 40], &plain(), 1e-9).iterations, 20);
        }
        let mut x = upload(&device, DType::F64, &[f64::NAN.into(); 40]);
        let report =
            Solver::new().solve(&plan, &upload(&device, DType::F64, &[Number::ZERO; 40]), &mut x, &plain());
        assert_eq!(report.map(|it| (it.iterations, it.residual)).unwrap(), (0, 0.0));
        assert_eq!(download(&x), [Number::ZERO; 40]);
        let empty = Plan::new(&device, &laplacian(0, 2.0)).unwrap();
        assert_eq!(solve(&empty, &[], &SolveOptions::new()).0.unwrap().iterations, 0);
    }
}

#[test]
fn a_time_loop_follows_new_values_and_starts_from_the_guess() {
    let rng = &mut Rng::with_seed(2);
    for device in devices() {
        let mut solver = Solver::new();
        for rows in [50, 1500] {
            let (structure, b) =
                (Structure::diagonals([rows; 2], &[1]), random_vector(rng, DType::F64, rows));
            let mut plan = Plan::new(&device, &laplacian(rows, 3.0)).unwrap();
            let (on_device, mut x) = (upload(&device, DType::F64, &b), upload(&device, DType::F64, &b));
            for _ in 0..3 {
                solver.solve(&plan, &on_device, &mut x, &SolveOptions::new()).unwrap();
                assert!(relative_residual(plan.matrix(), &b, &x) <= 1e-8);
                assert_eq!(
                    solver.solve(&plan, &on_device, &mut x, &SolveOptions::new()).unwrap().iterations,
                    0
                );
                plan.replace_values(definite(&structure, DType::F64, rng).values::<f64>().unwrap()).unwrap();
            }
            assert!(solver.solve(&plan, &on_device, &mut x, &SolveOptions::new()).unwrap().iterations < 15);
        }
    }
}

#[test]
fn the_absolute_tolerance_stops_it_too() {
    for device in devices() {
        let plan = Plan::new(&device, &laplacian(500, 3.0)).unwrap();
        let options = plain().relative_tolerance(0.0).absolute_tolerance(0.5);
        let report = solve(&plan, &[1e3.into(); 500], &options).0.unwrap();
        assert!((0.1..=0.5).contains(&report.residual), "{report:?}");
    }
}

#[test]
fn the_iteration_limit_carries_the_best_iterate() {
    let b = random_vector(&mut Rng::with_seed(3), DType::F64, 300);
    for device in devices() {
        let (plan, mut residuals) = (Plan::new(&device, &laplacian(300, 2.002)).unwrap(), Vec::new());
        for limit in (0..60).step_by(3) {
            let Unsolved { failure, report, best, .. } = unsolved(&plan, &b, &plain().max_iterations(limit));
            assert_eq!((failure, report.iterations), (Failure::IterationLimit, limit));
            assert!((report.relative_residual - relative_residual(plan.matrix(), &b, &best)).abs() < 1e-12);
            residuals.push(report.relative_residual);
        }
        // The residual of conjugate gradients rises at times, and then an earlier iterate is the best.
        assert!(residuals.is_sorted_by(|a, b| a >= b) && residuals[19] < 0.5, "{residuals:?}");
        assert!(residuals.windows(2).any(|pair| pair[0] == pair[1] && pair[0] < 1.0), "{residuals:?}");
    }
}

#[test]
fn breakdowns_name_their_cause() {
    let mut b = random_vector(&mut Rng::with_seed(4), DType::F64, 60);
    for device in devices() {
        let failure = |diagonal, b: &[Number], options: SolveOptions| {
            unsolved(&Plan::new(&device, &laplacian(60, diagonal)).unwrap(), b, &options).failure
        };
        b[7] = Number::ONE;
        assert_eq!(failure(1.0, &b, plain()), Failure::NotPositiveDefinite);
        assert!(matches!(failure(0.0, &b, SolveOptions::new()), Failure::DiagonalNotPositive { row: 0, .. }));
        assert_eq!(
            failure(2.0, &b, plain().relative_tolerance(1e-20).max_iterations(9000)),
            Failure::Stalled
        );
        assert_eq!(failure(f64::NAN, &b, SolveOptions::new()), Failure::NotFinite);
        for wrong in [f64::NAN, f64::INFINITY] {
            b[7] = wrong.into();
            assert_eq!(failure(2.0, &b, plain()), Failure::NotFinite);
        }
    }
}

#[test]
fn wrong_problems_are_refused() {
    let (device, b) = (&devices()[0], [Number::ONE; 3]);
    let wide = Plan::new(device, &build([3, 4], &[], DType::F64)).unwrap();
    assert!(message(solve(&wide, &b, &plain()).0).contains("3 x 4, not square"));
    let plan = Plan::new(device, &laplacian(3, 2.0)).unwrap();
    assert!(message(solve(&plan, &b[..2], &plain()).0).contains("b has the shape [2]"));
    assert!(message(solve(&plan, &b, &plain().relative_tolerance(f64::NAN)).0).contains("tolerance"));
}

#[test]
fn progress_is_reported_and_can_cancel() {
    for device in devices() {
        let (plan, token, mut seen) =
            (Plan::new(&device, &laplacian(400, 2.0)).unwrap(), CancelToken::new(), Vec::new());
        let b = upload(&device, DType::F64, &[Number::ONE; 400]);
        let mut x = DynArray::zeros(&device, DType::F64, 400).unwrap();
        let outcome =
            Solver::new().solve_with_progress(&plan, &b, &mut x, &plain().cancel_token(&token), |report| {
                seen.push(report.iterations);
                if report.iterations >= 24 {
                    token.cancel();
                }
            });
        assert!(matches!(outcome, Err(Error::Cancelled)));
        assert!(seen.is_sorted_by(|a, b| a < b) && seen.len() >= 3 && seen.last() == Some(&24), "{seen:?}");
    }
}
