//! Tiling layouts and replay sources for Huawei's Ascend C operators.
//!
//! Nothing here was run on Ascend hardware or with its toolkit. The generated host files are tested against a
//! mock of the replay library.
//!
//! [`TilingOptions`] reads a tiling header into [`Struct`]s, which turn values into bytes and back:
//!
//! ```
//! use kernsmith_ascend::TilingOptions;
//!
//! let header = "
//!     BEGIN_TILING_DATA_DEF(AddTiling)
//!     TILING_DATA_FIELD_DEF(bool, fused);
//!     TILING_DATA_FIELD_DEF(uint64_t, length);
//!     END_TILING_DATA_DEF";
//! let tiling = TilingOptions::new().parse("add_tiling.h", header)?;
//! let add = tiling.get("AddTiling")?;
//! assert_eq!((add.size(), add.fields()[1].offset()), (16, 8));
//! let bytes = add.encode(serde_json::json!({"length": 4096}))?;
//! assert_eq!(bytes[8..], 4096u64.to_ne_bytes());
//! # Ok::<(), kernsmith_ascend::Error>(())
//! ```
//!
//! [`Operator`] generates the four replay sources of one operator, and [`Project`] those of an `.ini` file.

mod error;
mod header;
mod identifier;
mod replay;
mod scalar;
mod tiling;

pub use error::{Error, Result};
pub use replay::{CoreType, Mode, Operator, Project, ProjectSources, ReplayOptions, ReplaySources};
pub use tiling::{Field, Layout, Registration, Role, Struct, Tiling, TilingOptions, Value};
