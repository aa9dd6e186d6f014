//! A table of conditions, as spreadsheets, R and pandas save it.

use std::collections::HashMap;

use kernsmith_support::table::{self, SPACES, Table};

use super::text::{Text, quoted};
use crate::error::{Error, Result};
use crate::model::Model;
use crate::model::condition::Condition;

/// Headings of free text, with or without a final `s`.
const REMARKS: [&str; 4] = ["note", "comment", "remark", "description"];

/// A cell's value, and its place in the file.
pub(super) struct Cell<'a> {
    pub(super) value: String,
    pub(super) at: &'a str,
}

pub(super) type Row<'a> = Vec<Cell<'a>>;

#[derive(Clone, Copy, PartialEq)]
enum Column {
    Variable(usize),
    Name,
    Remarks,
    /// It has no heading, and must be empty.
    Unused,
}

impl Column {
    fn is_skipped(self) -> bool {
        matches!(self, Self::Remarks | Self::Unused)
    }
}

/// The rows from the header on, which is known by its cells that `is_heading`.
pub(super) fn table<'a>(text: &Text<'a>, is_heading: &dyn Fn(&str) -> bool) -> Result<Vec<Row<'a>>> {
    let unreadable = |cause| Error::Read { path: text.origin.into(), cause };
    let table = Table::open(text.content.as_bytes()).map_err(unreadable)?;
    let fit = |&delimiter: &u8| {
        let head = rows(is_heading, text, table.head(delimiter));
        let header = head.first().map_or(&[][..], |header| header);
        let headings = header.iter().filter(|cell| is_heading(&cell.value)).count();
        (headings, delimiter != SPACES, header.len())
    };
    // A heading such as `Level of A` is no reason to split a table at its spaces.
    let plain = [b'\t', b';', b','].into_iter().max_by_key(fit).filter(|delimiter| fit(delimiter).0 > 0);
    let delimiter = table.declared.or(plain).or([SPACES, b'\t', b';', b','].into_iter().max_by_key(fit));
    let all = table.rows(delimiter.unwrap_or(b',')).collect::<std::io::Result<_>>().map_err(unreadable)?;
    Ok(rows(is_heading, text, all))
}

/// `noun` is what a row is called.
pub(super) fn read(model: &Model, text: &Text, noun: &str) -> Result<Vec<Condition>> {
    let rows = table(text, &|cell| names_a_variable(model, cell))?;
    let Some((header, body)) = rows.split_first() else {
        return Err(text.error(
            text.end(),
            format!("the file is empty: it needs a header of variables, then a row for each {noun}"),
        ));
    };
    let columns = columns(model, text, header, body, noun)?;
    if body.is_empty() {
        return Err(text.error(text.end(), format!("the file has a header but no {noun}s")));
    }
    let mut seen = HashMap::new();
    let condition = |row| {
        let (name, condition) = condition(model, text, &columns, row)?;
        match name.and_then(|name: &Cell| Some((name, seen.insert(name.value.clone(), name.at)?))) {
            Some((name, first)) => {
                Err(text.clash(name.at, format!("a second {noun} of this name"), first, "the first"))
            }
            None => Ok(condition),
        }
    };
    body.iter().map(condition).collect()
}

pub(super) fn is_remarks(heading: &str) -> bool {
    REMARKS.contains(&heading.to_lowercase().trim_end_matches('s'))
}

pub(super) fn names_a_variable(model: &Model, cell: &str) -> bool {
    model.variables.iter().any(|variable| variable.name == cell || variable.label() == cell)
}

