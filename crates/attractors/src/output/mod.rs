//! Results as JSON, CSV and figures.

mod convert;
mod csv;
pub(crate) mod json;
mod maboss;
pub(crate) mod report;
