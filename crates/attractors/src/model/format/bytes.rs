//! From a file to its text: unpacking, the size limit and line ends.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use kernsmith_support::foreign;
use kernsmith_support::table::Unpacked;
use zip::ZipArchive;

use crate::error::{Error, Result};
use crate::limits;

const ZIP: &[u8] = b"PK\x03\x04";

/// The bytes of a text file or a zip archive. Any other file is named, without being read whole.
pub(crate) fn load_model(path: &Path) -> Result<Vec<u8>> {
    load(path, |file| match file.start.starts_with(ZIP) {
        true => read_to_limit(file.stream),
        false => foreign::read_text(file.stream, limits::FILE_BYTES + 1),
    })
}

pub(super) fn load_text(path: &Path) -> Result<String> {
    let bytes = load(path, |file| foreign::read_text(file.stream, limits::FILE_BYTES + 1))?;
    decode(&path.display().to_string(), &bytes)
}

fn load(path: &Path, read: impl FnOnce(Unpacked) -> io::Result<Vec<u8>>) -> Result<Vec<u8>> {
    File::open(path)
        .and_then(Unpacked::new)
        .and_then(read)
        .map_err(|cause| Error::Read { path: path.to_owned(), cause })
}

/// Stops one byte past the limit, whatever size an archive states.
fn read_to_limit(stream: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes).map(|_| bytes)
}

/// The content of a gzipped file, the model in a .zginml archive, or else `bytes` as they are.
pub(super) fn unpack<'a>(origin: &str, bytes: &'a [u8]) -> Result<Cow<'a, [u8]>> {
    check_size(origin, bytes.len() as u64)?;
    let unreadable = |cause| Error::Read { path: origin.into(), cause };
    if bytes.starts_with(foreign::GZIP) {
        let file = Unpacked::new(Cursor::new(bytes.to_vec()));
        return file.and_then(|file| read_to_limit(file.stream)).map(Cow::Owned).map_err(unreadable);
    }
    if !bytes.starts_with(ZIP) {
        return Ok(Cow::Borrowed(bytes));
    }
    let damaged = |cause: &dyn std::fmt::Display| {
        unreadable(io::Error::other(format!("it is a damaged zip archive: {cause}")))
    };
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(|cause| damaged(&cause))?;
    // The first versions of GINsim had no folder.
    let members = ["GINsim-data/regulatoryGraph.ginml", "regulatoryGraph.ginml", "ginml"];
    let Some(index) = members.into_iter().find_map(|name| archive.index_for_name(name)) else {
        let named = foreign::check_text(bytes).err().filter(|cause| !cause.to_string().contains("GINsim"));
        return Err(unreadable(
            named.unwrap_or_else(|| io::Error::other("this GINsim archive holds no regulatory graph")),
        ));
    };
    let member = archive.by_index(index).map_err(|cause| damaged(&cause))?;
    check_size(&format!("the model in {origin}"), member.size())?;
    read_to_limit(member).map(Cow::Owned).map_err(|cause| damaged(&cause))
}

fn check_size(what: &str, bytes: u64) -> Result<()> {
    if bytes <= limits::FILE_BYTES {
        return Ok(());
    }
    Err(Error::TooLarge {
        excess: format!("{what} is larger than {} MiB, which is the limit", limits::FILE_BYTES >> 20),
        help: "check that this is the right file",
        advice: None,
    })
}

pub(super) fn decode(origin: &str, bytes: &[u8]) -> Result<String> {
    check_size(origin, bytes.len() as u64)?;
    // Bytes that are not UTF-8 become U+FFFD, which is harmless in a comment and an error elsewhere.
    Ok(encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n"))
}
