//! Puts an event into words.

use super::events::{Event, Kind, Region, Space};
use super::lines::{Line, Lines};
use super::{Finding, FindingKind, Subject};

/// Some memory as people know it.
pub(crate) struct Memory {
    /// Such as ``argument `y` (number 2)``.
    pub label: String,
    pub arg: Option<usize>,
    pub variable: Option<String>,
    /// Where its element 0 lies in the checker's region.
    pub origin: u64,
    pub bytes: u64,
    pub element_bytes: Option<u64>,
}

/// One thread's part in a fault.
#[derive(Clone, Copy)]
struct Party<'a> {
    block: [u32; 3],
    thread: [u32; 3],
    line: Option<&'a Line>,
    writes: bool,
}

impl Party<'_> {
    fn name(&self) -> String {
        let ([a, b, c], [x, y, z]) = (self.block, self.thread);
        format!("block ({a}, {b}, {c}), thread ({x}, {y}, {z})")
    }

    fn at(&self) -> String {
        self.line.map_or_else(String::new, |line| format!(" at {line}"))
    }
}

pub(super) fn finding(event: &Event, lines: &Lines, subject: &dyn Subject) -> Finding {
    let party = |block, thread, frames: &[u64], writes| Party {
        block: index_in(event.grid, block),
        thread: index_in(event.threads, thread),
        line: lines.nearest(frames),
        writes,
    };
    let mut one = party(event.block, event.thread, &event.frames, event.writes);
    let mut other = event.other.map(|it| party(it.block, it.thread, &[it.code], it.writes));
    // The order in which the checker ran the two means nothing, so the read is always named first.
    if let Some(earlier) = other.as_mut().filter(|it| event.kind == Kind::Race && !it.writes) {
        std::mem::swap(&mut one, earlier);
    }
    let memory = event.region.as_ref().map(|region| (region, memory_of(region, subject)));
    let (place, element) = match &memory {
        Some((region, memory)) => place_in(memory, region, event),
        None => (format!("address {:#x}, which belongs to no argument", event.address), None),
    };
    let (kind, message) = explain(event, &one, other.as_ref().unwrap_or(&one), &place);
    let is_of_thread = event.kind != Kind::Failure;
    Finding {
        kind,
        message,
        kernel: event.kernel.clone(),
        arg: memory.as_ref().and_then(|(_, it)| it.arg),
        variable: memory.and_then(|(_, it)| it.variable),
        element: element.or((event.kind == Kind::Index).then_some(event.value)),
        block: is_of_thread.then_some(one.block),
        thread: is_of_thread.then_some(one.thread),
        location: one.line.map(Line::to_string),
        other_block: other.map(|it| it.block),
        other_thread: other.map(|it| it.thread),
        other_location: other.and_then(|it| it.line).map(Line::to_string),
    }
}

fn explain(event: &Event, one: &Party, other: &Party, place: &str) -> (FindingKind, String) {
    use FindingKind::*;
    let Event { text, value, size, .. } = event;
    let (who, whom, there) = (one.name(), other.name(), other.at());
    let access = format!("{who} {} {place}", if one.writes { "writes" } else { "reads" });
    let both = format!("and {whom} wrote it{there}");
    match event.kind {
        Kind::OutOfBounds => (OutOfBounds, format!("out-of-bounds access: {access}")),
        Kind::Index if event.region.is_some() => {
            (OutOfBounds, format!("out-of-bounds access: {who} uses {place}"))
        }
        Kind::Index => {
            let array = text.replace('\'', "`");
            (
                OutOfBounds,
                format!("out-of-bounds access: {who} uses index {value} of an array of type {array}"),
            )
        }
        Kind::Misaligned => (
            Misaligned,
            format!(
                "misaligned address: {who} makes an access at {place} that needs a multiple of {size} bytes"
            ),
        ),
        Kind::Race if one.block == other.block => {
            (MissingBarrier, format!("missing barrier: {access}, {both} with no barrier between them"))
        }
        Kind::Race => {
            (Race, format!("race between blocks: {access}, {both} with no fence and flag between them"))
        }
        Kind::LostUpdate => (
            LostUpdate,
            format!(
                "lost update: {access} from its old value, {both}; use an atomic, or add the missing barrier"
            ),
        ),
        Kind::UnfinishedCopy => (
            UnfinishedCopy,
            format!("unfinished copy: {access}, and {whom} has not waited for its asynchronous copy{there}"),
        ),
        Kind::Unset | Kind::Unjudged => {
            (UninitializedRead, format!("uninitialised read: {access}, which nothing has written"))
        }
        Kind::AbsentLane => (
            AbsentLane,
            format!(
                "absent lane: {who} shuffles a value from lane {value}, which takes no part, and uses it"
            ),
        ),
        Kind::DivergentBarrier => {
            (DivergentBarrier, format!("divergent barrier: {who} waits here, while {whom} waits{there}"))
        }
        Kind::SkippedBarrier => (
            DivergentBarrier,
            format!("divergent barrier: {who} waits here, while {whom} goes round it and writes{there}"),
        ),
        Kind::Cast => (
            CastOutOfRange,
            format!("cast out of range: {who} casts {}, which cannot hold it", text.replace('\'', "`")),
        ),
        Kind::Shift => {
            (ShiftTooWide, format!("shift too wide: {who} shifts a number of {size} bits by {value}"))
        }
        Kind::Endless => {
            let seconds = event.milliseconds as f64 / 1000.0;
            (
                EndlessLoop,
                format!("endless loop: {who} is still running, and no thread has ended for {seconds} s"),
            )
        }
        Kind::Crash => (Failure, format!("{text} in {who}")),
        Kind::Failure => (Failure, text.clone()),
    }
}

