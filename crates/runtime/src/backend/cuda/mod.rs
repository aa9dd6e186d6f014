//! The CUDA back end: NVRTC compiles, the driver runs. Both are loaded when first needed.

mod choose;
mod compile;
mod context;
mod driver;
mod locate;
mod memory;
mod module;
mod names;
mod nvrtc;
mod oversized;
mod promote;
mod stream;
mod usage;
mod users;

pub(crate) use choose::Target;
pub(crate) use compile::Compiler;
pub(crate) use context::{Context, describe, driver_version, gpu_count, gpu_holding};
pub(crate) use driver::has_no_gpu;
pub(crate) use locate::{HOST_PACKAGES, header_folders};
pub(crate) use memory::{Allocation, PinnedAllocation};
pub(crate) use module::{Function, Module};
pub(crate) use stream::{Event, Graph, Stream};
pub(crate) use users::Users;

use crate::Error;

#[cold]
fn inherited_by_fork() -> Error {
    let reason = "this process was forked from one that had started CUDA, which CUDA does not allow\n  = help: \
                  start it by `spawn`, as with Python's `multiprocessing.get_context(\"spawn\")`";
    Error::Device { device: "cuda".into(), reason: reason.into() }
}

/// Declares a table of C functions that `load` fills from a library. Each returns a status code.
macro_rules! function_table {
    ($(#[$doc:meta])* struct $table:ident { $(fn $name:ident($($parameter:ty),*);)* }) => {
        $(#[$doc])*
        #[allow(non_snake_case)]
        pub(super) struct $table {
            $(pub $name: unsafe extern "C" fn($($parameter),*) -> std::ffi::c_int,)*
        }

        impl $table {
            /// The library is never unloaded. The error is the name of a function that it lacks.
            ///
            /// # Safety
            /// `library` must be the one that these declarations describe.
            unsafe fn load(library: libloading::Library) -> Result<Self, &'static str> {
                let library = std::mem::ManuallyDrop::new(library);
                // SAFETY: the caller vouches for the types, and the code stays mapped for good.
                unsafe { Ok(Self { $($name: *library.get(stringify!($name)).map_err(|_| stringify!($name))?,)* }) }
            }
        }
    };
}
use function_table;
