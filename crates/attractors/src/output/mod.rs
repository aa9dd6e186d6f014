//! Results as JSON, CSV and figures.

mod csv;
mod json;
pub(crate) mod report;
