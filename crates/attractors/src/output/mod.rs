//! Results as JSON, CSV and figures.

mod convert;
mod csv;
pub(crate) mod json;
pub(crate) mod report;