/// The rows from the header on, without blank rows, comments and a row of units.
fn rows<'a>(is_heading: &dyn Fn(&str) -> bool, text: &Text<'a>, mut table: Vec<table::Row>) -> Vec<Row<'a>> {
    table.retain(|row| !row.is_blank());
    let names = |row: &table::Row| row.cells().any(|cell| is_heading(cell.trim_matches('"')));
    let is_levels = |row: &table::Row| row.filled().all(|cell| level(cell).is_ok());
    let above_levels = || table.iter().take_while(|row| !is_levels(row));
    let header = above_levels().position(|row| names(row) && !row.is_comment());
    // NumPy writes the header as a comment. A comment may also just mention a variable.
    let commented =
        || above_levels().enumerate().filter(|(_, row)| names(row)).last().map(|(index, _)| index);
    table.drain(..header.or_else(commented).unwrap_or(0));

    let starts: Vec<_> =
        std::iter::once(0).chain(text.content.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let locate = |row: &table::Row| -> Row<'a> {
        let mut rest = &text.content[starts.get(row.line - 1).copied().unwrap_or_default()..];
        let cell = |value: &str| {
            let value = value.trim_matches('"');
            let (start, length) = rest.find(value).map_or((0, 0), |start| (start, value.len()));
            let at = &rest[start..start + length];
            rest = &rest[start + length..];
            Cell { value: value.to_owned(), at }
        };
        row.cells().map(cell).collect()
    };
    let Some((first, body)) = table.split_first() else { return Vec::new() };
    let mut header = locate(first);
    if first.cell(0) == "#" && body.iter().any(|row| row.width() + 1 == first.width() && !row.is_comment()) {
        header.remove(0);
    } else if is_heading(first.cell(0).trim_start_matches(['#', ' '])) {
        header[0].value = first.cell(0).trim_start_matches(['#', ' ']).to_owned();
    }
    // A condition may be named `#1`.
    let (width, has_names) = (header.len(), !is_heading(&header[0].value));
    let is_comment = |row: &table::Row| {
        let has_levels = row.cells().skip(1).any(|cell| level(cell).is_ok());
        row.is_comment() && !(has_names && row.width() >= width && has_levels)
    };
    let is_units = |row: &&table::Row| {
        row.filled().all(|cell| cell.starts_with(['(', '[']))
            && row.cells().zip(&header).any(|(cell, name)| !cell.is_empty() && is_heading(&name.value))
    };
    let body: Vec<_> = body.iter().filter(|row| !is_comment(row)).skip_while(is_units).map(locate).collect();
    std::iter::once(header).chain(body).collect()
}

fn columns(model: &Model, text: &Text, header: &[Cell], body: &[Row], noun: &str) -> Result<Vec<Column>> {
    let mut columns = Vec::new();
    for (place, cell) in header.iter().enumerate() {
        let mut values = body.iter().filter_map(|row| row.get(place)).map(|cell| cell.value.as_str());
        let leading = columns.iter().all(|column| *column == Column::Unused);
        let column = match model.position(&cell.value) {
            Ok(index) => Column::Variable(index),
            Err(_) if cell.value.is_empty() => {
                if leading && values.any(|value| !value.is_empty()) {
                    Column::Name
                } else {
                    Column::Unused
                }
            }
            Err(_) if [noun, "name"].contains(&cell.value.to_lowercase().as_str()) => Column::Name,
            Err(_) if is_remarks(&cell.value) => Column::Remarks,
            // A column of levels under an unknown heading is a typo, not a list of names.
            Err(unknown)
                if !leading || values.clone().any(|value| !value.is_empty() && level(value).is_ok()) =>
            {
                return Err(text.error(cell.at, unknown.to_string()));
            }
            Err(unknown)
                if is_misspelt(model, &cell.value)
                    || values.clone().all(is_a_switch) && values.any(|it| !it.is_empty()) =>
            {
                return Err(
                    text.error(cell.at, format!("{unknown} (a column of names can be headed `{noun}`)"))
                );
            }
            Err(_) => Column::Name,
        };
        match columns.iter().position(|earlier| *earlier == column && !column.is_skipped()) {
            // R and pandas number the rows in a column without a heading.
            Some(first) if header[first].value.is_empty() => columns[first] = Column::Name,
            Some(first) => {
                let cause = format!("a second column for {}", quoted(&cell.value));
                return Err(text.clash(cell.at, cause, header[first].at, "the first"));
            }
            None => {}
        }
        columns.push(column);
    }
    match columns.iter().any(|column| matches!(column, Column::Variable(_))) {
        true => Ok(columns),
        false => Err(text.error(header[0].at, format!("the header names no variable of {}", model.origin))),
    }
}

