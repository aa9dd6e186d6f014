//! Writing a file whole or not at all.

use std::io::{self, Write};
use std::path::Path;

use crate::error::{Error, Result};

/// A full disk or a kill leaves any earlier file as it was.
pub(crate) fn write_whole(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    kernsmith_support::file::write_whole(path, write)
        .map_err(|cause| Error::Write { path: path.to_owned(), cause })
}
