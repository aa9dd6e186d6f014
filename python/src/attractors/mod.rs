//! What `kernsmith.attractors` calls: a parsed model, the searches on it, and their outcomes.

mod listings;
mod outcome;
mod progress;
mod screen;
mod settings;
mod study;

use kernsmith::attractors::{Advice, Error, SearchSettings};
use pyo3::prelude::*;

use crate::error::Failure;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let SearchSettings { method, reduce, seed, .. } = SearchSettings::default();
    let time_limit = SearchSettings::AUTO_TIME_LIMIT;
    module.add("SEARCH_DEFAULTS", (method.to_string(), time_limit.as_secs_f64(), reduce, seed))?;
    module.add_class::<outcome::Outcome>()?;
    module.add_class::<screen::ScreenPlan>()?;
    module.add_class::<study::Study>()
}

fn help(advice: Advice) -> &'static str {
    match advice {
        Advice::FixSome => {
            "pin some variables with `fix={NAME: LEVEL}`, inputs first; `\"*\": 0` pins all other inputs"
        }
        Advice::AutoOrFix => "use `method=\"auto\"`, or pin some variables with `fix={NAME: LEVEL}`",
        Advice::FixOrSample => "pin some variables with `fix={NAME: LEVEL}`, or use `method=\"sample\"`",
        Advice::RaiseTimeLimit => "raise `time_limit`, and any `total_time_limit`",
        Advice::PerturbFewer => "choose the variables to perturb with `only=[NAME, ...]`",
        Advice::UseSweep => "`method=\"sweep\"` needs little memory",
        Advice::UseTable => {
            "the model has very long transients or cycles; `method=\"table\"` takes those up to 2^30 states"
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let message = error.message_with(help);
        match error {
            Error::Runtime(cause) => cause.into(),
            Error::Read { cause, .. } | Error::Write { cause, .. } => Self::file(&cause, message),
            Error::Miscount { .. } | Error::Cancelled => Self::other(message),
            _ => Self::input(message),
        }
    }
}
