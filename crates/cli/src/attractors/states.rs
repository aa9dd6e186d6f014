//! A run of states as text, and the wrapped lists of names that it uses.

use std::collections::BTreeMap;
use std::io::{self, Write};

use console::{Alignment, measure_text_width, pad_str};
use kernsmith::attractors::Variable;

use crate::figures::grouped;

const LINE_WIDTH: usize = 100;
/// A cycle or path of more states than this is shortened.
const LONGEST_WHOLE: usize = 400;
const SHORTENED_TO: usize = 60;
/// So is one whose table would have more cells than this, down to a few states.
const MOST_CELLS: usize = 40_000;
const FEWEST_SHOWN: usize = 10;

/// The steady variables by level, then a row for each of the others with a column for each step.
pub(super) fn write_states(
    out: &mut dyn Write,
    variables: &[Variable],
    states: impl ExactSizeIterator<Item = Vec<u8>> + Clone,
    first_step: usize,
) -> io::Result<()> {
    let count = states.len();
    let mut shown: Vec<Vec<u8>> =
        states.clone().take(if count > LONGEST_WHOLE { SHORTENED_TO } else { count }).collect();
    let mut oscillates = vec![false; variables.len()];
    for state in states {
        oscillates.iter_mut().zip(state.iter().zip(&shown[0])).for_each(|(flag, (a, b))| *flag |= a != b);
    }

    let mut steady = BTreeMap::<u8, Vec<&str>>::new();
    let mut rows = Vec::new();
    for (index, variable) in variables.iter().enumerate() {
        match oscillates[index] {
            true => rows.push((variable.label(), index)),
            false => steady.entry(shown[0][index]).or_default().push(variable.label()),
        }
    }
    for (level, names) in steady {
        write_list(out, &format!("  at {level}:"), names.into_iter())?;
    }
    if count == 1 {
        return Ok(());
    }
    shown.truncate((MOST_CELLS / rows.len().max(1)).max(FEWEST_SHOWN));

    let label_width = rows.iter().map(|(name, _)| measure_text_width(name)).fold("step".len(), usize::max);
    let width = shown
        .iter()
        .flatten()
        .map(|&level| level.into())
        .fold(first_step + shown.len() - 1, usize::max)
        .to_string()
        .len();
    let per_line = (LINE_WIDTH.saturating_sub(label_width + 2) / (width + 1)).max(10);
    for (first, states) in (first_step..).step_by(per_line).zip(shown.chunks(per_line)) {
        let mut write_row = |label, cells: &mut dyn Iterator<Item = usize>| {
            let cells: String = cells.map(|cell| format!(" {cell:width$}")).collect();
            writeln!(out, "  {}{cells}", pad_str(label, label_width, Alignment::Left, None))
        };
        write_row("step", &mut (first..first + states.len()))?;
        for &(name, index) in &rows {
            write_row(name, &mut states.iter().map(|state| state[index].into()))?;
        }
    }
    if shown.len() < count {
        writeln!(
            out,
            "  shortened to the first {} of {} states; --json has them all",
            shown.len(),
            grouped(count)
        )?;
    }
    Ok(())
}

/// The words after a label, wrapped under the first. Nothing is written if there are none.
pub(super) fn write_list(
    out: &mut dyn Write,
    label: &str,
    words: impl Iterator<Item = impl AsRef<str>>,
) -> io::Result<()> {
    // Without the type, the recursive `Add` of sprs overflows inference wherever that crate is linked.
    let mut column: Option<usize> = None;
    for word in words {
        let quote = if word.as_ref().contains(' ') { "\"" } else { "" };
        let word = format!("{quote}{}{quote}", word.as_ref());
        let width = 1 + measure_text_width(&word);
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
