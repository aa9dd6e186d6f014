//! Algebraic multigrid: the problems that it is for, new values, repeatability, and matrices that it is not for.

use fastrand::Rng;
use kernsmith_array::DynArray;
use kernsmith_runtime::{CancelToken, DType, Device, DeviceOptions};
use kernsmith_sparse::{
    AmgOptions, Error, Failure, Matrix, Method, Plan, Preconditioner, SolveOptions, Solver,
};

use crate::elements::{Mesh, dot};
use crate::reference::*;

fn amg() -> SolveOptions {
    SolveOptions::new().preconditioner(Preconditioner::Amg).max_iterations(200)
}

/// In the range of the matrix, even if that is singular.
fn load(matrix: &Matrix) -> Vec<Number> {
    let x = random_vector(&mut Rng::with_seed(2), matrix.dtype(), matrix.shape()[0]);
    product(x.len(), &triplets(matrix), &x).into_iter().map(|(sum, _)| sum).collect()
}

/// Rough, and with every smooth part too.
fn positive_load(matrix: &Matrix) -> Vec<Number> {
    random_vector(&mut Rng::with_seed(2), matrix.dtype(), matrix.shape()[0])
        .iter()
        .map(|it| it + 0.5)
        .collect()
}

fn solve(
    solver: &mut Solver,
    plan: &Plan,
    b: &[Number],
    options: &SolveOptions,
) -> Result<(usize, Vec<Number>), Error> {
    let (device, dtype) = (plan.device(), plan.dtype());
    let (b, mut x) = (upload(device, dtype, b), DynArray::zeros(device, dtype, b.len())?);
    let report = solver.solve(plan, &b, &mut x, options)?;
    let (b, x) = (download(&b), download(&x));
    let image = product(b.len(), &triplets(plan.matrix()), &x);
    let missed: f64 = b.iter().zip(image).map(|(b, (sum, _))| (b - sum).norm_sqr()).sum();
    let allowed = 1.5 * options.relative_tolerance_for(dtype);
    assert!(missed <= allowed * allowed * b.iter().map(Number::norm_sqr).sum::<f64>(), "{report:?}");
    Ok((report.iterations, x))
}

#[track_caller]
fn steps_on(device: &Device, matrix: &Matrix, b: &[Number], options: &SolveOptions) -> usize {
    solve(&mut Solver::new(), &Plan::new(device, matrix).unwrap(), b, options).unwrap().0
}

#[track_caller]
fn steps(matrix: &Matrix, options: &SolveOptions) -> usize {
    steps_on(&testkit::device(), matrix, &positive_load(matrix), options)
}

fn changed(matrix: &Matrix, dtype: DType, change: impl Fn(Triplet) -> Number) -> Matrix {
    let entries: Vec<_> = triplets(matrix).into_iter().map(|it| (it.0, it.1, change(it))).collect();
    build(matrix.shape(), &entries, dtype)
}

/// Squares of a hard material that touch neither each other nor the fixed wall.
fn inclusions(mesh: &Mesh, jump: f64) -> Matrix {
    mesh.diffusion(
        |[x, y, _]| if (7.0 * x) as u32 % 2 == 1 && (7.0 * y) as u32 % 2 == 1 { jump } else { 1.0 },
    )
}

/// A wind that circles the square, with streamline diffusion for cells of about `size`.
fn convection(mesh: &Mesh, diffusion: f64, size: f64) -> Matrix {
    mesh.assemble(1, true, |pair, _, _| {
        let [x, y, _] = pair.centre.map(|it| 2.0 * it - 1.0);
        let wind = [y * (1.0 - x * x), -x * (1.0 - y * y), 0.0];
        let added = (size * dot(wind, wind).sqrt() / 2.0 - diffusion).max(0.0) / dot(wind, wind);
        diffusion * pair.gradients() + dot(wind, pair.trial) * (1.0 / 3.0 + added * dot(wind, pair.test))
    })
}

#[test]
fn steps_on_poissons_equation_grow_by_at_most_half_for_tenfold_unknowns() {
    for (axes, sides) in [(2, [50, 159]), (3, [12, 26])] {
        let [few, many] = sides.map(|side| steps(&Mesh::new(axes, side).poisson(), &amg()));
        assert!(many <= 20 && 2 * many <= 3 * few, "{few} and then {many} steps in {axes} dimensions");
    }
}

