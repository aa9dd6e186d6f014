//! Choosing what separates a table's cells.

use kernsmith_support::table::{SPACES, Table};

use super::Format;
use super::cell::is_value;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Delimiter {
    #[value(alias = ",")]
    Comma,
    #[value(alias = ";")]
    Semicolon,
    Tab,
    #[value(alias = "|")]
    Bar,
    #[value(alias = " ")]
    Space,
}

/// How many values a delimiter sets free in the first rows.
#[derive(Clone, Copy)]
struct Score {
    delimiter: u8,
    values: usize,
    rows_with_values: usize,
    splits_all: bool,
}

pub fn choose(table: &Table, format: &Format) -> u8 {
    if let Some(delimiter) = format.delimiter.map(|it| b",;\t| "[it as usize]).or(table.declared) {
        return delimiter;
    }
    let default = if format.decimal_comma { b';' } else { b',' };
    let score = |delimiter| {
        let mut rows = table.head(delimiter);
        rows.retain(|row| row.number > format.skip_rows && !row.is_blank());
        if !rows.iter().all(|row| row.is_comment()) {
            rows.retain(|row| !row.is_comment() || row.cells().skip(1).any(is_value) && row.width() > 1);
        }
        let splits_all = !rows.is_empty() && rows.iter().all(|row| row.width() > 1);
        rows.retain(|row| match delimiter {
            // Commas can do both jobs only where the numbers are in quotes.
            b',' if format.decimal_comma => row.cells().any(|cell| cell.contains(',') && is_value(cell)),
            _ => !row.is_comment() && (row.width() > 1 || delimiter == default),
        });
        let counts = rows.iter().map(|row| row.cells().filter(|cell| is_value(cell)).count());
        let (values, rows_with_values) = counts.fold((0, 0), |(all, rows), it| (all + it, rows + it.min(1)));
        Score { delimiter, values, rows_with_values, splits_all }
    };
    let [tab, semicolon] = [b'\t', b';'].map(score);
    if let Some(score) = [tab, semicolon].iter().find(|score| score.splits_all) {
        return score.delimiter;
    }
    // The last of equals wins, since `0,5;1,5` has two values either way.
    let usual =
        [score(b','), semicolon, tab].into_iter().filter(|it| it.values > 0).max_by_key(|it| it.values);
    // Notes and titles have spaces too, so these must do much better.
    let needed = 2 * usual.map_or(0, |score| score.rows_with_values);
    let rare = [b'|', SPACES].into_iter().map(score).filter(|score| score.rows_with_values > needed);
    let rare = rare.rev().max_by_key(|score| score.values);
    rare.or(usual).map_or(default, |score| score.delimiter)
}
