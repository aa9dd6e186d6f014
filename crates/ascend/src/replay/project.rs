//! The operators of an `.ini` file, and where their sources and headers lie.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use kernsmith_runtime::Source;

use super::ini::{self, Section};
use super::{Mode, Operator, ReplayOptions, ReplaySources, sources};
use crate::{Error, Result, identifier};

/// An `.ini` file of operators, with the folder of their kernels.
#[derive(Clone, Debug)]
pub struct Project {
    ini: Source,
    sections: Vec<Section>,
    impl_dir: PathBuf,
}

/// The replay sources of a [`Project`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ProjectSources {
    /// The generated operators, in the order of the file.
    pub operators: Vec<ReplaySources>,
    /// The types of the file's operators that are in neither list.
    pub skipped: Vec<String>,
    /// The types in a list that the file does not have.
    pub unknown: Vec<String>,
}

impl Project {
    /// Reads `ini`. The kernels' sources are in `impl_dir`, and their tiling headers are found from there.
    pub fn read(ini: impl AsRef<Path>, impl_dir: impl AsRef<Path>) -> Result<Self> {
        let (ini, folder) = (Source::from_file(ini)?, impl_dir.as_ref());
        let impl_dir = std::path::absolute(folder)
            .map_err(|cause| Error::invalid("kernel folder", folder.display(), cause.to_string()))?;
        Ok(Self { sections: ini::sections(&ini)?, ini, impl_dir })
    }

    /// Generates, in memory, the operators whose types are in either list. Batch wins for one that is in both.
    pub fn generate(
        &self,
        batch: &[&str],
        iterate: &[&str],
        options: &ReplayOptions,
    ) -> Result<ProjectSources> {
        identifier::check("chip", &options.chip)?;
        let mut sources = ProjectSources::default();
        let (mut types, mut stems) = (HashMap::new(), HashMap::new());
        for section in &self.sections {
            let op_type = section.op_type.as_str();
            let mode = match (batch.contains(&op_type), iterate.contains(&op_type)) {
                (true, _) => Mode::Batch,
                (false, true) => Mode::Iterate,
                (false, false) => {
                    sources.skipped.push(op_type.to_owned());
                    continue;
                }
            };
            if let Some(line) = types.insert(op_type, section.line) {
                return Err(Error::at(
                    &self.ini,
                    section.line,
                    format!("`{op_type}` is also on line {line}"),
                ));
            }
            let stem = section.require(&self.ini, "opFile.value")?;
            if let Some(other) = stems.insert(&stem.value, op_type) {
                let message =
                    format!("`{op_type}` would overwrite the files of `{other}`, which has the same stem");
                return Err(Error::at(&self.ini, stem.line, message));
            }
            // The stem names the source and the header, so what is wrong with those belongs to its line.
            let generated = self.operator(section, &stem.value)?.generate(mode, options);
            sources.operators.push(generated.map_err(|cause| cause.or_at(&self.ini, stem.line))?);
        }
        let unknown: BTreeSet<_> =
            batch.iter().chain(iterate).filter(|it| !types.contains_key(**it)).collect();
        sources.unknown = unknown.into_iter().map(ToString::to_string).collect();
        Ok(sources)
    }

    fn operator(&self, section: &Section, stem: &str) -> Result<Operator> {
        let (ini, folder) = (&self.ini, &self.impl_dir);
        let entry = section.require(ini, "opInterface.value")?;
        identifier::check("operator type", &section.op_type)
            .map_err(|cause| cause.or_at(ini, section.line))?;
        identifier::check("entry name", &entry.value).map_err(|cause| cause.or_at(ini, entry.line))?;
        let flag = section.get(ini, "dynamicShapeSupport.flag")?;
        let is_dynamic = flag.is_some_and(|flag| flag.value.eq_ignore_ascii_case("true"));
        let (sources, headers) = match folder.file_name() {
            Some(name) if name.as_encoded_bytes().ends_with(b"op_kernel") => (folder.clone(), "../op_host"),
            _ if is_dynamic => (folder.join("dynamic"), "../../op_tiling"),
            _ => (folder.clone(), "../../op_tiling"),
        };
        let source = sources.join(format!("{stem}.cpp"));
        let header = folder.join(headers).join(format!("{stem}_tiling.h"));
        let argument_count = section.count(ini, "input")? + section.count(ini, "output")? + 1;
        Ok(Operator::new(&section.op_type, source, header, stem, &entry.value, argument_count))
    }
}

impl ProjectSources {
    /// Writes the files of every operator, or none, as [`ReplaySources::write`] does for one.
    pub fn write(&self, folder: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
        let files: Vec<_> = self.operators.iter().flat_map(|operator| &operator.files).collect();
        sources::write_all(&files, folder.as_ref())
    }
}
