//! The types of `include/kernsmith/abi.h`, which documents them.

use std::ffi::{CStr, c_char, c_void};

use crate::Dim3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
#[allow(dead_code, reason = "the variants are constructed in C++")]
pub(super) enum Op {
    Barrier,
    SyncWarp,
    Shuffle,
    Ballot,
    Match,
    Add,
    Min,
    Or,
    Xor,
    ActiveMask,
    Pause,
    Trap,
    Assertion,
    Step,
    GridBarrier,
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub(super) struct Site {
    file: *const c_char,
    pub line: u32,
}

impl Site {
    /// `file:line`.
    ///
    /// # Safety
    /// The library that made this site must still be loaded.
    pub unsafe fn describe(self) -> String {
        // SAFETY: `file` is a string literal of that library.
        format!("{}:{}", unsafe { CStr::from_ptr(self.file) }.to_string_lossy(), self.line)
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Position {
    pub block: Dim3,
    pub thread: Dim3,
}

/// The first of `abi.h`'s, `none`, is never written from here.
#[repr(u32)]
pub(super) enum Parting {
    Behind = 1,
    Ahead,
}

#[repr(C)]
pub(super) struct Step {
    pub path: *const usize,
    pub length: u32,
    pub weight: u32,
    is_access: bool,
    pub parting: std::cell::Cell<u32>,
}

pub(super) const PATIENCE: u64 = 1 << 18;

#[repr(C)]
pub(super) struct Request {
    pub op: Op,
    pub mask: u32,
    pub value: u64,
    pub site: Site,
    pub source: u32,
    pub block_x: u32,
    pub thread: Dim3,
}

#[repr(C)]
pub(super) struct Launch {
    pub args: *const *mut c_void,
    pub dynamic_shared: *mut u8,
    pub grid: Dim3,
    pub block: Dim3,
    pub wait: unsafe extern "C" fn(*const Launch, *const Request) -> u64,
    pub is_cooperative: bool,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct KernelEntry {
    pub run_blocks: unsafe extern "C" fn(*const Launch, *const Dim3, u32),
    pub run_thread: unsafe extern "C" fn(*const Launch, *const Position),
}
