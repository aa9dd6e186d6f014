//! What `checker.cpp` saw in one run, and which of it is a fault.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    OutOfBounds,
    Crash,
    /// A value that another thread wrote, with no order between the two, was read and written back.
    LostUpdate,
    /// An access follows another thread's write with no barrier between them.
    Race,
    Uninitialized,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct Event {
    pub kind: Kind,
    pub writes: bool,
    /// 0 for a crash that was no access.
    pub size: u64,
    pub block: u64,
    pub thread: u64,
    pub address: u64,
    /// The address of the instruction.
    pub code: u64,
    pub region: Option<Region>,
    pub other: Option<OtherWrite>,
    /// Return addresses, innermost first.
    pub frames: Vec<u64>,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct Region {
    /// Negative for shared memory.
    pub allocation: i64,
    /// Empty except for a static shared variable.
    pub symbol: String,
    pub offset: i64,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub(super) struct OtherWrite {
    pub block: u64,
    pub thread: u64,
    pub code: u64,
}

#[derive(Default)]
pub(super) struct Run {
    pub events: Vec<Event>,
    /// Of the arrays of bytes or structs and of the other arrays, if the launch came to its end.
    pub digest: Option<[u64; 2]>,
    /// The message of a failed assertion, a trap or a deadlock.
    pub failure: Option<String>,
}

impl Run {
    pub fn parse(lines: &str, failure: Option<String>) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Line {
            End { digest: [u64; 2] },
            Event(Event),
        }
        let mut run = Self { failure, ..Self::default() };
        for line in lines.lines() {
            match serde_json::from_str(line)? {
                Line::End { digest } => run.digest = Some(digest),
                Line::Event(event) => run.events.push(event),
            }
        }
        Ok(run)
    }

    pub fn of(&self, kind: Kind) -> impl Iterator<Item = &Event> {
        self.events.iter().filter(move |event| event.kind == kind)
    }

    pub fn fatal(&self) -> Option<&Event> {
        self.events.iter().find(|event| matches!(event.kind, Kind::OutOfBounds | Kind::Crash))
    }
}

pub(super) enum Fault<'a> {
    Seen(&'a Event),
    Failed(&'a str),
    /// The outputs follow the poison, though no shared memory was read unwritten.
    UnsetLocal,
}

/// Races and unwritten reads are often harmless, as when the value is thrown away. So each counts only if the outcome
/// changes with the order of threads or with the poison. Order alone proves nothing, since atomics may depend on it.
pub(super) fn judge<'a>(
    forward: &'a Run,
    reverse: &'a Run,
    repoisoned: &'a [Run],
    reads_clock: bool,
) -> Vec<Fault<'a>> {
    let runs = || [forward, reverse].into_iter().chain(repoisoned);
    let seen = |kind| runs().flat_map(move |run| run.of(kind));
    let order_matters = forward.digest != reverse.digest && !reads_clock;
    let poison_matters = repoisoned.iter().any(|run| run.digest != forward.digest) && !reads_clock;

    let mut faults: Vec<_> = seen(Kind::LostUpdate).map(Fault::Seen).collect();
    // A read that comes too early is unwritten in one order, and follows the write in the other.
    let is_early = |read: &Event| seen(Kind::Race).any(|race| race.code == read.code);
    if faults.is_empty() && (order_matters || (poison_matters && seen(Kind::Uninitialized).any(is_early))) {
        faults.extend(seen(Kind::Race).map(Fault::Seen));
    }
    if poison_matters && faults.is_empty() {
        faults.extend(seen(Kind::Uninitialized).map(Fault::Seen));
        let numbers = |run: &Run| run.digest.map(|[_, numbers]| numbers);
        if faults.is_empty() && repoisoned.iter().any(|run| numbers(run) != numbers(forward)) {
            faults.push(Fault::UnsetLocal);
        }
    }
    // A fault in only some of the runs follows from one of the causes above.
    let ending = |run: &'a Run| run.fatal().map(Fault::Seen).or(run.failure.as_deref().map(Fault::Failed));
    faults.extend(runs().find_map(ending));
    faults
}
