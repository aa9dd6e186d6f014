//! Checks a file that a command will write, before the work rather than after it.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use kernsmith_support::file::check_writable;

/// Fails if `file` clearly cannot be written, or is one of `inputs`, the command's other files.
pub fn check_output(flag: &str, file: &Path, inputs: &[&Path]) -> Result<()> {
    let name = file.display();
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    ensure!(folder.is_dir(), "{flag} {name}: there is no folder {}", folder.display());
    ensure!(!file.is_dir(), "{flag} {name}: this is a folder, not a file");
    let resolved = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    ensure!(
        inputs.iter().all(|input| resolved(input) != resolved(file)),
        "{flag} {name}: this would overwrite an input of the command, or another output"
    );
    check_writable(file).with_context(|| format!("{flag} {name}: this cannot be written"))
}

/// The same for an optional `--out`, among inputs that may be optional too.
pub fn check_out<'a>(out: Option<&Path>, inputs: impl IntoIterator<Item = Option<&'a Path>>) -> Result<()> {
    out.map_or(Ok(()), |out| check_output("--out", out, &inputs.into_iter().flatten().collect::<Vec<_>>()))
}
