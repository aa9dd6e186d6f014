//! `kernsmith screen`: what each knock-out and over-expression does to a model's phenotypes.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, ensure};
use clap::error::ErrorKind;
use kernsmith::DeviceId;
use kernsmith::attractors::{
    Model, Readout, Report, Screen, ScreenOptions, ScreenResult, ScreenRow, Variable,
};

use super::listing::{estimate, percent, write_model};
use super::states::write_list;
use super::table::Table;
use super::{model, progress, report, search, study};
use crate::destination::check_output;
use crate::figures::{counted, grouped};
use crate::interrupt::interruptible;
use crate::options::{DeviceChoice, Options};
use crate::output;

/// Patterns that the table lists for one row.
const MOST_PATTERNS: usize = 16;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: model::Args,
    #[command(flatten)]
    study: study::Args,

    /// Try every two perturbations too
    #[arg(long)]
    pairs: bool,

    /// Perturb only these variables [default: all that are not fixed]
    #[arg(long, value_name = "NAME,...")]
    only: Vec<String>,

    /// Write CSV to this file, or without one print it in place of the table
    #[arg(long, value_name = "FILE.csv")]
    csv: Option<Option<PathBuf>>,

    #[command(flatten)]
    report: report::Args,
    #[command(flatten)]
    search: search::Args,
}

pub fn run(args: Args, options: &Options) -> Result<()> {
    if options.json && args.csv == Some(None) {
        let message = "--json and --csv would both print; give --csv a file";
        return Err(clap::Error::raw(ErrorKind::ArgumentConflict, message).into());
    }
    let model = args.model.read()?;
    let screen = args.plan(&model)?;
    let mut files = args.model.inputs(&args.study);
    let csv_file = args.csv.as_ref().and_then(Option::as_ref);
    if let Some(file) = csv_file {
        check_output("--csv", file, &files)?;
        files.push(file);
    }
    args.report.check(&model, &files)?;
    let settings = args.search.settings(options)?;
    if matches!(options.device, DeviceChoice::Named(id) if id != DeviceId::Cpu) {
        output::note("warning: a screen compiles nothing, so it runs on the CPU");
    }

    let (mut meter, rows) = (progress::Meter::new(), screen.row_count());
    args.search.note_limit(rows);
    let left = AtomicUsize::new(rows);
    let result = interruptible(|cancel| {
        screen.run(
            |row| {
                row.settings(&search::next_of(left.load(Ordering::Relaxed), &settings)).cancel_token(cancel)
            },
            |done| {
                left.store(rows - done, Ordering::Relaxed);
                meter.show_rows(done, rows);
            },
        )
    })??;
    output::print_with(|out| match (options.json, &args.csv) {
        (true, _) => result.write_json(&mut *out).and_then(|()| writeln!(out)),
        (_, Some(None)) => result.write_csv(out),
        _ => write_listing(out, &model, &result),
    })?;
    if let Some(file) = csv_file {
        result.save_csv(file)?;
    }
    args.report.write(&model, Report::of_screen(&result))?;

    let sampled = result.rows().filter(|row| row.samples().is_some()).count();
    if sampled > 0 {
        output::note(format_args!(
            "warning: {sampled} of {rows} rows are sampled: their shares are estimates, and phenotypes may be missing"
        ));
    }
    let refused = result.rows().filter(|row| row.refusal().is_some()).count();
    ensure!(refused == 0, "{refused} of {rows} rows are past a limit and have no result; each says why");
    Ok(())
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
}

fn write_listing(out: &mut dyn Write, model: &Model, result: &ScreenResult) -> io::Result<()> {
    let readout = result.readout().variables();
    write_model(out, model.variables(), None, Some("synchronous"))?;
    write_list(out, "Readout: ", readout.iter().map(Variable::label))?;
    if *result.readout() == Readout::outputs(model) {
        writeln!(out, "          (the default; --readout NAME,... chooses others)")?;
    }
    let rows: Vec<_> = result.rows().collect();
    let accuracy = match rows.iter().filter(|row| row.is_exact()).count() {
        exact if exact == rows.len() => "all exact".to_owned(),
        exact => format!("{} exact", grouped(exact)),
    };
    writeln!(
        out,
        "Screen:   {}, {accuracy}; shares are of all states, and ~ is oscillating",
        counted(rows.len(), "row")
    )?;
    for rows in rows.chunk_by(|_, next| !next.perturbations().is_empty()) {
        writeln!(out)?;
        if let Some(name) = rows[0].condition() {
            writeln!(out, "Condition: {name}")?;
        }
        let mut table = Table::new("Perturbation", readout, &["Share", "Unperturbed", "Change"]);
        rows.iter().for_each(|row| add_row(&mut table, row));
        table.write(out)?;
    }
    Ok(())
}

fn add_row(table: &mut Table, row: &ScreenRow) {
    let (label, perturbed) = (row.label(), !row.perturbations().is_empty());
    if let Some(refusal) = row.refusal() {
        return table.remark(&label, &format!("refused: {refusal}"));
    }
    let mut changes = row.changes();
    if perturbed && row.is_exact() && row.baseline().is_exact() && row.shift() == Some(0.0) {
        return table.remark(&label, "no change");
    }
    if perturbed && changes.len() > MOST_PATTERNS {
        changes.sort_by(|a, b| b.difference().abs().total_cmp(&a.difference().abs()));
    }
    for (line, change) in changes.iter().take(MOST_PATTERNS).enumerate() {
        let phenotype = change.phenotype();
        let figures = [
            percent(phenotype.fraction()),
            percent(change.unperturbed()),
            format!("{:+.2}", 100.0 * change.difference()),
        ];
        let remark = phenotype
            .interval()
            .map(|interval| format!("sampled, {}", estimate(interval)))
            .unwrap_or_default();
        table.push(
            if line == 0 { &label } else { "" },
            phenotype.pattern(),
            &figures[..if perturbed { 3 } else { 1 }],
            &remark,
        );
    }
    if changes.len() > MOST_PATTERNS {
        table.remark(
            "",
            &format!("and {}; --csv has them all", counted(changes.len() - MOST_PATTERNS, "more pattern")),
        );
    }
}
