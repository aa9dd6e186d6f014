//! Loads a compiled shared library from memory.

use std::ffi::c_void;
use std::io::Write;

use libloading::os::unix::{RTLD_LOCAL, RTLD_NOW};

use crate::{Error, Result};

/// A loaded library. Each is a separate copy with its own variables.
pub(crate) struct Library(libloading::os::unix::Library);

impl Library {
    /// Runs the initialisers that `image` has.
    pub fn load(image: &[u8]) -> Result<Self> {
        // The loader shares libraries of the same name or inode, so each copy needs a file of its own.
        let file = tempfile::Builder::new().prefix("kernsmith-").rand_bytes(16).suffix(".so").tempfile();
        let mut file = file.map_err(Error::io("make a file in", std::env::temp_dir()))?;
        file.write_all(image).map_err(Error::io("write", file.path()))?;
        // SAFETY: a module has had its initialisers taken out, and whoever compiles host code vouches for its.
        let library =
            unsafe { libloading::os::unix::Library::open(Some(file.path()), RTLD_NOW | RTLD_LOCAL) };
        library.map(Self).map_err(|error| {
            let cause = std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
            let help = "if that folder is mounted `noexec`, set TMPDIR to one that is not";
            Error::Backend {
                call: "loading the compiled library",
                reason: format!("{cause}\n  = help: {help}"),
            }
        })
    }

    /// Where the library that exports `symbol` is loaded.
    pub fn base(&self, symbol: &str) -> Option<usize> {
        let mut place = std::mem::MaybeUninit::<libc::Dl_info>::uninit();
        // SAFETY: `dladdr` takes any address, and fills `place` unless it gives zero.
        unsafe {
            let is_found = libc::dladdr(self.symbol(symbol)?, place.as_mut_ptr()) != 0;
            is_found.then(|| place.assume_init().dli_fbase as usize)
        }
    }

    /// The address of an exported function or variable.
    pub fn symbol(&self, name: &str) -> Option<*mut c_void> {
        // SAFETY: the symbol is taken as a bare address, which claims nothing about its type.
        unsafe { self.0.get::<*mut c_void>(name.as_bytes()) }.ok().map(|symbol| symbol.into_raw())
    }
}
