//! The CPU back end: the host's C++ compiler, and CUDA's execution model on a thread pool.
//!
//! `translate` preprocesses CUDA source over the headers in `include/`, replaces CUDA's keywords and compiles the
//! result to a shared library. `executor` runs its kernels. The two meet only in `abi`.

mod abi;
mod architecture;
mod compiler;
mod elf;
mod executor;
mod guard;
mod headers;
mod info;
mod library;
mod limits;
mod link;
mod listing;
mod lockstep;
mod module;
mod options;
mod origin;
mod program;
mod ptx;
mod refuse;
mod rewrite;
mod scratch;
mod standalone;
mod startup;
mod toolkit;
mod translate;
mod unused;
mod waiting;
mod watch;

pub(crate) use compiler::HostCompiler;
pub(crate) use info::describe;
pub(crate) use library::Library;
pub use lockstep::lockstep_options;
pub(crate) use module::{Function, Module};
pub use program::{Object, ProgramCompiler};
pub use scratch::temporary_draft;
pub use standalone::Standalone;
pub use watch::Watched;
