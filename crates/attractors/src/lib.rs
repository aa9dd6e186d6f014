//! Exact attractors and basins of discrete network models, under synchronous update. [`Analysis`] finds
//! asynchronous attractors, trap spaces and fixed points, and [`Stochastic`] gives probabilities over time.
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

mod asynchronous;
mod deadline;
mod diagram;
mod error;
mod file;
mod limits;
mod model;
mod network;
mod output;
mod share;
mod stochastic;
mod study;
mod synchronous;

pub use asynchronous::analysis::Analysis;
pub use asynchronous::listing::{AsynchronousAttractor, FixedPoint, Listing, PhenotypeCount, TrapSpace};
pub use error::{Error, Result, SyntaxError};
pub use model::condition::Condition;
pub use model::drug::Drug;
pub use model::format::ReadOptions;
pub use model::{Model, Stepwise, Variable};
pub use num_bigint::BigUint;
pub use output::report::{Figure, Report};
pub use stochastic::model::StochasticModel;
pub use stochastic::result::{Estimate, TimeCourse, Window};
pub use stochastic::simulation::Stochastic;
pub use stochastic::start::Start;
pub use study::by_condition::{Finding, Survey};
pub use study::readout::{Behaviour, Phenotype, Readout};
pub use study::score::Score;
pub use study::screen::{
    AsynchronousChange, AsynchronousRow, AsynchronousScreen, Change, Effect, Measure, Perturbation,
    RowOutcome, Screen, ScreenOptions, ScreenResult, ScreenRow,
};
pub use study::shares::{PhenotypeSample, PhenotypeSampler, PhenotypeShares};
pub use synchronous::method::Method;
pub use synchronous::method::progress::Progress;
pub use synchronous::result::{Attractor, Landscape, Overlap, Run, Sampling};
pub use synchronous::search::Search;
pub use synchronous::shard::{Part, Shard};
pub use synchronous::simulation::{Simulation, Trajectory};
// For the command and Python, and free to change.
#[doc(hidden)]
pub use {
    asynchronous::Methods,
    error::Advice,
    output::json::listing::Listed,
    stochastic::settings::StochasticSettings,
    study::each_condition::{AnySurvey, EachCondition, Stage},
    study::screen::{AnyScreen, RowSummary},
    synchronous::plan::settings::SearchSettings,
};
