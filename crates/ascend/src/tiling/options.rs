//! How a tiling header is read.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use kernsmith_runtime::Source;

use super::{Layout, Tiling};
use crate::Result;
use crate::header::Header;

/// The library's structs and their sizes in CANN 8.1.
const LIBRARY: [(&str, usize); 4] =
    [("TCubeTiling", 200), ("TopkTiling", 112), ("SoftMaxTiling", 64), ("UnPadTiling", 32)];

/// Reads tiling headers.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TilingOptions {
    pub(crate) layout: Option<Layout>,
    pub(crate) defines: Vec<(String, String)>,
    pub(crate) include_dirs: Vec<PathBuf>,
    struct_sizes: BTreeMap<String, usize>,
}

impl TilingOptions {
    /// The default layout, and the library structs of CANN 8.1.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses the layout. The default is aligned, except in replay sources, where it is packed.
    pub fn layout(mut self, layout: Layout) -> Self {
        self.layout = Some(layout);
        self
    }

    /// Adds a library struct, or changes the size of a known one. A struct that the header defines comes first.
    pub fn struct_size(mut self, name: impl Into<String>, bytes: usize) -> Self {
        self.struct_sizes.insert(name.into(), bytes);
        self
    }

    /// Defines a macro, as a compiler's `-D` does.
    pub fn define(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.defines.push((name.into(), value.to_string()));
        self
    }

    /// Adds a folder to look for included headers in, as a compiler's `-I` does.
    pub fn include_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.include_dirs.push(folder.into());
        self
    }

    /// Reads the header at `path`, with those of its includes that can be found.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Tiling> {
        self.load(Source::from_file(&path)?, path.as_ref().parent())
    }

    /// Reads a header from `text`, called `name` in messages.
    pub fn parse(&self, name: &str, text: &str) -> Result<Tiling> {
        self.load(Source::new(name, text), None)
    }

    fn load(&self, source: Source, folder: Option<&Path>) -> Result<Tiling> {
        let file = source.name().to_owned();
        Tiling::new(&file, &Header::read(source, folder, self)?, self.layout.unwrap_or_default(), self)
    }

    pub(super) fn library_size(&self, name: &str) -> Option<usize> {
        let known = LIBRARY.iter().find(|(known, _)| *known == name).map(|(_, size)| size);
        self.struct_sizes.get(name).or(known).copied()
    }
}
