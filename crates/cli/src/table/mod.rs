//! Columns of numbers from a table. Whatever could be read in two ways is an error that says how to choose.

mod cell;
mod delimiter;
mod guard;
mod header;
mod layout;
mod samples;
#[cfg(test)]
mod tests;
mod time;

use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use kernsmith_support::table::{Row, SPACES, Table};

use self::cell::{fault, is_missing, number, shown};
use self::guard::Guard;
use self::layout::{Comments, Layout, Search};
pub use self::samples::{Positions, Samples};
use self::time::Times;
use crate::time_unit::TimeUnit;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Tables")]
pub struct Format {
    /// Whether a row names the columns [default: yes if it holds no numbers]
    #[arg(long, value_name = "yes|no", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    header: Option<bool>,

    /// Read 1,5 as one and a half
    #[arg(long)]
    decimal_comma: bool,

    /// What separates the cells [default: found from the rows]
    #[arg(long, value_enum)]
    delimiter: Option<delimiter::Delimiter>,

    /// Ignore this many rows at the top
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(..=1000))]
    skip_rows: usize,

    /// Ignore blank rows even where they might be empty cells, or part two tables
    #[arg(long)]
    skip_blank_rows: bool,

    /// Put each empty or NaN sample on the straight line between its neighbours
    #[arg(long)]
    pub bridge_gaps: bool,

    /// How the dates or times of --x are written, such as '%d/%m/%Y' or '%M:%S'
    #[arg(long, value_name = "FORMAT")]
    date_format: Option<String>,

    /// The day of a clock time that is earlier than the one above it [default: the next, if by over 12 hours]
    #[arg(long, value_enum)]
    step_back: Option<time::StepBack>,
}

/// Reads the column `y`, or the only one, and its positions from the column `x`.
pub fn read(stream: impl Read, format: &Format, y: Option<&str>, x: Option<&str>) -> Result<Samples> {
    let table = Table::open(stream)?;
    let delimiter = delimiter::choose(&table, format);
    let mut head = table.head(delimiter);
    head.retain(|row| row.number > format.skip_rows);
    let comments = Comments::of(&head);
    let found = Search { format, head: &head, comments, is_aligned: delimiter == SPACES, y, x }.run();
    let (mut rows, mut row) = (table.rows(delimiter), Row::default());
    let layout = match found {
        Ok(layout) => layout,
        Err(cause) => {
            // A row that cannot be read cuts the head short, and is then the real cause.
            let count = head.last().map_or(format.skip_rows, |row| row.number) + 1;
            return Err(rows.take(count).find_map(Result::err).map_or(cause, Into::into));
        }
    };
    let mut reader = Reader::new(format, &layout, &head, comments)?;
    let mut guard = Guard::new(&layout, delimiter, format.decimal_comma);
    drop(head);
    while rows.read(&mut row)? {
        if row.number < layout.start {
            continue;
        }
        if comments.contains(&row) {
            reader.skip_comment(&row);
        } else if row.is_blank() {
            reader.blank_rows.push(row.number);
        } else {
            guard.check(&row)?;
            reader.add(&row)?;
        }
    }
    guard.finish()?;
    reader.finish()
}

/// The first of the blank rows since the last sample, and how many they are.
#[derive(Default)]
struct BlankRows {
    first: usize,
    count: usize,
}

impl BlankRows {
    fn push(&mut self, row: usize) {
        self.first = if self.count == 0 { row } else { self.first };
        self.count += 1;
    }
}

struct Reader<'a> {
    format: &'a Format,
    layout: &'a Layout,
    times: Option<Times>,
    /// Whether the dates of the clock times stand in the column before them.
    has_date_column: bool,
    blank_rows: BlankRows,
    has_warned: bool,
    has_noted_comment: bool,
    samples: Samples,
}

impl<'a> Reader<'a> {
    fn new(format: &'a Format, layout: &'a Layout, head: &[Row], comments: Comments) -> Result<Self> {
        let x = layout.picked.get(1).copied();
        let positions = x.map(|_| Positions::Whole(Vec::new()));
        let samples = Samples { y: Vec::new(), x: positions, unit: None, notes: layout.notes.clone() };
        let blank_rows = BlankRows::default();
        let mut reader = Self {
            format,
            layout,
            times: None,
            has_date_column: false,
            blank_rows,
            has_warned: false,
            has_noted_comment: false,
            samples,
        };
        reader.samples.notes.extend(increment(head, layout));
        let Some(x) = x else { return Ok(reader) };
        let is_sample =
            |row: &&Row| row.number >= layout.start && !comments.contains(row) && !is_gap(row.cell(x));
        let rows: Vec<_> = head.iter().filter(is_sample).collect();
        let Some(first) = rows.first() else { return Ok(reader) };
        let cell = first.cell(x);
        if format.date_format.is_none() && !time::looks_like_time(cell) {
            return Ok(reader);
        }
        ensure!(
            !(time::is_date(cell)
                && time::is_clock(first.cell(x + 1))
                && rows.get(1).is_some_and(|it| it.cell(x) == cell)),
            "column {} repeats its dates; pass --x '#{}' to use them with the times beside them",
            x + 1,
            x + 2
        );
        reader.has_date_column = x > 0 && time::is_clock(cell) && time::is_date(first.cell(x - 1));
        if format.date_format.is_none()
            && !reader.has_date_column
            && cell.split(':').count() == 2
            && !cell.contains('.')
            && time::is_clock(cell)
        {
            let note = "is read as hours and minutes; pass --date-format %M:%S for minutes and seconds";
            reader.samples.notes.push(format!("{} {note}", shown(cell)));
        }
        let cells: Vec<_> = rows.iter().map(|row| reader.time_in(row, x)).collect();
        reader.times = Some(Times::new(&cells, format)?);
        Ok(reader)
    }

