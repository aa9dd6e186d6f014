//! A table of conditions, as spreadsheets, R and pandas save it.

use std::collections::HashMap;

use super::text::{Text, quoted};
use crate::error::Result;
use crate::model::Model;
use crate::model::condition::Condition;

/// Headings of free text, with or without a final `s`.
const REMARKS: [&str; 4] = ["note", "comment", "remark", "description"];

/// A cell's value, and its place in the file.
struct Cell<'a> {
    value: String,
    at: &'a str,
}

type Row<'a> = Vec<Cell<'a>>;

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

pub(super) fn read(model: &Model, text: &Text) -> Result<Vec<Condition>> {
    let tables = [b'\t', b';', b','].map(|separator| rows(model, text, separator));
    let fit = |rows: &Vec<Row>| {
        rows.first()
            .map(|header| (header.iter().filter(|cell| names_a_variable(model, cell)).count(), header.len()))
    };
    let rows = tables.into_iter().max_by_key(fit).unwrap_or_default();
    let Some((header, body)) = rows.split_first() else {
        return Err(text.error(
            text.end(),
            "the file is empty: it needs a header of variables, then a row for each condition",
        ));
    };
    let columns = columns(model, text, header, body)?;
    if body.is_empty() {
        return Err(text.error(text.end(), "the file has a header but no conditions"));
    }
    let mut seen = HashMap::new();
    let condition = |row| {
        let (name, condition) = condition(model, text, &columns, row)?;
        match name.and_then(|name: &Cell| Some((name, seen.insert(name.value.clone(), name.at)?))) {
            Some((name, first)) => {
                Err(text.clash(name.at, "a second condition of this name".into(), first, "the first"))
            }
            None => Ok(condition),
        }
    };
    body.iter().map(condition).collect()
}

fn names_a_variable(model: &Model, cell: &Cell) -> bool {
    model.variables.iter().any(|variable| variable.name == cell.value || variable.label() == cell.value)
}

/// The rows from the header on, without empty ones.
fn rows<'a>(model: &Model, text: &Text<'a>, separator: u8) -> Vec<Row<'a>> {
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.content.as_bytes());
    let (mut rows, mut record) = (Vec::new(), csv::StringRecord::new());
    // Reading valid text from memory, in rows of any length, cannot fail.
    while reader.read_record(&mut record).is_ok_and(|more| more) {
        let start = record.position().map_or(0, |position| position.byte() as usize);
        let mut rest = text.content[start..reader.position().byte() as usize].trim_start_matches('\n');
        let cell = |value: &str| {
            let value = value.trim().trim_matches('"');
            let (start, length) = rest.find(value).map_or((0, 0), |start| (start, value.len()));
            let at = &rest[start..start + length];
            rest = &rest[start + length..];
            Cell { value: value.to_owned(), at }
        };
        let row: Row = record.iter().map(cell).collect();
        if row.iter().any(|cell| !cell.value.is_empty()) {
            rows.push(row);
        }
    }
    let is_title = |row: &&Row| {
        let mut filled = row.iter().filter(|cell| !cell.value.is_empty());
        let first = filled.next().filter(|cell| !names_a_variable(model, cell));
        first.is_some_and(|cell| cell.value.starts_with('#') || filled.next().is_none())
    };
    let titles = rows.iter().take_while(is_title).count();
    if titles < rows.len() && rows[titles].iter().any(|cell| names_a_variable(model, cell)) {
        rows.drain(..titles);
    }
    rows
}

fn columns(model: &Model, text: &Text, header: &[Cell], body: &[Row]) -> Result<Vec<Column>> {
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
            Err(_) if ["condition", "name"].contains(&cell.value.to_lowercase().as_str()) => Column::Name,
            Err(_) if REMARKS.contains(&cell.value.to_lowercase().trim_end_matches('s')) => Column::Remarks,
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
                    text.error(cell.at, format!("{unknown} (a column of names can be headed `condition`)"))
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
                let Some(level) = level(&cell.value).map_err(|cause| text.error(cell.at, cause))? else {
                    continue;
                };
                let variable = &model.variables[index];
                if variable.levels > 2 && level == 1 && cell.value.starts_with(char::is_alphabetic) {
                    let cause = format!(
                        "`{}` has {} levels, so give one by its number",
                        variable.label(),
                        variable.levels
                    );
                    return Err(text.error(cell.at, cause));
                }
                model
                    .checked_level(index, level)
                    .and_then(|_| model.check_unopposed(index, level, || "this condition".to_owned()))
                    .map_err(|cause| text.error(cell.at, cause.to_string()))?;
                levels.push((variable, level));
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
