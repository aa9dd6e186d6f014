//! Following one state to its attractor, in a model of any size.

use std::collections::BTreeMap;
use std::io;

use kernsmith_runtime::CancelToken;
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::dynamics::Dynamics;
use crate::error::{Error, Result};
use crate::model::{Model, Variable};
use crate::network::Network;
use crate::progress::go_on;

const DEFAULT_STEPS: usize = 1_000_000;
/// What one trajectory may take: a byte for each level, and for each state its entry among those visited.
const MOST_BYTES: usize = 256 << 20;
const VISIT_BYTES: usize = 48;

/// A walk from one state, to be set up and then [`run`](Self::run).
///
/// ```
/// use kernsmith_attractors::{Model, Simulation};
///
/// let model = Model::parse("a, 1\nb, a & !b")?;
/// let trajectory = Simulation::new(&model, model.parse_state("b=1")?).run()?;
/// assert_eq!(trajectory.states().collect::<Vec<_>>(), [[0, 1], [1, 0], [1, 1]]);
/// assert_eq!((trajectory.transient(), trajectory.period()), (Some(1), Some(2)));
/// # Ok::<(), kernsmith_attractors::Error>(())
/// ```
#[must_use]
pub struct Simulation<'a> {
    model: &'a Model,
    start: Vec<u8>,
    steps: usize,
    cancel: CancelToken,
}

/// The states from a start to its attractor and once around that, each once.
#[derive(Clone, Debug)]
pub struct Trajectory {
    pub(crate) model: Model,
    levels: Vec<u8>,
    period: Option<usize>,
}

impl Model {
    /// Reads a state: a level for each variable in order (`0,2,1` or `021`), or `NAME=LEVEL,...`.
    ///
    /// Variables that are not named are at their fixed level, or else at 0 or the level of `*=LEVEL`.
    pub fn parse_state(&self, text: &str) -> Result<Vec<u8>> {
        let number = |word: &str| {
            let cause = format!("a level is a whole number from 0 up, found `{}`", word.trim());
            word.trim().parse::<u32>().map_err(|_| Error::State { cause })
        };
        let levels = match text.contains('=') {
            true => self.named_levels(text, number)?,
            false => {
                let mut words: Vec<&str> =
                    crate::model::names_in(text.trim().trim_matches(['[', ']'])).collect();
                if let ([digits], 2..) = (&words[..], self.variables.len()) {
                    words = digits.split_inclusive(|_| true).collect();
                }
                if words.iter().any(|word| word.starts_with(char::is_alphabetic)) {
                    return Err(Error::State {
                        cause: "expected levels, as in `0,1,1`, or `NAME=LEVEL,...`".into(),
                    });
                }
                words.into_iter().map(number).collect::<Result<_>>()?
            }
        };
        self.checked_state(&levels)
    }

    fn named_levels(&self, text: &str, number: impl Fn(&str) -> Result<u32>) -> Result<Vec<u32>> {
        let (mut named, mut others) = (vec![None; self.variables.len()], None);
        let mut rest = text;
        // A label may hold commas, so a level ends its entry.
        while let Some((name, after)) = rest.split_once('=') {
            let level;
            (level, rest) = after.trim_start().split_once([',', ' ']).unwrap_or((after, ""));
            let (name, level) = (name.trim_matches([',', ' ']), number(level)?);
            let slot = if name == "*" { &mut others } else { &mut named[self.position(name)?] };
            if slot.replace(level).is_some_and(|first| first != level) {
                return Err(Error::State { cause: format!("it gives `{name}` two levels") });
            }
        }
        if !rest.trim().is_empty() {
            return Err(Error::State { cause: format!("expected NAME=LEVEL, found `{}`", rest.trim()) });
        }
        let level =
            |(variable, named): (&Variable, Option<u32>)| named.or(variable.fixed.map(u32::from)).or(others);
        Ok(self.variables.iter().zip(named).map(|pair| level(pair).unwrap_or(0)).collect())
    }

