//! Results as JSON, CSV and figures.

mod convert;
mod csv;
mod json;
pub(crate) mod report;
