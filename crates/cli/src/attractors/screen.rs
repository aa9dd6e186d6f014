//! `kernsmith screen`: what each knock-out and over-expression does to a model's phenotypes.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, ensure};
use kernsmith::DeviceId;
use kernsmith::attractors::{Model, Report, Screen, ScreenOptions, SearchSettings};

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

    /// Perturb only these variables [default: all that are not fixed]
    #[arg(long, value_name = "NAME,...")]
    only: Vec<String>,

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
    let files = args.csv.check(args.model.inputs(&args.study), options)?;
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
    let refused = match args.update {
        Update::Synchronous => args.run_synchronous(&model, &screen, &pace, options),
        Update::Asynchronous => args.run_asynchronous(&model, &screen, &pace, options),
    }?;
    ensure!(refused == 0, "{refused} of {rows} rows are past a limit and have no result; each says why");
    Ok(())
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

fn warn(count: usize, screen: &Screen, flaw: &str) {
    if count > 0 {
        output::note(format_args!("warning: {count} of {} rows are {flaw}", screen.row_count()));
    }
}

impl Args {
    fn plan(&self, model: &Model) -> Result<Screen> {
        let mut options = ScreenOptions::new().pairs(self.pairs).conditions(self.study.conditions(model)?);
        if let Some(readout) = self.study.readout(model)? {
            options = options.readout(readout);
        }
        if let Some(names) = study::names(model, "--only", &self.only)? {
            options = options.only(names);
        }
        Ok(Screen::new(model, options)?)
    }

    /// Returns the number of rows that were refused.
    fn run_synchronous(
        &self,
        model: &Model,
        screen: &Screen,
        pace: &Pace,
        options: &Options,
    ) -> Result<usize> {
        let result = interruptible(|cancel| {
            screen.run(|search| search.settings(&pace.next_row()).cancel_token(cancel), pace.follow())
        })??;
        output::print_with(|out| match (options.json, self.csv.is_printed()) {
            (true, _) => result.write_json(&mut *out).and_then(|()| writeln!(out)),
            (_, true) => result.write_csv(out),
            _ => screen_listing::write(out, model, &result),
        })?;
        if let Some(file) = self.csv.file() {
            result.save_csv(file)?;
        }
        self.report.write(model, Report::of_screen(&result))?;
        let sampled = result.rows().filter_map(|row| row.samples()).count();
        warn(sampled, screen, "sampled: their shares are estimates, and phenotypes may be missing");
        Ok(result.rows().filter_map(|row| row.refusal()).count())
    }

    fn run_asynchronous(
        &self,
        model: &Model,
        screen: &Screen,
        pace: &Pace,
        options: &Options,
    ) -> Result<usize> {
        let threads = pace.settings.threads()?;
        let result = interruptible(|cancel| {
            screen.run_asynchronous(
                threads,
                |it| it.limits(None, pace.next_row().time_limit).cancel_token(cancel),
                pace.follow(),
            )
        })??;
        output::print_with(|out| match (options.json, self.csv.is_printed()) {
            (true, _) => result.write_json(&mut *out).and_then(|()| writeln!(out)),
            (_, true) => result.write_csv(out),
            _ => screen_listing::write_asynchronous(out, model, &result),
        })?;
        if let Some(file) = self.csv.file() {
            result.save_csv(file)?;
        }
        self.report.write(model, Report::of_asynchronous_screen(&result))?;
        let refused = result.rows().filter_map(|row| row.refusal()).count();
        let incomplete = result.rows().filter(|row| !row.is_exact()).count() - refused;
        warn(incomplete, screen, "incomplete, and may allow more phenotypes\n  = help: raise `--time-limit`");
        Ok(refused)
    }
}
