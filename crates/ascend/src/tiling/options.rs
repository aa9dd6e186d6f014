//! How a tiling header is read.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use kernsmith_runtime::Source;

use super::{Layout, Tiling};
use crate::Result;
use crate::header::{Header, Token};

/// The library's structs and their sizes in CANN 8.1.
const LIBRARY: [(&str, usize); 7] = [
    ("TCubeTiling", 200),
    ("TopkTiling", 112),
    ("LayerNormSeparateTiling", 104),
    ("ConfusionTransposeTiling", 72),
    ("SoftMaxTiling", 64),
    ("UnPadTiling", 32),
    ("Mc2ServerCfg", 16),
];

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

    /// Chooses the layout. The default is aligned, except in replay sources, where it is packed, and for a
    /// header that has only plain structs.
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
        let header = Header::read(source, folder, self)?;
        match self.layout {
            Some(Layout::Plain) => Tiling::of_plain_structs(&file, &header, Layout::Plain),
            layout if header.structs.is_empty() => {
                Tiling::of_plain_structs(&file, &header, layout.unwrap_or(Layout::Plain))
            }
            layout => Tiling::of_macros(&file, &header, layout.unwrap_or_default(), self),
        }
        .map_err(|cause| cause.with_missing(&header.missing))
    }

    /// The size of the library's struct `name`, which the header spells as `path`.
    pub(crate) fn library_size(&self, name: &Token, path: &str) -> Result<usize> {
        let known = LIBRARY.iter().find(|(known, _)| name.is(known)).map(|(_, size)| size);
        let given = self.struct_sizes.get(path).or_else(|| self.struct_sizes.get(name.text()));
        given.or(known).copied().ok_or_else(|| {
            name.error(format!(
                "unknown type `{path}`: define it above, or give its size if it is a library's struct"
            ))
            .undeclared(Some(name.to_string()))
        })
    }

    /// The least and the most that the alignment of a library's struct can be, as a member of a plain struct.
    pub(crate) fn library_alignment(&self, name: &str, size: usize) -> [usize; 2] {
        let most = 1 << size.trailing_zeros().min(3);
        if LIBRARY.iter().any(|(known, _)| *known == name) { [most.min(4); 2] } else { [1, most] }
    }
}
