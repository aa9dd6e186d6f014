//! A captured launch as the checker takes it: `files/main.cpp` reads what this writes.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::path::Path;

use kernsmith_runtime::internal::capture::manifest::{ALIGNMENT, Argument, Value};
use kernsmith_runtime::internal::replay::Watched;

use super::Subject;
use super::words::Memory;
use crate::setup::Setup;
use crate::{Capture, Error, Result};

/// A launch whose arrays lie apart, so that an overrun of one reaches no other.
pub(super) struct Input<'a> {
    setup: &'a Setup<'a>,
    pieces: Vec<Piece>,
}

/// A part of an allocation that arguments were given, or all of it.
struct Piece {
    allocation: usize,
    bytes: Range<u64>,
}

impl<'a> Input<'a> {
    pub fn new(setup: &'a Setup<'a>) -> Self {
        let allocations = 0..setup.capture.manifest.allocations.len();
        let pieces_of =
            |allocation| parts(setup, allocation).into_iter().map(move |bytes| Piece { allocation, bytes });
        Self { setup, pieces: allocations.flat_map(pieces_of).collect() }
    }

    /// The piece that a pointer leads into or just behind, and its offset there.
    fn locate(&self, allocation: usize, offset: u64) -> [u64; 2] {
        let number =
            self.pieces.iter().rposition(|it| it.allocation == allocation && it.bytes.start <= offset);
        number.map_or([0, 0], |number| [number as u64, offset - self.pieces[number].bytes.start])
    }

    pub fn write(&self, path: &Path, kernels: &Watched) -> Result<()> {
        let (setup, manifest) = (self.setup, &self.setup.capture.manifest);
        let refuse = |reason: String| Err(Error::Check { reason });
        let Some((symbol, sizes)) = kernels.kernel(&manifest.kernel)? else {
            return refuse(format!("the source has no kernel named `{}`", manifest.kernel));
        };
        if !sizes.into_iter().eq(setup.values.iter().map(|value| value.bytes.len())) {
            return refuse("the kernel's parameters are not those that were captured".into());
        }
        let mut out =
            Writer { file: BufWriter::new(File::create(path).map_err(Error::io("write", path))?), path };
        out.numbers([setup.options.timeout.as_micros().clamp(1, 1 << 60) as u64])?;
        out.bytes(manifest.kernel.as_bytes())?;
        out.bytes(symbol.as_bytes())?;
        out.numbers(setup.grid.into_iter().chain(setup.block).map(u64::from))?;
        let ranges = setup.options.blocks.as_deref().unwrap_or_default();
        out.numbers([setup.shared_bytes as u64, manifest.cooperative.into(), ranges.len() as u64])?;
        out.numbers(ranges.iter().flat_map(|range| [*range.start(), *range.end()]))?;

        out.numbers([self.pieces.len() as u64])?;
        let mut pointers = Vec::new();
        for (number, allocation) in manifest.allocations.iter().enumerate() {
            let contents = setup.capture.read(&allocation.before.file)?;
            // An edited source may have lost a global, which then stands as plain memory.
            let global = allocation.global.as_ref().and_then(|name| Some((name, kernels.global(name)?)));
            if let Some((name, _)) = global.filter(|(_, (_, bytes))| *bytes != contents.len()) {
                return refuse(format!("the global `{name}` has changed its size since the capture"));
            }
            for (index, piece) in self.pieces.iter().enumerate().filter(|(_, it)| it.allocation == number) {
                out.bytes(index.to_string().as_bytes())?;
                out.bytes(global.map_or("", |(_, (symbol, _))| symbol).as_bytes())?;
                out.numbers([(allocation.skew + piece.bytes.start) % ALIGNMENT])?;
                out.bytes(&contents[piece.bytes.start as usize..piece.bytes.end as usize])?;
                pointers.extend(allocation.before.pointers.iter().map(|pointer| (index, pointer)));
            }
        }
        out.numbers([setup.values.len() as u64])?;
        for (holder, value) in (self.pieces.len()..).zip(&setup.values) {
            out.bytes(&value.bytes)?;
            pointers.extend(value.pointers.iter().map(|pointer| (holder, pointer)));
        }
        out.numbers([pointers.len() as u64])?;
        for (holder, pointer) in pointers {
            out.numbers(
                [holder as u64, pointer.at]
                    .into_iter()
                    .chain(self.locate(pointer.allocation, pointer.offset)),
            )?;
        }
        out.file.flush().map_err(Error::io("write", path))
    }
}

