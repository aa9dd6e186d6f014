//! Columns of numbers from CSV and TSV. Whatever could be read in two ways is an error that says how to choose.

use anyhow::{Context, Result, anyhow, bail, ensure};
use csv::StringRecord;

use super::rows::{Row, Rows, is_blank, is_summary};

#[derive(clap::Args)]
#[command(next_help_heading = "Tables")]
pub struct Format {
    /// Whether the first row names the columns [default: yes if it holds no numbers]
    #[arg(long, value_name = "yes|no", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    header: Option<bool>,

    /// Read 1,5 as one and a half. Columns are then separated by semicolons or tabs
    #[arg(long)]
    decimal_comma: bool,
}

/// What spreadsheets and data frames write for a missing value. Such a cell is never a column's name.
const MISSING: [&str; 7] = ["na", "n/a", "#n/a", "nan", "null", "none", "?"];

/// The samples and their positions, which are empty if not asked for.
pub struct Columns {
    pub y: Vec<f64>,
    pub x: Vec<f64>,
    /// The same positions if all are whole, since timestamps can lie closer than an `f64` tells.
    pub whole_x: Option<Vec<i64>>,
}

pub fn read(bytes: &[u8], format: &Format, y: Option<&str>, x: Option<&str>) -> Result<Columns> {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    ensure!(!text.contains('\0'), "it is neither a .npy file nor text; save it as CSV in UTF-8");
    let rows = Rows::new(&text, if format.decimal_comma { b';' } else { b',' });
    let mut top = rows.iter().skip_while(|row| row.as_ref().is_ok_and(|(cells, _)| is_blank(cells)));
    let head = top.next().context("it is empty")??;
    let (first, first_row) = &head;

    let y = match y {
        Some(y) => y,
        None if first.iter().skip(1).all(str::is_empty) => "1",
        None => bail!("pick one of its columns with --y: row {first_row} has {}", listed(first)),
    };
    let picks: Vec<_> = [Some(y), x].into_iter().flatten().collect();
    let by_name = picks.iter().any(|pick| position(pick).is_none());
    let has_header = match format.header {
        Some(has_header) => has_header,
        None => by_name || format.looks_like_header(&head, top.next().transpose()?.as_ref())?,
    };
    if has_header && format.header.is_none() && !by_name && first.len() == 1 {
        eprintln!("note: `{:.40}` in row {first_row} is taken for the column's name", &first[0]);
    }
    let picked = picks.iter().map(|pick| find(pick, &head, has_header)).collect::<Result<Vec<_>>>()?;

    let mut columns = Columns { y: Vec::new(), x: Vec::new(), whole_x: Some(Vec::new()) };
    let mut guard =
        Guard { format, head: &head, delimiter: rows.delimiter.into(), above: Vec::new(), unlabelled: None };
    let mut blank_row = None;
    for row in rows.iter().skip(if has_header { *first_row } else { 0 }) {
        let (cells, row) = row?;
        if is_blank(&cells) {
            blank_row.get_or_insert(row);
            continue;
        }
        if let Some(row) = blank_row {
            bail!("row {row} is empty; fill it in or delete it");
        }
        guard.check(&cells, row, &picked)?;
        for (&column, values) in picked.iter().zip([&mut columns.y, &mut columns.x]) {
            let cell = cells.get(column).unwrap_or_default();
            let name = || if has_header { format!("`{}`", &first[column]) } else { (column + 1).to_string() };
            let fault = || anyhow!("row {row}, column {}: {}", name(), format.fault(cell));
            values.push(format.number(cell).ok_or_else(fault)?);
        }
        match (&mut columns.whole_x, picked.get(1).and_then(|&column| cells[column].parse().ok())) {
            (Some(whole_x), Some(whole)) => whole_x.push(whole),
            _ => columns.whole_x = None,
        }
    }
    ensure!(!columns.y.is_empty(), "it has a header, but no rows of numbers");
    if let Some(row) = guard.unlabelled {
        bail!(
            "row {row} alone has an empty first cell, as a row of totals would; fill it in or delete that row"
        );
    }
    Ok(columns)
}

/// Refuses rows whose picked cells may be numbers, but which are not one sample each.
struct Guard<'a> {
    format: &'a Format,
    head: &'a Row,
    delimiter: char,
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

