//! Tiling headers and replay sources, through the public API.

mod corpus;
mod fuzz;
mod headers;
mod layouts;
mod plain;
mod project;
mod replay;

use std::fmt::Debug;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use kernsmith_ascend::Result;
use tempfile::TempDir;

const MOCK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/ascend/mock");

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::Builder::new().prefix("ascend é ").tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs the host's C++ compiler here, with the mock's headers and no warning allowed.
    fn try_compile(&self, arguments: &[&str]) -> Output {
        let mut command = Command::new(std::env::var_os("CXX").unwrap_or("c++".into()));
        command.args(["-std=c++17", "-Wall", "-Wextra", "-Werror", "-I", MOCK]).args(arguments);
        command.current_dir(&self.0).output().unwrap()
    }

    #[track_caller]
    fn compile(&self, arguments: &[&str]) {
        let output = self.try_compile(arguments);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    /// The standard output and error of `a.out`.
    #[track_caller]
    fn run(&self, arguments: &str) -> (String, String) {
        let mut command = Command::new(self.path("a.out"));
        let output = command.args(arguments.split_whitespace()).current_dir(&self.0).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
    }
}

#[track_caller]
fn assert_fails(outcome: Result<impl Debug>, parts: &[&str]) {
    let message = outcome.unwrap_err().to_string();
    for part in parts {
        assert!(message.contains(part), "`{part}` is not in:\n{message}");
    }
}
