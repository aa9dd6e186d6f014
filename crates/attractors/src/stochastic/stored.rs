//! A [`TimeCourse`] as bytes. Python's pickles hold them, so every later version must read each version of them.

use serde::{Deserialize, Serialize};

use super::result::{Estimate, TimeCourse};
use crate::error::{Error, Result};
use crate::model::{Variable, stored};
use crate::study::readout::Readout;

const VERSION: u32 = 1;

/// The bits of a fraction and of its error, which decimals would not keep.
type Exact = [u64; 2];

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    #[serde(with = "stored")]
    variables: Vec<Variable>,
    /// The first `readout` of `watched` are the readout.
    readout: usize,
    watched: Vec<usize>,
    runs: u64,
    seed: u64,
    time_and_tick: Exact,
    is_discrete: bool,
    /// With the character `'0' + level` for each variable.
    patterns: Vec<String>,
    windows: Vec<Vec<(u32, Exact)>>,
    curves: Vec<Vec<Exact>>,
    last: Vec<(u32, Exact)>,
    fixed_points: Vec<(String, Exact)>,
    fixed_fraction: Exact,
    lists_every_pattern: bool,
    lists_every_fixed_point: bool,
}

impl TimeCourse {
    /// The result as bytes, without its [`run`](Self::run). Every later version of kernsmith reads them.
    #[doc(hidden)]
    pub fn to_bytes(&self) -> Vec<u8> {
        let exact = |it: &Estimate| [it.fraction, it.error].map(f64::to_bits);
        let shares = |shares: &Vec<(u32, Estimate)>| shares.iter().map(|it| (it.0, exact(&it.1))).collect();
        let spell = |levels: &Vec<u8>| levels.iter().map(|level| char::from(b'0' + level)).collect();
        let stored = Stored {
            version: VERSION,
            variables: self.variables.clone(),
            readout: self.readout.indices.len(),
            watched: self.watched.iter().map(|&(variable, _)| variable).collect(),
            runs: self.runs,
            seed: self.seed,
            time_and_tick: [self.time, self.tick].map(f64::to_bits),
            is_discrete: self.is_discrete,
            patterns: self.patterns.iter().map(spell).collect(),
            windows: self.windows.iter().map(shares).collect(),
            curves: self.curves.iter().map(|curve| curve.iter().map(exact).collect()).collect(),
            last: shares(&self.last),
            fixed_points: self.fixed_points.iter().map(|it| (spell(&it.0), exact(&it.1))).collect(),
            fixed_fraction: exact(&self.fixed_fraction),
            lists_every_pattern: self.lists_every_pattern,
            lists_every_fixed_point: self.lists_every_fixed_point,
        };
        serde_json::to_vec(&stored).expect("it is plain data")
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    #[doc(hidden)]
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let damaged = |cause: String| Error::Damaged { what: "a time course", cause };
        let unreadable = |cause: serde_json::Error| damaged(cause.to_string());
        let Versioned { version } = serde_json::from_slice(bytes).map_err(unreadable)?;
        if version != VERSION {
            return Err(damaged(format!("version {version} needs a later kernsmith")));
        }
        let stored: Stored = serde_json::from_slice(bytes).map_err(unreadable)?;
        stored.unpack().ok_or_else(|| damaged("its parts do not fit".into()))
    }
}

impl Stored {
    fn unpack(self) -> Option<TimeCourse> {
        let variables = Some(self.variables).filter(|all| all.iter().all(stored::is_valid))?;
        let (mut watched, mut curves) = (Vec::new(), 0);
        for &variable in &self.watched {
            watched.push((variable, curves));
            curves += usize::from(variables.get(variable)?.levels) - 1;
        }
        let readout = Readout::among(&variables, self.watched.get(..self.readout)?.to_vec());
        let levels = |text: &String, variables: &[Variable]| {
            let level =
                |(byte, variable): (u8, &Variable)| byte.checked_sub(b'0').filter(|&it| it < variable.levels);
            text.bytes()
                .zip(variables)
                .map(level)
                .collect::<Option<Vec<u8>>>()
                .filter(|_| text.len() == variables.len())
        };
        let estimate =
            |it: &Exact| Estimate { fraction: f64::from_bits(it[0]), error: f64::from_bits(it[1]) };
        let shares = |shares: &Vec<(u32, Exact)>| {
            let is_listed = |number: u32| (number as usize) < self.patterns.len();
            shares
                .iter()
                .map(|it| is_listed(it.0).then(|| (it.0, estimate(&it.1))))
                .collect::<Option<Vec<_>>>()
        };
        let fits = self.curves.len() == curves && self.curves.iter().all(|it| it.len() == self.windows.len());
        let [time, tick] = self.time_and_tick.map(f64::from_bits);
        let fixed_point = |it: &(String, Exact)| Some((levels(&it.0, &variables)?, estimate(&it.1)));
        Some(TimeCourse {
            patterns: self
                .patterns
                .iter()
                .map(|it| levels(it, readout.variables()))
                .collect::<Option<_>>()?,
            windows: self.windows.iter().map(shares).collect::<Option<_>>().filter(|_| fits)?,
            curves: self.curves.iter().map(|curve| curve.iter().map(estimate).collect()).collect(),
            last: shares(&self.last)?,
            fixed_points: self.fixed_points.iter().map(fixed_point).collect::<Option<_>>()?,
            fixed_fraction: estimate(&self.fixed_fraction),
            variables,
            readout,
            watched,
            runs: self.runs,
            seed: self.seed,
            time,
            tick,
            is_discrete: self.is_discrete,
            lists_every_pattern: self.lists_every_pattern,
            lists_every_fixed_point: self.lists_every_fixed_point,
            run: None,
        })
    }
}