    fn time_in(&self, row: &Row, x: usize) -> String {
        if self.has_date_column {
            format!("{} {}", row.cell(x - 1), row.cell(x))
        } else {
            row.cell(x).to_owned()
        }
    }

    /// A `#` in a column that is not picked may belong to a label, so the first such row gets a note.
    fn skip_comment(&mut self, row: &Row) {
        let is_sample = |&column: &usize| number(row.cell(column), self.format.decimal_comma).is_some();
        let is_like_sample =
            row.width() == self.layout.header.cells.len() && self.layout.picked.iter().all(is_sample);
        if is_like_sample && !std::mem::replace(&mut self.has_noted_comment, true) {
            self.samples
                .notes
                .push(format!("row {} starts with #, and such rows are left out as comments", row.number));
        }
    }

    fn add(&mut self, row: &Row) -> Result<()> {
        let (format, Layout { header, picked, .. }) = (self.format, self.layout);
        let place = |column: usize| match header.has_names {
            true => format!("row {}, column {}", row.number, shown(&header.cells[column])),
            false => format!("row {}, column {}", row.number, column + 1),
        };
        let value = |column: usize| {
            let cell = row.cell(column);
            let gap = || (format.bridge_gaps && is_gap(cell)).then_some(f64::NAN);
            let found = number(cell, format.decimal_comma).or_else(gap);
            found.with_context(|| format!("{}: {}", place(column), fault(cell, format.decimal_comma)))
        };
        let blank = std::mem::take(&mut self.blank_rows);
        let follows_blank = blank.count > 0 && !format.skip_blank_rows;
        if follows_blank && header.cells.len() == 1 && picked.len() == 1 {
            ensure!(
                format.bridge_gaps,
                "row {} is empty; pass --bridge-gaps if a sample is missing there, or --skip-blank-rows if none is",
                blank.first
            );
            self.samples.y.extend(std::iter::repeat_n(f64::NAN, blank.count));
        }
        let y = value(picked[0])?;
        let Some(&column) = picked.get(1) else {
            self.samples.y.push(y);
            return Ok(());
        };
        let is_gap = is_gap(row.cell(column));
        if is_gap && format.bridge_gaps {
            return Ok(());
        }
        let cell = self.times.as_ref().filter(|_| !is_gap).map(|_| self.time_in(row, column));
        let (x, whole) = match (&mut self.times, cell) {
            (Some(times), Some(cell)) => (times.seconds(&cell).with_context(|| place(column))?, None),
            _ => (value(column)?, row.cell(column).parse().ok()),
        };
        let Some(positions) = &mut self.samples.x else { return Ok(()) };
        positions.push(x, whole);
        self.samples.y.push(y);
        let last = self.samples.y.len() - 1;
        let turns =
            || last >= 2 && positions.distance(0, last - 1) * positions.distance(last - 1, last) < 0.0;
        if follows_blank && turns() {
            bail!(
                "the positions turn back after the blank row {}, as if another table began; pass --skip-blank-rows \
                 if it is all one",
                blank.first
            );
        }
        if self.times.is_some() && !self.has_warned && turns() {
            self.has_warned = true;
            self.samples.notes.push(format!("the times turn back at row {}, and are not sorted", row.number));
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Samples> {
        if self.format.bridge_gaps {
            self.samples.bridge_gaps();
        }
        ensure!(!self.samples.y.is_empty(), "it has a header, but no rows of numbers");
        self.samples.unit =
            self.times.map(|it| if it.only_dates { TimeUnit::DAYS } else { TimeUnit::SECONDS });
        Ok(self.samples)
    }
}

fn is_gap(cell: &str) -> bool {
    cell.is_empty() || is_missing(cell)
}

/// Some oscilloscopes only count their samples, and give the time between them once, above the first.
fn increment(head: &[Row], layout: &Layout) -> Option<String> {
    let above = &head[..head.partition_point(|row| row.number < layout.start)];
    let [.., names, values] = above else { return None };
    let step = values.cell(names.cells().position(|name| name == "Increment")?);
    number(step, false).map(|_| {
        format!("the file gives {step} as its Increment; to integrate over time, pass --dx {step} and no --x")
    })
}
