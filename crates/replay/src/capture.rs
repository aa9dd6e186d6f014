//! Opens a capture's folder, and reads its files with their checksums.

use std::fs;
use std::path::{Path, PathBuf};

use kernsmith_runtime::internal::capture::manifest::{self, Manifest, Outcome, StoredFile, Value};
use kernsmith_runtime::{DType, Grid};

use crate::{Error, Result, validate};

/// One saved launch: source, options, shape, arguments, and memory before and after.
#[derive(Clone, Debug)]
pub struct Capture {
    folder: PathBuf,
    pub(crate) manifest: Manifest,
}

/// What people call some memory.
pub(crate) struct Owner {
    pub label: String,
    /// The parameter or global that leads to it.
    pub name: Option<String>,
    pub arg: Option<usize>,
    /// The byte of the allocation at which its element 0 lies.
    pub origin: u64,
}

impl Capture {
    /// Reads and checks the manifest. Runs nothing. Each other file is checked when it is read.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref().to_owned();
        if !folder.join(manifest::FILE_NAME).exists() {
            return Err(not_a_capture(folder));
        }
        let damaged = |reason| Error::Damaged { folder: folder.clone(), reason };
        let path = inside(&folder, manifest::FILE_NAME).map_err(damaged)?;
        let bytes = fs::read(&path).map_err(Error::io("read", &path))?;
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let malformed = |cause| damaged(format!("{} cannot be read: {cause}", manifest::FILE_NAME));
        let head: serde_json::Value = serde_json::from_slice(json).map_err(malformed)?;
        if head["format"] != manifest::FORMAT {
            return Err(Error::NotACapture {
                folder,
                reason: format!("its manifest's format is not `{}`", manifest::FORMAT),
            });
        }
        if let Some(version) = head["version"].as_u64().filter(|&version| version > manifest::VERSION) {
            return Err(Error::Newer { folder, version, supported: manifest::VERSION });
        }
        let manifest: Manifest = serde_json::from_slice(json).map_err(malformed)?;
        validate::manifest(&manifest, |file| locate(&folder, file).map(drop)).map_err(damaged)?;
        Ok(Self { folder, manifest })
    }

    /// Where it is.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The kernel's name.
    pub fn kernel(&self) -> &str {
        &self.manifest.kernel
    }

    /// The shape of the launch.
    pub fn grid(&self) -> Grid {
        let manifest = &self.manifest;
        Grid::new(manifest.grid, manifest.block)
            .shared(manifest.shared_bytes)
            .cooperative(manifest.cooperative)
    }

    /// The product name of the device that it was made on.
    pub fn made_on(&self) -> &str {
        &self.manifest.made_by.device_name
    }

    /// Whether the launch came to its end, so that there are outputs to compare with.
    pub fn has_outputs(&self) -> bool {
        self.manifest.outcome == Outcome::Finished
    }

    /// The error with which the launch ended, if its process lived to record one.
    pub fn failure(&self) -> Option<&str> {
        if let Outcome::Failed { error } = &self.manifest.outcome { Some(error) } else { None }
    }

    pub(crate) fn read(&self, file: &StoredFile) -> Result<Vec<u8>> {
        let path = locate(&self.folder, file).map_err(|reason| self.damaged(reason))?;
        let bytes = fs::read(&path).map_err(Error::io("read", &path))?;
        if manifest::checksum(&bytes) == file.blake3 {
            return Ok(bytes);
        }
        Err(self.damaged(format!("{} does not match its checksum{}", file.path, advice(file))))
    }

    pub(crate) fn read_text(&self, file: &StoredFile) -> Result<String> {
        String::from_utf8(self.read(file)?).map_err(|_| self.damaged(format!("{} is not UTF-8", file.path)))
    }

    fn damaged(&self, reason: String) -> Error {
        Error::Damaged { folder: self.folder.clone(), reason }
    }

    /// The type of an allocation's elements, if it is a whole number of them.
    pub(crate) fn dtype(&self, allocation: usize) -> Option<DType> {
        let allocation = &self.manifest.allocations[allocation];
        let dtype: DType = allocation.dtype.as_ref()?.parse().ok()?;
        allocation.before.file.bytes.is_multiple_of(dtype.size() as u64).then_some(dtype)
    }

    /// ``argument `y` (arg1)``, with the name that options and saved files give it.
    pub(crate) fn argument_name(&self, index: usize) -> String {
        match &self.manifest.arguments[index].name {
            Some(name) => format!("argument `{name}` (arg{index})"),
            None => format!("argument arg{index}"),
        }
    }

    /// ``argument `y` (number 2)``, counted as the errors of a launch count.
    pub(crate) fn numbered_argument(&self, index: usize) -> String {
        match &self.manifest.arguments[index].name {
            Some(name) => format!("argument `{name}` (number {})", index + 1),
            None => format!("argument {}", index + 1),
        }
    }

    /// Who an allocation as a whole is named after: an argument that may write it, if there is one.
    pub(crate) fn writer(&self, number: usize) -> Owner {
        let written = self.manifest.arguments.iter().find_map(|argument| match argument.value {
            Value::Pointer { allocation, offset, writable: true } if allocation == number => Some(offset),
            _ => None,
        });
        self.owner(number, written.unwrap_or(0) as i64, Self::argument_name)
    }

    /// Of the pointers into an allocation, the one that byte `at` was most likely reached through.
    pub(crate) fn owner(&self, number: usize, at: i64, describe: fn(&Self, usize) -> String) -> Owner {
        let arguments = || self.manifest.arguments.iter().map(|argument| &argument.value).enumerate();
        let direct = arguments().filter_map(|(index, value)| match *value {
            Value::Pointer { allocation, offset, writable } if allocation == number => {
                Some((index, offset, writable))
            }
            _ => None,
        });
        let nearest = direct
            .min_by_key(|&(_, offset, writable)| (offset as i64 > at, at.abs_diff(offset as i64), !writable));
        let of_argument = |index: usize, label, origin| Owner {
            label,
            name: self.manifest.arguments[index].name.clone(),
            arg: Some(index),
            origin,
        };
        if let Some((index, origin, _)) = nearest {
            return of_argument(index, describe(self, index), origin);
        }
        if let Some(global) = &self.manifest.allocations[number].global {
            return Owner {
                label: format!("global `{global}`"),
                name: Some(global.clone()),
                arg: None,
                origin: 0,
            };
        }
        let in_struct = arguments().find_map(|(index, value)| {
            let Value::Value { pointers, .. } = value else { return None };
            let pointer = pointers.iter().find(|pointer| pointer.allocation == number)?;
            let label = format!("the array behind byte {} of {}", pointer.at, describe(self, index));
            Some(of_argument(index, label, pointer.offset))
        });
        in_struct.unwrap_or_else(|| Owner {
            label: format!("allocation {number}"),
            name: None,
            arg: None,
            origin: 0,
        })
    }
}