#[test]
fn jumps_anisotropy_and_convection_take_few_steps() {
    let (mesh, along) = (Mesh::new(2, 64), [0.8, 0.6, 0.0]);
    let anisotropy = |along| {
        mesh.assemble(1, true, move |it, _, _| {
            dot(along, it.test) * dot(along, it.trial) + 1e-3 * it.gradients()
        })
    };
    let mut upwind = triplets(&mesh.poisson());
    let rows = mesh.poisson().shape()[0];
    upwind.extend((2..rows).flat_map(|row| [(row, row, 0.1.into()), (row, row - 2, (-0.1).into())]));
    let loose = amg().relative_tolerance(1e-7);
    for (name, matrix, options, most) in [
        ("jumps", inclusions(&mesh, 1e4), &loose, 25),
        ("soft inclusions", inclusions(&mesh, 1e-4), &amg(), 25),
        ("slanted anisotropy", anisotropy(along), &amg(), 60),
        ("anisotropy along the grid", anisotropy([1.0, 0.0, 0.0]), &amg(), 80),
        ("mild convection", convection(&mesh, 1e-1, 1.0 / 64.0), &amg().method(Method::Gmres), 25),
        ("strong convection", convection(&mesh, 1e-3, 1.0 / 64.0), &amg().method(Method::Bicgstab), 25),
        ("one-sided entries", build([rows; 2], &upwind, DType::F64), &amg().method(Method::Gmres), 25),
        ("negative definite", mesh.diffusion(|_| -1.0), &amg(), 20),
        ("minres", mesh.poisson(), &amg().method(Method::Minres), 25),
        ("huge", mesh.diffusion(|_| 1e100), &amg(), 20),
        ("tiny", mesh.diffusion(|_| 1e-100), &amg(), 20),
    ] {
        let steps = steps(&matrix, options);
        assert!(steps <= most, "{name}: {steps} steps");
    }
}

#[test]
fn the_units_of_the_equations_change_the_steps_little() {
    let (mesh, options) = (Mesh::new(2, 50), amg().method(Method::Gmres));
    for matrix in [mesh.poisson(), inclusions(&mesh, 1e3), convection(&mesh, 1e-2, 1.0 / 50.0)] {
        let (rows, b, mut rng) = (matrix.shape()[0], load(&matrix), Rng::with_seed(5));
        let plain = steps_on(&testkit::device(), &matrix, &b, &options);
        let random: Vec<_> = (0..rows).map(|_| 1e3f64.powf(rng.f64())).collect();
        let jumping = (0..rows).map(|row| if row < rows / 2 { 1.0 } else { 1e3 }).collect();
        let rare = (0..rows).map(|row| if row == 1001 { 1e6 } else { 1.0 }).collect();
        for units in [random, jumping, rare] {
            let scaled = changed(&matrix, DType::F64, |(row, _, value)| value * units[row]);
            let b: Vec<_> = b.iter().zip(&units).map(|(b, unit)| b * unit).collect();
            let steps = steps_on(&testkit::device(), &scaled, &b, &options);
            assert!(steps <= 2 * plain, "{steps} steps against {plain}");
        }
    }
}

#[test]
fn scaled_columns_are_not_taken_for_scaled_rows() {
    let (matrix, mut rng) = (Mesh::new(2, 100).poisson(), Rng::with_seed(6));
    let units: Vec<_> = (0..matrix.shape()[0]).map(|_| 1.0 + 4.0 * rng.f64()).collect();
    let scaled = changed(&matrix, DType::F64, |(_, column, value)| value * units[column]);
    let steps = steps(&scaled, &amg().method(Method::Gmres));
    assert!(steps <= 40, "{steps} steps");
}

#[test]
fn five_diagonals_are_not_taken_for_blocks() {
    let (rows, stencil) = (3000, [30.0, -16.0, 1.0]);
    let near = |row: usize| (row.saturating_sub(2)..rows.min(row + 3)).map(move |column| (row, column));
    let entries: Vec<_> =
        (0..rows).flat_map(near).map(|(i, j)| (i, j, stencil[i.abs_diff(j)].into())).collect();
    let steps = steps(&build([rows; 2], &entries, DType::F64), &amg());
    assert!(steps <= 15, "{steps} steps");
}

