//! Leaves out the kernels with more static shared memory than the assembler allows, so that the others still run.

use std::collections::HashMap;

use super::nvrtc::{Input, Nvrtc, Output, c_string};
use crate::compile::artifact::{Artifact, Refusal};
use crate::compile::signature::bare_name;
use crate::compile::source::Unit;
use crate::compile::source::lexer::tokenize;
use crate::{Location, Result};

/// A kernel of ours, since the assembler wants at least one.
pub(super) const PLACEHOLDER: &str = "kernsmith_placeholder";

/// The bytes that each such kernel has and may have, by its symbol.
#[derive(Default)]
pub(super) struct Oversized(HashMap<String, (usize, usize)>);

/// Like [`Nvrtc::compile`], but such kernels get no machine code.
pub(super) fn compile(
    nvrtc: &Nvrtc,
    input: &Input,
    expressions: &[String],
) -> Result<Result<(Output, Oversized), String>> {
    let failure = match nvrtc.compile(input, expressions)? {
        Ok(output) => return Ok(Ok((output, Oversized::default()))),
        Err(failure) => failure,
    };
    let oversized: HashMap<_, _> = failure.log.lines().filter_map(read_error).collect();
    if oversized.is_empty() {
        return Ok(Err(failure.log));
    }
    let heads = failure.ptx.lines().filter(|line| line.starts_with('.'));
    let entries = heads.filter_map(|line| line.split_once(".entry ")?.1.split(['(', ' ']).next());
    let entries: Vec<_> = entries.filter(|it| !oversized.contains_key(*it)).chain([PLACEHOLDER]).collect();
    let mut input = input.clone();
    let text = input.text.to_string_lossy();
    input.text = c_string(&format!("{text}\nextern \"C\" __global__ void {PLACEHOLDER}() {{}}\n"))?;
    input.options.push(c_string(&format!("--ptxas-options=--entry={}", entries.join(",")))?);
    Ok(nvrtc.compile(&input, expressions)?.map(|it| (it, Oversized(oversized))).map_err(|_| failure.log))
}

/// Reads `Entry function 'f' uses too much shared data (0x13880 bytes, 0xc000 max)`.
fn read_error(line: &str) -> Option<(String, (usize, usize))> {
    let (before, sizes) = line.split_once("' uses too much shared data (")?;
    let mut sizes = sizes.split(' ').filter_map(|it| usize::from_str_radix(it.strip_prefix("0x")?, 16).ok());
    Some((before.rsplit('\'').next()?.to_owned(), (sizes.next()?, sizes.next()?)))
}

impl Oversized {
    /// Refuses those kernels of `artifact`, each at the first place where `unit` names it.
    pub fn refuse(&self, unit: &Unit, artifact: &mut Artifact) {
        for kernel in &mut artifact.kernels {
            let Some(&(bytes, most)) = self.0.get(&kernel.symbol) else { continue };
            let named = unit.files().find_map(|file| {
                let name = tokenize(&file.text).into_iter().find(|it| it.text == bare_name(&kernel.name))?;
                Some(Location::at(&file.name, &file.text, name.offset))
            });
            let Location { file, line, column, .. } =
                named.unwrap_or_else(|| Location::at(unit.source.name(), "", 0));
            let reason = Refusal::too_much_shared(&kernel.name, bytes, most);
            kernel.refusal = Some(Refusal { reason, file, line, column: column.unwrap_or(1) });
        }
    }
}
