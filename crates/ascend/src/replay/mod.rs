//! The sources that replay an operator on the host, and the choices that shape them.

mod ini;
mod operator;
mod project;
mod sources;

use std::str::FromStr;

pub use operator::Operator;
pub use project::{Project, ProjectSources};
use serde::Serialize;
pub use sources::ReplaySources;

use crate::{Error, Result, TilingOptions};

/// How often replay calls the kernel. It parses from `batch` or `iterate`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Mode {
    /// Once, for block 0.
    Batch,
    /// Once for each block.
    Iterate,
}

/// The cores that a kernel runs on. It parses from `vector`, `cube` or `mixed`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum CoreType {
    /// `g_coreType` is 0.
    Vector,
    /// `g_coreType` is 1.
    Cube,
    /// `g_coreType` is the caller's `core_type`.
    Mixed,
}

/// What all the operators of a build share.
#[derive(Clone, Debug)]
#[must_use]
pub struct ReplayOptions {
    chip: String,
    core_type: CoreType,
    tiling: TilingOptions,
}

impl ReplayOptions {
    /// For `chip`, such as `ascend310p`. The core type is vector on `ascend910b`, `ascend910_93` and
    /// `ascend910c`, and mixed on the others.
    pub fn new(chip: impl Into<String>) -> Self {
        let chip = chip.into();
        let is_vector = matches!(chip.as_str(), "ascend910b" | "ascend910_93" | "ascend910c");
        let core_type = if is_vector { CoreType::Vector } else { CoreType::Mixed };
        Self { chip, core_type, tiling: TilingOptions::new() }
    }

    /// Overrides the chip's core type.
    pub fn core_type(mut self, core_type: CoreType) -> Self {
        self.core_type = core_type;
        self
    }

    /// How tiling headers are read. Unless it names a layout, that is packed, with a warning where aligned differs.
    pub fn tiling(mut self, tiling: TilingOptions) -> Self {
        self.tiling = tiling;
        self
    }
}

impl FromStr for Mode {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "batch" => Ok(Self::Batch),
            "iterate" => Ok(Self::Iterate),
            _ => Err(Error::invalid("mode", name, "expected batch or iterate")),
        }
    }
}

impl FromStr for CoreType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "vector" => Ok(Self::Vector),
            "cube" => Ok(Self::Cube),
            "mixed" => Ok(Self::Mixed),
            _ => Err(Error::invalid("core type", name, "expected vector, cube or mixed")),
        }
    }
}
