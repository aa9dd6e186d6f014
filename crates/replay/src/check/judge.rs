//! Decides which events are faults, where that takes the source, and makes one finding of each fault's repeats.

use std::path::Path;

use super::events::{self, Event, Kind};
use super::lines::{Line, Lines};
use super::{Finding, FindingKind, Subject, words};
use crate::{Error, Result};

/// The findings among the `events` that the checker in `program` has written. That file need not exist.
pub(crate) fn findings(events: &Path, program: &Path, subject: &dyn Subject) -> Result<Vec<Finding>> {
    if !events.exists() {
        return Ok(Vec::new());
    }
    let text = std::fs::read(events).map_err(Error::io("read", events))?;
    let mut events = events::parse(&String::from_utf8_lossy(&text))
        .map_err(|cause| Error::Check { reason: format!("its report is damaged: {cause}") })?;
    let codes =
        events.iter().flat_map(|it| it.frames.iter().copied().chain(it.other.map(|other| other.code)));
    let lines = Lines::find(program, codes.collect(), subject);
    events.retain(|event| is_fault(event, &lines, subject));
    // Of a fault's events, the first is kept. These say most, and what ended the launch may follow from the others.
    events.sort_by_key(|event| match event.kind {
        Kind::LostUpdate => 0,
        Kind::Index => 2,
        Kind::Endless | Kind::Crash | Kind::Failure => 3,
        _ => 1,
    });

    let all: Vec<_> = events.iter().map(|event| words::finding(event, &lines, subject)).collect();
    // For each finding, the first one of its fault.
    let mut firsts: Vec<_> = (0..all.len()).collect();
    for (later, finding) in all.iter().enumerate() {
        for earlier in (0..later).filter(|&earlier| are_one_fault(&all[earlier], finding)) {
            let (kept, dropped) = (firsts[earlier].min(firsts[later]), firsts[earlier].max(firsts[later]));
            firsts.iter_mut().filter(|first| **first == dropped).for_each(|first| *first = kept);
        }
    }
    Ok(all.into_iter().enumerate().filter(|(at, _)| firsts[*at] == *at).map(|(_, finding)| finding).collect())
}

fn is_fault(event: &Event, lines: &Lines, subject: &dyn Subject) -> bool {
    let code = event.frames.first().copied().unwrap_or(0);
    let other = event.other.map_or(0, |other| other.code);
    // The source's text around a line, without its spaces.
    let around = |line: Option<&Line>, before: usize, after: usize| -> String {
        let Some((line, text)) = line.and_then(|line| Some((line, subject.text(&line.file)?))) else {
            return String::new();
        };
        let near = text.lines().take(line.number + after).skip(line.number.saturating_sub(1 + before));
        near.flat_map(str::split_whitespace).collect()
    };
    match event.kind {
        Kind::Unjudged => {
            tracing::warn!(
                "the results of `{}` vary from run to run, so unset values were not looked for",
                event.kernel
            );
            false
        }
        // A library means what it does, and knows what a GPU makes of it.
        Kind::Cast | Kind::Shift => !lines.is_in_library(code),
        // `tile[0][i]` is a common way through a whole array, and `&row[i]` reads nothing.
        Kind::Index if event.region.is_none() => {
            let text = around(lines.nearest(&[code]), 0, 0);
            let takes_address = ["=&", "(&", ",&", ")&", "return&"].iter().any(|it| text.contains(it));
            !lines.is_in_library(code) && !text.contains("[0][") && !takes_address
        }
        // A volatile that is read until it changes is a flag.
        Kind::Race if event.are_volatile => {
            let read = if event.writes { lines.nearest(&[other]) } else { lines.nearest(&event.frames) };
            !["while(", "for(;"].iter().any(|it| around(read, 2, 2).contains(it))
        }
        Kind::SkippedBarrier => lines
            .outermost(code)
            .zip(lines.outermost(other))
            .is_some_and(|(barrier, write)| barrier.file == write.file && barrier.number < write.number),
        _ => true,
    }
}

/// Races on one variable are one fault if they have a line in common, as are findings of one kind at one line.
fn are_one_fault(a: &Finding, b: &Finding) -> bool {
    use FindingKind::*;
    let is_race = |it: &Finding| matches!(it.kind, MissingBarrier | Race | LostUpdate | UnfinishedCopy);
    let threads = |it: &Finding| (it.kernel.clone(), it.thread, it.other_thread);
    let is_same_memory = (a.arg, &a.variable) == (b.arg, &b.variable);
    if a.location.is_none() || b.location.is_none() {
        return a.kind == b.kind && if a.kind == Failure { a.message == b.message } else { is_same_memory };
    }
    let mut lines = [&a.location, &a.other_location].into_iter().filter(|line| line.is_some());
    let share_a_line = lines.any(|line| [&b.location, &b.other_location].contains(&line));
    (a.kind == b.kind && a.location == b.location)
        || (share_a_line && is_race(a) && is_race(b) && is_same_memory)
        || (a.kind == DivergentBarrier
            && b.kind == DivergentBarrier
            && (share_a_line || threads(a) == threads(b)))
}
