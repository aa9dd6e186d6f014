//! What the checker saw, as `files/events.h` writes it.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    OutOfBounds,
    /// An index past the size in an array's type.
    Index,
    Misaligned,
    /// Two accesses, of which one writes, with no order between them.
    Race,
    /// The same for two writes, the later of which follows a read.
    LostUpdate,
    UnfinishedCopy,
    Unset,
    AbsentLane,
    /// Unset values were read, but the results change from run to run anyway.
    Unjudged,
    DivergentBarrier,
    /// The other thread ended without reaching this barrier. Its code is that of its last write.
    SkippedBarrier,
    Cast,
    Shift,
    Endless,
    Crash,
    /// A failed assertion, a trap or a deadlock.
    Failure,
}

/// Each kind has only some of the fields that have defaults.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct Event {
    pub kind: Kind,
    pub kernel: String,
    pub grid: [u32; 3],
    pub threads: [u32; 3],
    pub block: u64,
    pub thread: u64,
    /// Return addresses, innermost first. The first is that of the hook, or 0.
    pub frames: Vec<u64>,
    #[serde(default)]
    pub writes: bool,
    /// Of an access in bytes, or of a shifted number in bits.
    #[serde(default)]
    pub size: u64,
    #[serde(default)]
    pub address: u64,
    pub region: Option<Region>,
    pub other: Option<Other>,
    #[serde(default)]
    pub are_volatile: bool,
    #[serde(default)]
    pub text: String,
    /// An index, a lane or the count of a shift.
    #[serde(default)]
    pub value: i64,
    #[serde(default)]
    pub milliseconds: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Space {
    Allocation,
    Global,
    Shared,
    Local,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct Region {
    pub space: Space,
    /// A variable's symbol, which is empty for dynamic shared memory, or the name that an allocation was given.
    pub name: String,
    pub offset: i64,
    pub bytes: u64,
    /// The size of an element, or 0 if that is not known.
    pub element: u64,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub(super) struct Other {
    pub block: u64,
    pub thread: u64,
    pub code: u64,
    pub writes: bool,
}

pub(super) fn parse(lines: &str) -> serde_json::Result<Vec<Event>> {
    lines.lines().map(serde_json::from_str).collect()
}
