//! Plain C++ that was compiled for this machine and loaded.

use std::ffi::c_void;
use std::fmt;

use crate::backend::Library;
use crate::compile::Compiled;
use crate::{Diagnostic, Error, Result, Source};

/// A loaded library, from [`Device::compile_host`](crate::Device::compile_host).
pub struct HostLibrary {
    library: Library,
    compiled: Compiled,
}

impl HostLibrary {
    pub(crate) fn load(compiled: Compiled) -> Result<Self> {
        Ok(Self { library: Library::load(&compiled.artifact.image)?, compiled })
    }

    /// The `extern "C"` function `name`, as a pointer of type `F`.
    ///
    /// # Safety
    /// `F` must be an `extern "C" fn` type that matches the definition, and must not be called after the library
    /// is dropped.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Result<F> {
        const { assert!(size_of::<F>() == size_of::<*mut c_void>(), "F must be a function pointer") };
        let address = self.library.symbol(name).ok_or_else(|| Error::UnknownName {
            what: "function",
            name: name.to_owned(),
            module: self.source().name().to_owned(),
            help: "declare it `extern \"C\"`".into(),
        })?;
        // SAFETY: the sizes agree, and the caller vouches for the type.
        Ok(unsafe { std::mem::transmute_copy(&address) })
    }

    /// What was compiled.
    pub fn source(&self) -> &Source {
        &self.compiled.unit.source
    }

    /// The compiler's warnings.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        self.compiled.warnings()
    }

    /// Whether it came from the disk cache.
    pub fn was_cached(&self) -> bool {
        self.compiled.was_cached
    }
}

impl fmt::Debug for HostLibrary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "HostLibrary({})", self.source().name())
    }
}
