//! From a source to compiled code, through the cache, for a device or for a GPU that is not here.

use std::path::Path;

use crate::artifact::Artifact;
use crate::signature::probe;
use crate::source::Unit;
use crate::{
    Cache, CompileOptions, Device, DeviceId, DeviceOptions, Diagnostic, Error, HostLibrary, Module, Result,
    Signature, Source, Usage, cpu, cuda,
};

/// A unit and what it compiled to.
pub(crate) struct Compiled {
    pub unit: Unit,
    pub artifact: Artifact,
    pub was_cached: bool,
}

impl Compiled {
    /// `compiler` stands for everything besides the unit that decides the result of `compile`.
    fn new(
        cache: &Cache,
        unit: Unit,
        compiler: &str,
        compile: impl FnOnce(&Unit) -> Result<Artifact>,
    ) -> Result<Self> {
        let key = unit.cacheable.then(|| cache_key(&unit, compiler));
        if let Some(artifact) = key.as_ref().and_then(|key| cache.load(key)) {
            tracing::debug!("{} came from the cache", unit.main.name);
            return Ok(Self { unit, artifact, was_cached: true });
        }
        tracing::debug!("compiling {}", unit.main.name);
        let artifact = compile(&unit)?;
        if let Some(key) = &key {
            cache.store(key, &artifact);
        }
        Ok(Self { unit, artifact, was_cached: false })
    }

    /// The source's own kernels, then the exports in the order that they were asked for.
    pub fn signatures(&self) -> Vec<Signature> {
        let mut signatures: Vec<_> = self.artifact.kernels.iter().map(Signature::of).collect();
        signatures.sort_by_key(|signature| self.unit.exports.iter().position(|it| it == signature.name()));
        signatures
    }

    pub fn usage(&self, kernel: &str) -> Option<Usage> {
        self.artifact.kernels.iter().find(|info| info.name == kernel)?.usage
    }

    /// Leaves out warnings about headers that are not the user's, as compilers do for system headers.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        let mut warnings = self.unit.diagnostics(&self.artifact.log);
        warnings.retain(|warning| warning.location.as_ref().is_none_or(|place| place.text.is_some()));
        warnings
    }
}

fn cache_key(unit: &Unit, compiler: &str) -> blake3::Hash {
    let mut hasher = blake3::Hasher::new();
    let settings = format!("{:?}", (&unit.defines, &unit.options, &unit.exports, &unit.include_dirs));
    let files = unit.files().flat_map(|file| [&*file.key, &file.name, &file.text]);
    for part in [env!("CARGO_PKG_VERSION"), probe::PRELUDE, compiler, &settings].into_iter().chain(files) {
        hasher.update(&part.len().to_le_bytes()).update(part.as_bytes());
    }
    hasher.finalize()
}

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
        let unit = self.emitted(unit)?;
        let compiled = match self.info().compute_capability {
            Some((major, minor)) => {
                self.compile_cubin(&self.nvrtc()?, unit, &format!("sm_{major}{minor}"))?
            }
            None => {
                let compiler = cpu::HostCompiler::find()?;
                let identity = format!("cuda on cpu {}", compiler.identity());
                Compiled::new(self.cache(), unit, &identity, |unit| compiler.compile_cuda(unit))?
            }
        };
        Module::load(self, compiled)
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
        let compiler = cpu::HostCompiler::find()?;
        let identity = format!("host {}", compiler.identity());
        HostLibrary::load(Compiled::new(self.cache(), unit, &identity, |unit| compiler.compile_host(unit))?)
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
        self.compile_cubin(&cuda::Compiler::find(capability, None)?, unit, arch).map(Cubin)
    }

    /// The NVRTC that suits this GPU and its driver.
    pub(crate) fn nvrtc(&self) -> Result<cuda::Compiler> {
        let (major, minor) = self.info().compute_capability.unwrap_or_default();
        cuda::Compiler::find(major * 10 + minor, Some(cuda::driver_version()?))
    }

    fn compile_cubin(&self, compiler: &cuda::Compiler, unit: Unit, arch: &str) -> Result<Compiled> {
        Compiled::new(self.cache(), unit, &compiler.identity(arch), |unit| compiler.compile(unit, arch))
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

/// Saves `name-HASH.cu` and the headers that it includes, so that it compiles from `folder` as it stands.
fn emit(folder: &Path, unit: &Unit) -> Result<()> {
    let hash = &cache_key(unit, "").to_hex()[..8];
    let name = Path::new(&unit.main.name);
    let stem = format!("{}-{hash}", name.file_stem().unwrap_or_default().display());
    let header_folder = folder.join(&stem);
    let mut text = unit.main.text.clone();
    for header in &unit.headers {
        text = text.replace(&format!("\"{}\"", header.key), &format!("\"{stem}/{}\"", header.key));
        save(&header_folder.join(&header.key), &header.text)?;
    }
    // At the end, so that line numbers match those of messages.
    let defines = unit.defines.iter().map(|(name, value)| format!("-D{name}={value}"));
    let options: Vec<_> = defines.chain(unit.options.iter().cloned()).collect();
    if !options.is_empty() {
        text += &format!("\n// Compiled with {options:?}\n");
    }
    save(&folder.join(format!("{stem}.{}", name.extension().unwrap_or("cu".as_ref()).display())), &text)
}

fn save(path: &Path, text: &str) -> Result<()> {
    let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
    let write = |()| kernsmith_support::file::write_whole(path, |out| out.write_all(text.as_bytes()));
    folder.and_then(write).map_err(Error::io("save the source as", path))
}

/// Compiles CUDA C++ with NVRTC for a GPU architecture such as `sm_90`. Needs no GPU and no driver.
///
/// Call it in a test to learn what the GPU's compiler would reject.
pub fn compile_for(arch: &str, source: impl Into<Source>, options: &CompileOptions) -> Result<Cubin> {
    DeviceOptions::new().threads(1).open(DeviceId::Cpu)?.compile_for(arch, source, options)
}

/// Machine code for one GPU architecture, not loaded on any device.
pub struct Cubin(Compiled);

impl Cubin {
    /// The ELF image, as `cuModuleLoadData` and `nvdisasm` take it.
    pub fn bytes(&self) -> &[u8] {
        &self.0.artifact.image
    }

    /// The kernels that it holds.
    pub fn signatures(&self) -> Vec<Signature> {
        self.0.signatures()
    }

    /// The registers, shared memory and units of the kernel that [`signatures`](Self::signatures) calls `kernel`.
    pub fn usage(&self, kernel: &str) -> Option<Usage> {
        self.0.usage(kernel)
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
