//! What `kernsmith.attractors` calls: a parsed model, the searches on it, and their outcomes.

mod outcome;
mod screen;
mod settings;
mod study;

use kernsmith::attractors::Error;
use pyo3::prelude::*;

use crate::error::Failure;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<outcome::Outcome>()?;
    module.add_class::<screen::ScreenPlan>()?;
    module.add_class::<study::Study>()
}

/// The library's advice names the command's flags.
const KEYWORDS: [(&str, &str); 7] = [
    ("`--fix NAME=LEVEL`", "`fix={NAME: LEVEL}`"),
    ("`--only NAME,...`", "`only=[NAME, ...]`"),
    ("`--time-limit`", "`time_limit`"),
    ("`--method auto`", "`method=\"auto\"`"),
    ("`--method table`", "`method=\"table\"`"),
    ("`--method sweep`", "`method=\"sweep\"`"),
    ("`--method sample`", "`method=\"sample\"`"),
];

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        match error {
            Error::Runtime(cause) => cause.into(),
            Error::Read { cause, .. } | Error::Write { cause, .. } => Self::file(&cause, message),
            Error::Miscount { .. } | Error::Cancelled => Self::other(message),
            _ => Self::input(
                KEYWORDS.iter().fold(message, |text, (flag, keyword)| text.replace(flag, keyword)),
            ),
        }
    }
}
