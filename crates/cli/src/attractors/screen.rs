//! `kernsmith screen`: what each knock-out, over-expression or drug does to a model's phenotypes.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kernsmith::attractors::{AnyScreen, Drug, Model, Report, Score, Screen, ScreenOptions};

use super::stochastic::StochasticOptions;
use super::{csv, misuse, model, progress, report, screen_listing, search, study};
use crate::interrupt::interruptible;
use crate::options::Options;
use crate::output;

#[derive(clap::Args)]
#[command(mut_arg("seed", |seed| seed.help("The seed of a sample, or of the runs [default: a .cfg file's, or else 0]")))]
pub struct Args {
    #[command(flatten)]
    model: model::Args,

    /// How the variables change
    #[arg(long, value_enum, default_value_t = Update::Synchronous)]
    update: Update,

    #[command(flatten)]
    study: study::Args,

    /// Try every two perturbations too
    #[arg(long)]
    pairs: bool,

    /// Perturb only these variables [default: all that are not fixed, or none beside --drugs]
    #[arg(long, value_name = "NAME,...")]
    only: Vec<String>,

    /// Leave out over-expression
    #[arg(long)]
    knock_outs: bool,

    /// Try the drugs in this table, whose columns are drug, target and level
    #[arg(long, value_name = "FILE.csv")]
    drugs: Option<PathBuf>,

    /// A weighted sum of mean levels to lower, such as 'Growth - 0.5 * Death'; it gives pairs their synergy
    #[arg(long, value_name = "SUM", allow_hyphen_values = true)]
    score: Option<String>,

    #[command(flatten)]
    csv: csv::Args,
    #[command(flatten)]
    report: report::Args,
    #[command(flatten)]
    search: search::Args,
    #[command(flatten, next_help_heading = "Under stochastic update")]
    simulation: StochasticOptions,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Update {
    /// All together, which gives each phenotype's share of all states
    Synchronous,
    /// One at a time, which gives the phenotypes that are possible
    Asynchronous,
    /// One at a time and at random, which gives the share of runs that end in each pattern
    Stochastic,
}

pub fn run(args: Args, options: &Options) -> Result<()> {
    args.check_update()?;
    let mut inputs = args.model.inputs(&args.study);
    inputs.extend(args.drugs.iter().chain(&args.simulation.config).map(PathBuf::as_path));
    let files = args.csv.check(inputs, options)?;
    let (model, result) = match args.update {
        Update::Stochastic => args.simulate(&files, options),
        _ => args.search(&files, options),
    }?;
    args.write(&model, &result, options)
}

impl Args {
    fn check_update(&self) -> Result<()> {
        let Self { search, simulation, .. } = self;
        Err(misuse(match self.update {
            Update::Stochastic if search.chooses_method() || search.limits.is_given() => {
                "--method, --no-reduce, --samples and the time limits are not for stochastic update; --runs and --time set its work"
            }
            Update::Synchronous | Update::Asynchronous if simulation.is_given() => {
                "--config, --runs, --time, --tick, --discrete, --start and --parameter need `--update stochastic`"
            }
            Update::Asynchronous if search.is_synchronous() => {
                "--method, --no-reduce, --samples and --seed are not for asynchronous update"
            }
            _ => return Ok(()),
        }))
    }

    fn search(&self, files: &[&Path], options: &Options) -> Result<(Model, AnyScreen)> {
        let model = self.model.read()?;
        let screen = Screen::new(&model, self.plan(&model)?)?;
        self.report.check(&model, files)?;
        let settings = self.search.settings(options)?;
        options.warn_if_gpu("only a stochastic screen compiles a kernel, so this one runs on the CPU")?;
        let (rows, mut meter) = (screen.row_count(), progress::StudyMeter::new());
        self.search.limits.note(rows);
        let follow = move |done| meter.show_rows(done, rows, "`--fix` or a lower `--time-limit` shortens it");
        let result = interruptible(|cancel| {
            screen.search(self.update == Update::Asynchronous, &settings, cancel, follow)
        })??;
        Ok((model, result))
    }

    fn simulate(&self, files: &[&Path], options: &Options) -> Result<(Model, AnyScreen)> {
        let model = self.simulation.read(&self.model)?;
        let screen = Screen::of_stochastic(&model, self.plan(model.model())?)?;
        self.report.check(model.model(), files)?;
        let (settings, mut meter) =
            (self.simulation.settings(&model, self.search.seed, options)?, progress::StudyMeter::new());
        let rows = screen.row_count();
        let follow = move |done| {
            meter.show_rows(done, rows, "`--only`, fewer `--runs` or a lower `--time` shortens it")
        };
        let result = interruptible(|cancel| {
            screen.run_stochastic(&model, |it| it.settings(&settings).cancel_token(cancel), follow)
        })??;
        Ok((model.model().clone(), AnyScreen::Shares(result)))
    }

    fn plan(&self, model: &Model) -> Result<ScreenOptions> {
        let mut options = ScreenOptions::new()
            .pairs(self.pairs)
            .knock_outs(self.knock_outs)
            .conditions(self.study.conditions(model)?);
        if let Some(file) = &self.drugs {
            options = options.drugs(Drug::read_all(model, file)?);
        }
        if let Some(sum) = &self.score {
            options = options.score(Score::parse(model, sum).with_context(|| format!("--score {sum}"))?);
        }
        if let Some(readout) = self.study.readout(model)? {
            options = options.readout(readout);
        }
        if let Some(names) = study::names(model, "--only", &self.only)? {
            options = options.only(names);
        }
        Ok(options)
    }

    fn write(&self, model: &Model, result: &AnyScreen, options: &Options) -> Result<()> {
        self.csv.print(
            options,
            |out| result.write_json(out),
            |out| result.write_csv(out),
            |out| screen_listing::write(out, model, result),
        )?;
        if let Some(file) = self.csv.file() {
            result.save_csv(file)?;
        }
        self.report.write(model, Report::of_any_screen(result))?;
        let (rows, (inexact, refused)) = (result.screen().row_count(), result.inexact_and_refused());
        let flaw = match self.update {
            Update::Synchronous => Some("sampled: their shares are estimates, and phenotypes may be missing"),
            Update::Asynchronous => Some(
                "incomplete, and may allow more phenotypes\n  = help: raise `--time-limit`, and any `--total-time-limit`",
            ),
            Update::Stochastic => None,
        };
        if let Some(flaw) = flaw.filter(|_| inexact > 0) {
            output::note(format_args!("warning: {inexact} of {rows} rows are {flaw}"));
        }
        ensure!(refused == 0, "{refused} of {rows} rows are past a limit and have no result; each says why");
        Ok(())
    }
}
