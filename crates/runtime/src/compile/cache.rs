//! The disk cache of compiled code. It is disposable: any entry that looks wrong is simply rebuilt.
//!
//! An entry is `<key>.kernel`: a checksum, the length of some JSON, the JSON, and the compiled image.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::compile::artifact::Artifact;
use crate::{Error, Result};

const EXTENSION: &str = "kernel";
/// The writers' lock, which also holds the total size, so that a write need not list the folder.
const LEDGER: &str = "kernsmith.ledger";
/// The entry being written. One name serves all, under the lock, so killed writers leave at most one file.
const INCOMING: &str = "kernsmith.incoming";
/// The architectures that each NVRTC compiles for, which the CUDA back end keeps beside the entries.
pub(crate) const NVRTC_ABILITIES: &str = "kernsmith.nvrtc";

/// Where compiled code is kept between runs, and how much of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cache {
    folder: Option<PathBuf>,
    limit: u64,
}

/// What a [`Cache`] holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheUsage {
    /// The number of compiled modules.
    pub entries: usize,
    /// Their total size.
    pub bytes: u64,
}

struct Entry {
    path: PathBuf,
    bytes: u64,
    used: SystemTime,
}

impl Cache {
    const DEFAULT_LIMIT: u64 = 1 << 30;

    /// The cache in `KERNSMITH_CACHE_DIR`, or else the user's cache folder, of `KERNSMITH_CACHE_LIMIT` bytes.
    pub fn from_env() -> Result<Self> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let folder = variable("KERNSMITH_CACHE_DIR").map(PathBuf::from);
        let limit = variable("KERNSMITH_CACHE_LIMIT").map_or(Ok(Self::DEFAULT_LIMIT), |value| {
            let value = value.to_string_lossy().into_owned();
            let reason = "it must be a whole number of bytes".into();
            value.parse().map_err(|_| Error::InvalidOption { what: "KERNSMITH_CACHE_LIMIT", value, reason })
        })?;
        Ok(Self { folder: folder.or_else(|| Some(dirs::cache_dir()?.join("kernsmith"))), limit })
    }

    /// A cache of 1 GiB in `folder`.
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), limit: Self::DEFAULT_LIMIT }
    }

    /// A cache that keeps nothing.
    pub fn disabled() -> Self {
        Self { folder: None, limit: 0 }
    }

    /// Keeps at most `bytes`, dropping the entries that were used longest ago.
    #[must_use]
    pub fn with_limit(self, bytes: u64) -> Self {
        Self { limit: bytes, ..self }
    }

    /// The folder, if there is one.
    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// The most bytes that are kept.
    pub fn limit(&self) -> u64 {
        self.limit
    }

    /// Counts the entries.
    pub fn usage(&self) -> Result<CacheUsage> {
        let Some(folder) = self.folder() else { return Ok(CacheUsage::default()) };
        let entries = entries(folder).map_err(Error::io("list", folder))?;
        Ok(CacheUsage { entries: entries.len(), bytes: entries.iter().map(|entry| entry.bytes).sum() })
    }

    /// Removes every entry, and nothing else in the folder. Returns what was there.
    pub fn clear(&self) -> Result<CacheUsage> {
        let usage = self.usage()?;
        if let Some(folder) = self.folder() {
            let paths =
                entries(folder).map_err(Error::io("list", folder))?.into_iter().map(|entry| entry.path);
            for path in paths.chain([INCOMING, NVRTC_ABILITIES].map(|name| folder.join(name))) {
                remove(&path).map_err(Error::io("remove", &path))?;
            }
        }
        Ok(usage)
    }

    pub(crate) fn load(&self, key: &blake3::Hash) -> Option<Artifact> {
        let mut file = File::open(entry_path(self.folder().filter(|_| self.limit > 0)?, key)).ok()?;
        let metadata = file.metadata().ok()?;
        // An entry is code that we will run, so one that another user could have written is not trusted.
        // SAFETY: `geteuid` has no preconditions.
        if metadata.uid() != unsafe { libc::geteuid() } || metadata.mode() & 0o022 != 0 {
            return None;
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        let artifact = decode(key, &bytes)?;
        // Only the order of eviction depends on this.
        let _ = file.set_modified(SystemTime::now());
        Some(artifact)
    }

    /// Failing to store costs only a later compile, so it is no error.
    pub(crate) fn store(&self, key: &blake3::Hash, artifact: &Artifact) {
        if let Some(folder) = self.folder()
            && let Err(cause) = self.write(folder, key, artifact)
        {
            tracing::warn!("not caching in {}: {cause}", folder.display());
        }
    }

    fn write(&self, folder: &Path, key: &blake3::Hash, artifact: &Artifact) -> io::Result<()> {
        let bytes = encode(key, artifact)?;
        let Some(room) = self.limit.checked_sub(bytes.len() as u64) else { return Ok(()) };
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let mut private = OpenOptions::new();
        private.read(true).write(true).mode(0o600).custom_flags(libc::O_NOFOLLOW);
        let ledger = private.clone().create(true).open(folder.join(LEDGER))?;
        lock(&ledger)?;

        // The ledger is written first, so it can only overstate, and then the folder is counted afresh.
        let mut total = [0; 8];
        let total = ledger.read_exact_at(&mut total, 0).ok().map(|()| u64::from_le_bytes(total));
        let total = match total.filter(|&total| total <= room) {
            Some(total) => total,
            None => evict(folder, room)?,
        };
        ledger.write_all_at(&(total + bytes.len() as u64).to_le_bytes(), 0)?;

        let incoming = folder.join(INCOMING);
        remove(&incoming)?;
        // On a full disk, a part of an entry would hold on to the last of the room.
        private
            .create_new(true)
            .open(&incoming)?
            .write_all(&bytes)
            .inspect_err(|_| drop(remove(&incoming)))?;
        fs::rename(incoming, entry_path(folder, key))
    }
}

