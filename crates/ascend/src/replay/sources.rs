//! Generated files, and writing all of them or none.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::{CoreType, Mode};
use crate::{Error, Result};

/// The four replay sources of an operator.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReplaySources {
    /// The operator's type.
    pub op_type: String,
    /// How often the kernel is called.
    pub mode: Mode,
    /// The core type that was chosen.
    pub core_type: CoreType,
    /// The name and text of `K_entry.cce`, `K_impl.cpp`, `K_tiling_data.h` and `K_replay.cpp`.
    pub files: Vec<(String, String)>,
    /// What the user should hear, such as that the aligned layout would differ.
    pub warnings: Vec<String>,
}

impl ReplaySources {
    /// Writes the files with mode 0600 into `folder`, which is made if need be, and returns their paths. If one
    /// cannot be written, none is, and older files stay as they were.
    pub fn write(&self, folder: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
        write_all(&self.files.iter().collect::<Vec<_>>(), folder.as_ref())
    }
}

pub(super) fn write_all(files: &[&(String, String)], folder: &Path) -> Result<Vec<PathBuf>> {
    let failed = |path: &Path, cause| Error::Write { path: path.to_owned(), cause };
    let staging = fs::create_dir_all(folder).and_then(|()| tempfile::tempdir_in(folder));
    let staging = staging.map_err(|cause| failed(folder, cause))?;
    let mut moves = Vec::new();
    for (index, (name, text)) in files.iter().enumerate() {
        let (target, new) = (folder.join(name), staging.path().join(format!("new{index}")));
        if target.is_dir() {
            return Err(failed(&target, io::ErrorKind::IsADirectory.into()));
        }
        fs::write(&new, text)
            .and_then(|()| fs::set_permissions(&new, Permissions::from_mode(0o600)))
            .map_err(|cause| failed(&target, cause))?;
        if target.symlink_metadata().is_ok() {
            moves.push((target.clone(), staging.path().join(format!("old{index}")), target.clone()));
        }
        moves.push((new, target.clone(), target));
    }
    for (done, (from, to, target)) in moves.iter().enumerate() {
        if let Err(cause) = fs::rename(from, to) {
            if moves[..done].iter().rev().try_for_each(|(from, to, _)| fs::rename(to, from)).is_err() {
                // It holds older files that could not be put back.
                let _ = staging.keep();
            }
            return Err(failed(target, cause));
        }
    }
    Ok(files.iter().map(|(name, _)| folder.join(name)).collect())
}
