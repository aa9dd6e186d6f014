//! MINRES, BiCGSTAB and GMRES, choosing among the methods, users' own operators, and failures of them all.

use fastrand::Rng;
use kernsmith_array::{DynArray, DynView, DynViewMut};
use kernsmith_runtime::{CancelToken, DType, Device};
use kernsmith_sparse::{Error, Failure, Matrix, Method, Plan, Preconditioner, SolveOptions, Solver, System};

use crate::reference::*;
use crate::solver::{assert_solves, laplacian, plain, relative_residual, solve, unsolved};

const METHODS: [Method; 4] = [Method::Cg, Method::Minres, Method::Bicgstab, Method::Gmres];

/// Tridiagonal and diagonally dominant, with the diagonal that `diagonal` gives for each row.
fn chain(rows: usize, dtype: DType, hermitian: bool, diagonal: impl Fn(usize) -> Number) -> Matrix {
    let rng = &mut Rng::with_seed(rows as u64);
    let mut entries: Vec<_> = (0..rows).map(|row| (row, row, diagonal(row))).collect();
    for row in 1..rows {
        let value = random(rng, dtype);
        entries.extend([
            (row, row - 1, value),
            (row - 1, row, if hermitian { value.conj() } else { random(rng, dtype) }),
        ]);
    }
    build([rows; 2], &entries, dtype)
}

/// The hardest kind of matrix that `method` takes: negative definite, indefinite, or not Hermitian.
fn suited_to(method: Method, rows: usize, dtype: DType) -> Matrix {
    let size = |row: usize| 2.0 + (row % 17) as f64;
    match method {
        Method::Cg => chain(rows, dtype, true, |row| (-size(row)).into()),
        Method::Minres => chain(rows, dtype, true, |row| {
            (if row.is_multiple_of(3) { -size(row) } else { size(row) }).into()
        }),
        _ => chain(rows, dtype, false, |row| {
            size(row) * Number::new(1.0, if dtype.is_complex() { 0.5 } else { 0.0 })
        }),
    }
}

fn dense(rows: &[&[f64]]) -> Matrix {
    let entry = |(i, row): (usize, &&[f64])| {
        row.iter().enumerate().map(|(j, &it)| (i, j, it.into())).collect::<Vec<_>>()
    };
    build([rows.len(); 2], &rows.iter().enumerate().flat_map(entry).collect::<Vec<_>>(), DType::F64)
}

/// Poisson's equation on a square with no fixed value, so that the constants are the null space.
fn neumann(side: usize) -> Matrix {
    let mut entries = Vec::new();
    for node in 0..side * side {
        for other in [(node % side > 0).then(|| node - 1), node.checked_sub(side)].into_iter().flatten() {
            let pairs = [(node, node, 1.0), (other, other, 1.0), (node, other, -1.0), (other, node, -1.0)];
            entries.extend(pairs.map(|(i, j, value)| (i, j, Number::from(value))));
        }
    }
    build([side * side; 2], &entries, DType::F64)
}

#[test]
fn every_method_solves_every_type_with_and_without_jacobi() {
    let rng = &mut Rng::with_seed(1);
    for (dtype, method) in DTYPES.into_iter().flat_map(|dtype| METHODS.map(|method| (dtype, method))) {
        // One past a block of the GPU's kernels.
        let (matrix, b) = (suited_to(method, 1025, dtype), random_vector(rng, dtype, 1025));
        let (tolerance, mut counts) = (if dtype.align() == 4 { 1e-4 } else { 1e-9 }, Vec::new());
        for device in devices() {
            let (plan, options) =
                (Plan::new(&device, &matrix).unwrap(), SolveOptions::new().method(method).restart(7));
            let count = |options| assert_solves(&plan, &b, &options, tolerance).iterations;
            counts.push([count(options.clone()), count(options.preconditioner(Preconditioner::None))]);
        }
        let is_quick = |&[jacobi, none]: &[usize; 2]| {
            jacobi < 32 && 2 * jacobi < none && jacobi.abs_diff(counts[0][0]) <= 1
        };
        assert!(counts.iter().all(is_quick), "{method} in {dtype}: {counts:?}");
    }
}