fn entry_path(folder: &Path, key: &blake3::Hash) -> PathBuf {
    folder.join(format!("{key}.{EXTENSION}"))
}

/// Gives up after a second, so that a stopped process cannot hang the others. Closing the file unlocks it.
fn lock(file: &File) -> io::Result<()> {
    for _ in 0..1000 {
        // SAFETY: the descriptor is open.
        if unsafe { libc::flock(file.as_raw_fd(), libc::LOCK_EX | libc::LOCK_NB) } == 0 {
            return Ok(());
        }
        let cause = io::Error::last_os_error();
        if cause.kind() != io::ErrorKind::WouldBlock {
            return Err(cause);
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    Err(io::ErrorKind::TimedOut.into())
}

fn entries(folder: &Path) -> io::Result<Vec<Entry>> {
    let listing = match fs::read_dir(folder) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        listing => listing?,
    };
    let entry = |item: fs::DirEntry| {
        let path = item.path();
        let key = blake3::Hash::from_hex(path.file_stem()?.as_encoded_bytes()).ok()?;
        let metadata = item.metadata().ok().filter(|_| path == entry_path(folder, &key))?;
        Some(Entry { path, bytes: metadata.len(), used: metadata.modified().ok()? })
    };
    Ok(listing.flatten().filter_map(entry).collect())
}

/// If the entries exceed `room`, removes the oldest and a little more, so that this is rare. Returns what is left.
fn evict(folder: &Path, room: u64) -> io::Result<u64> {
    let mut entries = entries(folder)?;
    let mut total: u64 = entries.iter().map(|entry| entry.bytes).sum();
    let goal = if total > room { room - room / 8 } else { room };
    entries.sort_by_key(|entry| std::cmp::Reverse(entry.used));
    while total > goal
        && let Some(oldest) = entries.pop()
    {
        remove(&oldest.path)?;
        total -= oldest.bytes;
    }
    Ok(total)
}

fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path)
        .or_else(|cause| if cause.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(cause) })
}

