//! Writing a file whole or not at all.

use std::ffi::CString;
use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// Where this process's open files are listed. `/dev/stdout` and `/dev/fd` lead here.
const DESCRIPTORS: &str = "/proc/self/fd";

/// Gives `path` all that `write` writes, or leaves it as it was, even if the disk fills or the process is killed.
///
/// Links are followed, and a replaced file keeps its permissions. A pipe, a device, or an open descriptor such as
/// `/dev/stdout` is written to directly. A reader of standard output that stops early, as `head` does, is no error.
pub fn write_whole(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let fill = |sink: &mut dyn Write| {
        let mut out = BufWriter::new(sink);
        write(&mut out).and_then(|()| out.flush())
    };
    let path = match resolve(path)? {
        Target::Open(file, libc::STDOUT_FILENO) => return fill(&mut UntilClosed(file)),
        Target::Open(mut file, _) => return fill(&mut file),
        Target::Special(path) => return fill(&mut File::create(path)?),
        Target::Plain(path) => path,
    };
    let complete = |mut file: &File| {
        path.metadata().map_or(Ok(()), |earlier| file.set_permissions(earlier.permissions()))?;
        fill(&mut file).and_then(|()| file.sync_data())
    };
    // A file with no name vanishes with its process. Network file systems cannot make one.
    let draft = match OpenOptions::new().write(true).custom_flags(libc::O_TMPFILE).open(folder_of(&path)) {
        Ok(file) => {
            complete(&file)?;
            tempfile::Builder::new().make_in(folder_of(&path), |name| link(&file, name))?.into_temp_path()
        }
        Err(_) => {
            let draft = named_draft(&path)?;
            complete(draft.as_file())?;
            draft.into_temp_path()
        }
    };
    Ok(draft.persist(&path)?)
}

/// Fails if [`write_whole`] clearly would, so that a long job need not find out at its end. Changes nothing.
pub fn check_writable(path: &Path) -> io::Result<()> {
    match resolve(path)? {
        Target::Plain(path) => tempfile::tempfile_in(folder_of(&path)).map(drop),
        Target::Open(..) | Target::Special(_) => Ok(()),
    }
}

/// Discards what is written once its reader has gone. Encoders would hide that error's kind inside their own.
struct UntilClosed(File);

impl Write for UntilClosed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.0.write(bytes) {
            Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(bytes.len()),
            outcome => outcome,
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

enum Target {
    /// A copy of one of our descriptors, which shares its position and whether it appends, and the original's number.
    Open(File, RawFd),
    /// A pipe or a device.
    Special(PathBuf),
    /// A plain file, or nothing yet.
    Plain(PathBuf),
}

fn resolve(path: &Path) -> io::Result<Target> {
    // This also refuses a loop of links, so the walk below ends.
    let found = match path.metadata() {
        Ok(found) if found.is_dir() => {
            return Err(io::Error::new(io::ErrorKind::IsADirectory, "it is a folder"));
        }
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
        found => Some(found?),
    };
    let mut end = path.to_owned();
    while let Ok(next) = end.read_link() {
        let folder = folder_of(&end).canonicalize()?;
        if fs::canonicalize(DESCRIPTORS).is_ok_and(|ours| ours == folder)
            && let Some(number) = end.file_name().and_then(|name| name.to_str()?.parse().ok())
        {
            // SAFETY: the descriptor was just listed as open, and is only duplicated.
            let copy = unsafe { BorrowedFd::borrow_raw(number) }.try_clone_to_owned()?;
            return Ok(Target::Open(copy.into(), number));
        }
        end = folder.join(next);
    }
    Ok(if found.is_none_or(|it| it.is_file()) { Target::Plain(end) } else { Target::Special(path.into()) })
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Its error does not name the draft, which would mean nothing to the user.
fn named_draft(path: &Path) -> io::Result<tempfile::NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    let draft = builder.permissions(Permissions::from_mode(0o666)).tempfile_in(folder_of(path));
    draft.map_err(|cause| cause.kind().into())
}

/// Gives a nameless file a name.
fn link(file: &File, name: &Path) -> io::Result<()> {
    let from = CString::new(format!("{DESCRIPTORS}/{}", file.as_raw_fd()))?;
    let (to, here) = (CString::new(name.as_os_str().as_bytes())?, libc::AT_FDCWD);
    // SAFETY: both paths are C strings.
    match unsafe { libc::linkat(here, from.as_ptr(), here, to.as_ptr(), libc::AT_SYMLINK_FOLLOW) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::os::unix::fs::symlink;

    use super::*;

    fn save(path: impl AsRef<Path>, text: &str) -> io::Result<()> {
        write_whole(path.as_ref(), |out| out.write_all(text.as_bytes()))
    }

    #[test]
    fn a_write_that_fails_leaves_the_earlier_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        save(&path, "earlier").unwrap();
        let half = |out: &mut dyn Write| out.write_all(&[0; 1 << 16]).and(Err(io::Error::other("full")));
        assert_eq!(write_whole(&path, half).unwrap_err().to_string(), "full");
        assert_eq!(fs::read_to_string(&path).unwrap(), "earlier");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    #[test]
    fn links_and_permissions_stay() {
        let folder = tempfile::tempdir().unwrap();
        let [real, link, knot] = ["real", "link", "knot"].map(|name| folder.path().join(name));
        symlink("real", &link).unwrap();
        save(&link, "first").unwrap();
        fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
        save(&link, "second").unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read_to_string(&real).unwrap(), "second");
        assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);

        symlink("knot", &knot).unwrap();
        for bad in [&knot, folder.path(), &folder.path().join("no/folder")] {
            assert!(check_writable(bad).is_err() && save(bad, "").is_err(), "{}", bad.display());
        }
    }

    #[test]
    fn an_open_descriptor_is_written_where_it_stands() {
        let mut log = tempfile::NamedTempFile::new().unwrap();
        write!(log, "one ").unwrap();
        save(format!("/dev/fd/{}", log.as_raw_fd()), "two ").unwrap();
        write!(log, "three").unwrap();
        assert_eq!(fs::read_to_string(&log).unwrap(), "one two three");

        let ((mut reader, writer), mut piped) = (io::pipe().unwrap(), [0; 4]);
        save(format!("/dev/fd/{}", writer.as_raw_fd()), "pipe").unwrap();
        reader.read_exact(&mut piped).unwrap();
        assert_eq!(&piped, b"pipe");
    }
}
