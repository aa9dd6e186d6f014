//! Finds NVRTC and CUDA's headers by looking at files, since loading NVRTC takes longer than a cache hit.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

/// The `sys.path` of the Python that has loaded this library, whether or not its environment is activated.
pub(crate) static HOST_PACKAGES: OnceLock<Vec<PathBuf>> = OnceLock::new();

/// Where one NVRTC is installed.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Installation {
    pub library: PathBuf,
    pub major: u32,
    pub include_dirs: Vec<PathBuf>,
}

impl Installation {
    /// The first NVRTC to which there is no `objection`. The error lists each place, with what was wrong there.
    pub fn find(mut objection: impl FnMut(&Self) -> Option<String>) -> Result<Self, Vec<String>> {
        let mut looked = Vec::new();
        for (label, roots) in searches() {
            let mut objections = Vec::new();
            for installation in roots().iter().flat_map(|root| Self::under(root)) {
                match objection(&installation) {
                    None => return Ok(installation),
                    Some(why) if objections.contains(&why) => {}
                    Some(why) => objections.push(why),
                }
            }
            looked.push(if objections.is_empty() {
                label
            } else {
                format!("{label} ({})", objections.join("; "))
            });
        }
        Err(looked)
    }

    /// The installations at `root`, newest first. It is a library, its folder, a toolkit or a pip folder.
    fn under(root: &Path) -> Vec<Self> {
        const FOLDERS: [&str; 5] = ["", "lib64", "lib", "nvidia/cu13/lib", "nvidia/cuda_nvrtc/lib"];
        if root.is_file() {
            return Self::at(root.canonicalize().unwrap_or_else(|_| root.to_owned())).into_iter().collect();
        }
        let in_folder = |major| FOLDERS.map(|folder| root.join(folder).join(format!("libnvrtc.so.{major}")));
        [13, 12].into_iter().flat_map(in_folder).filter(|it| it.is_file()).filter_map(Self::at).collect()
    }

    fn at(library: PathBuf) -> Option<Self> {
        let version = library.file_name()?.to_str()?.strip_prefix("libnvrtc.so.")?;
        let major = version.split('.').next()?.parse().ok()?;
        // A toolkit, conda and pip's CUDA 13 keep headers beside `lib`; pip's CUDA 12 has a folder for each
        // package; Debian has /usr/include, which is two folders up.
        let prefix = library.canonicalize().ok()?.parent()?.parent()?.to_owned();
        let folders = ["include", "../cuda_runtime/include", "../include"].map(|folder| prefix.join(folder));
        let headers = folders.into_iter().find(|folder| folder.join("cuda_fp16.h").is_file());
        let others = ["include/cccl", "../cuda_cccl/include", "../cuda_nvcc/include", "../curand/include"]
            .map(|it| prefix.join(it));
        let include_dirs =
            headers.into_iter().chain(others).filter_map(|it| it.canonicalize().ok()).collect();
        Some(Self { library, major, include_dirs })
    }

    /// The library that NVRTC loads by name while compiling, which the loader would not find in pip's folder.
    pub fn builtins(&self, minor: u32) -> PathBuf {
        self.library.with_file_name(format!("libnvrtc-builtins.so.{}.{minor}", self.major))
    }
}

/// The folders of the headers beside the first NVRTC, some of which the CPU uses too.
pub(crate) fn header_folders() -> Vec<PathBuf> {
    Installation::find(|_| None).map(|found| found.include_dirs).unwrap_or_default()
}

type Search = (String, Box<dyn Fn() -> Vec<PathBuf>>);

/// The places to look, in order, each listed only if the earlier ones fail.
fn searches() -> Vec<Search> {
    let variable = |name: &'static str| -> Search {
        let label = format!("{name} ({})", set(name).map_or("not set".into(), |it| it.display().to_string()));
        (label, Box::new(move || set(name).into_iter().map(PathBuf::from).collect()))
    };
    // Someone who names a compiler wants an error if it is not there, not another compiler.
    if is_named() {
        return vec![variable("KERNSMITH_NVRTC")];
    }
    vec![
        variable("KERNSMITH_NVRTC"),
        variable("CUDA_HOME"),
        variable("CUDA_PATH"),
        ("the loader's path".into(), Box::new(loader_path)),
        ("/usr/local/cuda".into(), Box::new(|| vec!["/usr/local/cuda".into()])),
        variable("CONDA_PREFIX"),
        ("the packages of the virtual environment and PYTHONPATH".into(), Box::new(environment_packages)),
        variable("KERNSMITH_NVRTC_FALLBACK"),
        ("the packages of `python3`".into(), Box::new(python_packages)),
    ]
}

/// Whether the user has named the one place to look.
pub(super) fn is_named() -> bool {
    set("KERNSMITH_NVRTC").is_some()
}

fn set(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn path_list(name: &str) -> Vec<PathBuf> {
    env::split_paths(&set(name).unwrap_or_default()).filter(|path| path.is_absolute()).collect()
}

fn entries(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        std::fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()).collect();
    paths.sort();
    paths
}

fn loader_path() -> Vec<PathBuf> {
    let mut folders = path_list("LD_LIBRARY_PATH");
    for text in entries("/etc/ld.so.conf.d").iter().flat_map(std::fs::read_to_string) {
        folders.extend(text.lines().filter(|line| line.starts_with('/')).map(|line| line.trim().into()));
    }
    folders.push("/usr".into());
    folders
}

fn environment_packages() -> Vec<PathBuf> {
    let prefixes = ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(set);
    let libraries = prefixes.flat_map(|prefix| entries(Path::new(&prefix).join("lib")));
    let pythons = libraries
        .filter(|it| it.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"python")));
    let host = HOST_PACKAGES.get().into_iter().flatten().cloned();
    host.chain(path_list("PYTHONPATH")).chain(pythons.map(|python| python.join("site-packages"))).collect()
}

/// Asking Python takes tens of milliseconds, so it comes last.
fn python_packages() -> Vec<PathBuf> {
    let output = Command::new("python3").args(["-c", "import sys; print(*sys.path, sep='\\n')"]).output();
    let text = output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
    text.lines().map(PathBuf::from).filter(|path| path.is_absolute()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Makes empty `files`, and returns the version and include folders of each installation among them.
    fn found(files: &[&str]) -> Vec<(u32, Vec<String>)> {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for file in files.iter().map(|file| root.join(file)) {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, "").unwrap();
        }
        let relative = |path: &PathBuf| path.strip_prefix(&root).unwrap().display().to_string();
        let summary = |it: Installation| (it.major, it.include_dirs.iter().map(relative).collect());
        Installation::under(&root).into_iter().map(summary).collect()
    }

    #[test]
    fn a_toolkit_has_its_headers_beside_it() {
        let files = ["lib64/libnvrtc.so.13", "include/cuda_fp16.h", "include/cccl/version"];
        assert_eq!(found(&files), [(13, vec!["include".into(), "include/cccl".into()])]);
    }

    #[test]
    fn each_version_in_a_pip_folder_gets_its_own_headers() {
        let files = [
            "nvidia/cuda_nvrtc/lib/libnvrtc.so.12",
            "nvidia/cuda_runtime/include/cuda_fp16.h",
            "nvidia/cu13/lib/libnvrtc.so.13",
            "nvidia/cu13/include/cuda_fp16.h",
        ];
        let expected =
            [(13, vec!["nvidia/cu13/include".into()]), (12, vec!["nvidia/cuda_runtime/include".into()])];
        assert_eq!(found(&files), expected);
    }
}
