//! Following one state to its attractor, in a model of any size.

use kernsmith_runtime::CancelToken;
use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::model::{Model, Variable};
use crate::network::dynamics::Dynamics;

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

impl<'a> Simulation<'a> {
    #[doc(hidden)]
    pub const DEFAULT_STEPS: usize = 1_000_000;

    /// A walk from `start`, which has a level for every variable.
    pub fn new(model: &'a Model, start: impl Into<Vec<u8>>) -> Self {
        Self { model, start: start.into(), steps: Self::DEFAULT_STEPS, cancel: CancelToken::new() }
    }

    /// Stops after this many steps if no state has come back by then. The default is a million, and a
    /// walk also stops when it fills 256 MiB.
    pub fn steps(self, steps: usize) -> Self {
        Self { steps, ..self }
    }

    /// Ends the walk with [`Error::Cancelled`](crate::Error::Cancelled) soon after `token` is cancelled.
    pub fn cancel_token(self, token: &CancelToken) -> Self {
        Self { cancel: token.clone(), ..self }
    }

    /// Steps until a state comes back.
    pub fn run(self) -> Result<Trajectory> {
        let model = self.model;
        let mut levels =
            model.state_from_levels(&self.start.iter().map(|&level| level.into()).collect::<Vec<_>>())?;
        let dynamics = Dynamics::quickest(model, &self.cancel)?;
        let (packing, mut walker) = (&dynamics.packing, dynamics.walker());
        let mut key = packing.pack_state(&model.variables, &levels);
        let (mut visits, mut period) = (FxHashMap::from_iter([(key.clone(), 0)]), None);
        for step in 1..=self.steps.min(MOST_BYTES / (levels.len() + VISIT_BYTES)) {
            self.cancel.check()?;
            walker.step(&mut key);
            if let Some(first) = visits.insert(key.clone(), step) {
                period = Some(step - first);
                break;
            }
            levels.extend(packing.unpack_state(&model.variables, &key));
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
}
