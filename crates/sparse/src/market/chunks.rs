//! A file or a stream as chunks of whole lines, which several threads take in turn.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::sync::{Mutex, PoisonError};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::{Error, Result};

/// Small enough to be parsed while it is still in the cache.
const CHUNK: usize = 1 << 20;
const LONGEST_LINE: usize = 1 << 24;

/// Text in chunks that end where a line does. The line of an error counts from the start of its chunk.
pub(super) struct Chunks<'a>(Mutex<Queue<'a>>);

struct Queue<'a> {
    source: Source<'a>,
    taken: usize,
    ended: bool,
}

enum Source<'a> {
    /// Plain text, of which each thread reads its own chunks. One thread alone could not feed many.
    File {
        file: &'a File,
        next: u64,
        len: u64,
    },
    Stream {
        stream: Box<dyn Read + Send + 'a>,
        unfinished: Vec<u8>,
    },
}

impl<'a> Chunks<'a> {
    pub fn of_file(file: &'a File) -> io::Result<Self> {
        let (metadata, mut first) = (file.metadata()?, [0]);
        if metadata.is_file() && metadata.len() > CHUNK as u64 {
            file.read_exact_at(&mut first, 0)?;
        }
        match first {
            [b'%'] => Ok(Self::new(Source::File { file, next: 0, len: metadata.len() })),
            _ => Self::of_stream(Box::new(file)),
        }
    }

    pub fn of_stream(mut stream: Box<dyn Read + Send + 'a>) -> io::Result<Self> {
        let mut magic = Vec::new();
        stream.by_ref().take(2).read_to_end(&mut magic)?;
        let gzipped = magic == [0x1f, 0x8b];
        let whole = io::Cursor::new(magic).chain(stream);
        let bytes: Box<dyn Read + Send> =
            if gzipped { Box::new(MultiGzDecoder::new(whole)) } else { Box::new(whole) };
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        Ok(Self::new(Source::Stream { stream: Box::new(text), unfinished: Vec::new() }))
    }

    fn new(source: Source<'a>) -> Self {
        Self(Mutex::new(Queue { source, taken: 0, ended: false }))
    }

    /// Puts the next chunk in `text`, and returns its number, counted from 1.
    pub fn take(&self, text: &mut Vec<u8>) -> Option<(usize, Result<()>)> {
        let mut queue = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if queue.ended {
            return None;
        }
        queue.taken += 1;
        let number = queue.taken;
        match &mut queue.source {
            Source::Stream { stream, unfinished } => {
                let more = read_lines(stream, unfinished, text);
                queue.ended = !matches!(more, Ok(true));
                Some((number, more.map(drop)))
            }
            &mut Source::File { file, ref mut next, len } => {
                let start = *next;
                let end = chunk_end(file, start, len).inspect(|&end| *next = end);
                queue.ended = !end.as_ref().is_ok_and(|&end| end < len);
                drop(queue);
                let read = |end| {
                    text.resize((end - start) as usize, 0);
                    file.read_exact_at(text, start).map_err(Error::reading)
                };
                Some((number, end.and_then(read)))
            }
        }
    }

    /// No more chunks are wanted.
    pub fn close(&self) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).ended = true;
    }
}

/// The length of the whole lines that `text` starts with, if it has any. A final CR may be half of a CRLF.
fn whole_lines(text: &[u8]) -> Option<usize> {
    memchr::memrchr2(b'\n', b'\r', text.strip_suffix(b"\r").unwrap_or(text)).map(|end| end + 1)
}

fn too_long() -> Error {
    Error::at_line(1, format!("the line is longer than the limit of {} MiB", LONGEST_LINE >> 20))
}

/// Where the chunk that begins at `start` ends, in a file of `len` bytes.
fn chunk_end(file: &File, start: u64, len: u64) -> Result<u64> {
    for limit in (1..=LONGEST_LINE / CHUNK).map(|chunks| start + (chunks * CHUNK) as u64) {
        if limit >= len {
            return Ok(len);
        }
        // A line nearly always ends in the short tail. The long one overlaps the last, for a CR that ended it.
        for from in [limit - 256, start.max((limit - CHUNK as u64).saturating_sub(1))] {
            let mut tail = vec![0; (limit - from) as usize];
            file.read_exact_at(&mut tail, from).map_err(Error::reading)?;
            if let Some(lines) = whole_lines(&tail) {
                return Ok(from + lines as u64);
            }
        }
    }
    Err(too_long())
}

/// Fills `text` with what was `unfinished` and the lines that follow, and tells whether the stream goes on.
fn read_lines(stream: &mut dyn Read, unfinished: &mut Vec<u8>, text: &mut Vec<u8>) -> Result<bool> {
    // What `text` held is overwritten, which saves clearing it.
    let mut filled = unfinished.len();
    text.resize(text.len().max(filled), 0);
    text[..filled].copy_from_slice(unfinished);
    while filled < LONGEST_LINE {
        let wanted = (filled + 1).next_multiple_of(CHUNK);
        while filled < wanted {
            if filled == text.len() {
                text.resize(wanted.min(2 * filled + 4096), 0);
            }
            let room = wanted.min(text.len());
            match stream.read(&mut text[filled..room]) {
                Ok(0) => {
                    text.truncate(filled);
                    return Ok(false);
                }
                Ok(count) => filled += count,
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) => return Err(Error::reading(cause)),
            }
        }
        if let Some(lines) = whole_lines(&text[..filled]) {
            text[lines..filled].clone_into(unfinished);
            text.truncate(lines);
            return Ok(true);
        }
    }
    Err(too_long())
}
