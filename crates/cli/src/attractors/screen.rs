//! `kernsmith screen`: what each knock-out, over-expression or drug does to a model's phenotypes.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, ensure};
use kernsmith::DeviceId;
use kernsmith::attractors::{AnyScreen, Drug, Model, Report, Score, Screen, ScreenOptions, SearchSettings};

use super::{Update, csv, misuse, model, progress, report, screen_listing, search, study};
use crate::interrupt::interruptible;
use crate::options::{DeviceChoice, Options};
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: model::Args,

    /// Whether all variables change together, which gives shares, or one at a time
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
}

pub fn run(args: Args, options: &Options) -> Result<()> {
    if args.update == Update::Asynchronous && args.search.is_synchronous() {
        return Err(misuse("--method, --no-reduce, --samples and --seed are for synchronous update"));
    }
    let mut inputs = args.model.inputs(&args.study);
    inputs.extend(args.drugs.as_deref());
    let files = args.csv.check(inputs, options)?;
    let model = args.model.read()?;
    let screen = args.plan(&model)?;
    args.report.check(&model, &files)?;
    let settings = args.search.settings(options)?;
    if matches!(options.device, DeviceChoice::Named(id) if id != DeviceId::Cpu) {
        output::note("warning: a screen compiles nothing, so it runs on the CPU");
    }
    let rows = screen.row_count();
    args.search.note_limit(rows);
    let pace = Pace { settings, rows, left: AtomicUsize::new(rows) };
    let threads = pace.settings.threads()?;
    let result = interruptible(|cancel| match args.update {
        Update::Synchronous => screen
            .run(|it| it.settings(&pace.next_row()).cancel_token(cancel), pace.follow())
            .map(AnyScreen::Shares),
        Update::Asynchronous => screen
            .run_asynchronous(
                threads,
                |it| it.limits(None, pace.next_row().time_limit).cancel_token(cancel),
                pace.follow(),
            )
            .map(AnyScreen::Asynchronous),
    })??;
    args.write(&model, &result, options)
}

/// How far the screen is, which decides each row's share of a total time limit.
struct Pace {
    settings: SearchSettings,
    rows: usize,
    left: AtomicUsize,
}

impl Pace {
    fn next_row(&self) -> SearchSettings {
        search::next_of(self.left.load(Ordering::Relaxed), &self.settings)
    }

    /// What to call with the number of rows that are done.
    fn follow(&self) -> impl FnMut(usize) {
        let mut meter = progress::Meter::new();
        move |done| {
            self.left.store(self.rows - done, Ordering::Relaxed);
            meter.show_rows(done, self.rows);
        }
    }
}

impl Args {
    fn plan(&self, model: &Model) -> Result<Screen> {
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
        Ok(Screen::new(model, options)?)
    }

    fn write(&self, model: &Model, result: &AnyScreen, options: &Options) -> Result<()> {
        output::print_with(|out| match (options.json, self.csv.is_printed()) {
            (true, _) => result.write_json(&mut *out).and_then(|()| writeln!(out)),
            (_, true) => result.write_csv(out),
            _ => screen_listing::write(out, model, result),
        })?;
        if let Some(file) = self.csv.file() {
            result.save_csv(file)?;
        }
        self.report.write(model, Report::of_any_screen(result))?;
        let (rows, (inexact, refused)) = (result.screen().row_count(), result.flaws());
        let flaw = match self.update {
            Update::Synchronous => Some("sampled: their shares are estimates, and phenotypes may be missing"),
            Update::Asynchronous => {
                Some("incomplete, and may allow more phenotypes\n  = help: raise `--time-limit`")
            }
        };
        if let Some(flaw) = flaw.filter(|_| inexact > 0) {
            output::note(format_args!("warning: {inexact} of {rows} rows are {flaw}"));
        }
        ensure!(refused == 0, "{refused} of {rows} rows are past a limit and have no result; each says why");
        Ok(())
    }
}
