//! A stochastic simulation for people: a few of its windows, and how the runs end.

use std::io::{self, Write};

use kernsmith::attractors::{Estimate, TimeCourse, Variable};

use super::listing::{percent, write_model};
use super::table::Table;
use crate::figures::{counted, grouped};

/// The lines of each table. JSON and CSV have all.
const MOST_LINES: usize = 10;
const MOST_WINDOWS: usize = 6;
/// Past this many variables, a pattern is written as the names of those above 0.
const MOST_COLUMNS: usize = 40;
const MOST_CURVES: usize = 40;

pub(super) fn write(out: &mut dyn Write, course: &TimeCourse) -> io::Result<()> {
    write_model(out, course.variables(), None, Some("stochastic"))?;
    let kind = if course.is_discrete() { "discrete" } else { "continuous" };
    write!(
        out,
        "Runs:     {} to time {} in {kind} time, seed {}",
        grouped(course.runs()),
        course.time(),
        course.seed()
    )?;
    if let Some(run) = course.run() {
        let (search, setup) = (run.search.as_secs_f64(), run.setup.as_secs_f64());
        write!(out, ", on {}, {search:.2} s after {setup:.2} s of setup", run.device.id)?;
    }
    writeln!(
        out,
        "\n\nMean levels in {} of {}, by their start",
        counted(course.windows().len(), "window"),
        course.tick()
    )?;
    write_curves(out, course)?;
    writeln!(out, "\nPatterns at the end, with standard errors")?;
    write_shares(out, course.readout().variables(), course.final_phenotypes())?;
    if course.at_fixed_points().fraction() == 0.0 {
        return writeln!(out, "\nNo run reached a fixed point");
    }
    writeln!(out, "\nFixed points, reached by {} of the runs", percent(course.at_fixed_points().fraction()))?;
    write_shares(out, course.variables(), course.fixed_points())
}

fn write_curves(out: &mut dyn Write, course: &TimeCourse) -> io::Result<()> {
    let count = course.windows().len();
    let shown = count.min(MOST_WINDOWS);
    let nth = |step: usize| course.windows().nth(step * (count - 1) / (shown - 1).max(1));
    let windows: Vec<_> = (0..shown).filter_map(nth).collect();
    let starts: Vec<String> = windows.iter().map(|window| window.start().to_string()).collect();
    let mut table = Table::new("variable", &[], &starts.iter().map(String::as_str).collect::<Vec<_>>());
    for (place, variable) in course.watched().enumerate().take(MOST_CURVES) {
        let levels: Vec<String> =
            windows.iter().map(|window| format!("{:.3}", window.mean_level(place))).collect();
        table.push(variable.label(), [""; 0], &levels, "");
    }
    write_with_rest(out, &table, course.watched().len().saturating_sub(MOST_CURVES))
}

fn write_shares<'a>(
    out: &mut dyn Write,
    variables: &[Variable],
    shares: impl ExactSizeIterator<Item = (&'a [u8], Estimate)>,
) -> io::Result<()> {
    let (columns, rest) = (
        if variables.len() > MOST_COLUMNS { &[] } else { variables },
        shares.len().saturating_sub(MOST_LINES),
    );
    let mut table = Table::new("#", columns, &["share", "error"]);
    for (number, (levels, estimate)) in (1..).zip(shares).take(MOST_LINES) {
        let names =
            if columns.len() < variables.len() { above_zero(variables, levels) } else { String::new() };
        let figures = [estimate.fraction(), estimate.error()].map(percent);
        table.push(&format!("{number}"), &levels[..columns.len()], &figures, &names);
    }
    write_with_rest(out, &table, rest)
}

/// The first few variables that are not at 0.
fn above_zero(variables: &[Variable], levels: &[u8]) -> String {
    let name = |(variable, &level): (&Variable, &u8)| match level {
        0 => None,
        1 => Some(variable.label().to_owned()),
        _ => Some(format!("{}={level}", variable.label())),
    };
    match &variables.iter().zip(levels).filter_map(name).collect::<Vec<_>>()[..] {
        [] => "all at 0".to_owned(),
        names if names.len() <= MOST_LINES => names.join(", "),
        names => format!("{} and {} more", names[..MOST_LINES].join(", "), names.len() - MOST_LINES),
    }
}

fn write_with_rest(out: &mut dyn Write, table: &Table, rest: usize) -> io::Result<()> {
    table.write(out)?;
    if rest == 0 { Ok(()) } else { writeln!(out, "and {} more, which --json lists", grouped(rest)) }
}