/// Whether `heading` is a variable's name but for its case, the prefix `v_`, or one slip in a longer name.
fn is_misspelt(model: &Model, heading: &str) -> bool {
    let (name, heading) = (model.nearest(heading).unwrap_or_default().to_lowercase(), heading.to_lowercase());
    let name = name.strip_prefix("v_").filter(|_| !heading.starts_with("v_")).unwrap_or(&name);
    strsim::osa_distance(name, &heading) <= usize::from(heading.len() > 2)
}

fn is_a_switch(value: &str) -> bool {
    ["", "yes", "no", "+", "-"].iter().any(|word| value.eq_ignore_ascii_case(word))
}

/// The cell that names the row, if one does, and the row's condition.
fn condition<'r, 'a>(
    model: &Model,
    text: &Text,
    columns: &[Column],
    row: &'r Row<'a>,
) -> Result<(Option<&'r Cell<'a>>, Condition)> {
    let needed = columns.iter().rposition(|column| !column.is_skipped()).map_or(0, |last| last + 1);
    if row.len() < needed {
        return Err(
            text.error(row[0].at, format!("the header has {needed} cells, but this row has {}", row.len()))
        );
    }
    let (mut name, mut levels) = (None, Vec::new());
    for (place, cell) in row.iter().enumerate().filter(|(_, cell)| !cell.value.is_empty()) {
        match columns.get(place).unwrap_or(&Column::Unused) {
            Column::Name => name = Some(cell),
            Column::Remarks => {}
            Column::Unused => return Err(text.error(cell.at, "this cell is in a column without a heading")),
            &Column::Variable(index) => {
                let level = read_level(model, text, index, cell)?;
                levels.extend(level.map(|level| (&model.variables[index], level)));
            }
        }
    }
    let settings: Vec<_> =
        levels.iter().map(|(variable, level)| format!("{}={level}", variable.label())).collect();
    let unnamed = if settings.is_empty() { "all free".to_owned() } else { settings.join(" ") };
    let named = Condition::new(name.map_or(&unnamed, |cell| &cell.value));
    Ok((
        name,
        levels.into_iter().fold(named, |condition, (variable, level)| condition.fix(&variable.name, level)),
    ))
}

/// The level that `cell` gives the variable at `index`, if it gives one.
pub(super) fn read_level(model: &Model, text: &Text, index: usize, cell: &Cell) -> Result<Option<u32>> {
    let Some(level) = level(&cell.value).map_err(|cause| text.error(cell.at, cause))? else {
        return Ok(None);
    };
    let variable = &model.variables[index];
    if variable.levels > 2 && level == 1 && cell.value.starts_with(char::is_alphabetic) {
        let cause =
            format!("`{}` has {} levels, so give one by its number", variable.label(), variable.levels);
        return Err(text.error(cell.at, cause));
    }
    model
        .checked_level(index, level)
        .and_then(|_| model.check_condition(index, level, || "this condition".to_owned()))
        .map_err(|cause| text.error(cell.at, cause.to_string()))?;
    Ok(Some(level))
}

/// `None` leaves the variable free.
fn level(value: &str) -> std::result::Result<Option<u32>, String> {
    match value.to_ascii_lowercase().as_str() {
        "" | "*" | "na" => Ok(None),
        "false" | "off" => Ok(Some(0)),
        "true" | "on" => Ok(Some(1)),
        // pandas writes `1.0` in a column that has empty cells.
        number => match number.parse::<f64>() {
            Ok(level) if level >= 0.0 && level.fract() == 0.0 => Ok(Some(level as u32)),
            _ => Err(format!(
                "expected a level, which is a whole number from 0 up, or an empty cell; found {}",
                quoted(value)
            )),
        },
    }
}
