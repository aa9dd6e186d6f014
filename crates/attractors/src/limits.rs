//! The sizes past which a model is refused rather than left to exhaust memory or time.

/// Bytes in a model file.
pub(crate) const FILE_BYTES: u64 = 32 << 20;
/// Variables in a model, inputs included.
pub(crate) const VARIABLES: usize = 20_000;
/// Levels of one variable.
pub(crate) const LEVELS: u32 = 64;
/// Operations in a model's rules, where the size of its file does not bound them.
pub(crate) const OPERATIONS: usize = 1 << 23;
/// Gates in the circuit of one rule, and of the whole model.
pub(crate) const GATES: usize = 4 << 20;
/// Gates of arithmetic past which building a circuit takes a noticeable time, and is avoided where it can be.
pub(crate) const QUICK_GATES: usize = 1 << 18;
/// Gates in the kernel of a model of many levels. Compilers take minutes over more.
pub(crate) const KERNEL_GATES: usize = 20_000;
/// Bits in one word of a packed state, and so in a state that is swept. The 64th marks a slot as taken.
pub(crate) const KEY_BITS: u32 = 63;
/// States that the `table` method holds, at four bytes each.
pub(crate) const TABLE_STATES: u64 = 1 << 30;
/// Attractors in one result.
pub(crate) const ATTRACTORS: usize = 1 << 20;
/// States on all the cycles of one result.
pub(crate) const CYCLE_STATES: u64 = 1 << 24;
/// Steps for which the `sweep` method follows one state before it gives up.
pub(crate) const WALK_STEPS: u64 = 1 << 26;
/// The same for a sample, which is the last resort and so should fail quickly.
pub(crate) const SAMPLE_WALK_STEPS: u64 = 1 << 21;
/// Decision-diagram nodes of all workers together, which is about 3.5 GB.
pub(crate) const NODES: usize = 1 << 26;
/// States in one sample.
pub(crate) const SAMPLES: u64 = 1 << 50;
/// Bytes of a model's rules as the diagrams of the asynchronous analyses.
pub(crate) const RULE_BYTES: usize = 768 << 20;
/// Bytes that such an analysis keeps while it searches, and again while it groups by a readout.
pub(crate) const SEARCH_BYTES: usize = 1536 << 20;
/// Decision-diagram nodes of the states that one state reaches, which is about 0.45 GB.
pub(crate) const CLOSURE_NODES: usize = 1 << 23;
/// Levels in one list of attractors, trap spaces or fixed points.
pub(crate) const LISTED_LEVELS: usize = 1 << 28;
/// Phenotypes of one readout in such an analysis.
pub(crate) const PHENOTYPES: usize = 1 << 18;
/// Open regions past which an incomplete analysis names wider ones in place of more.
pub(crate) const OPEN_REGIONS: usize = 100;
/// Runs of one stochastic simulation, whose sums have 64 bits.
pub(crate) const RUNS: u64 = 1 << 39;
/// Windows of time in such a simulation.
pub(crate) const WINDOWS: usize = 1 << 20;
/// Its windows times the levels above 0 of the variables that it watches.
pub(crate) const CURVE_POINTS: usize = 1 << 24;
/// Patterns that it lists, counted once for each window. Past this it lists the commonest.
pub(crate) const WINDOW_PATTERNS: usize = 1 << 22;
/// Fixed points that it lists.
pub(crate) const REACHED_FIXED_POINTS: usize = 1 << 18;

/// The answers of an asynchronous analysis that fit in a list. Each also takes some room apart from its levels.
pub(crate) fn most_listed(variables: usize) -> usize {
    LISTED_LEVELS / (variables + 64)
}
