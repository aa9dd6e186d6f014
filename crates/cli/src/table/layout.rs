//! Finding a table's header and its first sample, below any title, preamble and units.

use anyhow::{Context, Result, bail};
use kernsmith_support::table::Row;

use super::Format;
use super::cell::{is_missing, is_name, is_value, shown};
use super::header::{Header, position};

pub struct Layout {
    pub header: Header,
    /// The column of samples, and then that of positions if one is picked.
    pub picked: Vec<usize>,
    /// The number of the first row that may hold a sample.
    pub start: usize,
    /// The fewest cells that a row may have.
    pub least_width: usize,
    pub notes: Vec<String>,
}

/// Tells comments from rows whose label starts with `#`.
#[derive(Clone, Copy)]
pub struct Comments {
    /// The width of the rows, if the first column holds labels.
    labelled_width: Option<usize>,
}

impl Comments {
    pub fn of(head: &[Row]) -> Self {
        let has_labels = !head.iter().any(|row| is_value(row.cell(0)));
        Self {
            labelled_width: head.iter().rfind(|row| has_value(row)).map(Row::width).filter(|_| has_labels),
        }
    }

    pub fn contains(self, row: &Row) -> bool {
        row.is_comment() && !(self.labelled_width == Some(row.width()) && has_value(row))
    }
}

/// The first rows of a table, and what is asked of it.
pub struct Search<'a> {
    pub format: &'a Format,
    pub head: &'a [Row],
    pub comments: Comments,
    pub is_aligned: bool,
    pub y: Option<&'a str>,
    pub x: Option<&'a str>,
}