    fn checked_state(&self, levels: &[u32]) -> Result<Vec<u8>> {
        let (given, needed) = (levels.len(), self.variables.len());
        if given != needed {
            return Err(Error::State {
                cause: format!("{} needs {needed} levels, found {given}", self.origin),
            });
        }
        let check = |(index, &level)| {
            self.check_unopposed(index, level, || "the starting state".to_owned())?;
            self.checked_level(index, level)
        };
        levels.iter().enumerate().map(check).collect()
    }
}

impl<'a> Simulation<'a> {
    /// A walk from `start`, which has a level for every variable.
    pub fn new(model: &'a Model, start: impl Into<Vec<u8>>) -> Self {
        Self { model, start: start.into(), steps: DEFAULT_STEPS, cancel: CancelToken::new() }
    }

    /// Stops after this many steps if no state has come back by then. The default is a million, and a
    /// walk also stops when it fills 256 MiB.
    pub fn steps(self, steps: usize) -> Self {
        Self { steps, ..self }
    }

    /// Ends the walk with [`Error::Cancelled`] soon after `token` is cancelled.
    pub fn cancel_token(self, token: &CancelToken) -> Self {
        Self { cancel: token.clone(), ..self }
    }

    /// Steps until a state comes back.
    pub fn run(self) -> Result<Trajectory> {
        let model = self.model;
        let mut levels =
            model.checked_state(&self.start.iter().map(|&level| level.into()).collect::<Vec<_>>())?;
        let dynamics = Dynamics::of(&Network::of(model)?);
        let (packing, mut walker) = (&dynamics.packing, dynamics.walker());
        let free = model.variables.iter().zip(&levels).filter(|(variable, _)| variable.fixed.is_none());
        let mut key = packing.pack(free.map(|(_, &level)| level));
        let (mut visits, mut period) = (FxHashMap::from_iter([(key.clone(), 0)]), None);
        for step in 1..=self.steps.min(MOST_BYTES / (levels.len() + VISIT_BYTES)) {
            go_on(&self.cancel)?;
            walker.step(&mut key);
            if let Some(first) = visits.insert(key.clone(), step) {
                period = Some(step - first);
                break;
            }
            let mut free = packing.unpack(&key);
            levels
                .extend(model.variables.iter().filter_map(|variable| variable.fixed.or_else(|| free.next())));
        }
        Ok(Trajectory { model: model.clone(), levels, period })
    }
}

impl Trajectory {
    /// The model's variables, in the order of the levels in each state.
    pub fn variables(&self) -> &[Variable] {
        self.model.variables()
    }

    /// The states in the order of time, from the start. The last [`period`](Self::period) are the attractor.
    pub fn states(&self) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        self.levels.chunks(self.variables().len())
    }

    /// The steps from the start to the attractor, unless the walk was stopped first.
    pub fn transient(&self) -> Option<usize> {
        Some(self.states().len() - self.period?)
    }

    /// The number of states on the attractor, unless the walk was stopped first.
    pub fn period(&self) -> Option<usize> {
        self.period
    }

    /// Writes the document that `kernsmith simulate --json` prints, without a final newline.
    pub fn write_json(&self, writer: impl io::Write) -> io::Result<()> {
        #[derive(Serialize)]
        struct Document<'a> {
            variables: Vec<&'a str>,
            update: &'static str,
            fixed: BTreeMap<&'a str, u8>,
            transient: Option<usize>,
            period: Option<usize>,
            path: Vec<&'a [u8]>,
            cycle: Option<Vec<&'a [u8]>>,
        }
        let path: Vec<_> = self.states().collect();
        let cycle = self.transient().map(|transient| {
            let mut cycle = path[transient..].to_vec();
            let smallest = (0..cycle.len()).min_by_key(|&step| cycle[step]).unwrap_or(0);
            cycle.rotate_left(smallest);
            cycle
        });
        let variables = self.variables().iter().map(Variable::name).collect();
        let (fixed, transient, period) = (self.model.fixed_levels(), self.transient(), self.period);
        let document = Document { variables, update: "synchronous", fixed, transient, period, path, cycle };
        Ok(serde_json::to_writer(writer, &document)?)
    }
}
