//! The names of a table's columns, and finding a column by its name or number.

use anyhow::{Result, bail};
use kernsmith_support::table::Row;

use super::cell::listed;
use super::time::is_clock;

/// The row that names the columns, or without one the first row of samples.
#[derive(Clone)]
pub struct Header {
    pub cells: Vec<String>,
    pub row: usize,
    pub has_names: bool,
}

impl Header {
    pub fn new(row: &Row, has_names: bool) -> Self {
        Self { cells: row.cells().map(str::to_owned).collect(), row: row.number, has_names }
    }

    /// Names that are aligned by spaces may hold spaces. They are split so as to match the cells of `sample`.
    pub fn aligned(row: &Row, sample: &Row) -> Self {
        let mut words = Self::new(row, true);
        if words.cells.len() != sample.width() && row.cell(0) == "#" {
            words.cells.remove(0);
        }
        let mut with_units: Vec<String> = Vec::new();
        for word in &words.cells {
            match with_units.last_mut() {
                Some(name) if word.starts_with(['(', '[']) => *name = format!("{name} {word}"),
                _ => with_units.push(word.clone()),
            }
        }
        let text = row.text.trim_start_matches(['#', ' ']).replace('\t', "  ");
        let by_gaps =
            text.split("  ").map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned).collect();
        let splits = [words.cells.clone(), by_gaps, with_units];
        let fitting = |width| splits.iter().find(|cells| cells.len() == width).cloned();
        // A date and its time are two cells under one name.
        let over_time = || {
            let date = sample.cells().skip(1).position(is_clock)?;
            let mut cells = fitting(sample.width() - 1)?;
            cells.insert(date, String::new());
            Some(cells)
        };
        // pandas leaves the place above its index blank, and R names no column of quoted row names.
        let over_index = || {
            let indent = |line: &str| line.len() - line.trim_start().len();
            let is_blank_above = indent(&row.text) > indent(&sample.text) + sample.cell(0).len();
            let are_quoted = row.text.starts_with('"') && sample.text.starts_with('"');
            let cells = fitting(sample.width().checked_sub(1)?).filter(|_| is_blank_above || are_quoted)?;
            Some([vec![String::new()], cells].concat())
        };
        words.cells = fitting(sample.width()).or_else(over_time).or_else(over_index).unwrap_or(words.cells);
        words
    }

    /// The columns named `pick`. The case of a name matters only to tell two apart.
    pub fn named(&self, pick: &str) -> Vec<usize> {
        let matching = |spelling: fn(&str) -> String| -> Vec<_> {
            let is_match = |&index: &usize| spelling(&self.cells[index]) == spelling(pick.trim());
            (0..self.cells.len()).filter(|_| self.has_names).filter(is_match).collect()
        };
        let uncommented = |name: &str| name.trim_start_matches(['#', ' ']).trim_matches('"').to_lowercase();
        let mut spellings: Vec<fn(&str) -> String> = vec![str::to_owned, str::to_lowercase];
        if position(pick).is_none() && !uncommented(pick).is_empty() {
            spellings.push(uncommented);
        }
        spellings.into_iter().map(matching).find(|found| !found.is_empty()).unwrap_or_default()
    }

    /// The index of the column that `pick` names or counts.
    pub fn find(&self, pick: &str) -> Result<usize> {
        let (named, row) = (self.named(pick), self.row);
        let counted =
            position(pick).and_then(|it| it.checked_sub(1)).filter(|&index| index < self.cells.len());
        match (&named[..], counted) {
            (&[index], Some(other)) if index != other => bail!(
                "`{pick}` is the name of one column and the number of another; write '#{}' or '#{}'",
                index + 1,
                other + 1
            ),
            (&[index], _) | ([], Some(index)) => Ok(index),
            ([_, ..], _) => bail!("{} columns are named `{pick}`; pick one by its number", named.len()),
            _ if !self.has_names && self.cells.iter().any(|name| name == pick) => {
                bail!("it has no column {pick}; pass --header yes if row {row} names the columns")
            }
            _ if position(pick).is_some() => {
                bail!("it has no column {pick}: they count from 1, and row {row} has {}", self.listed())
            }
            _ if self.cells.iter().any(|name| name.contains(char::REPLACEMENT_CHARACTER)) => {
                bail!(
                    "it has no column `{pick}`, and its names are not UTF-8; save it as UTF-8, or pick by number"
                )
            }
            _ => bail!("it has no column `{pick}`: row {row} has {}", self.listed()),
        }
    }

    pub fn listed(&self) -> String {
        listed(self.cells.iter().map(String::as_str))
    }
}

/// Reads `2`, or `#2`, which no column of numbered names can be taken for.
pub fn position(pick: &str) -> Option<usize> {
    pick.strip_prefix('#').unwrap_or(pick).parse().ok()
}
