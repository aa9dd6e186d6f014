//! `compile_for`, and the `Cubin` that it gives.

use std::collections::BTreeMap;
use std::path::PathBuf;

use kernsmith::DeviceId;
use pyo3::prelude::*;

use super::source::{self, Words};
use crate::device;
use crate::error::Result;
use crate::long_call::detached;

/// Compile CUDA C++ with NVRTC for a GPU architecture such as "sm_90". It needs no GPU and no driver.
///
/// The other arguments are those of `Module`. Call it in a test to learn what the GPU's compiler would reject.
#[pyfunction]
#[pyo3(
    signature = (
        arch, source, options = Words::default(), exports = Words::default(), *,
        defines = None, include_dirs = Vec::new(), headers = None, name = None,
    ),
    text_signature = "(arch, source, options=(), exports=(), *, defines=None, include_dirs=(), headers=None, \
                      name=None)"
)]
#[allow(clippy::too_many_arguments, reason = "they are Python's keywords")]
pub fn compile_for(
    arch: &str,
    source: &Bound<'_, PyAny>,
    options: Words,
    exports: Words,
    defines: Option<BTreeMap<String, Bound<'_, PyAny>>>,
    include_dirs: Vec<PathBuf>,
    headers: Option<BTreeMap<String, String>>,
    name: Option<&str>,
) -> Result<Cubin> {
    let (py, source) = (source.py(), source::read(source, name, "kernel.cu")?);
    let options = source::options(options, exports, defines, include_dirs, headers)?;
    detached(py, || Ok(Cubin(device::open(DeviceId::Cpu)?.compile_for(arch, source, &options)?)))
}

/// Machine code for one GPU architecture, from `compile_for`. `bytes` of it is the ELF image.
#[pyclass(frozen, module = "kernsmith")]
pub struct Cubin(kernsmith::Cubin);

#[pymethods]
impl Cubin {
    /// The signature of each kernel, such as "axpy(const float*, float*, float, int)".
    #[getter]
    fn signatures(&self) -> Vec<String> {
        self.0.signatures().iter().map(ToString::to_string).collect()
    }

    /// For each kernel by name, why a GPU cannot run it, or None if it can.
    #[getter]
    fn refused(&self) -> BTreeMap<String, Option<String>> {
        self.0.signatures().iter().map(|it| (it.name().to_owned(), self.0.refusal(it.name()))).collect()
    }

    /// For each kernel's name, its "registers" and "static_shared_bytes".
    #[getter]
    fn resources(&self) -> BTreeMap<String, BTreeMap<&'static str, usize>> {
        let of_kernel = |signature: &kernsmith::Signature| {
            let usage = self.0.usage(signature.name())?;
            let figures =
                [("registers", usage.registers as usize), ("static_shared_bytes", usage.static_shared_bytes)];
            Some((signature.name().to_owned(), figures.into()))
        };
        self.0.signatures().iter().filter_map(of_kernel).collect()
    }

    /// The compiler's warnings, each with its line.
    #[getter]
    fn warnings(&self) -> Vec<String> {
        self.0.warnings().iter().map(ToString::to_string).collect()
    }

    /// Whether it came from the disk cache.
    #[getter]
    fn was_cached(&self) -> bool {
        self.0.was_cached()
    }

    /// The PTX that it was assembled from, to read. If it came from the disk cache, this compiles it again.
    fn ptx(&self, py: Python<'_>) -> Result<String> {
        detached(py, || Ok(self.0.ptx()?))
    }

    fn __bytes__(&self) -> &[u8] {
        self.0.bytes()
    }

    fn __repr__(&self) -> String {
        format!("<kernsmith.Cubin of {} bytes>", self.0.bytes().len())
    }
}