impl Search<'_> {
    pub fn run(&self) -> Result<Layout> {
        let rows: Vec<_> = self.head.iter().filter(|row| self.is_content(row)).collect();
        let plain = self.plain(&rows);
        let fits = |layout: &Layout| {
            let mut samples = rows.iter().filter(|row| row.number >= layout.start);
            samples.all(|row| layout.picked.iter().all(|&column| is_value(row.cell(column))))
        };
        let starts_with_comment = self.head.iter().find(|row| !row.is_blank()).is_some_and(Row::is_comment);
        let may_be_commented = starts_with_comment && self.format.header == Some(true)
            || self.picks().any(|pick| self.heads_a_column(pick));
        if self.format.header == Some(false) || (plain.as_ref().is_ok_and(fits) && !may_be_commented) {
            return plain;
        }
        match first_sure_sample(&rows) {
            Some(sample) => self.below_preamble(&rows, sample),
            None => plain,
        }
    }

    fn is_content(&self, row: &Row) -> bool {
        !row.is_blank() && !self.comments.contains(row)
    }

    fn picks(&self) -> impl Iterator<Item = &str> {
        [self.y.or(Some("1")), self.x].into_iter().flatten()
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.picks().filter(|pick| position(pick).is_none() || self.heads_a_column(pick))
    }

    /// Whether a pick such as `#0` is a name in a first row that looks like a comment.
    fn heads_a_column(&self, pick: &str) -> bool {
        let first = self.head.iter().find(|row| !row.is_blank());
        let is_header =
            |row: &Row| row.is_comment() && !has_value(row) && row.cells().any(|cell| cell == pick);
        pick.starts_with('#') && position(pick).is_some() && first.is_some_and(is_header)
    }

    fn header(&self, row: &Row, sample: &Row) -> Header {
        if self.is_aligned { Header::aligned(row, sample) } else { Header::new(row, true) }
    }

    /// Words that outnumber columns aligned by spaces are a title, unless the user says otherwise.
    fn names_each_column(&self, header: &Header, sample: &Row) -> bool {
        let may_be_wider = !self.is_aligned || self.format.header == Some(true);
        header.cells.len() == filled_width(sample)
            || (may_be_wider && header.cells.len() > filled_width(sample))
    }

    fn layout(&self, header: Header, start: usize) -> Result<Layout> {
        if self.y.is_none() && header.cells.iter().skip(1).any(|cell| !cell.is_empty()) {
            bail!("pick one of its columns with --y: row {} has {}", header.row, header.listed());
        }
        let picked = self.picks().map(|pick| header.find(pick)).collect::<Result<_>>()?;
        let least_width = header.cells.iter().filter(|cell| !cell.is_empty()).count();
        Ok(Layout { header, picked, start, least_width, notes: Vec::new() })
    }

    /// The layout if the first row is the header or a sample, and all others are samples.
    fn plain(&self, rows: &[&Row]) -> Result<Layout> {
        let (&first, next) = (rows.first().context("it is empty")?, rows.get(1).copied());
        let by_name = self.names().next().is_some();
        let has_names = match self.format.header {
            Some(has_names) => has_names,
            None => by_name || looks_like_header(first, next)?,
        };
        if !has_names {
            // Blank rows count as empty cells, unless a comment shows that they only set it apart.
            let is_bare = self.head.iter().take_while(|row| row.number < first.number).all(Row::is_blank);
            let start = if is_bare { self.head[0].number } else { first.number };
            return self.layout(Header::new(first, false), start);
        }
        let header = self.header(first, next.unwrap_or(first));
        if !by_name && self.is_aligned && next.is_some_and(|next| !self.names_each_column(&header, next)) {
            bail!("row {} does not name each column", first.number);
        }
        let mut layout = self.layout(header, first.number + 1)?;
        if self.format.header.is_none() && !by_name && first.width() == 1 {
            let (name, row) = (shown(first.cell(0)), first.number);
            layout.notes.push(format!("{name} in row {row} is taken for the column's name"));
        }
        Ok(layout)
    }

    fn below_preamble(&self, rows: &[&Row], sample: &Row) -> Result<Layout> {
        let mut layout = match self.names().next() {
            Some(_) => self.by_name(rows, sample)?,
            None => self.by_number(rows, sample)?,
        };
        let first = rows.iter().find(|row| row.number >= layout.start);
        if let Some(first) = first.filter(|_| !self.is_aligned) {
            // Instruments name more columns than they fill.
            layout.least_width = layout.least_width.min(first.width());
        }
        let skipped = || rows.iter().filter(|row| row.number < layout.start);
        // In a single column, only a note tells a name from a damaged sample.
        let is_guess = sample.width() == 1 && self.names().next().is_none();
        if let Some(last) = skipped().next_back().filter(|row| is_guess || row.number != layout.header.row) {
            let (start, text) = (layout.start, shown(&last.text));
            layout.notes.push(format!("the samples start at row {start}, below {text}"));
        }
        Ok(layout)
    }

    fn by_name(&self, rows: &[&Row], sample: &Row) -> Result<Layout> {
        let below = |row: &Row| {
            let later = rows.iter().copied().find(|it| it.number > row.number && has_value(it));
            if row.number < sample.number { sample } else { later.unwrap_or(sample) }
        };
        let candidates =
            self.head.iter().filter(|row| row.cells().any(|cell| !is_value(cell) && !cell.is_empty()));
        // A preamble or a comment may mention the names too, so the row that is most like a header wins.
        let rank = |row: &Row, header: &Header| {
            let missing = self.names().filter(|name| header.named(name).is_empty()).count();
            let width = header.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
            let is_unlike = width != filled_width(below(row));
            let distance =
                if missing > 0 || row.is_comment() { sample.number.abs_diff(row.number) } else { 0 };
            let is_late = row.number > sample.number;
            (missing, is_late, is_unlike, self.comments.contains(row), !is_name(row.cell(0)), distance)
        };
        let ranked = candidates.map(|row| (row, self.header(row, below(row))));
        let Some((row, header)) = ranked.min_by_key(|(row, header)| rank(row, header)) else {
            return self.plain(rows);
        };
        let mut layout = self.layout(header, row.number + 1)?;
        let later = rows.iter().filter(|it| it.number > row.number);
        let is_units = |it: &&&Row| is_heading(it, &layout.picked, below(row));
        if let Some(units) = later.take_while(is_units).last() {
            layout.start = rows.iter().find(|it| it.number > units.number).map_or(usize::MAX, |it| it.number);
        }
        Ok(layout)
    }

    fn by_number(&self, rows: &[&Row], sample: &Row) -> Result<Layout> {
        let columns: Vec<_> = self.picks().filter_map(|pick| position(pick)?.checked_sub(1)).collect();
        let above = &rows[..rows.partition_point(|row| row.number < sample.number)];
        let is_setting =
            |row: &Row| is_value(sample.cell(0)) && !row.cell(0).is_empty() && is_name(row.cell(0));
        let is_preamble = |row: &&Row| {
            let is_apart =
                self.head.iter().any(|it| it.is_blank() && (row.number..sample.number).contains(&it.number));
            let is_unlike = filled_width(row) != filled_width(sample) || row.cell(0).ends_with([':', '=']);
            let may_be_sample = has_value(row) && row.number + 1 == sample.number && !is_unlike;
            (is_heading(row, &columns, sample) && !may_be_sample)
                || (is_setting(row) && (is_apart || is_unlike))
        };
        let mut first = above.iter().rposition(is_preamble).map_or(0, |last| last + 1);
        let is_full = |header: &Header| self.names_each_column(header, sample);
        let nearest = above[..first].last().map(|row| self.header(row, sample));
        let mut header = nearest.filter(is_full).filter(|it| !it.cells.iter().any(|cell| is_value(cell)));
        if self.format.header == Some(true) && (header.is_none() || is_setting(rows[first])) {
            let comment = self.head.iter().rfind(|row| row.number < rows[first].number && !row.is_blank());
            let comment = comment.filter(|row| row.is_comment() && !is_setting(rows[first]));
            header =
                comment.map(|row| self.header(row, sample)).filter(|it| it.cells.len() == sample.width());
            if header.is_none() {
                header = Some(self.header(rows[first], sample));
                first += 1;
            }
        }
        let start = *rows.get(first).context("it has a header, but no rows of numbers")?;
        if is_setting(start) {
            return mixes(start, start.cell(0));
        }
        // An oscilloscope names its channels 1, 2 and so on, above a row of units.
        if let (Some(y), None, [.., names, _]) = (self.y, self.x, &above[..first.min(above.len())])
            && names.width() == sample.width()
        {
            Header::new(names, true).find(y)?;
        }
        if let Some(header) = header {
            return self.layout(header, start.number);
        }
        if first == 0 {
            looks_like_header(start, rows.get(1).copied())?;
        }
        self.layout(Header::new(start, false), start.number)
    }
}

