//! Generated files, and writing all of them or none.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use kernsmith_support::draft::Draft;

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
    pub(super) layouts_differ: bool,
}

impl ReplaySources {
    /// The warnings, with `how` to choose a layout after the last that is about layouts.
    #[doc(hidden)]
    pub fn warnings_with_advice(&self, how: &str) -> Vec<String> {
        let mut warnings = self.warnings.clone();
        if let Some(last) = warnings.last_mut().filter(|_| self.layouts_differ) {
            *last += &format!(". Choose with {how}");
        }
        warnings
    }

    /// Writes the files with mode 0600 into `folder`, which is made if need be, and returns their paths. If one
    /// cannot be written, none is, and older files stay as they were.
    pub fn write(&self, folder: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
        write_all(&self.files.iter().collect::<Vec<_>>(), folder.as_ref())
    }
}

pub(super) fn write_all(files: &[&(String, String)], folder: &Path) -> Result<Vec<PathBuf>> {
    let failed = |path: &Path, cause| Error::Write { path: path.to_owned(), cause };
    let staging = fs::create_dir_all(folder).and_then(|()| Draft::new_in(folder));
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
        // The older file stays in place until one rename replaces it, so that a kill loses neither.
        let old = target.symlink_metadata().is_ok().then(|| staging.path().join(format!("old{index}")));
        let save = |old| fs::hard_link(&target, old).or_else(|_| fs::copy(&target, old).map(drop));
        old.as_ref().map_or(Ok(()), save).map_err(|cause| failed(&target, cause))?;
        moves.push((new, target, old));
    }
    for (done, (new, target, _)) in moves.iter().enumerate() {
        if let Err(cause) = fs::rename(new, target) {
            for (_, replaced, old) in &moves[..done] {
                let _ =
                    old.as_ref().map_or_else(|| fs::remove_file(replaced), |old| fs::rename(old, replaced));
            }
            return Err(failed(target, cause));
        }
    }
    Ok(files.iter().map(|(name, _)| folder.join(name)).collect())
}
