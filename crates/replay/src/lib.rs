//! Replays, compares, checks, tunes and exports a kernel launch that was saved as a [`Capture`].
//!
//! `KERNSMITH_CAPTURE` or [`CaptureOptions`](kernsmith_runtime::CaptureOptions) makes captures. One made on a GPU
//! replays on the CPU, and the reverse. A capture holds code that replay runs, so treat one as you would a program.
//!
//! ```no_run
//! # use kernsmith_replay::{Capture, ReplayOptions};
//! # use kernsmith_runtime::Device;
//! let capture = Capture::open("captures/0001-axpy")?;
//! for finding in capture.check(&ReplayOptions::new())? {
//!     println!("{finding}");
//! }
//! // SAFETY: the check has found no access out of bounds.
//! let replay = unsafe { capture.replay(&Device::best()?, &ReplayOptions::new().repeat(20)) }?;
//! assert!(replay.passed(), "{replay}");
//! # Ok::<(), kernsmith_replay::Error>(())
//! ```

mod capture;
mod check;
mod compare;
mod error;
mod options;
mod program;
mod replay;
mod setup;
mod stage;
mod standalone;
mod tune;
mod validate;

pub use capture::Capture;
pub use check::{Finding, FindingKind, check};
pub use compare::Difference;
pub use error::{Error, Result};
pub use options::{Comparison, ReplayOptions};
// For the command and Python, and free to change.
#[doc(hidden)]
pub use program::BuiltProgram;
pub use program::{ExecOptions, Execution, exec};
pub use replay::{Output, Replay};
pub use tune::{TuneOptions, TuneProgress, Tuning, Variant, serve_tuning};