#[test]
fn three_eigenvalues_take_three_iterations_at_any_size_and_scale() {
    for (device, method) in devices().iter().flat_map(|device| METHODS.map(|method| (device, method))) {
        for (rows, matrix_size, b_size) in
            [(1, 1.0, 1.0), (31, 1e-100, 1e-200), (33, 1e100, 1e250), (4100, 1.0, 1.0)]
        {
            let entries: Vec<_> =
                (0..rows).map(|row| (row, row, (matrix_size * (1 + row % 3) as f64).into())).collect();
            let plan = Plan::new(device, &build([rows; 2], &entries, DType::F64)).unwrap();
            let report = assert_solves(&plan, &vec![b_size.into(); rows], &plain().method(method), 1e-10);
            assert_eq!(report.iterations, rows.min(3), "{method} with {rows} rows");
        }
    }
}

#[test]
fn the_running_residual_is_the_true_one_and_the_limit_leaves_the_best_iterate() {
    let rng = &mut Rng::with_seed(2);
    for (device, method) in devices().iter().flat_map(|device| METHODS.map(|method| (device, method))) {
        let plan = Plan::new(device, &suited_to(method, 200, DType::C128)).unwrap();
        let (b, mut x) =
            (random_vector(rng, DType::C128, 200), DynArray::zeros(device, DType::C128, 200).unwrap());
        let (options, mut running) = (SolveOptions::new().method(method).max_iterations(3), Vec::new());
        let outcome = Solver::new().solve_with_progress(
            &plan,
            &upload(device, DType::C128, &b),
            &mut x,
            &options,
            |now| {
                running.push(now.relative_residual);
            },
        );
        let Err(Error::Unsolved(unsolved)) = outcome else { panic!("{method}: {outcome:?}") };
        assert_eq!((unsolved.failure, unsolved.report.iterations), (Failure::IterationLimit, 3));
        let (lowest, residual) =
            (running.into_iter().fold(1.0, f64::min), relative_residual(plan.matrix(), &b, &x));
        assert!(
            (lowest / residual - 1.0).abs() < 1e-9 && residual < 0.5,
            "{method}: {lowest}, not {residual}"
        );
    }
}

#[test]
fn long_cycles_of_gmres_stay_orthogonal() {
    let entries: Vec<_> = (0..60).map(|row| (row, row, 1.3f64.powi(row as i32).into())).collect();
    for device in devices() {
        let plan = Plan::new(&device, &build([60; 2], &entries, DType::F64)).unwrap();
        let options = plain().method(Method::Gmres).restart(1000);
        assert!(assert_solves(&plan, &[Number::ONE; 60], &options, 1e-7).iterations <= 60);
        assert!(message(solve(&plan, &[Number::ONE; 60], &options.restart(0)).0).contains("at least one"));
    }
}

