//! What a cell of a table holds: a number, a time, a name, or the mark of a missing value.

use kernsmith_support::table::is_spreadsheet_error;

/// What spreadsheets and data frames write for a missing value. Such a cell is never a column's name.
const MISSING: [&str; 8] = ["na", "n/a", "#n/a", "nan", "-nan", "null", "none", "?"];
/// What spreadsheets and pivot tables call the rows that they add.
const SUMMARIES: [&str; 8] = ["total", "subtotal", "sum", "average", "mean", "median", "min", "max"];

pub fn number(cell: &str, decimal_comma: bool) -> Option<f64> {
    let plain = if decimal_comma { None } else { cell.parse().ok() };
    let respelled = || {
        let cell = cell.split(" #").next()?.trim_end();
        let mark = if decimal_comma { '.' } else { ',' };
        // Fortran writes the exponent of a double with a D.
        let plain = || cell.replace(',', ".").replace('−', "-").replace("D+", "e+").replace("D-", "e-");
        (!cell.contains(mark)).then(|| plain().parse().ok())?
    };
    plain.or_else(respelled).filter(|value: &f64| !value.is_nan())
}

/// Why `cell` is no number, and what to do.
pub fn fault(cell: &str, decimal_comma: bool) -> String {
    let bridge = "pass --bridge-gaps to join its neighbours with a straight line";
    let shown = shown(cell);
    match cell {
        "" => format!("the cell is empty; {bridge}"),
        _ if is_missing(cell) => format!("{shown} is not a number; {bridge}"),
        _ if cell.starts_with(|c: char| c.is_ascii_digit()) && cell.contains([':', '/']) => {
            format!("{shown} is not a number; for positions that are times, give their --date-format")
        }
        _ if cell.contains(',') && !decimal_comma => {
            format!("{shown} is not a number; pass --decimal-comma, or save it without thousands separators")
        }
        _ if cell.contains('.') && decimal_comma => format!("{shown} is not a number with a decimal comma"),
        _ => format!("{shown} is not a number"),
    }
}

/// Whether it is a number with either decimal mark, or looks like a date or a time.
pub fn is_value(cell: &str) -> bool {
    number(cell, false).or_else(|| number(cell, true)).is_some() || super::time::looks_like_time(cell)
}

/// Whether it could name a column. An empty cell can, and a damaged number such as `$5` cannot.
pub fn is_name(cell: &str) -> bool {
    let digits = cell.trim_start_matches(['-', '−', '+', '.', ',', '$', '€', '(']);
    let is_error = cell.starts_with('#') && cell.ends_with(['!', '?']);
    !(digits.starts_with(|c: char| c.is_ascii_digit()) || is_value(cell) || is_error || is_missing(cell))
}

pub fn is_missing(cell: &str) -> bool {
    MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word)) || is_spreadsheet_error(cell)
}

/// Whether a label such as `Total:` or `Grand Total` marks a row that sums up others.
pub fn is_summary(cell: &str) -> bool {
    let word = cell.trim_end_matches([':', 's', 'S']).rsplit(' ').next().unwrap_or_default();
    SUMMARIES.iter().any(|summary| word.eq_ignore_ascii_case(summary))
}

/// The start of a cell in quotes, safe to print on a terminal.
pub fn shown(cell: &str) -> String {
    format!("`{}`", format!("{cell:.40}").replace(char::is_control, " "))
}

pub fn listed<'a>(mut cells: impl Iterator<Item = &'a str>) -> String {
    let first: Vec<_> = cells.by_ref().take(12).map(shown).collect();
    first.join(", ") + if cells.next().is_some() { " and more" } else { "" }
}