fn memory_of(region: &Region, subject: &dyn Subject) -> Memory {
    let name = variable_name(&region.name);
    let (label, variable) = match region.space {
        Space::Allocation => (region.name.clone(), None),
        Space::Shared if name.is_empty() => ("dynamic shared memory".into(), None),
        Space::Shared => (format!("shared variable `{name}`"), Some(name)),
        Space::Global => (format!("global `{name}`"), Some(name)),
        Space::Local => (format!("local variable `{name}`"), Some(name)),
    };
    let argument =
        (region.space == Space::Allocation).then(|| subject.allocation(&region.name, region.offset));
    let element_bytes = (region.element > 0).then_some(region.element);
    argument.flatten().unwrap_or(Memory {
        label,
        arg: None,
        variable,
        origin: 0,
        bytes: region.bytes,
        element_bytes,
    })
}

/// Such as ``element 5 of argument `y` (number 2)``, and that element.
fn place_in(memory: &Memory, region: &Region, event: &Event) -> (String, Option<i64>) {
    let (label, is_outside) = (&memory.label, matches!(event.kind, Kind::OutOfBounds | Kind::Index));
    // If a wide access starts inside the array, name its first element that is outside.
    let offset =
        if is_outside && region.offset >= 0 { region.offset.max(region.bytes as i64) } else { region.offset };
    let offset = offset - memory.origin as i64;
    let has =
        |count: u64, unit| if is_outside { format!(", which has {count} {unit}") } else { String::new() };
    if let Some(size) = memory.element_bytes {
        let element = offset.div_euclid(size as i64);
        return (
            format!("element {element} of {label}{}", has(memory.bytes / size, "elements")),
            Some(element),
        );
    }
    if offset == 0 && memory.bytes == event.size {
        return (label.clone(), None);
    }
    // The type is not known, so the access stands for it.
    let size = event.size.max(1) as i64;
    let element = (offset % size == 0).then_some(offset / size);
    let counted = match element {
        Some(element) if size > 8 => format!(" (element {element} of {size} bytes)"),
        Some(element) if size > 1 => format!(" (element {element})"),
        _ => String::new(),
    };
    (format!("byte {offset} of {label}{counted}{}", has(memory.bytes, "bytes")), element)
}

fn variable_name(symbol: &str) -> String {
    let name = cpp_demangle::Symbol::new(symbol)
        .ok()
        .filter(|_| symbol.starts_with("_Z"))
        .and_then(|it| it.demangle().ok());
    name.as_deref().unwrap_or(symbol).rsplit("::").next().unwrap_or(symbol).to_owned()
}

fn index_in([x, y, _]: [u32; 3], number: u64) -> [u32; 3] {
    let (x, y) = (u64::from(x), u64::from(y));
    [number % x, number / x % y, number / x / y].map(|index| index as u32)
}