#[test]
fn operators_preconditioners_and_observers_of_ones_own() {
    let rng = &mut Rng::with_seed(3);
    for (device, method) in devices().iter().flat_map(|device| METHODS.map(|method| (device, method))) {
        let (dtype, matrix) = (DType::C128, suited_to(method, 300, DType::C128));
        // Negative definite for the methods that need a definite one.
        let invert =
            |it: Number| if method == Method::Minres { -Number::from(1.0 / it.norm()) } else { 1.0 / it };
        let diagonal = triplets(&matrix).into_iter().filter(|(i, j, _)| i == j);
        let inverse =
            build([300; 2], &diagonal.map(|(i, j, it)| (i, j, invert(it))).collect::<Vec<_>>(), dtype);
        let [plan, inverse] = [&matrix, &inverse].map(|it| Plan::new(device, it).unwrap());
        let (b, options) = (random_vector(rng, dtype, 300), SolveOptions::new().method(method));
        let expected = assert_solves(&plan, &b, &options, 1e-8).iterations;

        let (given, mut x) = (upload(device, dtype, &b), DynArray::zeros(device, dtype, 300).unwrap());
        let (mut solver, mut iterates) = (Solver::new(), Vec::new());
        let mut operator = |x: &DynView, y: &mut DynViewMut| plan.multiply(x, y);
        let mut precondition = |r: &DynView, z: &mut DynViewMut| inverse.multiply(r, z);
        let mut observe = |x: &DynView| {
            iterates.push(download(&x.copy_to(device)?));
            Ok(())
        };
        let system =
            System::of_operator(&mut operator).preconditioner(&mut precondition).on_iterate(&mut observe);
        assert_eq!(
            solver.solve_system(system, &given, &mut x, &options).unwrap().iterations,
            expected,
            "{method}"
        );
        assert!(relative_residual(&matrix, &b, &x) <= 1e-8 && iterates.last() == Some(&download(&x)));
        assert_eq!(iterates.len(), if method == Method::Gmres { 1 } else { expected });
        assert_eq!(solver.choice().map(|it| (it.method, it.preconditioner)), Some((method, None)));

        let jacobi = options.clone().preconditioner(Preconditioner::Jacobi);
        let refused = solver.solve_system(System::of_operator(&mut operator), &given, &mut x, &jacobi);
        assert!(message(refused).contains("an operator does not give"));
        let mut failing = |_: &DynView, _: &mut DynViewMut| Err(Error::Cancelled);
        let stopped = solver.solve_system(System::of_operator(&mut failing), &given, &mut x, &options);
        assert!(matches!(stopped, Err(Error::Cancelled)));
    }
}

#[test]
fn the_choice_follows_the_matrix_and_recovers_from_a_breakdown() {
    use Preconditioner::{Jacobi, None};
    let cases: [(&[&[f64]], _, _, _); 7] = [
        (&[&[4.0, 1.0], &[1.0, 3.0]], Method::Cg, Jacobi, "symmetric, with a diagonal of one sign"),
        (&[&[-4.0, 1.0], &[1.0, -3.0]], Method::Cg, Jacobi, "of one sign"),
        (&[&[-4.0, 1.0], &[1.0, 3.0]], Method::Minres, Jacobi, "not definite"),
        (&[&[4.0, 1.0], &[1.0, 0.0]], Method::Minres, None, "a zero on the diagonal"),
        (&[&[1.0, 3.0], &[3.0, 2.0]], Method::Minres, Jacobi, "cg ran first"),
        (&[&[4.0, 1.0], &[2.0, 3.0]], Method::Bicgstab, Jacobi, "does not mirror"),
        (&[&[0.0, 1.0], &[-1.0, 0.0]], Method::Gmres, None, "bicgstab ran first, and broke down"),
    ];
    for device in devices() {
        let (mut solver, b) = (Solver::new(), [1.0.into(), 0.5.into()]);
        for (rows, method, preconditioner, reason) in cases {
            let (plan, mut x) =
                (Plan::new(&device, &dense(rows)).unwrap(), upload(&device, DType::F64, &[Number::ZERO; 2]));
            let options = SolveOptions::new().method(Method::Auto);
            solver.solve(&plan, &upload(&device, DType::F64, &b), &mut x, &options).unwrap();
            let choice = solver.choice().unwrap();
            assert_eq!((choice.method, choice.preconditioner), (method, Some(preconditioner)), "{choice}");
            assert!(
                choice.reason.contains(reason) && relative_residual(plan.matrix(), &b, &x) <= 1e-8,
                "{choice}"
            );
        }
    }
}

