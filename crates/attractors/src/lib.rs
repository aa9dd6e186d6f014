//! Exact attractors and basins of discrete network models, under synchronous update.
//!
//! ```
//! use kernsmith_attractors::{Model, Search};
//!
//! let model = Model::parse("a, !b\nb, !a")?;
//! let landscape = Search::new(&model).run()?;
//! let largest = landscape.attractors().next().expect("every model has an attractor");
//! assert_eq!(largest.cycle().collect::<Vec<_>>(), [[0, 0], [1, 1]]);
//! assert_eq!(largest.fraction(), 0.5);
//! # Ok::<(), kernsmith_attractors::Error>(())
//! ```

mod census;
mod circuit;
mod dynamics;
mod error;
mod expression;
mod format;
mod json;
mod landscape;
mod limits;
mod method;
mod model;
mod network;
mod packing;
mod probe;
mod progress;
mod search;
mod sweep;
mod table;

pub use error::{Error, Result, SyntaxError};
pub use format::ReadOptions;
pub use landscape::{Attractor, Landscape};
pub use method::Method;
pub use model::{Model, Stepwise, Variable};
pub use num_bigint::BigUint;
pub use progress::Progress;
pub use search::Search;
