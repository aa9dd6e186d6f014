//! A table of drugs: a row for each drug's targets, or a column for each variable as conditions have.

use std::collections::HashMap;

use super::conditions::{self, Cell, Row, is_remarks, names_a_variable, read_level};
use super::text::{Text, quoted};
use crate::error::Result;
use crate::model::Model;
use crate::model::drug::Drug;

#[derive(Clone, Copy, PartialEq)]
enum Column {
    Name,
    Targets,
    Level,
}

fn column(heading: &str) -> Option<Column> {
    match heading.to_lowercase().trim_end_matches('s') {
        "drug" | "name" => Some(Column::Name),
        "target" => Some(Column::Targets),
        "level" => Some(Column::Level),
        _ => None,
    }
}

pub(super) fn read(model: &Model, text: &Text) -> Result<Vec<Drug>> {
    // A drug overrides what is pinned, so nothing can clash.
    let mut model = model.clone();
    model.variables.iter_mut().for_each(|variable| variable.fixed = None);
    let heads_targets = |cell: &str| column(cell) == Some(Column::Targets) && !names_a_variable(&model, cell);
    let rows = conditions::table(text, &heads_targets)?;
    match rows.split_first() {
        Some((header, body)) if header.iter().any(|cell| heads_targets(&cell.value)) => {
            read_targets(&model, text, header, body)
        }
        _ => Ok(conditions::read(&model, text, "drug")?.into_iter().map(Drug).collect()),
    }
}

fn read_targets(model: &Model, text: &Text, header: &[Cell], body: &[Row]) -> Result<Vec<Drug>> {
    let mut places = [None; 3];
    for (place, cell) in header.iter().enumerate() {
        match column(&cell.value).map(|column| places[column as usize].replace(place)) {
            Some(Some(first)) => {
                let cause = format!("a second column for {}", quoted(&cell.value));
                return Err(text.clash(cell.at, cause, header[first].at, "the first"));
            }
            None if !cell.value.is_empty() && !is_remarks(&cell.value) => {
                let cause =
                    format!("expected `drug`, `target`, `level` or `notes`, found {}", quoted(&cell.value));
                return Err(text.error(cell.at, cause));
            }
            _ => {}
        }
    }
    if places[Column::Name as usize].is_none() {
        return Err(text.error(header[0].at, "the header has no column `drug` for the names"));
    } else if body.is_empty() {
        return Err(text.error(text.end(), "the file has a header but no drugs"));
    }
    let width = header.iter().rposition(|cell| !cell.value.is_empty()).map_or(0, |last| last + 1);
    let mut drugs: Vec<Drug> = Vec::new();
    let mut spellings = HashMap::new();
    for row in body {
        if let Some(extra) = row.iter().skip(width).find(|cell| !cell.value.is_empty()) {
            let cause = "this cell is in a column without a heading; a list of targets needs quotes";
            return Err(text.error(extra.at, cause));
        }
        let cell = |column: Column| row.get(places[column as usize]?).filter(|cell| !cell.value.is_empty());
        let (Some(name), Some(targets)) = (cell(Column::Name), cell(Column::Targets)) else {
            return Err(text.error(row[0].at, "each row needs a drug's name and a target"));
        };
        // A slip in one of a drug's rows would split it in two.
        let first = *spellings.entry(name.value.trim_end_matches('.').to_lowercase()).or_insert(name);
        if first.value != name.value {
            let cause = "this name is nearly that of an earlier drug; spell them alike, or more differently";
            return Err(text.clash(name.at, cause.to_owned(), first.at, "the earlier one"));
        }
        let new = Drug::new(&name.value);
        let place = drugs.iter().position(|drug| drug.name() == new.name()).unwrap_or_else(|| {
            drugs.push(new);
            drugs.len() - 1
        });
        let names = model.names_in(&targets.value.replace(';', ","));
        for target in names.map_err(|cause| text.error(targets.at, cause.to_string()))? {
            let level = match cell(Column::Level) {
                Some(cell) => read_level(model, text, model.position(&target)?, cell)?,
                None => None,
            };
            if drugs[place].targets().any(|(earlier, _)| earlier == target) {
                let cause =
                    format!("{} has the target `{target}` twice; give each dose a name", quoted(&name.value));
                return Err(text.error(targets.at, cause));
            }
            drugs[place] = drugs[place].clone().target(target, level.unwrap_or(0));
        }
    }
    Ok(drugs)
}