#[test]
fn a_slightly_inconsistent_system_ends_soon_with_its_best_iterate() {
    let (plan, rng) = (Plan::new(&devices()[0], &neumann(30)).unwrap(), &mut Rng::with_seed(4));
    let random = random_vector(rng, DType::F64, 900);
    let mean = random.iter().sum::<Number>() / 900.0;
    let b: Vec<_> = random.iter().map(|it| it - mean + 1e-7).collect();
    // No x can take the constant out of the residual.
    let floor = 1e-7 * 30.0 / b.iter().map(Number::norm_sqr).sum::<f64>().sqrt();
    for method in METHODS {
        let failed = unsolved(&plan, &b, &plain().method(method));
        let (residual, x) = (relative_residual(plan.matrix(), &b, &failed.best), download(&failed.best));
        assert!(
            matches!(failed.failure, Failure::Singular | Failure::Stagnated | Failure::Diverged),
            "{method}: {failed}"
        );
        // BiCGSTAB needs some 400 iterations to reach the floor, and then waits nine times as long for a gain.
        let most = if method == Method::Bicgstab { 5000 } else { 2500 };
        assert!(residual < 5.0 * floor && failed.report.iterations < most, "{method}: {failed}");
        assert!((failed.report.relative_residual / residual - 1.0).abs() < 1e-3, "{method}: {failed}");
        assert!((x.iter().sum::<Number>() / 900.0).norm() < 10.0, "{method}: {}", x[0]);
    }
    // Multigrid magnifies the null vector, so a whole cycle of GMRES ends far worse than it began.
    let options = SolveOptions::new().method(Method::Gmres).preconditioner(Preconditioner::Amg);
    let failed = unsolved(&plan, &b, &options);
    assert!(relative_residual(plan.matrix(), &b, &failed.best) < 100.0 * floor, "{failed}");
    assert!(failed.report.iterations < 500, "{failed}");
}

#[test]
fn failures_are_quick_and_name_their_cause() {
    let quickly = |device: &Device, matrix: &Matrix, b: &[Number], options: SolveOptions, most: usize| {
        let failed = unsolved(&Plan::new(device, matrix).unwrap(), b, &options);
        assert!(failed.report.iterations <= most && failed.to_string().contains("= help: "), "{failed}");
        failed.failure
    };
    let shift: Vec<_> = (0..50).map(|row| (row, (row + 1) % 50, Number::ONE)).collect();
    let (shift, mut first) = (build([50; 2], &shift, DType::F64), [Number::ZERO; 50]);
    first[0] = Number::ONE;
    let b = random_vector(&mut Rng::with_seed(5), DType::F64, 50);
    for device in &devices() {
        assert_eq!(quickly(device, &shift, &first, plain().method(Method::Gmres), 20), Failure::Stagnated);
        assert_eq!(quickly(device, &shift, &first, plain().method(Method::Bicgstab), 1), Failure::Breakdown);
        for method in [Method::Minres, Method::Bicgstab, Method::Gmres] {
            let (options, mut wrong) = (SolveOptions::new().method(method), b.clone());
            let failure = quickly(device, &laplacian(50, 0.0), &b, options.clone(), 0);
            assert!(matches!(failure, Failure::ZeroDiagonal { row: 0, .. }));
            assert_eq!(quickly(device, &laplacian(50, f64::NAN), &b, options.clone(), 0), Failure::NotFinite);
            wrong[9] = f64::INFINITY.into();
            assert_eq!(quickly(device, &laplacian(50, 4.0), &wrong, options.clone(), 0), Failure::NotFinite);
            let unreachable = options.relative_tolerance(1e-20);
            assert_eq!(
                quickly(device, &laplacian(50, 6.0), &b, unreachable, 250),
                Failure::Stalled,
                "{method}"
            );
        }
        let singular = dense(&[&[2.0, 0.0], &[0.0, 0.0]]);
        for method in [Method::Minres, Method::Gmres] {
            assert_eq!(
                quickly(device, &singular, &b[..2], plain().method(method), 10),
                Failure::Singular,
                "{method}"
            );
        }
    }
}

#[test]
fn every_method_can_be_cancelled() {
    let device = &devices()[0];
    let (plan, b) =
        (Plan::new(device, &laplacian(400, 2.0)).unwrap(), upload(device, DType::F64, &[Number::ONE; 400]));
    for method in METHODS {
        let (token, mut last, mut x) =
            (CancelToken::new(), 0, DynArray::zeros(device, DType::F64, 400).unwrap());
        let options = plain().method(method).cancel_token(&token);
        let outcome = Solver::new().solve_with_progress(&plan, &b, &mut x, &options, |now| {
            last = now.iterations;
            token.cancel();
        });
        assert!(matches!(outcome, Err(Error::Cancelled)) && (1..=8).contains(&last), "{method}: {last}");
    }
}
