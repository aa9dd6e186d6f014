//! Checks the fastest variant for the faults that its outputs do not show.

use std::collections::BTreeSet;
use std::time::Duration;

use super::Variant;
use crate::{Capture, Error, FindingKind, ReplayOptions, Result};

/// How long the check of a whole launch may run, before some blocks are checked in its place.
const WHOLE_LAUNCH: Duration = Duration::from_secs(10);

pub(super) enum Outcome {
    Clean,
    /// Why it is dropped.
    Faulty(String),
    /// What was left unchecked, and why.
    Incomplete(String),
}

/// Checks variants, and remembers whether their launch is too large to check whole.
#[derive(Default)]
pub(super) struct Checker {
    is_large: bool,
}

impl Checker {
    pub fn check(&mut self, capture: &Capture, variant: &Variant, common: &ReplayOptions) -> Result<Outcome> {
        let mut options = variant.apply(common.clone());
        options.comparisons.clear();
        if options.blocks.is_some() || capture.manifest.cooperative {
            return run(capture, &options);
        }
        let edges = edge_blocks(variant.grid);
        let on_edges = || run(capture, &options.clone().blocks(edges.iter().map(|&block| block..=block)));
        // In a large launch, the edges show most faults sooner.
        let early = match self.is_large.then(on_edges).transpose()? {
            Some(faulty @ Outcome::Faulty(_)) => return Ok(faulty),
            early => early,
        };
        let limit = options.timeout.min(WHOLE_LAUNCH);
        let whole = run(capture, &options.clone().timeout(limit))?;
        if !matches!(whole, Outcome::Incomplete(_)) {
            return Ok(whole);
        }
        self.is_large = true;
        Ok(match early.map_or_else(on_edges, Ok)? {
            Outcome::Clean if edges.len() as u64 != variant.grid.map(u64::from).iter().product::<u64>() => {
                Outcome::Incomplete(format!(
                    "only the blocks that ran in {limit:?}, and {} at the edges and the middle of the grid, were checked",
                    edges.len()
                ))
            }
            outcome => outcome,
        })
    }
}

fn run(capture: &Capture, options: &ReplayOptions) -> Result<Outcome> {
    let first_line = |text: String| text.lines().next().unwrap_or_default().to_owned();
    let findings = match capture.check(options) {
        Ok(findings) => findings,
        Err(_) if options.cancel.is_cancelled() => return Err(Error::Cancelled),
        // A GPU's kernel may be one that the CPU cannot run, or the machine may have no C++ compiler.
        Err(error) => {
            return Ok(Outcome::Incomplete(format!("it was not checked: {}", first_line(error.to_string()))));
        }
    };
    // It ended when it was timed, so here it is only slow, or waits for a block that was left out.
    Ok(match findings.iter().find(|finding| finding.kind != FindingKind::EndlessLoop) {
        Some(finding) => {
            let place = finding.location.as_ref().map_or(String::new(), |it| format!(" ({it})"));
            Outcome::Faulty(format!("failed its check: {}{place}", first_line(finding.message.clone())))
        }
        None if findings.is_empty() => Outcome::Clean,
        None => Outcome::Incomplete("it was not checked to its end, since a block took too long".into()),
    })
}

/// The blocks that are first, in the middle or last along each axis, and those after the first and before the last.
fn edge_blocks(grid: [u32; 3]) -> BTreeSet<u64> {
    let blocks = grid.map(u64::from).into_iter().rev().fold(BTreeSet::from([0]), |outer, extent| {
        outer.iter().flat_map(|row| [0, extent / 2, extent - 1].map(|at| row * extent + at)).collect()
    });
    let last = blocks.last().copied().unwrap_or_default();
    blocks.into_iter().chain([last.min(1), last.saturating_sub(1)]).collect()
}
