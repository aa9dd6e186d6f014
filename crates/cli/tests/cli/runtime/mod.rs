//! The commands around the runtime, run as a user runs them: `doctor`, `cache`, `inspect`, `run`, `replay` and `tune`.

mod cache;
mod check;
mod doctor;
mod exec;
mod kernels;
mod mishaps;
mod replay;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

const KERNELS: &str = r#"
typedef float real;
extern "C" __global__ void axpy(const real* x, real* y, real a, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}
template <class T> __global__ void copy(const T* from, T* to) { to[threadIdx.x] = from[threadIdx.x]; }
"#;

/// An empty working folder with `kernels.cu` and a cache of its own.
struct Sandbox(TempDir);

impl Sandbox {
    fn new() -> Self {
        let sandbox = Self(tempfile::Builder::new().prefix("kernsmith é ").tempdir().unwrap());
        sandbox.write("kernels.cu", KERNELS);
        sandbox
    }

    /// With the cache of the other tests, for one that would otherwise compile the checker again.
    fn sharing_the_cache(self) -> Self {
        if let Some(shared) = kernsmith::Cache::from_env().unwrap().folder() {
            fs::create_dir_all(shared).unwrap();
            std::os::unix::fs::symlink(std::path::absolute(shared).unwrap(), self.path("cache")).unwrap();
        }
        self
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    /// `kernsmith` with the words of `line`, on the test device.
    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kernsmith"));
        command
            .args(line.split_whitespace())
            .current_dir(self.0.path())
            .env("KERNSMITH_CACHE_DIR", self.path("cache"));
        command.env("KERNSMITH_DEVICE", std::env::var("KERNSMITH_TEST_DEVICE").unwrap_or("cpu".into()));
        command
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        json(&mut self.command(line))
    }
}

/// The one JSON document that a successful command prints.
#[track_caller]
fn json(command: &mut Command) -> Value {
    let output = command.arg("--json").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[track_caller]
fn assert_fails(command: &mut Command, status: i32, parts: &[&str]) {
    let output = command.output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(status), "{message}");
    for part in parts {
        assert!(message.contains(part), "`{part}` is not in:\n{message}");
    }
}