#[test]
fn rows_of_the_identity_may_stand_beside_large_coefficients() {
    let mesh = Mesh::new(2, 40);
    // An odd number of unknowns is fixed, so that elasticity has a node that is fixed in one direction only.
    for (matrix, fixed) in [(mesh.poisson(), 41), (mesh.elasticity(), 81)] {
        let steps = |size: f64, method: Method| {
            let matrix = changed(&matrix, DType::F64, |(row, column, value)| match row < fixed {
                true => f64::from(row == column).into(),
                false => value * size,
            });
            let mut b = positive_load(&matrix);
            b[..fixed].fill(0.0.into());
            steps_on(&testkit::device(), &matrix, &b, &amg().method(method))
        };
        for method in [Method::Cg, Method::Bicgstab] {
            let [usual, steel] = [1.0, 2e11].map(|size| steps(size, method));
            assert!(4 * steel <= 5 * usual + 4, "{method}: {steel} steps against {usual}");
        }
    }
}

#[test]
fn gmres_solves_a_matrix_too_ill_conditioned_for_single_precision() {
    let rows = 50_000;
    let mut line: Vec<_> = (0..rows).map(|row| (row, row, 2.0.into())).collect();
    line.extend((1..rows).flat_map(|row| [(row, row - 1, (-1.0).into()), (row - 1, row, (-1.0).into())]));
    let options = amg().method(Method::Gmres).relative_tolerance(1e-5);
    let steps = steps(&build([rows; 2], &line, DType::F64), &options);
    assert!(steps <= 30, "{steps} steps");
}

#[test]
fn blocks_are_found_although_entries_that_cancel_were_dropped() {
    // Two unknowns a node, which are coupled in five of a node's seven blocks, as on regular triangles.
    let (mut entries, scalar) = (Vec::new(), Mesh::new(2, 30).poisson());
    for (row, column, value) in triplets(&scalar) {
        let own = if row == column { 1.2 } else { 1.0 };
        let places = [(0, 0, own), (1, 1, own), (0, 1, 0.1), (1, 0, 0.1)];
        let kept = &places[..if row.abs_diff(column) == 1 { 2 } else { 4 }];
        entries.extend(kept.iter().map(|&(i, j, share)| (2 * row + i, 2 * column + j, share * value)));
    }
    assert!(10 * entries.len() < 9 * 4 * scalar.nnz());
    let (matrix, mut solver) = (build([2 * scalar.shape()[0]; 2], &entries, DType::F64), Solver::new());
    let plan = Plan::new(&testkit::device(), &matrix).unwrap();
    solve(&mut solver, &plan, &load(&matrix), &amg()).unwrap();
    assert_eq!(solver.multigrid().unwrap().near_null_vectors, 2);
}

#[test]
fn singular_matrices_solve_without_drifting_along_their_null_space() {
    for (side, dtype) in [(8, DType::F64), (80, DType::F64), (80, DType::F32)] {
        let matrix =
            Mesh::new(2, side).assemble(1, false, |pair, _, _| pair.gradients()).cast(dtype).unwrap();
        let plan = Plan::new(&testkit::device(), &matrix).unwrap();
        let (steps, x) = solve(&mut Solver::new(), &plan, &load(&matrix), &amg()).unwrap();
        assert!(steps <= 18 && x.iter().all(|it| it.norm() < 2.0), "{steps} steps for {matrix:?}");
    }
}

