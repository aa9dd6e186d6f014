//! A folder for unfinished work, which the next process removes if its own was killed.

use std::fs::{self, DirEntry, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

const PREFIX: &str = ".kernsmith-draft-";
/// Locked while the draft is in use. It is a file, since network file systems do not share locks on folders.
const LOCK: &str = "lock";
const WORK: &str = "work";
/// A cluster's file system may keep each machine's locks to itself, so another's draft must also be this old.
const FOREIGN_AGE: Duration = Duration::from_secs(24 * 60 * 60);

/// How the names of this machine's drafts begin, until it restarts.
static OWN_PREFIX: LazyLock<String> = LazyLock::new(|| {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    format!("{PREFIX}{}-", boot.get(..8).unwrap_or_default())
});

/// A private folder, deleted when dropped.
pub struct Draft {
    home: PathBuf,
    work: PathBuf,
    lock: Option<File>,
}

impl Draft {
    /// Makes a draft in `parent`, after removing the abandoned ones there. The error does not name the draft.
    pub fn new_in(parent: &Path) -> io::Result<Self> {
        Self::remove_abandoned(parent);
        loop {
            let mut builder = tempfile::Builder::new();
            let home =
                builder.prefix(&*OWN_PREFIX).permissions(Permissions::from_mode(0o700)).tempdir_in(parent);
            let mut draft = Self::at(home.map_err(|cause| cause.kind())?.keep(), None);
            // Until it is locked, another process may take it for abandoned.
            let lock = match File::create(draft.home.join(LOCK)) {
                Err(cause) if cause.kind() == ErrorKind::NotFound => continue,
                lock => draft.lock.insert(lock?),
            };
            // Where files cannot be locked, no draft is ever taken for abandoned.
            let _ = lock.lock();
            if draft.home.join(LOCK).exists() {
                return fs::create_dir(&draft.work).map(|()| draft);
            }
        }
    }

    /// The folder to fill, which starts empty and may be renamed to its final place.
    pub fn path(&self) -> &Path {
        &self.work
    }

    /// Removes this user's drafts in `parent` whose processes have ended. What cannot be removed stays.
    pub fn remove_abandoned(parent: &Path) {
        // SAFETY: this call has no duties.
        let user = unsafe { libc::geteuid() };
        let is_ours = |entry: &DirEntry| {
            let begins = |prefix: &str| entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes());
            let is_old = |time: SystemTime| time.elapsed().is_ok_and(|age| age > FOREIGN_AGE);
            begins(PREFIX)
                && entry.metadata().is_ok_and(|it| {
                    it.is_dir()
                        && it.uid() == user
                        && (begins(&OWN_PREFIX) || it.modified().is_ok_and(is_old))
                })
        };
        for home in fs::read_dir(parent).into_iter().flatten().flatten().filter(is_ours).map(|it| it.path()) {
            match File::options().write(true).open(home.join(LOCK)) {
                Ok(lock) if lock.try_lock().is_ok() => drop(Self::at(home, Some(lock))),
                Ok(_) => {}
                Err(_) => drop(fs::remove_dir(home)),
            }
        }
    }

    fn at(home: PathBuf, lock: Option<File>) -> Self {
        Self { work: home.join(WORK), home, lock }
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        // The lock goes last, so that a removal which is cut short can be finished later.
        if fs::remove_dir_all(&self.work).is_ok() || !self.work.exists() {
            let _ = fs::remove_file(self.home.join(LOCK));
            // NFS keeps a deleted file in its folder while it is open.
            self.lock = None;
            let _ = fs::remove_dir(&self.home);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_abandoned_drafts_are_removed() {
        let parent = tempfile::tempdir().unwrap();
        let [killed, unborn, foreign, link] = ["killed", "unborn", "foreign", "link"]
            .map(|name| parent.path().join(format!("{}{name}", *OWN_PREFIX)));
        let other = parent.path().join("other");
        let live = Draft::new_in(parent.path()).unwrap();
        for folder in [&killed, &foreign, &other] {
            fs::create_dir_all(folder.join("work/data")).unwrap();
        }
        fs::create_dir(&unborn).unwrap();
        fs::write(killed.join(LOCK), "").and(fs::write(other.join(LOCK), "")).unwrap();
        std::os::unix::fs::symlink(&other, &link).unwrap();

        drop(Draft::new_in(parent.path()).unwrap());
        assert!(!killed.exists() && !unborn.exists());
        assert!(
            live.path().is_dir() && foreign.join("work/data").is_dir() && link.join("work/data").is_dir()
        );
        drop(live);
        assert_eq!(fs::read_dir(&parent).unwrap().count(), 3);
    }

    #[test]
    fn the_draft_of_another_machine_is_left_for_a_day() {
        let parent = tempfile::tempdir().unwrap();
        let remote = parent.path().join(format!("{PREFIX}remote-abc"));
        fs::create_dir_all(remote.join(WORK)).and_then(|()| fs::write(remote.join(LOCK), "")).unwrap();
        Draft::remove_abandoned(parent.path());
        assert!(remote.join(WORK).is_dir());
        File::open(&remote).unwrap().set_modified(SystemTime::now() - 2 * FOREIGN_AGE).unwrap();
        Draft::remove_abandoned(parent.path());
        assert!(!remote.exists());
    }

    #[test]
    fn drafts_that_are_made_at_once_leave_each_other_alone() {
        let parent = tempfile::tempdir().unwrap();
        let work = || {
            for _ in 0..200 {
                let draft = Draft::new_in(parent.path()).unwrap();
                fs::write(draft.path().join("file"), "text").unwrap();
                std::thread::yield_now();
                assert_eq!(fs::read(draft.path().join("file")).unwrap(), b"text");
            }
        };
        std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(work))));
        assert_eq!(fs::read_dir(&parent).unwrap().count(), 0);
    }
}
