//! The GPU kernels of every library pass the check. This is also `KERNSMITH_CHECK` in a Rust program.

use std::error::Error;
use std::process::Command;

use kernsmith::attractors::{self, Model, Search, Stochastic, StochasticModel};
use kernsmith::integrate::{self, Options};
use kernsmith::sparse::{Layout, Matrix, Method, Plan, PlanOptions, Preconditioner, SolveOptions, Solver};
use kernsmith::{Array, Device, DeviceOptions, Grid};

type Result = std::result::Result<(), Box<dyn Error>>;

/// The variable is read once, so each part runs in a process of its own.
fn under_the_check(test: &str, work: fn(&Device) -> Result) {
    if std::env::var_os("KERNSMITH_CHECK").is_some() {
        return work(&testkit::device_with(DeviceOptions::new().cuda_path_on_cpu(true))).unwrap();
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([&format!("libraries::{test}"), "--exact", "--nocapture"]);
    let output = command.env("KERNSMITH_CHECK", "*").env("KERNSMITH_CHECK_COUNT", "2").output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && said.contains("1 passed") && !said.contains("unchecked"), "{said}");
}

macro_rules! checked {
    ($($name:ident($device:ident) $body:block)*) => {$(
        #[test]
        fn $name() {
            under_the_check(stringify!($name), |$device| {
                $body
                Ok(())
            });
        }
    )*};
}

/// A Laplacian on a grid of 24 by 24, with two unknowns at each point.
fn laplacian() -> Matrix {
    let (side, mut entries) = (24, Vec::new());
    for (row, column) in
        (0..2 * side * side).flat_map(|row| (0..2 * side * side).map(move |column| (row, column)))
    {
        let [a, b]: [usize; 2] = [row / 2, column / 2];
        if (a / side).abs_diff(b / side) + (a % side).abs_diff(b % side) <= 1 {
            entries.push((row, column, if row == column { 9.1f64 } else { -1.0 }));
        }
    }
    let (rows, columns): (Vec<_>, Vec<_>) = entries.iter().map(|it| (it.0, it.1)).unzip();
    let values: Vec<_> = entries.iter().map(|it| it.2).collect();
    Matrix::from_triplets([2 * side * side; 2], &rows, &columns, &values).unwrap()
}

/// The offsets and the columns of its compressed rows.
fn pattern_on(device: &Device, matrix: &Matrix) -> std::result::Result<[Array<i32>; 2], Box<dyn Error>> {
    let offsets: Vec<_> = matrix.offsets().iter().map(|&it| it as i32).collect();
    let columns: Vec<_> = matrix.columns().iter().map(|&it| it as i32).collect();
    Ok([Array::from_slice(device, &offsets)?, Array::from_slice(device, &columns)?])
}

