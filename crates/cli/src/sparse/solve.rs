//! `kernsmith solve`: a sparse system, by the iterative method that suits it.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use kernsmith::sparse::{
    AmgOptions, Choice, Error, Failure, Method, Plan, Preconditioner, Report, SolveOptions, Solver, Unsolved,
};
use kernsmith::{CancelToken, Device, DeviceId, DynArray};

use super::MatrixArgs;
use super::progress::Meter;
use super::vector::{Vector, save_or_print};
use crate::arrays::check_out;
use crate::figures::{counted, grouped, number};
use crate::interrupt::interruptible;
use crate::options::{Options, parse_count, parse_limit};

/// With fewer entries, the CPU is usually done before a GPU has started.
const WORTH_A_GPU: usize = 2_000_000;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    matrix: MatrixArgs,

    /// The right-hand side [default: all ones]
    #[arg(long, value_name = "b.npy|.mtx|.csv")]
    b: Option<PathBuf>,

    /// The starting guess [default: all zeros]
    #[arg(long, value_name = "x.npy|.mtx|.csv")]
    x0: Option<PathBuf>,

    /// Stop once |b - A x| is at most this share of |b| [default: 1e-8, or 1e-5 with --single]
    #[arg(long, visible_alias = "rtol", value_parser = parse_tolerance, allow_hyphen_values = true)]
    tol: Option<f64>,

    /// Also stop once |b - A x| is at most this [default: 0]
    #[arg(long, value_parser = parse_tolerance, allow_hyphen_values = true)]
    atol: Option<f64>,

    /// The most iterations [default: ten for each row, or for gmres ten restarts for each row]
    #[arg(long, value_name = "N", value_parser = parse_limit::<usize>)]
    max_iter: Option<usize>,

    /// The iterative method. `auto` chooses from the matrix
    #[arg(long, default_value_t = Method::Auto, value_parser = PossibleValuesParser::new(Method::ALL.iter().map(|it| it.name())).try_map(|it| it.parse::<Method>()))]
    method: Method,

    /// The iterations after which gmres starts again. It keeps a vector for each [default: 20]
    #[arg(long, value_name = "N", value_parser = parse_count::<usize>)]
    restart: Option<usize>,

    /// What to use in place of the matrix's inverse [default: jacobi, or none if `auto` finds a zero on the diagonal]
    #[arg(long, value_parser = PossibleValuesParser::new(Preconditioner::ALL.iter().map(|it| it.name())).try_map(|it| it.parse::<Preconditioner>()))]
    preconditioner: Option<Preconditioner>,

    /// For amg, which this implies: the vectors that the matrix nearly takes to zero, as columns [default: constants]
    #[arg(long, value_name = "B.npy|.mtx")]
    near_null_space: Option<PathBuf>,

    /// For amg in elasticity, which this implies: the position of each node, as a row of 2 or 3
    #[arg(long, value_name = "X.npy|.mtx", conflicts_with = "near_null_space")]
    coordinates: Option<PathBuf>,

    /// Save the solution here, in place of printing it. After a failure, it gets the best iterate
    #[arg(long, value_name = "x.npy|.mtx|.csv")]
    out: Option<PathBuf>,
}

impl Args {
    /// Refuses the flags that would have no effect.
    fn check(&self) -> Result<(), clap::Error> {
        let message = if self.restart.is_some() && !matches!(self.method, Method::Auto | Method::Gmres) {
            "--restart is for --method gmres or auto"
        } else if self.for_multigrid().is_some()
            && self.preconditioner.is_some_and(|it| it != Preconditioner::Amg)
        {
            "--near-null-space and --coordinates are for --preconditioner amg"
        } else {
            return Ok(());
        };
        Err(clap::Error::raw(ErrorKind::ArgumentConflict, message))
    }

    /// What was not given keeps the library's default.
    fn settings(&self, cpu: &Device) -> Result<SolveOptions> {
        let mut settings = SolveOptions::new().method(self.method).final_values(true);
        if let Some(tolerance) = self.tol {
            settings = settings.relative_tolerance(tolerance);
        }
        if let Some(tolerance) = self.atol {
            settings = settings.absolute_tolerance(tolerance);
        }
        if let Some(limit) = self.max_iter {
            settings = settings.max_iterations(limit);
        }
        if let Some(iterations) = self.restart {
            settings = settings.restart(iterations);
        }
        if let Some(preconditioner) = self.preconditioner {
            settings = settings.preconditioner(preconditioner);
        }
        let Some(path) = self.for_multigrid() else { return Ok(settings) };
        let (columns, values) = Vector::read_table(path, cpu)?;
        let given =
            if self.coordinates.is_some() { AmgOptions::coordinates } else { AmgOptions::near_null_space };
        Ok(settings.preconditioner(Preconditioner::Amg).amg(given(AmgOptions::new(), columns, &values)))
    }

    fn for_multigrid(&self) -> Option<&Path> {
        self.near_null_space.as_deref().or(self.coordinates.as_deref())
    }