fn not_a_capture(folder: PathBuf) -> Error {
    let reason = match fs::read_dir(&folder) {
        Err(cause) => format!("it cannot be opened as a folder: {cause}"),
        Ok(entries) => {
            let captures =
                entries.flatten().map(|it| it.path()).filter(|it| it.join(manifest::FILE_NAME).exists());
            let help = captures
                .min()
                .map(|first| format!("\n  = help: name one capture in it, such as {}", first.display()));
            format!("it has no {}{}", manifest::FILE_NAME, help.unwrap_or_default())
        }
    };
    Error::NotACapture { folder, reason }
}

fn advice(file: &StoredFile) -> &'static str {
    if file.path.starts_with("source/") {
        "\n  = help: to try a change, edit a copy and pass it as the source"
    } else {
        ""
    }
}

fn locate(folder: &Path, file: &StoredFile) -> Result<PathBuf, String> {
    let path = inside(folder, &file.path)?;
    match path.metadata().map(|found| found.len()).unwrap_or_default() {
        bytes if bytes == file.bytes => Ok(path),
        bytes => {
            Err(format!("{} has {bytes} bytes, but should have {}{}", file.path, file.bytes, advice(file)))
        }
    }
}

/// The real path of a plain file that lies in `folder`, whatever links lead to it.
fn inside(folder: &Path, relative: &str) -> Result<PathBuf, String> {
    let outside = || format!("`{relative}` points outside its folder");
    if relative.split('/').any(|part| matches!(part, "" | "." | "..")) {
        return Err(outside());
    }
    let real = |path: &Path| path.canonicalize().map_err(|cause| format!("{relative} is missing: {cause}"));
    let path = real(&folder.join(relative))?;
    if !path.starts_with(real(folder)?) {
        return Err(outside());
    }
    if path.is_file() { Ok(path) } else { Err(format!("{relative} is not a plain file")) }
}
