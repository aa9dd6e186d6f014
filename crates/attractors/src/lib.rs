//! Exact attractors and basins of discrete network models, under synchronous update.
//!
//! ```
//! use kernsmith_attractors::{Model, Search};
//!
//! let model = Model::parse("a, !b\nb, !a")?;
//! let landscape = Search::new(&model).run()?;
//! let largest = landscape.attractors().next().expect("every model has an attractor");
//! assert_eq!(largest.states().collect::<Vec<_>>(), [[0, 0], [1, 1]]);
//! assert_eq!(largest.fraction(), 0.5);
//! # Ok::<(), kernsmith_attractors::Error>(())
//! ```

mod census;
mod circuit;
mod collect;
mod condition;
mod cost;
mod dynamics;
mod error;
mod expression;
mod file;
mod format;
mod influence;
mod job;
mod json;
mod landscape;
mod limits;
mod method;
mod model;
mod network;
mod packing;
mod part;
mod probe;
mod progress;
mod race;
mod readout;
mod reduce;
mod report;
mod sample;
mod screen;
mod search;
mod shard;
mod simulation;
mod survey;
mod sweep;
mod symbolic;
mod table;
mod tally;
mod transfer;

pub use condition::Condition;
pub use error::{Error, Result, SyntaxError};
pub use format::ReadOptions;
pub use landscape::{Attractor, Landscape, Run, Sampling};
pub use method::Method;
pub use model::{Model, Stepwise, Variable};
pub use num_bigint::BigUint;
pub use part::Part;
pub use progress::Progress;
pub use readout::{Behaviour, Phenotype, Readout};
pub use report::{Figure, Report};
pub use screen::{Change, Perturbation, RowOutcome, Screen, ScreenOptions, ScreenResult, ScreenRow};
pub use search::Search;
pub use shard::Shard;
pub use simulation::{Simulation, Trajectory};
pub use survey::{Finding, Survey};