    /// What to try after `failure`, in terms of flags. Without any, the library's advice stands.
    fn help(&self, failure: Failure, choice: &Choice, plan: &Plan) -> Option<String> {
        let needs_symmetry =
            matches!(choice.method, Method::Cg | Method::Minres) && self.method != Method::Auto;
        if needs_symmetry
            && failure != Failure::NotFinite
            && let Some([i, j]) = plan.matrix().asymmetry().map(|position| position.map(|index| index + 1))
        {
            return Some(format!(
                "cg and minres need a symmetric or Hermitian matrix, but ({i}, {j}) does not mirror ({j}, {i}); \
                 drop --method"
            ));
        }
        let or_double = if self.matrix.single { ", or drop --single" } else { "" };
        let or_amg = if choice.preconditioner == Some(Preconditioner::Amg) {
            ""
        } else {
            ", or try --preconditioner amg"
        };
        Some(match failure {
            Failure::IterationLimit => format!("raise --max-iter or --tol{or_double}{or_amg}"),
            Failure::Stalled => format!("raise --tol{or_double}"),
            Failure::NotPositiveDefinite | Failure::DiagonalNotPositive { .. } => {
                "try --method minres".into()
            }
            Failure::ZeroDiagonal { .. } => "try --preconditioner none".into(),
            Failure::Breakdown | Failure::Diverged | Failure::PreconditionerNotDefinite => {
                "try --method gmres".into()
            }
            Failure::Stagnated => {
                format!(
                    "try --method gmres with a larger --restart{or_amg}; if the matrix is singular, b must be in its range"
                )
            }
            _ => return None,
        })
    }
}

fn parse_tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|it| (0.0..f64::INFINITY).contains(it))
        .ok_or("expected a number from 0 up, such as 1e-8")
}

pub fn run(args: Args, options: &Options) -> Result<()> {
    args.check()?;
    // The starting guess may be replaced, which is how a solve is continued.
    check_out(args.out.as_deref(), [Some(&*args.matrix.matrix), args.b.as_deref(), args.for_multigrid()])?;
    let (plan, solver, x, outcome) = interruptible(|cancel| solve(&args, options, cancel))??;
    let choice = solver.choice().expect("the solve began");
    let Report { iterations, residual, relative_residual, .. } =
        outcome.as_ref().map_or_else(|it| it.report, |it| *it);
    let mut document = args.matrix.document(&plan);
    document["method"] = choice.method.name().into();
    document["preconditioner"] = choice.preconditioner.map(Preconditioner::name).into();
    document["reason"] = choice.reason.as_str().into();
    document["converged"] = outcome.is_ok().into();
    document["iterations"] = iterations.into();
    document["residual"] = number(residual);
    document["relative_residual"] = number(relative_residual);
    let levels = solver.multigrid().filter(|_| args.matrix.explain);
    if let Some(levels) = levels {
        document["multigrid"] = serde_json::json!(levels);
    }
    let levels = levels.map_or(String::new(), |levels| format!("\n{levels}"));
    let text = format!(
        "{}\nmethod:  {choice}{levels}\nresult:  {} after {}, with a true residual of {residual:.2e} ({relative_residual:.2e} of |b|)",
        args.matrix.heading(&plan),
        if outcome.is_ok() { "converged" } else { "not converged" },
        counted(iterations, "iteration"),
    );
    save_or_print("x", &x, args.out.as_deref(), options.json, document, &text)?;
    let Err(unsolved) = outcome else { return Ok(()) };
    let message = unsolved.to_string();
    let (cause, advice) = message.split_once("\n  = help: ").expect("the library gives advice");
    let help = args.help(unsolved.failure, choice, &plan).unwrap_or(advice.into());
    let saved =
        args.out.map_or(String::new(), |out| format!("\n  = note: {} holds the best iterate", out.display()));
    bail!("{cause}{saved}\n  = help: {help}")
}

type Outcome = Result<Report, Box<Unsolved>>;

fn solve(args: &Args, options: &Options, cancel: &CancelToken) -> Result<(Plan, Solver, DynArray, Outcome)> {
    let cpu = options.device_options().open(DeviceId::Cpu)?;
    let settings = args.settings(&cpu)?.cancel_token(cancel);
    let matrix = args.matrix.read(&cpu)?;
    let ([rows, columns], worth_a_gpu) = (matrix.shape(), matrix.nnz() >= WORTH_A_GPU);
    let b = Vector::read(args.b.as_deref(), rows, 1.0, &cpu)?;
    let guess = Vector::read(args.x0.as_deref(), columns, 0.0, &cpu)?;
    let plan = args.matrix.plan(matrix, &[&b, &guess], cpu, worth_a_gpu, options)?;
    let (device, dtype) = (plan.device(), plan.matrix().dtype());
    let (b, mut x) = (b.upload(device, dtype)?, guess.upload(device, dtype)?);

    let tolerance = settings.relative_tolerance_for(dtype);
    let mut meter = Meter::new();
    let show = |now: &Report| {
        let status = || {
            format!("iteration {}, relative residual {:.2e}", grouped(now.iterations), now.relative_residual)
        };
        meter.show(now.relative_residual.ln() / tolerance.ln(), status);
    };
    let mut solver = Solver::new();
    let outcome = match solver.solve_with_progress(&plan, &b, &mut x, &settings, show) {
        Err(Error::Unsolved(unsolved)) => Err(unsolved),
        other => Ok(other?),
    };
    Ok((plan, solver, x, outcome))
}
