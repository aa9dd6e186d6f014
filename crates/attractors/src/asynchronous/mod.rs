//! Asynchronous attractors, trap spaces and fixed points. docs/internals/architecture.md has the method and its proofs.

pub(crate) mod analysis;
mod attractors;
mod branching;
mod closure;
mod cycles;
pub(crate) mod item;
pub(crate) mod listing;
mod problem;
mod progress;
mod rules;
mod split;
pub(crate) mod stored;
mod trap_spaces;
mod tree;
mod walk;
mod wiring;

/// Which methods a search may use, so that tests can force each one on its own.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Methods {
    /// Splitting a network on its steady variables and upstream modules.
    pub split: bool,
    /// Random walks.
    pub walk: bool,
    /// Visiting states one at a time.
    pub explicit: bool,
    /// Reachability on decision diagrams.
    pub symbolic: bool,
}

impl Default for Methods {
    fn default() -> Self {
        Self { split: true, walk: true, explicit: true, symbolic: true }
    }
}
