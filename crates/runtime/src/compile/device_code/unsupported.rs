//! Finds the device functions that a compiler's errors show it cannot compile, so that the rest of their file still runs.

use std::collections::BTreeMap;

use super::macros::Span;
use super::select::{Program, Side};
use crate::Location;
use crate::compile::artifact::Refusal;
use crate::compile::refusals;
use crate::compile::source::Unit;
use crate::compile::source::lexer::is_launch;
use crate::compile::source::outline::Form;

/// The part of CUDA's runtime that a kernel may call, but for graphs. It is a static library, which we do not link.
const DEVICE_RUNTIME: &str = "cudaLaunchDevice cudaGetParameterBuffer cudaMalloc cudaFree cudaMemcpyAsync \
    cudaMemcpy2DAsync cudaMemcpy3DAsync cudaMemsetAsync cudaMemset2DAsync cudaMemset3DAsync cudaStreamCreateWithFlags \
    cudaStreamDestroy cudaStreamWaitEvent cudaEventCreateWithFlags cudaEventRecord cudaEventDestroy cudaGetLastError \
    cudaPeekAtLastError cudaGetErrorString cudaGetErrorName cudaGetDevice cudaGetDeviceCount cudaDeviceGetAttribute \
    cudaDeviceGetLimit cudaDeviceSynchronize cudaFuncGetAttributes cudaGetCurrentGraphExec";

/// What NVRTC says of a `<<<...>>>` in device code.
const LAUNCH_ERROR: &str = "device-side kernel launch";

/// What the CPU's `cooperative_groups.h` says of a tile whose size only the compiler can work out.
const WIDE_TILE: &str = "a tile of more than 32 threads cannot run on the CPU";

/// Adds the functions that the errors in `log` blame, and their callers, by their numbers. Says whether any is new.
pub(super) fn learn(
    unit: &Unit,
    program: &Program,
    spans: &[Span],
    log: &str,
    refused: &mut BTreeMap<usize, Refusal>,
) -> bool {
    let (tokens, all, known) = (program.tokens, &program.declarations, refused.len());
    let has_body = |at: &usize| all[*at].form == Form::Function && all[*at].body.is_some();
    let functions: Vec<_> =
        (0..all.len()).filter(has_body).filter(|&at| program.sides[at] != Side::Host).collect();
    let is_quoted = |word| ['"', '\''].iter().any(|quote| log.contains(&format!("{quote}{word}{quote}")));
    let (has_launch, has_tile) = (log.contains(LAUNCH_ERROR), log.contains(WIDE_TILE));
    let place = |at: usize| {
        let file = unit.files().nth(spans[at].file).unwrap_or(&unit.main);
        Location::at(&file.name, &file.text, spans[at].start)
    };
    let reason = |at: usize| match tokens[at].text {
        "<" if has_launch && is_launch(tokens, at) => {
            Some(needs_runtime("dynamic parallelism (a `<<<...>>>` launch)"))
        }
        word if is_device_runtime(word) && is_quoted(word) && !program.by_name.contains_key(word) => {
            Some(needs_runtime(&format!("calling `{word}` from a kernel")))
        }
        "tiled_partition" if has_tile => {
            let Location { file, line, .. } = place(at);
            let is_blamed = |text: &str| {
                text.starts_with(&format!("{file}:{line}:"))
                    && (text.contains("required from") || text.contains("requested here"))
            };
            log.lines().any(is_blamed).then(|| format!("{WIDE_TILE}; use a GPU"))
        }
        _ => None,
    };
    for &index in &functions {
        let mut body = all[index].body.unwrap_or_default()..all[index].tokens.end;
        if let Some((Location { file, line, column, .. }, reason)) =
            body.find_map(|at| reason(at).map(|it| (place(at), it)))
        {
            refused.entry(index).or_insert(Refusal { reason, file, line, column: column.unwrap_or(1) });
        }
    }
    refusals::add_callers(tokens, all, &functions, refused);
    refused.len() > known
}

fn is_device_runtime(word: &str) -> bool {
    matches!(word, "cudaGraphLaunch" | "cudaGraphSetConditional")
        || word.starts_with("cudaGraphKernelNode")
        || (word.starts_with("cuda") && DEVICE_RUNTIME.split(' ').any(|it| it == word))
}

fn needs_runtime(feature: &str) -> String {
    format!(
        "{feature} needs CUDA's device runtime, which only a program built by nvcc has; do that from the host"
    )
}