checked! {
    a_finding_is_an_error_and_the_kernel_does_not_run(device) {
        let kernel = device.compile("__global__ void k(float* y) { y[threadIdx.x] = 1; }")?.kernel("k")?;
        let mut y = Array::from_slice(device, &[0.0f32; 8])?;
        // SAFETY: the whole array has room for every thread.
        let error = unsafe { kernel.launch(Grid::new(1, 5), (&mut y.view_mut().slice(0, ..4)?,)) }.unwrap_err();
        assert!(error.to_string().contains("writes element 4 of argument `y` (number 1), which has 4 elements"), "{error}");
        assert_eq!(y.to_vec()?, [0.0; 8]);
    }

    arrays(device) {
        let x = Array::from_slice(device, &vec![1.0f32; 3 * 33_333])?.reshape([3, 33_333])?;
        assert_eq!((&x + &x)?.sum()?, 199_998.0);
        x.view().transpose().to_contiguous()?;
        for axis in [0, 1] {
            x.sum_over(Some(axis))?;
            x.cumsum(axis)?;
        }
    }

    integrals(device) {
        let y = Array::from_slice(device, &vec![1.0f64; 2 * 16_385])?.reshape([2, 16_385])?;
        integrate::simpson(&y, &Options::new())?;
        integrate::romb(&y, &Options::new())?;
        integrate::cumulative_trapezoid(&y, &Options::new())?;
        integrate::trapezoid_2d(&y, 1.0, 1.0)?;
    }

    sparse_products(device) {
        let matrix = laplacian();
        let (x, mut y) = (Array::from_slice(device, &[1.0f64; 1152])?, Array::<f64>::zeros(device, 1152)?);
        for &layout in Layout::ALL {
            Plan::with_options(device, &matrix, PlanOptions::new().layout(layout))?.multiply(&x, &mut y)?;
        }
        let block = Array::from_slice(device, &[1.0f64; 1152 * 5])?.reshape([1152, 5])?;
        Plan::new(device, &matrix)?.multiply(&block, &mut Array::<f64>::zeros(device, [1152, 5])?)?;
    }

    // Scattered columns are clustered, a long row is cut up, and a band reads column-major vectors in place.
    sparse_products_of_many_vectors(device) {
        let (n, ones) = (4096, vec![1.0f64; 4096 * 16]);
        let rows: Vec<_> = (0..5 * n).map(|at| if at < 4 * n { at / 4 } else { 0 }).collect();
        let columns: Vec<_> = (0..5 * n).map(|at| at * 1237 % 4099 % n).collect();
        let scattered = Plan::new(device, &Matrix::from_triplets([n, n], &rows, &columns, &ones[..5 * n])?)?;
        let x = Array::from_slice(device, &ones)?.reshape([n, 16])?;
        scattered.multiply(&x, &mut Array::<f64>::zeros(device, [n, 16])?)?;

        let rising: Vec<_> = (0..n).collect();
        let band = Plan::new(device, &Matrix::from_triplets([n, n], &rising, &rising, &ones[..n])?)?;
        let (x, mut y) = (Array::<f64>::zeros(device, [2, n])?, Array::<f64>::zeros(device, [2, n])?);
        band.multiply(&x.view().transpose(), &mut y.view_mut().transpose())?;
    }

    sparse_planning(device) {
        let (matrix, options) = (laplacian(), PlanOptions::new());
        let [offsets, columns] = pattern_on(device, &matrix)?;
        let values = |count: usize, period: usize| {
            Array::from_slice(device, &(0..count).map(|at| (1 + at % period) as f64).collect::<Vec<_>>())
        };
        let varied = values(matrix.nnz(), 1000)?;
        for &layout in Layout::ALL {
            let mut plan = Plan::from_csr(matrix.shape(), &offsets, &columns, &varied, options.layout(layout))?;
            plan.replace_values_from(&varied)?;
        }

        // The diagonal, and a first row too long for a slice or a tile.
        let n = 9000;
        let (rows, places): (Vec<_>, Vec<_>) = (0..n).map(|at| (0, at)).chain((1..n).map(|at| (at, at))).unzip();
        let [offsets, columns] = pattern_on(device, &Matrix::from_triplets([n, n], &rows, &places, &vec![1.0f64; 2 * n - 1])?)?;
        let (few, x, mut y) = (values(2 * n - 1, 3)?, values(n, 1)?, Array::<f64>::zeros(device, n)?);
        let mut plan = Plan::from_csr([n, n], &offsets, &columns, &few, options.layout(Layout::Sliced).dictionary(true))?;
        plan.multiply(&x, &mut y)?;
        plan.replace_csr([n, n], &offsets, &columns, &few)?;
        plan.transposed()?;
        // Empty rows get tiles of their own.
        let [offsets, columns] = pattern_on(device, &Matrix::from_triplets([n, n], &rows[..n], &places[..n], &vec![1.0f64; n])?)?;
        Plan::from_csr([n, n], &offsets, &columns, &x, options.layout(Layout::General))?;
        // New values at only some of the positions.
        let [offsets, columns] = pattern_on(device, &Matrix::from_triplets([n, n], &places[..n], &places[..n], &vec![1.0f64; n])?)?;
        let diagonal = values(n, 3)?;
        plan.replace_csr([n, n], &offsets, &columns, &diagonal)?;
        Solver::new().solve(&plan, &x, &mut y, &SolveOptions::new().method(Method::Minres))?;
    }

    sparse_solves(device) {
        let (plan, b) = (Plan::new(device, &laplacian())?, Array::from_slice(device, &[1.0f64; 1152])?);
        let by_method = Method::ALL.iter().map(|&method| SolveOptions::new().method(method));
        for options in by_method.chain([SolveOptions::new().preconditioner(Preconditioner::Amg)]) {
            let mut x = Array::<f64>::zeros(device, 1152)?;
            Solver::new().solve(&plan, &b, &mut x, &options.relative_tolerance(1e-2))?;
        }
    }

    networks(device) {
        let rules: String = (0..14).map(|at| format!("g{at}, g{} & !g{} | g{}\n", (at + 1) % 14, (at + 3) % 14, (at + 7) % 14)).collect();
        for method in [attractors::Method::Sweep, attractors::Method::Sample] {
            Search::new(&Model::parse(&rules)?).method(method).samples(1000).reduce(false).device(device).run()?;
        }
        Stochastic::new(&StochasticModel::parse(&rules, &[])?).runs(300).time(2.0).device(device).run()?;
    }
}