/// The parts of an allocation that the kernel may use, in order. Arguments that overlap share one.
fn parts(setup: &Setup, number: usize) -> Vec<Range<u64>> {
    let manifest = &setup.capture.manifest;
    let (allocation, size) = (&manifest.allocations[number], manifest.allocations[number].before.file.bytes);
    let in_structs = setup.values.iter().filter(|value| !value.is_pointer).flat_map(|value| &value.pointers);
    let mut indirect = manifest.allocations.iter().flat_map(|it| &it.before.pointers).chain(in_structs);
    let passed = |argument: &Argument| match argument.value {
        Value::Pointer { allocation, offset, .. } if allocation == number => {
            Some(argument.bytes.map_or(0..size, |bytes| offset..offset.saturating_add(bytes).min(size)))
        }
        _ => None,
    };
    let mut parts: Vec<_> = manifest.arguments.iter().filter_map(passed).collect();
    let holds_pointers = !allocation.before.pointers.is_empty();
    if parts.is_empty()
        || allocation.global.is_some()
        || holds_pointers
        || indirect.any(|it| it.allocation == number)
    {
        parts.push(0..size);
    }
    parts.sort_by_key(|part| (part.start, part.end));
    parts.dedup_by(|next, last| {
        // An empty array at the end of another may be there to mark that end.
        let joins = next.start < last.end || (next.start == last.end && (next.is_empty() || last.is_empty()));
        last.end = if joins { last.end.max(next.end) } else { last.end };
        joins
    });
    parts
}

impl Subject for Input<'_> {
    fn file(&self, path: &str) -> Option<String> {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        let program = &self.setup.program;
        let is_users = name == program.name || program.headers.contains_key(name);
        (is_users && !folder.ends_with("/cuda/kernsmith")).then(|| as_written(name).to_owned())
    }

    fn text(&self, file: &str) -> Option<Cow<'_, str>> {
        let program = &self.setup.program;
        let header =
            program.headers.iter().find(|(name, _)| file != program.name && as_written(name) == file);
        Some(header.map_or(&program.text, |(_, text)| text).into())
    }

    fn allocation(&self, name: &str, offset: i64) -> Option<Memory> {
        let (capture, Piece { allocation, bytes }) =
            (self.setup.capture, self.pieces.get(name.parse::<usize>().ok()?)?);
        let inside = bytes.start + offset.clamp(0, (bytes.end - bytes.start).saturating_sub(1) as i64) as u64;
        let owner = capture.owner(*allocation, inside as i64, Capture::numbered_argument);
        Some(Memory {
            label: owner.label,
            arg: owner.arg,
            variable: owner.name,
            origin: owner.origin.saturating_sub(bytes.start),
            bytes: bytes.end.saturating_sub(owner.origin),
            element_bytes: capture.dtype(*allocation).map(|dtype| dtype.size() as u64),
        })
    }
}

/// A header's name without the number that a capture puts before it.
fn as_written(name: &str) -> &str {
    name.split_once('-').filter(|(number, _)| number.parse::<u32>().is_ok()).map_or(name, |(_, rest)| rest)
}

struct Writer<'a> {
    file: BufWriter<File>,
    path: &'a Path,
}

impl Writer<'_> {
    fn numbers(&mut self, numbers: impl IntoIterator<Item = u64>) -> Result<()> {
        let written: io::Result<()> =
            numbers.into_iter().try_for_each(|it| self.file.write_all(&it.to_ne_bytes()));
        written.map_err(Error::io("write", self.path))
    }

    fn bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.numbers([bytes.len() as u64])?;
        self.file.write_all(bytes).map_err(Error::io("write", self.path))
    }
}
