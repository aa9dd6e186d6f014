//! The files that a compiler read or looked for by itself. A cached result holds only while they stay as they were.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::source::Unit;
use super::source::include::{KEY_PREFIX, has_computed_include, includes};

/// A folder with one of these holds a compiler's or a toolkit's own headers.
const SYSTEM_MARKS: [&str; 8] = [
    "stdio.h",
    "stddef.h",
    "cstddef",
    "bits/types.h",
    "bits/c++config.h",
    "vector_types.h",
    "nv/target",
    "curand_kernel.h",
];

/// What a compile depended on, besides its unit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Inputs {
    files: BTreeMap<PathBuf, State>,
    /// Whether `files` may not tell all, so that the result must not be cached.
    pub is_uncertain: bool,
    /// The folders of the user's own that were searched, in order.
    pub folders: Vec<PathBuf>,
    /// The headers that were read from those, by the names that find them.
    pub names: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum State {
    Absent,
    /// The size and time of a system header. These are many, and seldom change.
    Stamp(u64, i64, i64),
    Hash(String),
}

impl State {
    fn stamp(path: &Path) -> Self {
        let file = path.metadata().ok().filter(|file| file.is_file());
        file.map_or(Self::Absent, |file| Self::Stamp(file.len(), file.mtime(), file.mtime_nsec()))
    }

    fn hash(path: &Path) -> Self {
        std::fs::read(path).map_or(Self::Absent, |bytes| Self::Hash(blake3::hash(&bytes).to_string()))
    }
}

impl Inputs {
    /// For a compiler that started at `start`, searched `folders` in this order, and `read` these files.
    pub fn new(folders: &[PathBuf], read: &[PathBuf], start: SystemTime) -> Self {
        let is_system = |folder: &&PathBuf| SYSTEM_MARKS.iter().any(|name| folder.join(name).exists());
        let (system, own): (Vec<_>, Vec<_>) = folders.iter().partition(is_system);
        let mut inputs = Self { folders: own.into_iter().cloned().collect(), ..Self::default() };
        for path in read {
            // Compilers leave `./` out of the paths that they list.
            let name_in = |folder: &Path| {
                let name = path
                    .strip_prefix(folder)
                    .or(path.strip_prefix(folder.strip_prefix(".").unwrap_or(folder)));
                name.ok().filter(|name| name.is_relative())
            };
            for (at, name) in folders.iter().enumerate().filter_map(|(at, it)| Some((at, name_in(it)?))) {
                folders[..at].iter().for_each(|earlier| inputs.looked_for(earlier.join(name)));
            }
            if system.iter().any(|folder| path.starts_with(folder)) {
                inputs.files.insert(path.clone(), State::stamp(path));
            } else {
                let names = inputs.folders.iter().filter_map(|folder| name_in(folder)?.to_str());
                inputs.names.extend(names.map(String::from));
                inputs.read_own(path);
            }
            let changed = path.metadata().map(|it| Duration::new(it.ctime() as u64, it.ctime_nsec() as u32));
            inputs.is_uncertain |= !changed.is_ok_and(|changed| SystemTime::UNIX_EPOCH + changed <= start);
        }
        inputs
    }

    /// For a compiler that cannot list what it reads: every file in `folders` that the includes of `unit` lead to.
    pub fn reachable(unit: &Unit, folders: &[PathBuf]) -> Self {
        let named = unit.files().flat_map(|file| includes(&file.text));
        let mut pending: Vec<_> =
            named.filter(|name| !name.starts_with(KEY_PREFIX)).map(|name| (name, None)).collect();
        let (mut inputs, mut seen) = (Self::default(), BTreeSet::new());
        while let Some((name, beside)) = pending.pop() {
            for folder in Option::iter(&beside).chain(folders) {
                let path: PathBuf = folder.join(&name);
                inputs.looked_for(path.clone());
                if path.canonicalize().is_ok_and(|real| seen.insert(real)) {
                    let parent = path.parent().map(Path::to_owned);
                    pending.extend(includes(&text_of(&path)).into_iter().map(|name| (name, parent.clone())));
                }
            }
        }
        inputs
    }

    fn looked_for(&mut self, path: PathBuf) {
        self.files.entry(path).or_insert_with_key(|path| State::stamp(path));
    }

    fn read_own(&mut self, path: &Path) {
        self.files.insert(path.to_owned(), State::hash(path));
        let text = text_of(path);
        self.is_uncertain |= has_computed_include(&text);
        // A name in quotes is first looked for beside the file.
        includes(&text).iter().for_each(|name| self.looked_for(path.with_file_name("").join(name)));
    }

    /// Whether `path` is a header of the user's that was read.
    pub fn is_own(&self, path: &Path) -> bool {
        matches!(self.files.get(path.strip_prefix(".").unwrap_or(path)), Some(State::Hash(_)))
    }

    /// Whether a compiler would find the same now.
    pub fn are_unchanged(&self) -> bool {
        self.files.iter().all(|(path, state)| match state {
            State::Hash(_) => State::hash(path) == *state,
            _ => State::stamp(path) == *state,
        })
    }
}

fn text_of(path: &Path) -> String {
    String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned()
}
