//! Dates and clock times as positions.

use anyhow::{Context, Result, bail, ensure};
use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime;
use jiff::{SignedDuration, Timestamp};

use super::Format;
use super::cell::shown;

const DAY: SignedDuration = SignedDuration::from_hours(24);
const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
const DATES: [&str; 21] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d.%m.%y",
    "%d/%m/%y",
    "%m/%d/%y",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%d %b %Y",
    "%d %B %Y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%b %d %Y",
    "%Y-%m",
    "%d-%m-%y",
    "%y-%m-%d",
];
const CLOCKS: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p"];

/// What it means when a clock time is earlier than the one above it.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum StepBack {
    NextDay,
    SameDay,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Clock,
    Local,
    WithOffset,
}

/// A quick look, which tells a time from a name before the format is known.
pub fn looks_like_time(cell: &str) -> bool {
    let parts = || cell.split(['-', '/', '.', ':', ' ', ',', '+', 'T']).filter(|part| !part.is_empty());
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let (date, clock) = split(cell);
    let is_plausible = cell.len() <= 48 && parts().filter(|part| is_digits(part)).nth(1).is_some();
    is_plausible
        && match date {
            "" => is_clock(clock),
            _ if whole_days(date).is_some() => true,
            _ => DATES.iter().any(|format| parse_date(format, date).is_some()),
        }
        && (clock.is_empty() || is_clock(clock) || parse_instant(cell).is_some())
}

pub fn is_clock(cell: &str) -> bool {
    parse_clock(cell).is_some()
}

/// Whether it is a date without a time.
pub fn is_date(cell: &str) -> bool {
    !cell.contains(':') && looks_like_time(cell)
}

