//! Refusing rows whose picked cells may be numbers, but which are not one sample each.

use anyhow::{Result, bail, ensure};
use kernsmith_support::table::Row;

use super::cell::{is_missing, is_summary, number, shown};
use super::layout::Layout;

pub struct Guard<'a> {
    layout: &'a Layout,
    delimiter: char,
    decimal_comma: bool,
    /// What each column has held so far.
    above: Vec<Seen>,
    /// The latest row, if it is the only one with an empty first cell.
    unlabelled: Option<usize>,
}

#[derive(Clone, Copy, Default)]
struct Seen {
    number: bool,
    text: bool,
    gap: bool,
    summary: bool,
}

impl<'a> Guard<'a> {
    pub fn new(layout: &'a Layout, delimiter: u8, decimal_comma: bool) -> Self {
        Self { layout, delimiter: delimiter.into(), decimal_comma, above: Vec::new(), unlabelled: None }
    }

    pub fn check(&mut self, row: &Row) -> Result<()> {
        let Layout { header, picked, least_width, .. } = self.layout;
        let (has_rows_above, at) = (!self.above.is_empty(), row.number);
        let beyond = row.cells().skip(header.cells.len()).any(|cell| !cell.is_empty());
        ensure!(
            !beyond && row.width() >= *least_width,
            "row {at} has {} cell(s), but row {1} has {2}; fill in missing cells, pass --skip-rows {1} if row {1} is \
             a title, or pass --decimal-comma if its numbers look like 1,5",
            row.width(),
            header.row,
            header.cells.len()
        );
        self.above.resize(header.cells.len(), Seen::default());
        self.unlabelled = (has_rows_above && row.cell(0).is_empty() && !self.above[0].gap).then_some(at);
        let is_number = |cell: &str| number(cell, self.decimal_comma).is_some();
        for (column, (cell, seen)) in row.cells().zip(&mut self.above).enumerate() {
            if cell.is_empty() {
                seen.gap = true;
            } else if picked.contains(&column) || is_number(cell) {
                seen.number = true;
            } else {
                // A column of kinds may say `sum` on any row, and one of notes may say anything.
                let (is_summary, is_label) = (is_summary(cell), row.cells().take(column).all(str::is_empty));
                let announces = is_summary && !seen.summary && (is_label || (seen.number && !seen.text));
                let is_word = cell.starts_with(char::is_alphabetic) && !is_missing(cell);
                let replaces_number = column == 0 && seen.number && !seen.text && is_word;
                ensure!(
                    !(has_rows_above && (announces || replaces_number)),
                    "row {at} says {}, so it is not a sample; delete that row",
                    shown(cell)
                );
                let is_row = |line: &str| {
                    let cell = line.split(self.delimiter).nth(picked[0]);
                    line.contains(self.delimiter) && cell.is_some_and(|cell| is_number(cell.trim()))
                };
                ensure!(
                    !cell.lines().skip(1).any(is_row),
                    "a quote in row {at} takes in the rows below it; close it"
                );
                (seen.text, seen.summary) = (true, seen.summary || is_summary);
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        if let Some(row) = self.unlabelled {
            bail!(
                "row {row} alone has an empty first cell, as a row of totals would; fill it in or delete that row"
            );
        }
        Ok(())
    }
}
