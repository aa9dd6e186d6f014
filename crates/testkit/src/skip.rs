//! Skipping a test that needs a GPU or the corpus.
//!
//! Rust's test harness cannot skip a test once it has started, and reports it as passed. So each skip is
//! printed, and added to the file that `KERNSMITH_TEST_SKIPS` names, from which `scripts/test` counts them.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use kernsmith_runtime::Device;

/// Reports that the calling test is skipped. Call it on the test's own thread, and then return.
pub fn skip(reason: &str) {
    let program = std::env::current_exe().unwrap();
    let program = program.file_name().unwrap().to_string_lossy();
    let program = program.split('-').next().unwrap();
    let test = format!("{program} {}", std::thread::current().name().unwrap());
    // Unlike `eprintln!`, this is not captured by the harness.
    std::io::stderr().write_all(format!("skipped {test}: {reason}\n").as_bytes()).unwrap();
    if let Some(path) = std::env::var_os("KERNSMITH_TEST_SKIPS") {
        let mut list = File::options().create(true).append(true).open(path).unwrap();
        list.write_all(format!("{reason}\t{test}\n").as_bytes()).unwrap();
    }
}

/// The test device if it is a GPU. Otherwise the calling test is reported as skipped.
pub fn gpu() -> Option<Device> {
    let device = crate::device();
    if !device.is_gpu() {
        skip("needs KERNSMITH_TEST_DEVICE=cuda");
        return None;
    }
    Some(device)
}

/// The file or folder `name` in the corpus. Without a corpus, the calling test is reported as skipped.
///
/// Panics if `KERNSMITH_CORPUS` names a folder that lacks it.
pub fn corpus(name: &str) -> Option<PathBuf> {
    let Some(root) = std::env::var_os("KERNSMITH_CORPUS").filter(|root| !root.is_empty()) else {
        skip("needs KERNSMITH_CORPUS");
        return None;
    };
    let path = PathBuf::from(root).join(name);
    assert!(path.exists(), "the corpus has no {}", path.display());
    Some(path)
}