/// The date and the clock time, of which either may be empty.
fn split(cell: &str) -> (&str, &str) {
    let Some((before, _)) = cell.split_once(':') else { return (cell, "") };
    let (date, clock) = cell.split_at(before.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    (date.trim_end_matches([' ', 'T', ',', '_']), clock)
}

fn parse_date(format: &str, text: &str) -> Option<Date> {
    let mut fields = strtime::parse(format, text).ok()?;
    if fields.day().is_none() && fields.day_of_year().is_none() {
        fields.set_day(Some(1)).ok()?;
    }
    // `%Y` would take the 24 of 1/6/24 for a year of the first century.
    fields.to_date().ok().filter(|date| date.year() >= 1000)
}

/// The start of a duration as pandas and Python write it: `2 days 03:00:00`.
fn whole_days(text: &str) -> Option<SignedDuration> {
    DAY.checked_mul(text.trim_end_matches('s').strip_suffix(" day")?.parse::<u16>().ok()?.into())
}

/// The time since midnight. A stopwatch's hours may pass 24.
fn parse_clock(text: &str) -> Option<SignedDuration> {
    if !text.contains(':') || text.contains(", ") || (text.contains(',') && text.matches(':').count() < 2) {
        return None;
    }
    // Only seconds have a fraction, so a spreadsheet's `01:30.5` has no hours.
    let hours = if text.contains('.') && text.matches(':').count() == 1 { "0:" } else { "" };
    let text = format!("{hours}{}", text.replace(',', "."));
    let time = CLOCKS.iter().find_map(|format| Time::strptime(format, &text).ok());
    let is_stopwatch = || text.bytes().all(|byte| byte.is_ascii_digit() || b":.".contains(&byte));
    let stopwatch =
        || text.parse().ok().filter(|it: &SignedDuration| it.as_hours() < 1 << 30 && is_stopwatch());
    time.map(|time| time.duration_since(Time::midnight())).or_else(stopwatch)
}

fn parse_instant(cell: &str) -> Option<SignedDuration> {
    let cell = cell.replace(" UTC", "Z").replace(" +", "+").replace(" -", "-");
    cell.parse::<Timestamp>().ok().map(Timestamp::as_duration)
}

/// The time since 1970, or for a clock time since midnight.
fn parse(format: &str, cell: &str) -> Option<(SignedDuration, Kind)> {
    if ["%H", "%I", "%M", "%T", "%R"].iter().any(|field| format.contains(field)) {
        let mut fields = strtime::parse(format, cell).ok()?;
        if fields.hour().is_none() {
            fields.set_hour(Some(0)).ok()?;
        }
        return Some(match (fields.offset(), fields.year()) {
            (Some(_), _) => (fields.to_timestamp().ok()?.as_duration(), Kind::WithOffset),
            (None, Some(_)) => (fields.to_datetime().ok()?.duration_since(EPOCH), Kind::Local),
            (None, None) if fields.day().is_some() => return None,
            (None, None) => (fields.to_time().ok()?.duration_since(Time::midnight()), Kind::Clock),
        });
    }
    let (date, clock) = split(cell);
    if date.is_empty() {
        return Some((parse_clock(clock)?, Kind::Clock));
    }
    if let Some(days) = whole_days(date) {
        return Some((days + parse_clock(clock)?, Kind::Clock));
    }
    let day = parse_date(format, date)?.duration_since(EPOCH.date());
    let time = if clock.is_empty() { Some(SignedDuration::ZERO) } else { parse_clock(clock) };
    match time {
        Some(time) => Some((day + time, Kind::Local)),
        None => Some((parse_instant(cell)?, Kind::WithOffset)),
    }
}

/// Turns a column of times into seconds since its first.
pub struct Times {
    format: String,
    step_back: Option<StepBack>,
    first: Option<(SignedDuration, Kind)>,
    previous: SignedDuration,
    days_passed: SignedDuration,
    /// Whether every cell so far has been a date without a time.
    pub only_dates: bool,
}

impl Times {
    /// Chooses the one format of dates that reads the most of `cells`, which are the column's first.
    pub fn new(cells: &[String], options: &Format) -> Result<Self> {
        let format = match &options.date_format {
            Some(format) => format.clone(),
            None => choose_format(cells)?.to_owned(),
        };
        let (previous, days_passed) = (SignedDuration::ZERO, SignedDuration::ZERO);
        Ok(Self {
            format,
            step_back: options.step_back,
            first: None,
            previous,
            days_passed,
            only_dates: true,
        })
    }

    pub fn seconds(&mut self, cell: &str) -> Result<f64> {
        let (time, kind) = parse(&self.format, cell).with_context(|| {
            let (cell, format) = (shown(cell), &self.format);
            format!("{cell} is not a time, or a date like `{format}`; give its format with --date-format")
        })?;
        let is_first = self.first.is_none();
        let (first, first_kind) = *self.first.get_or_insert((time, kind));
        ensure!(
            kind == first_kind,
            "{} and the first time differ in having a date or a UTC offset",
            shown(cell)
        );
        if kind == Kind::Clock && !is_first && time < self.previous {
            match self.step_back {
                None if self.previous - time <= DAY / 2 || self.previous >= DAY => bail!(
                    "{} is earlier than the time above it; pass --step-back next-day or --step-back same-day",
                    shown(cell)
                ),
                Some(StepBack::SameDay) => {}
                _ => self.days_passed += DAY,
            }
        }
        self.previous = time;
        self.only_dates &= kind == Kind::Local && !cell.contains(':') && time.as_secs() % DAY.as_secs() == 0;
        Ok((time + self.days_passed - first).as_secs_f64())
    }
}

fn choose_format(cells: &[String]) -> Result<&'static str> {
    let read = |format| cells.iter().map_while(|cell| Some(parse(format, cell)?.0)).collect::<Vec<_>>();
    let has_dates =
        cells.first().map(|cell| split(cell).0).is_some_and(|it| !it.is_empty() && whole_days(it).is_none());
    let readings: Vec<_> =
        DATES.iter().take(if has_dates { DATES.len() } else { 1 }).map(|it| (*it, read(it))).collect();
    let most = readings.iter().map(|(_, times)| times.len()).max().unwrap_or(0);
    let mut best = readings.iter().filter(|(_, times)| times.len() == most).map(|(format, _)| *format);
    match (best.next(), best.next()) {
        (Some(one), Some(other)) if most > 0 => bail!(
            "dates such as {} can be read in two ways; pass --date-format '{one}' or --date-format '{other}'",
            shown(&cells[0])
        ),
        (one, _) => Ok(one.unwrap_or(DATES[0])),
    }
}
