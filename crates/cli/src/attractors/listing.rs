//! The attractors of a model as text for a person to read.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::Duration;

use console::{Alignment, measure_text_width, pad_str};
use indicatif::HumanDuration;
use kernsmith::attractors::{Attractor, Landscape, Sampling, Variable};

use crate::figures::{counted, grouped};

const LINE_WIDTH: usize = 100;
/// A cycle of more states than this is shortened.
const LONGEST_WHOLE_CYCLE: usize = 400;
const SHORTENED_TO: usize = 60;

pub(super) fn write(out: &mut dyn Write, landscape: &Landscape) -> io::Result<()> {
    write_summary(out, landscape)?;
    for (number, attractor) in (1..).zip(landscape.attractors()) {
        let kind = match attractor.period() {
            1 => "fixed point".to_owned(),
            period => format!("cycle of {}", counted(period, "state")),
        };
        let share = percent(attractor.fraction());
        let basin = match (attractor.basin(), attractor.interval()) {
            (Some(basin), _) => format!("{} ({share})", counted(basin, "state")),
            (_, interval) => {
                let (low, high) = interval.unwrap_or((0.0, 1.0));
                format!("about {share} (95% interval {:.4}% to {:.4}%)", 100.0 * low, 100.0 * high)
            }
        };
        writeln!(out, "\nAttractor {number}: {kind}, basin {basin}")?;
        write_states(out, landscape.variables(), attractor)?;
    }
    Ok(())
}

fn write_summary(out: &mut dyn Write, landscape: &Landscape) -> io::Result<()> {
    let variables = landscape.variables();
    let levels = variables.iter().map(Variable::levels).max().unwrap_or(0);
    let (count, states) = (counted(variables.len(), "variable"), counted(landscape.states(), "state"));
    writeln!(out, "Model:    {count} of {levels} levels, {states}, synchronous update")?;

    let names =
        |chosen: fn(&Variable) -> bool| variables.iter().filter(move |v| chosen(v)).map(Variable::name);
    write_list(out, "Inputs:  ", names(Variable::is_input))?;
    write_list(out, "Stepwise:", names(Variable::is_stepwise))?;
    write_list(
        out,
        "Fixed:   ",
        variables.iter().filter_map(|v| Some(format!("{}={}", v.name(), v.fixed()?))),
    )?;

    write!(out, "Search:   {}", landscape.method())?;
    if let Some(run) = landscape.run() {
        let (search, setup) = (run.search.as_secs_f64(), run.setup.as_secs_f64());
        write!(out, " on {}, {search:.2} s after {setup:.2} s of setup", run.device.id)?;
    }
    let fixed_points = landscape.attractors().filter(|attractor| attractor.period() == 1).count();
    let cycles = counted(landscape.attractors().len() - fixed_points, "cycle");
    write!(out, "\nFound:    {} and {cycles}", counted(fixed_points, "fixed point"))?;
    match landscape.sampling() {
        None => writeln!(out, ", with exact basins"),
        Some(sampling) => writeln!(out, "\nCaution:  {}", caveat(sampling).join("\n          ")),
    }
}

/// What a sampled result does not say, and what an exact one would take.
pub(super) fn caveat(sampling: &Sampling) -> [String; 2] {
    const YEAR: f64 = 365.25 * 86_400.0;
    let time = match sampling.sweep_seconds {
        seconds if seconds < 1000.0 * YEAR => {
            HumanDuration(Duration::from_secs_f64(seconds.max(1.0))).to_string()
        }
        seconds => format!("{:.0e} years", (seconds / YEAR).min(f64::MAX)),
    };
    let (samples, seed) = (counted(sampling.samples, "random state"), sampling.seed);
    [
        format!(
            "not exact: basins are estimated from {samples} (seed {seed}), and attractors may be missing"
        ),
        format!(
            "an exact sweep would take about {time}; `--fix` or a higher `--time-limit` may give an exact answer"
        ),
    ]
}

/// The steady variables by level, then a row for each of the others with a column for each step.
fn write_states(out: &mut dyn Write, variables: &[Variable], attractor: Attractor) -> io::Result<()> {
    let period = attractor.period();
    let shown: Vec<Vec<u8>> =
        attractor.cycle().take(if period > LONGEST_WHOLE_CYCLE { SHORTENED_TO } else { period }).collect();
    let mut oscillates = vec![false; variables.len()];
    for state in attractor.cycle() {
        oscillates.iter_mut().zip(state.iter().zip(&shown[0])).for_each(|(flag, (a, b))| *flag |= a != b);
    }

    let mut steady = BTreeMap::<u8, Vec<&str>>::new();
    let mut rows = Vec::new();
    for (index, variable) in variables.iter().enumerate() {
        match oscillates[index] {
            true => rows.push((variable.name(), index)),
            false => steady.entry(shown[0][index]).or_default().push(variable.name()),
        }
    }
    for (level, names) in steady {
        write_list(out, &format!("  at {level}:"), names.into_iter())?;
    }
    if period == 1 {
        return Ok(());
    }

    let label_width = rows.iter().map(|(name, _)| measure_text_width(name)).fold("step".len(), usize::max);
    let width =
        shown.iter().flatten().map(|&level| level.into()).fold(shown.len(), usize::max).to_string().len();
    let per_line = (LINE_WIDTH.saturating_sub(label_width + 2) / (width + 1)).max(10);
    for (first, states) in (1..).step_by(per_line).zip(shown.chunks(per_line)) {
        let mut write_row = |label, cells: &mut dyn Iterator<Item = usize>| {
            let cells: String = cells.map(|cell| format!(" {cell:width$}")).collect();
            writeln!(out, "  {}{cells}", pad_str(label, label_width, Alignment::Left, None))
        };
        write_row("step", &mut (first..first + states.len()))?;
        for &(name, index) in &rows {
            write_row(name, &mut states.iter().map(|state| state[index].into()))?;
        }
    }
    if shown.len() < period {
        writeln!(
            out,
            "  shortened to the first {} of {} states; --json has them all",
            shown.len(),
            grouped(period)
        )?;
    }
    Ok(())
}

/// The words after a label, wrapped under the first. Nothing is written if there are none.
fn write_list(
    out: &mut dyn Write,
    label: &str,
    words: impl Iterator<Item = impl AsRef<str>>,
) -> io::Result<()> {
    let mut column = None;
    for word in words {
        let (word, width) = (word.as_ref(), 1 + measure_text_width(word.as_ref()));
        match column {
            None => write!(out, "{label}")?,
            Some(used) if used + width > LINE_WIDTH => write!(out, "\n{:1$}", "", label.len())?,
            Some(_) => {}
        }
        write!(out, " {word}")?;
        column = Some(column.filter(|used| used + width <= LINE_WIDTH).unwrap_or(label.len()) + width);
    }
    column.map_or(Ok(()), |_| writeln!(out))
}

/// Never rounds a part up to the whole or down to nothing.
fn percent(fraction: f64) -> String {
    match 100.0 * fraction {
        share if share < 0.01 => "under 0.01%".to_owned(),
        share if share > 99.99 && fraction < 1.0 => "over 99.99%".to_owned(),
        share => format!("{share:.2}%"),
    }
}
