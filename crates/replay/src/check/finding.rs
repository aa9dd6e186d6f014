//! A fault that a check found, in words.

use std::fmt;
use std::path::Path;
use std::process::Command;

use serde::Serialize;

use super::events::{Event, Fault, Kind, Region};
use crate::setup::Setup;

/// A fault in a kernel. It displays as a whole message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// What sort of fault it is.
    pub kind: FindingKind,
    /// What happened, where and in which thread.
    pub message: String,
    /// The position, counted from 0, of the argument whose memory it concerns.
    pub arg: Option<usize>,
    /// `blockIdx`, if one thread showed it.
    pub block: Option<[u32; 3]>,
    /// `threadIdx`, if one thread showed it.
    pub thread: Option<[u32; 3]>,
    /// `file:line`, which needs `addr2line`.
    pub location: Option<String>,
}

/// The sorts of [`Finding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FindingKind {
    /// An access outside an array or a shared variable, or through a wild pointer.
    OutOfBounds,
    /// The outputs depend on shared memory or a local variable that was never written.
    UninitializedRead,
    /// The outputs depend on which of two threads of a block reaches some memory first.
    MissingBarrier,
    /// Threads read, change and write the same memory with no atomic operation and no order between them.
    LostUpdate,
    /// A failed assertion, a trap, a deadlock, or an integer division by zero.
    Failure,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.location.as_ref().map_or(Ok(()), |location| write!(f, "\n --> {location}"))
    }
}

impl Finding {
    pub(super) fn new(fault: &Fault, setup: &Setup, program: &Path) -> Self {
        let plain =
            |kind, message| Self { kind, message, arg: None, block: None, thread: None, location: None };
        let event = match *fault {
            Fault::Seen(event) => event,
            Fault::Failed(message) => return plain(FindingKind::Failure, message.replace("source/", "")),
            Fault::UnsetLocal => {
                let message = "uninitialised read: the outputs depend on a local variable that was never set";
                return plain(FindingKind::UninitializedRead, message.into());
            }
        };
        let (block, thread) = (index_in(setup.grid, event.block), index_in(setup.block, event.thread));
        let who = |block, thread| format!("block {}, thread {}", tuple(block), tuple(thread));
        let (arg, memory) = match &event.region {
            Some(region) => describe(region, event, setup),
            None => (None, format!("address {:#x}, which belongs to no argument", event.address)),
        };
        let access =
            format!("{} {} {memory}", who(block, thread), if event.writes { "writes" } else { "reads" });
        let earlier = event.other.map_or_else(String::new, |other| {
            let line =
                source_line(program, &[other.code]).map_or_else(String::new, |line| format!(" at {line}"));
            format!(
                "{} wrote it{line}",
                who(index_in(setup.grid, other.block), index_in(setup.block, other.thread))
            )
        });
        let (kind, message) = match event.kind {
            Kind::Crash if event.size == 0 => {
                (FindingKind::Failure, format!("integer division by zero in {}", who(block, thread)))
            }
            Kind::OutOfBounds | Kind::Crash => {
                (FindingKind::OutOfBounds, format!("out-of-bounds access: {access}"))
            }
            Kind::Uninitialized => (
                FindingKind::UninitializedRead,
                format!("uninitialised read: {access}, which nothing has written"),
            ),
            Kind::Race => (
                FindingKind::MissingBarrier,
                format!("missing barrier: {access}, and {earlier} with no barrier between them"),
            ),
            Kind::LostUpdate => (
                FindingKind::LostUpdate,
                format!(
                    "lost update: {access} from its old value, and {earlier}; use an atomic, or add the missing barrier"
                ),
            ),
        };
        Self {
            kind,
            message,
            arg,
            block: Some(block),
            thread: Some(thread),
            location: source_line(program, &event.frames),
        }
    }
}

fn describe(region: &Region, event: &Event, setup: &Setup) -> (Option<usize>, String) {
    let is_outside = event.kind == Kind::OutOfBounds;
    let Ok(allocation) = usize::try_from(region.allocation) else {
        let name = match &*region.symbol {
            "" => "dynamic shared memory".into(),
            symbol => format!("shared variable `{}`", variable_name(symbol)),
        };
        let size = if is_outside { format!(", which has {} bytes", region.bytes) } else { String::new() };
        return (None, format!("byte {} of {name}{size}", region.offset));
    };
    let owner = setup.capture.owner(allocation, region.offset);
    let (unit, size) =
        setup.capture.dtype(allocation).map_or(("byte", 1), |dtype| ("element", dtype.size() as i64));
    // If a wide access starts inside the array, name its first element that is outside.
    let offset =
        if is_outside && region.offset >= 0 { region.offset.max(region.bytes as i64) } else { region.offset };
    let mut text = format!("{unit} {} of {}", (offset - owner.origin as i64).div_euclid(size), owner.label);
    if is_outside {
        text += &format!(", which has {} {unit}s", (region.bytes - owner.origin) as i64 / size);
    }
    (owner.arg, text)
}

fn variable_name(symbol: &str) -> String {
    let name = cpp_demangle::Symbol::new(symbol)
        .ok()
        .filter(|_| symbol.starts_with("_Z"))
        .and_then(|it| it.demangle().ok());
    name.as_deref().unwrap_or(symbol).rsplit("::").next().unwrap_or(symbol).to_owned()
}

/// The first of these return addresses that lies in the user's source.
fn source_line(program: &Path, frames: &[u64]) -> Option<String> {
    let calls = frames.iter().map(|address| format!("{:#x}", address.saturating_sub(1)));
    let output = Command::new("addr2line").arg("-e").arg(program).args(calls).output().ok()?;
    let lines = String::from_utf8_lossy(&output.stdout);
    let line = lines
        .lines()
        .find_map(|line| line.rsplit_once("/source/").filter(|(_, file)| !file.contains('/')))?;
    Some(line.1.split(" (").next()?.to_owned())
}

fn index_in([x, y, _]: [u32; 3], number: u64) -> [u32; 3] {
    let (x, y) = (u64::from(x), u64::from(y));
    [number % x, number / x % y, number / x / y].map(|index| index as u32)
}

fn tuple([x, y, z]: [u32; 3]) -> String {
    format!("({x}, {y}, {z})")
}