#[test]
fn an_inconsistent_neumann_problem_ends_soon_with_the_least_residual() {
    let matrix = Mesh::new(2, 30).assemble(1, false, |pair, _, _| pair.gradients());
    let (device, rows) = (testkit::device(), matrix.shape()[0]);
    let (plan, mut solver) = (Plan::new(&device, &matrix).unwrap(), Solver::new());
    for mean in [1e-6, 1e-2] {
        let b = upload(&device, DType::F64, &Vec::from_iter(load(&matrix).iter().map(|it| it + mean)));
        for &method in Method::ALL {
            let mut x = DynArray::zeros(&device, DType::F64, rows).unwrap();
            let outcome = solver.solve(&plan, &b, &mut x, &amg().method(method));
            let Err(Error::Unsolved(unsolved)) = outcome else { panic!("{method}: {outcome:?}") };
            let (report, least) = (unsolved.report, mean * (rows as f64).sqrt());
            assert_eq!(unsolved.failure, Failure::Singular, "{method}");
            assert!(
                report.iterations <= 20 && (report.residual / least - 1.0).abs() < 0.01,
                "{method}: {report:?}"
            );
            assert!(download(&x).iter().all(|it| it.norm() < 2.0), "{method}");
        }
    }
}

#[test]
fn a_singular_matrix_may_have_many_separate_parts() {
    let (mut entries, mut rows) = (Vec::new(), 0);
    for side in [40].into_iter().chain((2..8).cycle().take(30)) {
        let part = Mesh::new(2, side).assemble(1, false, |pair, _, _| pair.gradients());
        entries.extend(triplets(&part).into_iter().map(|it| (rows + it.0, rows + it.1, it.2)));
        rows += part.shape()[0];
    }
    let matrix = build([rows; 2], &entries, DType::F64);
    let plan = Plan::new(&testkit::device(), &matrix).unwrap();
    let (steps, x) = solve(&mut Solver::new(), &plan, &load(&matrix), &amg()).unwrap();
    assert!(steps <= 18 && x.iter().all(|it| it.norm() < 2.0), "{steps} steps");
}

#[test]
fn elasticity_gains_from_its_rotations() {
    for (axes, side, modes) in [(2, 40, 3), (3, 12, 6)] {
        let mesh = Mesh::new(axes, side);
        let (matrix, mut solver) = (mesh.elasticity(), Solver::new());
        let plan = Plan::new(&testkit::device(), &matrix).unwrap();
        let mut run = |options: AmgOptions| {
            let (steps, _) = solve(&mut solver, &plan, &positive_load(&matrix), &amg().amg(options)).unwrap();
            (steps, solver.multigrid().unwrap().near_null_vectors)
        };
        // Far from the origin, rotations are nearly translations.
        let coordinates: Vec<_> = mesh.free_coordinates().iter().map(|it| it + 1e6).collect();
        let (plain, placed) =
            (run(AmgOptions::new()), run(AmgOptions::new().coordinates(axes, &coordinates)));
        assert!(
            placed.0 <= 25 && placed.0 < plain.0 && (plain.1, placed.1) == (axes, modes),
            "{plain:?} {placed:?}"
        );

        // All the linear fields, and a column of zeros.
        let (points, count) = (mesh.free_coordinates(), axes * (axes + 1) + 1);
        let field = |row: usize, mode: usize| match (mode % axes == row % axes, mode / axes) {
            (true, 0) => 1.0,
            (true, axis) if axis <= axes => points[row / axes * axes + axis - 1],
            _ => 0.0,
        };
        let fields: Vec<_> = (0..points.len() * count).map(|it| field(it / count, it % count)).collect();
        let given = run(AmgOptions::new().near_null_space(count, &fields));
        assert!(given.0 < plain.0 && given.1 == count, "{given:?}");
    }
}

#[test]
fn a_near_null_vector_undoes_a_change_of_units_and_signs() {
    let (matrix, mut rng) = (Mesh::new(2, 50).poisson(), Rng::with_seed(4));
    let mut unit = |_| 10f64.powf(rng.f64()) * if rng.bool() { 1.0 } else { -1.0 };
    let units: Vec<_> = (0..matrix.shape()[0]).map(&mut unit).collect();
    let scaled = changed(&matrix, DType::F64, |(row, column, value)| value / units[row] / units[column]);
    let told = steps(&scaled, &amg().amg(AmgOptions::new().near_null_space(1, &units)));
    let untold = steps(&scaled, &amg().max_iterations(1000));
    assert!(told <= 20 && untold > 2 * told, "{told} and {untold} steps");
}