/// The first row that starts with a value, which no setting in a preamble does. Failing that, the first with any.
fn first_sure_sample<'a>(rows: &[&'a Row]) -> Option<&'a Row> {
    let mut led = rows.iter().filter(|row| row.filled().next().is_some_and(is_value));
    let several = led.clone().find(|row| row.cells().filter(|cell| is_value(cell)).nth(1).is_some());
    several.or_else(|| led.next()).or_else(|| rows.iter().find(|row| has_value(row))).copied()
}

/// Whether `row` holds a title, names or units, and is not a damaged sample in the `picked` columns.
fn is_heading(row: &Row, picked: &[usize], sample: &Row) -> bool {
    let first = row.filled().next().unwrap_or_default();
    let is_short = picked.iter().any(|&column| column >= row.width());
    let is_title =
        row.filled().count() == 1 && filled_width(sample) > 1 && first.contains(' ') && !is_value(first);
    let mut cells = picked.iter().map(|&column| row.cell(column));
    match is_value(sample.cell(0)) {
        true => (is_name(first) || is_title) && cells.all(|cell| !is_value(cell) && !is_missing(cell)),
        // The first cell may be a sample's label, so it tells nothing.
        false => is_name(first) && (is_short || cells.all(|cell| !cell.is_empty() && is_name(cell))),
    }
}

fn looks_like_header(first: &Row, next: Option<&Row>) -> Result<bool> {
    if first.cells().all(is_name) {
        return Ok(true);
    }
    let below = next.into_iter().flat_map(Row::cells);
    let is_number = |cell: &str| is_value(cell) && !super::time::looks_like_time(cell);
    match first.cells().zip(below).find(|&(cell, below)| is_name(cell) && is_number(below)) {
        Some((cell, _)) => mixes(first, cell),
        None => Ok(false),
    }
}

fn mixes<T>(row: &Row, cell: &str) -> Result<T> {
    bail!(
        "row {0} mixes numbers with {1}; pass --header yes if it names the columns, --header no if it is a sample, \
         or --skip-rows {0} if it is neither",
        row.number,
        if cell.is_empty() { "an empty cell".to_owned() } else { shown(cell) }
    )
}

fn has_value(row: &Row) -> bool {
    row.cells().any(is_value)
}

/// The number of cells up to the last that is filled.
fn filled_width(row: &Row) -> usize {
    (0..row.width()).rfind(|&column| !row.cell(column).is_empty()).map_or(0, |last| last + 1)
}
