//! Results as CSV, and the cells that they share.

mod listing;
mod screen;
mod time_course;

use std::collections::HashSet;
use std::io;

use crate::model::Variable;
use crate::study::readout::Behaviour;

/// A table whose columns are some names, then one for each variable, then some figures.
struct Table {
    writer: csv::Writer<Vec<u8>>,
    /// The columns after the names.
    columns: usize,
}

impl Table {
    /// A variable that is called like another column is marked, as in Python's tables.
    fn new(names: &[&str], variables: &[Variable], figures: &[&str]) -> io::Result<Self> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        let mut taken: HashSet<String> = names.iter().chain(figures).map(|&it| it.to_owned()).collect();
        let heading = |variable: &Variable| {
            let mut heading = as_text(variable.label());
            while !taken.insert(heading.clone()) {
                heading += " (variable)";
            }
            heading
        };
        let labels: Vec<_> = variables.iter().map(heading).collect();
        let labels = labels.iter().map(String::as_str);
        writer.write_record(names.iter().copied().chain(labels).chain(figures.iter().copied()))?;
        Ok(Self { writer, columns: variables.len() + figures.len() })
    }

    /// Writes each line between `names` and `last`. Without any, one of empty cells still gives those.
    fn add(
        &mut self,
        names: &[&str],
        lines: impl IntoIterator<Item = Vec<String>>,
        last: &[&str],
    ) -> io::Result<()> {
        let names: Vec<_> = names.iter().copied().map(as_text).collect();
        let mut lines = lines.into_iter().peekable();
        let blank = lines.peek().is_none().then(|| vec![String::new(); self.columns - last.len()]);
        for line in lines.chain(blank) {
            let cells = names.iter().chain(&line).map(String::as_str);
            self.writer.write_record(cells.chain(last.iter().copied()))?;
        }
        Ok(())
    }

    /// The csv crate would hide the kind of a failed write, by which a closed pipe is known.
    fn finish(self, mut writer: impl io::Write) -> io::Result<()> {
        writer.write_all(&self.writer.into_inner().map_err(csv::IntoInnerError::into_error)?)
    }
}

/// Every digit, with an exponent where the number is tiny or huge.
fn number(value: Option<f64>) -> String {
    value.map(|value| format!("{value:?}")).unwrap_or_default()
}

fn pattern_cells(pattern: &[Behaviour], unsteady: &str) -> Vec<String> {
    pattern
        .iter()
        .map(|it| it.level().map_or_else(|| unsteady.to_owned(), |level| level.to_string()))
        .collect()
}

/// A spreadsheet would run a name that starts like a formula; an apostrophe keeps it text.
fn as_text(name: &str) -> String {
    if name.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{name}") } else { name.to_owned() }
}
