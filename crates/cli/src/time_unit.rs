//! The units of positions that are times.

/// A unit as NumPy's `datetime64` abbreviates it, its name, and its length if that is fixed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TimeUnit {
    code: &'static str,
    pub name: &'static str,
    attoseconds: Option<u128>,
}

const SECOND: u128 = 10u128.pow(18);

impl TimeUnit {
    pub const SECONDS: Self = Self::new("s", "seconds", Some(SECOND));
    pub const DAYS: Self = Self::new("D", "days", Some(86_400 * SECOND));
    const ALL: [Self; 13] = [
        Self::new("Y", "years", None),
        Self::new("M", "months", None),
        Self::new("W", "weeks", Some(604_800 * SECOND)),
        Self::DAYS,
        Self::new("h", "hours", Some(3_600 * SECOND)),
        Self::new("m", "minutes", Some(60 * SECOND)),
        Self::SECONDS,
        Self::new("ms", "milliseconds", Some(10u128.pow(15))),
        Self::new("us", "microseconds", Some(10u128.pow(12))),
        Self::new("ns", "nanoseconds", Some(10u128.pow(9))),
        Self::new("ps", "picoseconds", Some(10u128.pow(6))),
        Self::new("fs", "femtoseconds", Some(1_000)),
        Self::new("as", "attoseconds", Some(1)),
    ];

    const fn new(code: &'static str, name: &'static str, attoseconds: Option<u128>) -> Self {
        Self { code, name, attoseconds }
    }

    /// Reads a name such as `hours`, or NumPy's code for it.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let is_it = |unit: &Self| [unit.code, unit.name, unit.name.trim_end_matches('s')].contains(&text);
        Self::ALL.into_iter().find(is_it).ok_or("expected a unit such as seconds, hours or days")
    }

    /// Turns `times` of this unit into `other`.
    pub fn convert(self, times: &mut [f64], other: Self) -> anyhow::Result<()> {
        match (self.attoseconds, other.attoseconds) {
            _ if self == other => {}
            // Each unit divides the longer ones, so this rounds once.
            (Some(from), Some(to)) if from > to => times.iter_mut().for_each(|it| *it *= (from / to) as f64),
            (Some(from), Some(to)) => times.iter_mut().for_each(|it| *it /= (to / from) as f64),
            _ => {
                anyhow::bail!("{} cannot be given in {}, since months and years vary", self.name, other.name)
            }
        }
        Ok(())
    }
}
