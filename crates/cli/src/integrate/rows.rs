//! The rows of a CSV or TSV file, one at a time, and the labels of those that are no samples.

use anyhow::{Result, ensure};
use csv::{ReaderBuilder, StringRecord, Trim};

/// A row and its number, from 1 as in a spreadsheet.
pub type Row = (StringRecord, usize);

/// What spreadsheets and pivot tables call the rows that they add.
const SUMMARIES: [&str; 8] = ["total", "subtotal", "sum", "average", "mean", "median", "min", "max"];

pub struct Rows {
    text: String,
    pub delimiter: u8,
}

impl Rows {
    /// `delimiter` is used if the text shows no other. The text must not hold a NUL.
    pub fn new(source: &str, delimiter: u8) -> Self {
        let mut lines = source.lines().flat_map(|line| line.split('\r')).peekable();
        let declared = lines.next_if(|line| line.len() == 5 && line.starts_with("sep="));
        // The reader would skip a blank line, which in a table of one column is an empty cell.
        let mut text = String::with_capacity(source.len() + 4);
        text.extend(lines.flat_map(|line| [if line.is_empty() { "\"\"" } else { line }, "\n"]));
        // The first delimiter that splits each of the first rows, so that one inside a name does not count.
        let splits = |&delimiter: &u8| {
            let filled = records(&text, delimiter).flatten().filter(|cells| !is_blank(cells));
            filled.take(2).all(|cells| cells.len() > 1)
        };
        let delimiter = declared
            .map(|line| line.as_bytes()[4])
            .or_else(|| b"\t;".iter().copied().find(splits))
            .unwrap_or(delimiter);
        // A last row of our own. The reader takes a quote that is never closed for one cell, which then holds this.
        text.extend(['\0', delimiter.into()]);
        Self { text, delimiter }
    }

    pub fn iter(&self) -> impl Iterator<Item = Result<Row>> {
        let rows = records(&self.text, self.delimiter).zip(1..).map(|(cells, row)| {
            let cells = cells?;
            let is_open = cells.iter().next_back().is_some_and(|cell| cell.contains('\0'));
            ensure!(!is_open, "row {row} opens a quote that is never closed");
            Ok((cells, row))
        });
        rows.filter(|row: &Result<Row>| !row.as_ref().is_ok_and(|(cells, _)| &cells[0] == "\0"))
    }
}

fn records(text: &str, delimiter: u8) -> impl Iterator<Item = csv::Result<StringRecord>> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true).trim(Trim::All);
    builder.from_reader(text.as_bytes()).into_records()
}

pub fn is_blank(cells: &StringRecord) -> bool {
    cells.iter().all(str::is_empty)
}

/// Whether a label such as `Total:` or `Grand Total` marks a row that sums up others.
pub fn is_summary(cell: &str) -> bool {
    let word = cell.trim_end_matches([':', 's', 'S']).rsplit(' ').next().unwrap_or_default();
    SUMMARIES.iter().any(|summary| word.eq_ignore_ascii_case(summary))
}
