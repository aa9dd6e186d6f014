//! Writing a file whole or not at all.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::error::{Error, Result};

/// Writes beside `path` and renames, so that a full disk or a kill leaves any earlier file as it was.
pub(crate) fn write_whole(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let attempt = || {
        // A rename would put a file in the place of a pipe or a device, such as /dev/stdout.
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            let mut out = BufWriter::new(std::fs::File::create(path)?);
            return write(&mut out).and_then(|()| out.flush());
        }
        let path = &path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let mut out = BufWriter::new(builder.tempfile_in(path.parent().unwrap_or(path))?);
        write(&mut out)?;
        let file = out.into_inner()?;
        path.metadata().map_or(Ok(()), |earlier| file.as_file().set_permissions(earlier.permissions()))?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    };
    attempt().map_err(|cause| Error::Write { path: path.to_owned(), cause })
}
