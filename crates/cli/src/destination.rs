//! Checks a file that a command will write, before the work rather than after it.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use kernsmith_support::file::check_writable;

/// Endings that promise a format of data. A file or a folder that holds something else must not have one.
const DATA_FORMATS: [&str; 16] = [
    "npy", "npz", "csv", "tsv", "mtx", "mat", "h5", "hdf5", "xls", "xlsx", "parquet", "gz", "bz2", "xz",
    "zst", "zip",
];

/// The ending of a name, in lower case. The digits of `run.1` are no ending.
pub fn extension(path: &Path) -> Option<String> {
    let ending = path.extension()?.to_string_lossy().to_lowercase();
    ending.contains(char::is_alphabetic).then_some(ending)
}

/// Fails if the name of `out` promises a format of data, where the command writes `content`.
pub fn check_name(out: &Path, content: &str) -> Result<()> {
    match extension(out).filter(|ending| DATA_FORMATS.contains(&ending.as_str()) && !out.is_dir()) {
        Some(ending) => bail!("--out {}: this will be {content}, not a .{ending} file", out.display()),
        None => Ok(()),
    }
}

/// Like [`check_place`], for a file that is not an array.
pub fn check_output(flag: &str, file: &Path, inputs: &[&Path]) -> Result<()> {
    check_place(flag, file, inputs)?;
    if flag == "--out" { check_name(file, "in the command's own format") } else { Ok(()) }
}

/// Fails if `file` clearly cannot be written, or is one of `inputs`, the command's other files.
pub fn check_place(flag: &str, file: &Path, inputs: &[&Path]) -> Result<()> {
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

/// [`check_output`] for an optional `--out`, among inputs that may be optional too.
pub fn check_out<'a>(out: Option<&Path>, inputs: impl IntoIterator<Item = Option<&'a Path>>) -> Result<()> {
    out.map_or(Ok(()), |out| check_output("--out", out, &inputs.into_iter().flatten().collect::<Vec<_>>()))
}
