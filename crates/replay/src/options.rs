//! What to change in a replay, and how to compare its outputs.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use kernsmith_runtime::{CancelToken, DType, Grid};
use serde::{Deserialize, Serialize};

use crate::Error;

/// Changes to a captured launch, for a replay, a check or an export. With none, it runs as it was captured.
///
/// An argument is named as its parameter is, or by its position from 0, as in `"alpha"`, `2` or `"arg2"`.
#[derive(Clone, Debug)]
#[must_use]
pub struct ReplayOptions {
    pub(crate) blocks: Option<Vec<RangeInclusive<u64>>>,
    pub(crate) source: Option<PathBuf>,
    pub(crate) values: Vec<(String, String)>,
    pub(crate) defines: Vec<(String, String)>,
    pub(crate) shape: Option<([u32; 3], [u32; 3], usize)>,
    pub(crate) specialized: Vec<String>,
    pub(crate) repeat: u32,
    pub(crate) relative: Option<f64>,
    pub(crate) absolute: Option<f64>,
    pub(crate) comparisons: Vec<(String, Comparison)>,
    pub(crate) timeout: Duration,
    pub(crate) cancel: CancelToken,
}

/// Another way to compare one array. It parses from `unordered`, `ignore`, or a type such as `float32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Comparison {
    /// After sorting, for an array whose order is left to atomic operations.
    Unordered,
    /// Not at all.
    Ignore,
    /// As elements of this type. An array of structs is otherwise compared byte for byte.
    As(DType),
}

impl std::str::FromStr for Comparison {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text {
            "unordered" => Ok(Self::Unordered),
            "ignore" => Ok(Self::Ignore),
            _ => text.parse().map(Self::As).map_err(|_| {
                Error::option(
                    format!("compare as `{text}`"),
                    "name `unordered`, `ignore`, or a type such as `float32`",
                )
            }),
        }
    }
}

impl Default for ReplayOptions {
    fn default() -> Self {
        Self {
            blocks: None,
            source: None,
            values: Vec::new(),
            defines: Vec::new(),
            shape: None,
            specialized: Vec::new(),
            repeat: 0,
            relative: None,
            absolute: None,
            comparisons: Vec::new(),
            timeout: Duration::from_secs(600),
            cancel: CancelToken::new(),
        }
    }
}

impl ReplayOptions {
    /// No changes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs only these blocks, numbered from 0 along x, then y, then z. Only the elements that change are compared.
    pub fn blocks(self, blocks: impl IntoIterator<Item = RangeInclusive<u64>>) -> Self {
        Self { blocks: Some(blocks.into_iter().collect()), ..self }
    }

    /// Compiles this file in place of the captured source. Its headers are those beside it, or else the capture's.
    pub fn source(self, path: impl Into<PathBuf>) -> Self {
        Self { source: Some(path.into()), ..self }
    }

    /// Gives a scalar argument another value, which must fit its type.
    pub fn set(mut self, argument: impl ToString, value: impl ToString) -> Self {
        self.values.push((argument.to_string(), value.to_string()));
        self
    }

    /// Defines a macro, in place of any definition in the capture's options or source.
    pub fn define(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.defines.push((name.into(), value.to_string()));
        self
    }

    /// Launches with another shape.
    pub fn grid(self, grid: Grid) -> Self {
        let [blocks, threads] = [grid.blocks, grid.threads].map(|it| [it.x, it.y, it.z]);
        Self { shape: Some((blocks, threads, grid.shared_bytes)), ..self }
    }

    /// Makes a scalar or struct argument a compile-time constant. A check or an export leaves it as it is.
    pub fn specialize(mut self, argument: impl ToString) -> Self {
        self.specialized.push(argument.to_string());
        self
    }

    /// After the run that is compared, times this many more, each from the captured inputs.
    pub fn repeat(self, runs: u32) -> Self {
        Self { repeat: runs, ..self }
    }

    /// The error allowed in a floating-point output, as a fraction of its recorded value.
    ///
    /// The default is 1e-11 for `f64`, 1e-4 for `f32`, 4e-3 for `f16` and 3e-2 for `bf16`. Integers must be equal.
    pub fn relative_tolerance(self, fraction: f64) -> Self {
        Self { relative: Some(fraction), ..self }
    }

    /// The error allowed besides. The default is the relative tolerance times the median magnitude of the array's
    /// outputs, which lets a sum that cancels err as much as its neighbours.
    pub fn absolute_tolerance(self, error: f64) -> Self {
        Self { absolute: Some(error), ..self }
    }

    /// Compares the array of an argument or a global in another way.
    pub fn compare(mut self, array: impl ToString, comparison: Comparison) -> Self {
        self.comparisons.push((array.to_string(), comparison));
        self
    }

    /// How long a child process may take over a check, or one variant of a tuning. The default is 10 minutes.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Stops between runs, or kills a child process, once `token` is cancelled.
    pub fn cancel_token(self, token: &CancelToken) -> Self {
        Self { cancel: token.clone(), ..self }
    }
}
