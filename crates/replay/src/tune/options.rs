//! What a tuning searches.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use crate::ReplayOptions;

/// The values to try. Every combination that the [restrictions](Self::restrict) allow is one variant.
///
/// [`block`](Self::block), [`grid`](Self::grid) and [`shared`](Self::shared) take arithmetic over the parameters
/// and the kernel's integer arguments, such as `"n / TILE, m / TILE"`. Each result is rounded up.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TuneOptions {
    pub(super) params: Vec<(String, Vec<String>)>,
    pub(super) block: Option<String>,
    pub(super) grid: Option<String>,
    pub(super) shared: Option<String>,
    pub(super) restrictions: Vec<String>,
    pub(super) time_limit: Option<Duration>,
    pub(super) checkpoint: Option<PathBuf>,
    pub(super) skips_check: bool,
    pub(super) replay: ReplayOptions,
    pub(super) worker: Vec<OsString>,
}

impl TuneOptions {
    /// Nothing to try yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Tries these values of the macro `name`. The name `block` tries block sizes, such as `128` or `16x8`.
    pub fn param(mut self, name: impl Into<String>, values: impl IntoIterator<Item = impl ToString>) -> Self {
        self.params.push((name.into(), values.into_iter().map(|value| value.to_string()).collect()));
        self
    }

    /// The extents of a block, for a kernel whose block follows a parameter: `"TILE, TILE"`.
    pub fn block(self, extents: impl Into<String>) -> Self {
        Self { block: Some(extents.into()), ..self }
    }

    /// The extents of the grid. The default gives at least as many threads along each axis as the capture had.
    pub fn grid(self, extents: impl Into<String>) -> Self {
        Self { grid: Some(extents.into()), ..self }
    }

    /// The bytes of dynamic shared memory. The default is the capture's, grown in step with a larger block.
    pub fn shared(self, bytes: impl Into<String>) -> Self {
        Self { shared: Some(bytes.into()), ..self }
    }

    /// Leaves out the combinations for which `condition` is false, such as `"TILE * TILE / ROWS <= 1024"`.
    pub fn restrict(mut self, condition: impl Into<String>) -> Self {
        self.restrictions.push(condition.into());
        self
    }

    /// Tries the most promising variants first, and stops timing after `limit`. The check of the fastest comes after that.
    pub fn time_limit(self, limit: Duration) -> Self {
        Self { time_limit: Some(limit), ..self }
    }

    /// Adds each variant's outcome to this file, and does not try again those that are there.
    pub fn checkpoint(self, path: impl Into<PathBuf>) -> Self {
        Self { checkpoint: Some(path.into()), ..self }
    }

    /// Whether the fastest variant must pass a [check](crate::Capture::check). The default is true.
    pub fn check(self, check: bool) -> Self {
        Self { skips_check: !check, ..self }
    }

    /// Tolerances, changes and repeats for every variant. Without repeats, each is timed 11 times.
    pub fn replay(self, replay: ReplayOptions) -> Self {
        Self { replay, ..self }
    }

    /// Runs the variants in a child process, so that one which crashes, faults the GPU or hangs is only dropped.
    ///
    /// `command` is a program with its arguments that calls [`serve_tuning`](crate::serve_tuning), such as
    /// `["kernsmith", "tune-worker"]`.
    pub fn worker(self, command: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self { worker: command.into_iter().map(Into::into).collect(), ..self }
    }
}
