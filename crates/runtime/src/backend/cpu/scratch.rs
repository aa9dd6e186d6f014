//! The temporary folder in which one compile happens.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use kernsmith_support::draft::Draft;

use crate::compile::source::Unit;
use crate::{Error, Result};

/// Makes a draft in the system's temporary folder.
pub fn temporary_draft() -> Result<Draft> {
    let parent = std::env::temp_dir();
    Draft::new_in(&parent).map_err(Error::io("make a folder in", parent))
}

/// A private folder, deleted when dropped.
pub(super) struct Scratch(Draft);

impl Scratch {
    /// A folder that holds the headers of `unit`.
    pub fn new(unit: &Unit) -> Result<Self> {
        let scratch = Self(temporary_draft()?);
        for header in &unit.headers {
            scratch
                .write(Path::new("user").join(&header.key), header.line_directive() + &header.text + "\n")?;
        }
        Ok(scratch)
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes the file `name`, with its folders, and gives its path.
    pub fn write(&self, name: impl AsRef<Path>, text: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.path(name);
        let folders = path.parent().map_or(Ok(()), std::fs::create_dir_all);
        folders.and_then(|()| std::fs::write(&path, text)).map_err(Error::io("write", &path))?;
        Ok(path)
    }

    /// The bytes of the file `name`, which a compiler has written.
    pub fn read(&self, name: &str) -> Result<Vec<u8>> {
        let path = self.path(name);
        std::fs::read(&path).map_err(Error::io("read the compiler's output", path))
    }

    /// The `-I` options of `unit`. `built_in` comes before the user's folders, which may hold a toolkit.
    pub fn include_options(&self, unit: &Unit, built_in: Option<PathBuf>) -> Vec<OsString> {
        let folders = [self.path("user")].into_iter().chain(built_in).chain(unit.include_dirs.clone());
        folders.flat_map(|folder| ["-I".into(), folder.into()]).collect()
    }

    /// Removes this folder's name from a log, where it would mean nothing.
    pub fn hide_in(&self, log: &str) -> String {
        log.replace(&format!("{}/", self.0.path().display()), "")
    }
}
