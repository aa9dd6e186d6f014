//! From a source to compiled code, through the cache, for a device or for a GPU that is not here.

use crate::compile::source::Unit;
use crate::compile::{Compiled, emit};
use crate::{
    CompileOptions, Device, DeviceId, DeviceOptions, Diagnostic, Error, HostLibrary, Module, Result,
    Signature, Source, Usage, backend,
};

impl Device {
    /// Compiles CUDA C++ for this device, or takes it from the cache, and loads it.
    pub fn compile(&self, source: impl Into<Source>) -> Result<Module> {
        self.compile_with(source, &CompileOptions::new())
    }

    /// Like [`compile`](Self::compile), with options, defines, headers and exports.
    pub fn compile_with(&self, source: impl Into<Source>, options: &CompileOptions) -> Result<Module> {
        self.load(Unit::new(source.into(), options)?)
    }

    pub(crate) fn load(&self, unit: Unit) -> Result<Module> {
        let unit = Unit { is_for_testing: self.takes_cuda_path() && !self.is_gpu(), ..unit };
        Module::load(self, self.backend().compile(self.cache(), self.emitted(unit)?)?)
    }

    /// Compiles plain C++ for this machine's processor (`-O2 -march=native`, then the options), and loads it.
    ///
    /// # Safety
    /// Loading runs the source's static initialisers, and dropping its destructors. They must be sound.
    pub unsafe fn compile_host(
        &self,
        source: impl Into<Source>,
        options: &CompileOptions,
    ) -> Result<HostLibrary> {
        let unit = self.unit(source.into(), options)?;
        HostLibrary::load(backend::compile_host(self.cache(), unit)?)
    }

    /// Like [`compile_for`], with this device's cache and saving of sources. The device may be the CPU.
    pub fn compile_for(
        &self,
        arch: &str,
        source: impl Into<Source>,
        options: &CompileOptions,
    ) -> Result<Cubin> {
        let digits = arch.strip_prefix("sm_").map(|it| it.strip_suffix(['a', 'f']).unwrap_or(it));
        let capability =
            digits.and_then(|digits| digits.parse().ok()).ok_or_else(|| Error::InvalidOption {
                what: "architecture",
                value: arch.to_owned(),
                reason: "it must look like `sm_90`".into(),
            })?;
        let unit = self.unit(source.into(), options)?;
        backend::compile_for(self.cache(), unit, arch, capability)
            .map(|it| Cubin(it, arch.to_owned(), capability))
    }

    fn unit(&self, source: Source, options: &CompileOptions) -> Result<Unit> {
        self.emitted(Unit::new(source, options)?)
    }

    fn emitted(&self, unit: Unit) -> Result<Unit> {
        // Before compiling, since a source that fails is the one most worth reading.
        self.emit_folder().map_or(Ok(()), |folder| emit(folder, &unit))?;
        Ok(unit)
    }
}

/// Compiles CUDA C++ with NVRTC for a GPU architecture such as `sm_90`. Needs no GPU and no driver.
///
/// Call it in a test to learn what the GPU's compiler would reject, as a whole or by [kernel](Cubin::refusal).
pub fn compile_for(arch: &str, source: impl Into<Source>, options: &CompileOptions) -> Result<Cubin> {
    DeviceOptions::new().threads(1).open(DeviceId::Cpu)?.compile_for(arch, source, options)
}

/// Machine code for one GPU architecture, not loaded on any device.
pub struct Cubin(Compiled, String, u32);

impl Cubin {
    /// The ELF image, as `cuModuleLoadData` and `nvdisasm` take it.
    pub fn bytes(&self) -> &[u8] {
        &self.0.artifact.image
    }

    /// The PTX that it was assembled from, to read. If it came from the cache, this compiles it again.
    pub fn ptx(&self) -> Result<String> {
        let Self(compiled, arch, capability) = self;
        compiled.ptx(|cache, unit| backend::compile_for(cache, unit, arch, *capability))
    }

    /// The kernels that it holds.
    pub fn signatures(&self) -> Vec<Signature> {
        self.0.signatures()
    }

    /// The registers, shared memory and units of the kernel that [`signatures`](Self::signatures) calls `kernel`.
    pub fn usage(&self, kernel: &str) -> Option<Usage> {
        self.0.usage(kernel)
    }

    /// Why a GPU cannot run the kernel that [`signatures`](Self::signatures) calls `kernel`, or `None` if it can.
    pub fn refusal(&self, kernel: &str) -> Option<String> {
        self.0.refusal(kernel)
    }

    /// The compiler's warnings.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        self.0.warnings()
    }

    /// Whether it came from the disk cache.
    pub fn was_cached(&self) -> bool {
        self.0.was_cached
    }
}

impl std::fmt::Debug for Cubin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Cubin({})", self.0.unit.main.name)
    }
}
