//! Columns of numbers from CSV and TSV. Whatever could be read in two ways is an error that says how to choose.

use anyhow::{Context, Result, anyhow, bail, ensure};
use csv::{ReaderBuilder, StringRecord, Trim};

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

/// A row and its number, from 1 as in a spreadsheet.
type Row = (StringRecord, usize);

/// The columns `y` and `x`. The second is empty if not asked for.
pub fn read(bytes: &[u8], format: &Format, y: Option<&str>, x: Option<&str>) -> Result<(Vec<f64>, Vec<f64>)> {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    ensure!(!text.contains('\0'), "it is neither a .npy file nor text; save it as CSV in UTF-8");
    let rows = format.rows(&text)?;
    let start = rows.iter().position(|(cells, _)| !is_blank(cells)).context("it is empty")?;
    let (first, first_row) = &rows[start];

    let y = match y {
        Some(y) => y,
        None if first.iter().skip(1).all(str::is_empty) => "1",
        None => bail!("pick one of its columns with --y: row {first_row} has {}", listed(first)),
    };
    let picks: Vec<_> = [Some(y), x].into_iter().flatten().collect();
    let by_name = picks.iter().any(|pick| pick.parse::<usize>().is_err());
    let has_header = match format.header {
        Some(has_header) => has_header,
        None => by_name || format.looks_like_header(&rows[start], rows.get(start + 1))?,
    };
    let columns =
        picks.iter().map(|pick| find(pick, &rows[start], has_header)).collect::<Result<Vec<_>>>()?;
    let body = &rows[if has_header { start + 1 } else { 0 }..];
    let (last, last_row) = body.last().context("it has a header, but no rows of numbers")?;
    if let Some(word) =
        last.iter().find(|cell| ["total", "sum"].contains(&cell.to_lowercase().trim_end_matches([':', 's'])))
    {
        bail!("row {last_row} says `{word}`, so it is not a sample; delete that row");
    }

    let mut values = [Vec::new(), Vec::new()];
    for (cells, row) in body {
        ensure!(!is_blank(cells), "row {row} is empty; fill it in or delete it");
        let beyond = cells.iter().skip(first.len()).any(|cell| !cell.is_empty());
        ensure!(
            !beyond && cells.len() >= first.iter().filter(|cell| !cell.is_empty()).count(),
            "row {row} has {} cell(s), but row {first_row} has {}; fill in missing cells, delete any title above the \
             table, or pass --decimal-comma if its numbers look like 1,5",
            cells.len(),
            first.len()
        );
        for (&column, values) in columns.iter().zip(&mut values) {
            let cell = cells.get(column).unwrap_or_default();
            let name = || if has_header { format!("`{}`", &first[column]) } else { (column + 1).to_string() };
            values.push(
                format
                    .number(cell)
                    .ok_or_else(|| anyhow!("row {row}, column {}: {}", name(), format.fault(cell)))?,
            );
        }
    }
    Ok(values.into())
}

impl Format {
    /// Every row up to the last that holds anything.
    fn rows(&self, text: &str) -> Result<Vec<Row>> {
        // The reader would skip a blank line, which in a table of one column is an empty cell.
        let text = text.replace("\r\n", "\n");
        let lines: Vec<_> =
            text.split(['\n', '\r']).map(|line| if line.is_empty() { "\"\"" } else { line }).collect();
        let text = lines.join("\n");
        let records = |delimiter: u8| {
            let mut builder = ReaderBuilder::new();
            builder.delimiter(delimiter).has_headers(false).flexible(true).trim(Trim::All);
            builder.from_reader(text.as_bytes()).into_records()
        };
        // The first delimiter that splits each of the first rows, so that one inside a name does not count.
        let splits = |&delimiter: &u8| {
            records(delimiter).flatten().filter(|cells| !is_blank(cells)).take(2).all(|cells| cells.len() > 1)
        };
        let delimiter =
            [b'\t', b';'].into_iter().find(splits).unwrap_or(if self.decimal_comma { b';' } else { b',' });
        let mut rows =
            records(delimiter).zip(1..).map(|(cells, row)| Ok((cells?, row))).collect::<Result<Vec<_>>>()?;
        rows.truncate(rows.iter().rposition(|(cells, _)| !is_blank(cells)).map_or(0, |last| last + 1));
        Ok(rows)
    }

    fn looks_like_header(&self, (first, row): &Row, next: Option<&Row>) -> Result<bool> {
        let is_name = |cell: &str| {
            let digits = cell.trim_start_matches(['-', '−', '+', '.', ',', '$', '€', '(']);
            let is_value = digits.starts_with(|c: char| c.is_ascii_digit()) || self.number(cell).is_some();
            let is_error = cell.starts_with('#') && cell.ends_with(['!', '?']);
            !(is_value || is_error || MISSING.contains(&&*cell.to_lowercase()))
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

/// The index of the column that `pick` names or counts. A name comes first, and its case matters only to tell two apart.
fn find(pick: &str, (first, row): &Row, has_header: bool) -> Result<usize> {
    let matching = |spelling: fn(&str) -> String| -> Vec<_> {
        (0..first.len())
            .filter(|&index| has_header && spelling(&first[index]) == spelling(pick.trim()))
            .collect()
    };
    let exact = matching(str::to_owned);
    let named = if exact.is_empty() { matching(str::to_lowercase) } else { exact };
    match (&named[..], pick.parse::<usize>()) {
        (&[index], _) => Ok(index),
        ([_, ..], _) => bail!("{} columns are named `{pick}`; pick one by its number", named.len()),
        (_, Ok(number)) if (1..=first.len()).contains(&number) => Ok(number - 1),
        (_, Ok(_)) => {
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

fn is_blank(cells: &StringRecord) -> bool {
    cells.iter().all(str::is_empty)
}

fn listed(cells: &StringRecord) -> String {
    let shown: Vec<_> = cells.iter().take(12).map(|cell| format!("`{cell:.40}`")).collect();
    shown.join(", ") + if cells.len() > shown.len() { " and more" } else { "" }
}