#[test]
fn every_type_takes_as_many_steps_on_every_back_end() {
    let (poisson, devices) = (Mesh::new(2, 36).poisson(), devices());
    // The kernels for the other two types differ from these only as these do from each other.
    for (dtype, devices) in DTYPES.into_iter().zip([&devices[..1], &devices, &devices, &devices[..1]]) {
        let imaginary = if dtype.is_complex() { 0.05 } else { 0.0 };
        let matrix = changed(&poisson, dtype, |(row, column, value)| {
            value + Number::new(0.0, imaginary * f64::from(row == column))
        });
        let options = amg().method(if dtype.is_complex() { Method::Gmres } else { Method::Cg });
        let counts: Vec<_> =
            devices.iter().map(|device| steps_on(device, &matrix, &load(&matrix), &options)).collect();
        assert!(
            counts.iter().all(|&steps| steps <= 20 && steps.abs_diff(counts[0]) <= 1),
            "{counts:?} for {dtype}"
        );
    }
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    // The first is large enough for several threads to choose aggregates.
    let (small, cube) = (Mesh::new(2, 50), Mesh::new(3, 9));
    for (matrix, options) in [
        (Mesh::new(2, 260).poisson(), amg()),
        (convection(&small, 1e-3, 0.02), amg().method(Method::Bicgstab)),
        (cube.elasticity(), amg().amg(AmgOptions::new().coordinates(3, &cube.free_coordinates()))),
    ] {
        let (b, options) = (positive_load(&matrix), options.relative_tolerance(1e-2));
        let [one, five] = [1, 5].map(|threads| {
            let plan =
                Plan::new(&testkit::device_with(DeviceOptions::new().threads(threads)), &matrix).unwrap();
            solve(&mut Solver::new(), &plan, &b, &options).unwrap()
        });
        assert!(one == five, "{matrix:?}");
    }
}

#[test]
fn new_values_keep_the_prolongators_unless_they_change_the_problem() {
    let (mesh, mut solver) = (Mesh::new(2, 60), Solver::new());
    let mut plan = Plan::new(&testkit::device(), &mesh.poisson()).unwrap();
    let (b, options) = (positive_load(plan.matrix()), amg().relative_tolerance(1e-7));
    let first = solve(&mut solver, &plan, &b, &options).unwrap();
    assert!(
        solve(&mut solver, &plan, &b, &options).unwrap() == first && !solver.multigrid().unwrap().refreshed
    );
    for (matrix, is_refreshed) in [
        (mesh.diffusion(|[x, y, _]| 1e5 * (5.0 * x * y).exp()), true),
        (mesh.diffusion(|_| -1.0), true),
        (inclusions(&mesh, 1e4), false),
        (inclusions(&mesh, 2e4), true),
    ] {
        plan.replace_values(matrix.values::<f64>().unwrap()).unwrap();
        let (kept, afresh) = (solve(&mut solver, &plan, &b, &options).unwrap().0, steps(&matrix, &options));
        assert!(kept <= afresh + 2, "{kept} steps, not {afresh}");
        assert_eq!(solver.multigrid().unwrap().refreshed, is_refreshed);
    }
}

#[test]
fn final_values_change_no_bit_and_leave_nothing_to_refresh() {
    let (mesh, mut solver) = (Mesh::new(2, 40), Solver::new());
    let mut plan = Plan::new(&testkit::device(), &mesh.poisson()).unwrap();
    let (b, options) = (positive_load(plan.matrix()), amg().final_values(true));
    for matrix in [mesh.poisson(), mesh.diffusion(|_| 3.0)] {
        plan.replace_values(matrix.values::<f64>().unwrap()).unwrap();
        let expected = solve(&mut Solver::new(), &plan, &b, &amg()).unwrap();
        assert!(solve(&mut solver, &plan, &b, &options).unwrap() == expected);
        assert!(!solver.multigrid().unwrap().refreshed);
    }
}

#[test]
fn levels_shrink_to_a_dense_one_and_are_described() {
    let (matrix, mut solver) = (Mesh::new(2, 60).poisson(), Solver::new());
    solve(&mut solver, &Plan::new(&testkit::device(), &matrix).unwrap(), &load(&matrix), &amg()).unwrap();
    let levels = solver.multigrid().unwrap();
    let [finest, .., coarsest] = &levels.levels[..] else { panic!("{levels}") };
    assert_eq!((finest.rows, finest.entries, coarsest.layout), (matrix.shape()[0], matrix.nnz(), None));
    assert!(
        levels.levels.windows(2).all(|pair| 3 * pair[1].rows < pair[0].rows) && levels.complexity < 1.6,
        "{levels}"
    );
    assert!(
        levels.to_string().contains("Chebyshev, degree 2") && levels.to_string().contains("dense inverse")
    );
}

