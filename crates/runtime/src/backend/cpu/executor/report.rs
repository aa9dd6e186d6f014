//! Says why a block could not finish.

use std::ffi::{CStr, c_char};

use super::warp::{LANES, Warp, lanes};
use crate::backend::cpu::abi::{Op, Request};
use crate::{Dim3, Error};

/// A deadlock report names this many groups of threads.
const GROUPS_SHOWN: usize = 8;

pub(in crate::backend::cpu) enum Failure {
    Deadlock { block: Dim3, threads: String },
    Thread(String),
    OutOfMemory(usize),
}

impl Failure {
    /// The failure of a thread that asserted, trapped, or left itself out of a warp operation.
    ///
    /// # Safety
    /// The module that made `request` must be loaded.
    #[cold]
    pub(super) unsafe fn of_thread(block: Dim3, lane: usize, request: &Request) -> Self {
        let what = match request.op {
            Op::Assertion => {
                // SAFETY: an assertion's value is a string literal of the module.
                let condition = unsafe { CStr::from_ptr(request.value as *const c_char) };
                format!("assertion `{}` is false", condition.to_string_lossy())
            }
            Op::Trap if request.value != 0 => {
                // SAFETY: a trap's value, if it has one, is a string literal of the module.
                unsafe { CStr::from_ptr(request.value as *const c_char) }.to_string_lossy().into()
            }
            Op::Trap => "`__trap()` was called".into(),
            _ => format!("lane {lane} is missing from its own mask in {}", operation(request)),
        };
        // SAFETY: the caller keeps the kernel's module, which holds the site's text, loaded.
        let site = unsafe { request.site.describe() };
        Self::Thread(format!("{what} at {site}, in block {block}, thread {}", request.thread))
    }

    /// Groups the threads of a stuck block by what they wait for and where.
    ///
    /// # Safety
    /// The module that made the requests must be loaded.
    #[cold]
    pub(super) unsafe fn deadlock(block: Dim3, warps: &[Warp]) -> Self {
        let mut groups: Vec<(String, Vec<usize>)> = Vec::new();
        for (number, warp) in warps.iter().enumerate() {
            for lane in lanes(warp.live) {
                let request = warp.request(lane);
                // SAFETY: the caller keeps the kernel's module, which holds the site's text, loaded.
                let place = format!("in {} at {}", operation(request), unsafe { request.site.describe() });
                match groups.iter_mut().find(|(known, _)| *known == place) {
                    Some((_, ranks)) => ranks.push(number * LANES + lane),
                    None => groups.push((place, vec![number * LANES + lane])),
                }
            }
        }
        let mut parts: Vec<_> = (groups.iter().take(GROUPS_SHOWN))
            .map(|(place, ranks)| match ranks[..] {
                [rank] => format!("thread {rank} waits {place}"),
                _ => format!("threads {} wait {place}", ranges(ranks)),
            })
            .collect();
        if groups.len() > GROUPS_SHOWN {
            parts.push(format!("{} more groups wait elsewhere", groups.len() - GROUPS_SHOWN));
        }
        Self::Deadlock { block, threads: parts.join("; ") }
    }

    pub fn into_error(self, kernel: &str) -> Error {
        let kernel = kernel.to_owned();
        match self {
            Self::Deadlock { block: Dim3 { x, y, z }, threads } => {
                Error::Deadlock { kernel, block: [x, y, z], threads }
            }
            Self::Thread(reason) => Error::KernelFailed { kernel, reason },
            Self::OutOfMemory(bytes) => Error::OutOfMemory { device: "cpu".into(), bytes },
        }
    }
}

fn operation(request: &Request) -> String {
    let name = match request.op {
        Op::Barrier => return "__syncthreads".into(),
        Op::GridBarrier => return "a grid-wide sync".into(),
        Op::SyncWarp => "__syncwarp",
        Op::Shuffle => "a warp shuffle",
        Op::Ballot => "a warp vote",
        Op::Match => "a warp match",
        _ => "a warp reduction",
    };
    format!("{name} (mask {:#010x})", request.mask)
}

/// Rising numbers as `0-15, 18, 32-63`.
fn ranges(numbers: &[usize]) -> String {
    let runs = numbers.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    runs.collect::<Vec<_>>().join(", ")
}
