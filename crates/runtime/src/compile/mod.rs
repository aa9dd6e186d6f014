//! What compiling needs on every back end: sources, signatures, diagnostics and the cache.

pub(crate) mod artifact;
pub(crate) mod cache;
pub(crate) mod device_code;
pub(crate) mod diagnostic;
pub(crate) mod inputs;
pub(crate) mod refusals;
pub(crate) mod signature;
pub(crate) mod source;

use std::path::Path;

use self::artifact::Artifact;
use self::signature::probe;
use self::source::Unit;
use crate::{Cache, Diagnostic, Error, Result, Signature, Usage};

/// A unit and what it compiled to.
pub(crate) struct Compiled {
    pub unit: Unit,
    pub artifact: Artifact,
    pub was_cached: bool,
}

impl Compiled {
    /// `compiler` stands for everything besides the unit that decides the result of `compile`.
    pub fn new(
        cache: &Cache,
        unit: Unit,
        compiler: &str,
        compile: impl FnOnce(&Unit) -> Result<Artifact>,
    ) -> Result<Self> {
        let key = unit.cacheable.then(|| cache_key(&unit, compiler));
        if let Some(artifact) = key.as_ref().and_then(|key| cache.load(key))
            && artifact.inputs.are_unchanged()
        {
            tracing::debug!("{} came from the cache", unit.main.name);
            return Ok(Self { unit, artifact, was_cached: true });
        }
        tracing::debug!("compiling {}", unit.main.name);
        let artifact = compile(&unit)?;
        if let Some(key) = key.as_ref().filter(|_| !artifact.inputs.is_uncertain) {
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

    pub fn refusal(&self, kernel: &str) -> Option<String> {
        let refusal = self.artifact.kernels.iter().find(|info| info.name == kernel)?.refusal.as_ref()?;
        Some(format!("{}:{}: {}", refusal.file, refusal.line, refusal.reason))
    }

    /// The PTX of a cubin. After a cache hit, `compile` makes it again from the same unit, past the cache.
    pub fn ptx(&self, compile: impl FnOnce(&Cache, Unit) -> Result<Self>) -> Result<String> {
        match &self.artifact.ptx {
            Some(ptx) => Ok(ptx.clone()),
            None => Ok(compile(&Cache::disabled(), self.unit.clone())?.artifact.ptx.unwrap_or_default()),
        }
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

/// Saves `name-HASH.cu` and the headers that it includes, so that it compiles from `folder` as it stands.
pub(crate) fn emit(folder: &Path, unit: &Unit) -> Result<()> {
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