/// The checksum is keyed, so an entry under another's name is also refused.
fn encode(key: &blake3::Hash, artifact: &Artifact) -> io::Result<Vec<u8>> {
    let json = serde_json::to_vec(artifact)?;
    let body = [&(json.len() as u64).to_le_bytes()[..], &json, &artifact.image].concat();
    Ok([&blake3::keyed_hash(key.as_bytes(), &body).as_bytes()[..], &body].concat())
}

fn decode(key: &blake3::Hash, bytes: &[u8]) -> Option<Artifact> {
    let (checksum, body) = bytes.split_first_chunk::<32>()?;
    let (length, rest) =
        body.split_first_chunk().filter(|_| blake3::keyed_hash(key.as_bytes(), body) == *checksum)?;
    let (json, image) = rest.split_at_checked(u64::from_le_bytes(*length) as usize)?;
    Some(Artifact { image: image.to_vec(), ..serde_json::from_slice(json).ok()? })
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn sample(number: u8) -> (blake3::Hash, Artifact) {
        (
            blake3::hash(&[number]),
            Artifact { image: vec![number; 200], log: "warning".into(), ..Artifact::default() },
        )
    }

    #[test]
    fn every_truncation_and_flipped_bit_is_refused() {
        let (key, artifact) = sample(1);
        let bytes = encode(&key, &artifact).unwrap();
        assert_eq!(decode(&key, &bytes), Some(artifact));
        assert_eq!(decode(&sample(2).0, &bytes), None);
        for at in 0..bytes.len() {
            let mut flipped = bytes.clone();
            flipped[at] ^= 1 << (at % 8);
            assert_eq!((decode(&key, &bytes[..at]), decode(&key, &flipped)), (None, None));
        }
    }

    #[test]
    fn the_limit_holds_and_spares_what_is_in_use() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::at(folder.path()).with_limit(2000);
        for number in 0..40 {
            cache.store(&sample(number).0, &sample(number).1);
            assert!(cache.load(&sample(number).0).is_some() && cache.load(&sample(0).0).is_some());
            assert!(cache.usage().unwrap().bytes <= 2000);
        }
        assert_eq!(cache.load(&sample(1).0), None);
    }

    #[test]
    fn what_a_killed_writer_leaves_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let (cache, (key, artifact)) = (Cache::at(folder.path()), sample(1));
        fs::write(folder.path().join(INCOMING), &encode(&key, &artifact).unwrap()[..50]).unwrap();
        fs::write(folder.path().join(LEDGER), [0xff; 3]).unwrap();
        assert_eq!((cache.load(&key), cache.usage().unwrap().entries), (None, 0));
        cache.store(&key, &artifact);
        assert_eq!(cache.load(&key), Some(artifact));
        assert!(!folder.path().join(INCOMING).exists());
    }

    #[test]
    fn entries_are_private_and_others_are_not_trusted() {
        let parent = tempfile::tempdir().unwrap();
        let (folder, (key, artifact)) = (parent.path().join("new"), sample(1));
        let (cache, entry) = (Cache::at(&folder), entry_path(&folder, &key));
        cache.store(&key, &artifact);
        assert_eq!([&folder, &entry].map(|path| path.metadata().unwrap().mode() & 0o777), [0o700, 0o600]);
        fs::set_permissions(&entry, fs::Permissions::from_mode(0o666)).unwrap();
        assert_eq!(cache.load(&key), None);
    }

    #[test]
    fn clearing_leaves_other_files() {
        let folder = tempfile::tempdir().unwrap();
        let (cache, (key, artifact)) = (Cache::at(folder.path()), sample(1));
        fs::write(folder.path().join("mine.kernel"), "").unwrap();
        cache.store(&key, &artifact);
        assert_eq!((cache.clear().unwrap().entries, cache.usage().unwrap().entries), (1, 0));
        assert!(folder.path().join("mine.kernel").exists());
    }
}