impl Guard<'_> {
    fn check(&mut self, cells: &StringRecord, row: usize, picked: &[usize]) -> Result<()> {
        let ((first, first_row), has_rows_above) = (self.head, !self.above.is_empty());
        let beyond = cells.iter().skip(first.len()).any(|cell| !cell.is_empty());
        ensure!(
            !beyond && cells.len() >= first.iter().filter(|cell| !cell.is_empty()).count(),
            "row {row} has {} cell(s), but row {first_row} has {}; fill in missing cells, delete any title above the \
             table, or pass --decimal-comma if its numbers look like 1,5",
            cells.len(),
            first.len()
        );
        self.above.resize(first.len(), Seen::default());
        self.unlabelled = (has_rows_above && cells[0].is_empty() && !self.above[0].gap).then_some(row);
        let label = cells.iter().position(|cell| !cell.is_empty());
        for (column, (cell, seen)) in cells.iter().zip(&mut self.above).enumerate() {
            if cell.is_empty() {
                seen.gap = true;
            } else if picked.contains(&column) || self.format.number(cell).is_some() {
                seen.number = true;
            } else {
                // A column of kinds may say `sum` on any row, and one of notes may say anything.
                let is_summary = is_summary(cell);
                let announces =
                    is_summary && !seen.summary && (label == Some(column) || (seen.number && !seen.text));
                let is_word = cell.starts_with(char::is_alphabetic) && !is_missing(cell);
                let replaces_number = column == 0 && seen.number && !seen.text && is_word;
                ensure!(
                    !(has_rows_above && (announces || replaces_number)),
                    "row {row} says `{cell:.40}`, so it is not a sample; delete that row"
                );
                let is_row = |line: &str| {
                    let cell = line.split(self.delimiter).nth(picked[0]);
                    line.contains(self.delimiter)
                        && cell.is_some_and(|cell| self.format.number(cell.trim()).is_some())
                };
                ensure!(
                    !cell.lines().skip(1).any(is_row),
                    "a quote in row {row} takes in the rows below it; close it"
                );
                (seen.text, seen.summary) = (true, seen.summary || is_summary);
            }
        }
        Ok(())
    }
}

impl Format {
    fn looks_like_header(&self, (first, row): &Row, next: Option<&Row>) -> Result<bool> {
        let is_name = |cell: &str| {
            let digits = cell.trim_start_matches(['-', '−', '+', '.', ',', '$', '€', '(']);
            let is_value = digits.starts_with(|c: char| c.is_ascii_digit()) || self.number(cell).is_some();
            let is_error = cell.starts_with('#') && cell.ends_with(['!', '?']);
            !(is_value || is_error || is_missing(cell))
        };
        if first.iter().all(is_name) {
            return Ok(true);
        }
        let below = next.into_iter().flat_map(|(cells, _)| cells);
        match first.iter().zip(below).find(|&(cell, below)| is_name(cell) && self.number(below).is_some()) {
            Some((cell, _)) => bail!(
                "row {row} mixes numbers with {}; pass --header yes if it names the columns, or else mend the cell",
                if cell.is_empty() { "an empty cell".to_owned() } else { format!("`{cell}`") }
            ),
            None => Ok(false),
        }
    }

    fn number(&self, cell: &str) -> Option<f64> {
        if self.decimal_comma && cell.contains('.') {
            return None;
        }
        let cell = if self.decimal_comma { &cell.replace(',', ".") } else { cell };
        cell.parse().ok().filter(|value: &f64| !value.is_nan())
    }

    fn fault(&self, cell: &str) -> String {
        let shown: String = cell.chars().take(40).collect();
        match cell {
            "" => "the cell is empty".into(),
            _ if cell.contains(',') && !self.decimal_comma => {
                format!(
                    "`{shown}` is not a number; pass --decimal-comma, or save it without thousands separators"
                )
            }
            _ if cell.contains('.') && self.decimal_comma => {
                format!("`{shown}` is not a number with a decimal comma")
            }
            _ => format!("`{shown}` is not a number"),
        }
    }
}

/// The index of the column that `pick` names or counts. The case of a name matters only to tell two apart.
fn find(pick: &str, (first, row): &Row, has_header: bool) -> Result<usize> {
    let matching = |spelling: fn(&str) -> String| -> Vec<_> {
        (0..first.len())
            .filter(|&index| has_header && spelling(&first[index]) == spelling(pick.trim()))
            .collect()
    };
    let exact = matching(str::to_owned);
    let named = if exact.is_empty() { matching(str::to_lowercase) } else { exact };
    let counted =
        position(pick).and_then(|number| number.checked_sub(1)).filter(|&index| index < first.len());
    match (&named[..], counted) {
        (&[index], Some(other)) if index != other => bail!(
            "`{pick}` is the name of one column and the number of another; write '#{}' or '#{}'",
            index + 1,
            other + 1
        ),
        (&[index], _) | ([], Some(index)) => Ok(index),
        ([_, ..], _) => bail!("{} columns are named `{pick}`; pick one by its number", named.len()),
        _ if !has_header && first.iter().any(|name| name == pick) => {
            bail!("it has no column {pick}; pass --header yes if row {row} names the columns")
        }
        _ if position(pick).is_some() => {
            bail!("it has no column {pick}: they count from 1, and row {row} has {}", listed(first))
        }
        _ if first.iter().any(|name| name.contains(char::REPLACEMENT_CHARACTER)) => {
            bail!(
                "it has no column `{pick}`, and its names are not UTF-8; save it as UTF-8, or pick by number"
            )
        }
        _ => bail!(
            "it has no column `{pick}`: the header should be its first row, and row {row} has {}",
            listed(first)
        ),
    }
}

/// Reads `2`, or `#2`, which no column of numbered names can be taken for.
fn position(pick: &str) -> Option<usize> {
    pick.strip_prefix('#').unwrap_or(pick).parse().ok()
}

fn is_missing(cell: &str) -> bool {
    MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

fn listed(cells: &StringRecord) -> String {
    let shown: Vec<_> = cells.iter().take(12).map(|cell| format!("`{cell:.40}`")).collect();
    shown.join(", ") + if cells.len() > shown.len() { " and more" } else { "" }
}
