//! What `--check` does for `run` and `replay`: the check, its progress and its verdict.

use std::ops::RangeInclusive;

use anyhow::{Result, bail};
use kernsmith::replay::{Capture, ReplayOptions};
use serde_json::json;

use crate::figures::counted;
use crate::options::Options;
use crate::progress::Meter;
use crate::{interrupt, output};

/// One item of `--blocks`.
pub fn parse_range(text: &str) -> Result<RangeInclusive<u64>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let ends = first.trim().parse().ok().zip(last.trim().parse().ok()).filter(|(first, last)| first <= last);
    ends.map(|(first, last)| first..=last).ok_or("expected a block's number, or a range such as 10-12")
}

pub fn warn_of_named_gpu(options: &Options) -> kernsmith::Result<()> {
    options.warn_if_gpu("a check watches every access, so it runs on the CPU")
}

/// Prints the findings, and fails if there are any.
pub fn run(capture: &Capture, changes: ReplayOptions, options: &Options) -> Result<()> {
    let findings = interrupt::interruptible(|token| {
        let mut meter = Meter::new();
        capture.check_with_progress(&changes.cancel_token(token), |done, total| {
            meter.show(done as f64 / total as f64, || format!("checked {done} of {total} blocks"));
        })
    })??;
    let kernel = capture.kernel();
    if options.json {
        output::print_json(
            &json!({"kernel": kernel, "device": "cpu", "passed": findings.is_empty(), "findings": findings}),
        )?;
    } else if findings.is_empty() {
        output::print(format_args!("`{kernel}` passed the check"))?;
    } else {
        findings.iter().try_for_each(output::print)?;
    }
    if !findings.is_empty() {
        bail!("the check found {} in `{kernel}`", counted(findings.len(), "fault"));
    }
    Ok(())
}