#[test]
fn matrices_that_are_not_meshes_keep_small_levels() {
    let (rng, rows) = (&mut Rng::with_seed(5), 6000);
    let expander: Vec<_> = (0..4 * rows).map(|edge| (edge / 4, rng.usize(..rows))).collect();
    let star = (1..rows).flat_map(|node| [(0, node), (node - 1, node)]).collect();
    for (edges, shift) in [(expander, 1e-3), (star, 1e-3), (Vec::new(), 2.0)] {
        let mut entries: Vec<_> = (0..rows).map(|row| (row, row, shift.into())).collect();
        for (a, b) in edges {
            entries.extend(
                [(a, a, 1.0), (b, b, 1.0), (a, b, -1.0), (b, a, -1.0)].map(|it| (it.0, it.1, it.2.into())),
            );
        }
        let (matrix, mut solver) = (build([rows; 2], &entries, DType::F64), Solver::new());
        let (steps, _) =
            solve(&mut solver, &Plan::new(&testkit::device(), &matrix).unwrap(), &load(&matrix), &amg())
                .unwrap();
        assert!(
            steps <= 30 && solver.multigrid().unwrap().complexity < 3.0,
            "{steps} steps with\n{}",
            solver.multigrid().unwrap()
        );
    }
    for rows in [0, 1, 31, 33, 129] {
        let entries: Vec<_> = (0..rows).map(|row| (row, row, (1.0 + row as f64).into())).collect();
        assert!(steps(&build([rows; 2], &entries, DType::F64), &amg()) <= 2);
    }
}

#[test]
fn bad_matrices_and_options_are_named() {
    let (matrix, device, mut solver) = (Mesh::new(2, 20).poisson(), testkit::device(), Solver::new());
    let (rows, b) = (matrix.shape()[0], load(&matrix));
    let mut plan = Plan::new(&device, &matrix).unwrap();
    for value in [0.0, f64::NAN, f64::INFINITY] {
        let spoilt =
            changed(&matrix, DType::F64, |it| if (it.0, it.1) == (70, 70) { value.into() } else { it.2 });
        plan.replace_values(spoilt.values::<f64>().unwrap()).unwrap();
        let Err(Error::Unsolved(unsolved)) = solve(&mut solver, &plan, &b, &amg()) else {
            panic!("{value} was taken")
        };
        let is_named = match unsolved.failure {
            Failure::ZeroDiagonal { row, .. } => (row, value) == (70, 0.0),
            failure => failure == Failure::NotFinite && value != 0.0,
        };
        assert!(is_named && unsolved.report.iterations == 0, "{unsolved}");
        plan.replace_values(matrix.values::<f64>().unwrap()).unwrap();
        solve(&mut solver, &plan, &b, &amg()).unwrap();
    }
    for (options, expected) in [
        (AmgOptions::new().near_null_space(0, &[]), "1 to 32 vectors"),
        (AmgOptions::new().near_null_space(2, &vec![1.0; rows]), "for each of the 380 rows"),
        (AmgOptions::new().near_null_space(1, &vec![0.0; rows]), "all zeros"),
        (AmgOptions::new().near_null_space(1, &vec![f64::NAN; rows]), "NaN"),
        (AmgOptions::new().coordinates(4, &vec![1.0; rows]), "2 or 3"),
        (AmgOptions::new().coordinates(2, &vec![1.0; 2 * rows]), "380 nodes and 380 rows"),
    ] {
        let found = message(solve(&mut solver, &plan, &b, &amg().amg(options)));
        assert!(found.contains(expected), "{found}");
    }
    let token = CancelToken::new();
    token.cancel();
    assert!(matches!(
        solve(&mut Solver::new(), &plan, &b, &amg().cancel_token(&token)),
        Err(Error::Cancelled)
    ));
}
