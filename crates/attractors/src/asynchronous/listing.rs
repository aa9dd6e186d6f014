//! What an analysis finds.

use num_bigint::BigUint;

use super::tree::Pattern;
use crate::model::Variable;
use crate::study::readout::{Behaviour, Readout};

/// The asynchronous attractors, trap spaces or fixed points of a model: how many there are, and the first of them.
///
/// Everything in it is proved. If the search ran out of time or memory, there may be more in the
/// [open](Self::open) regions.
#[derive(Clone, Debug)]
pub struct Listing<T> {
    pub(super) variables: Vec<Variable>,
    pub(super) condition: Option<String>,
    pub(super) is_maximal: bool,
    pub(super) found: BigUint,
    pub(super) items: Vec<T>,
    pub(super) open: Vec<Pattern>,
    pub(super) readout: Option<Readout>,
    pub(super) phenotypes: Vec<PhenotypeCount>,
    /// Each set of the readout's ranges that is not steady, with its count. A screen reads this, and it is not stored.
    pub(crate) unsteady: Vec<(Vec<(u8, u8)>, BigUint)>,
}

/// A set of states that reach each other and nothing else, when one variable changes at a time.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AsynchronousAttractor {
    pub(super) pattern: Pattern,
    pub(super) states: Option<BigUint>,
}

/// A range of levels for each variable, which no step leaves.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TrapSpace(pub(super) Pattern);

/// A state that no rule changes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FixedPoint(pub(super) Vec<u8>);

/// How many attractors, trap spaces or fixed points show one pattern of the readout.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PhenotypeCount {
    pub(super) pattern: Vec<Behaviour>,
    pub(super) count: BigUint,
}

impl<T> Listing<T> {
    /// The model's variables, in the order of each pattern and state.
    pub fn variables(&self) -> &[Variable] {
        &self.variables
    }

    /// Whether its variables are these, whichever of them are pinned.
    pub(crate) fn is_of(&self, variables: &[Variable]) -> bool {
        self.variables.iter().map(Variable::name).eq(variables.iter().map(Variable::name))
    }

    /// The name of the condition, if the analysis had one.
    pub fn condition(&self) -> Option<&str> {
        self.condition.as_deref()
    }

    /// How many there are in all, listed or not, unless the search is incomplete.
    pub fn count(&self) -> Option<&BigUint> {
        self.open.is_empty().then_some(&self.found)
    }

    /// How many are proved, listed or not.
    pub fn found(&self) -> &BigUint {
        &self.found
    }

    /// Those that are listed, sorted by their levels.
    pub fn items(&self) -> &[T] {
        &self.items
    }

    /// Whether the search is complete and all that it found is listed.
    pub fn is_exact(&self) -> bool {
        self.count() == Some(&self.items.len().into())
    }

    /// Regions, each with a range for every variable, that hold whatever an incomplete search has missed.
    pub fn open(&self) -> impl ExactSizeIterator<Item = &[(u8, u8)]> + Clone {
        self.open.iter().map(Vec::as_slice)
    }

    /// The readout, if one was given.
    pub fn readout(&self) -> Option<&Readout> {
        self.readout.as_ref()
    }

    /// The phenotypes of all that are proved, by falling count and then by pattern. There are none without a readout.
    pub fn phenotypes(&self) -> &[PhenotypeCount] {
        &self.phenotypes
    }
}

impl AsynchronousAttractor {
    /// The lowest and the highest level that each variable takes.
    pub fn pattern(&self) -> &[(u8, u8)] {
        &self.pattern
    }

    /// The number of its states, unless that was out of reach.
    pub fn states(&self) -> Option<&BigUint> {
        self.states.as_ref()
    }
}

impl TrapSpace {
    /// The lowest and the highest level of each variable.
    pub fn pattern(&self) -> &[(u8, u8)] {
        &self.0
    }
}

impl FixedPoint {
    /// The level of each variable.
    pub fn state(&self) -> &[u8] {
        &self.0
    }
}

impl PhenotypeCount {
    /// What each variable of the readout does. In a trap space, one with several levels counts as oscillating.
    pub fn pattern(&self) -> &[Behaviour] {
        &self.pattern
    }

    /// How many show the pattern.
    pub fn count(&self) -> &BigUint {
        &self.count
    }
}
