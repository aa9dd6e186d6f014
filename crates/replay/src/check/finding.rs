//! A fault that a check found.

use std::fmt;

use serde::Serialize;

/// A fault in a kernel. It displays as a whole message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// What sort of fault it is.
    pub kind: FindingKind,
    /// What happened, where and in which thread.
    pub message: String,
    /// The kernel that was running.
    pub kernel: String,
    /// The position, counted from 0, of the argument whose memory it concerns.
    pub arg: Option<usize>,
    /// The name of the parameter or variable that it concerns.
    pub variable: Option<String>,
    /// The index in that array, counted through all its dimensions.
    pub element: Option<i64>,
    /// `blockIdx`, if one thread showed it.
    pub block: Option<[u32; 3]>,
    /// `threadIdx`, if one thread showed it.
    pub thread: Option<[u32; 3]>,
    /// `file:line`, which needs `addr2line`.
    pub location: Option<String>,
    /// `blockIdx` of the second thread, if the fault is between two.
    pub other_block: Option<[u32; 3]>,
    /// `threadIdx` of that thread.
    pub other_thread: Option<[u32; 3]>,
    /// `file:line` of what that thread did.
    pub other_location: Option<String>,
}

/// The sorts of [`Finding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FindingKind {
    /// An access outside an argument or a variable, or through a wild pointer.
    OutOfBounds,
    /// The results depend on shared memory or a local variable that was never written.
    UninitializedRead,
    /// Two threads of a block use the same memory, one writing, with no order between them.
    MissingBarrier,
    /// Threads read, change and write the same memory with no atomic operation and no order between them.
    LostUpdate,
    /// A failed assertion, a trap, a deadlock, a stack overflow, or an integer division by zero.
    Failure,
    /// Two blocks use the same memory, one writing, with no order between them.
    Race,
    /// An access whose address is no multiple of its type's alignment.
    Misaligned,
    /// The threads of a block wait at different barriers, or some go round one.
    DivergentBarrier,
    /// The results depend on a shuffle from a lane that takes no part in it.
    AbsentLane,
    /// A floating-point number is cast to an integer type that cannot hold it.
    CastOutOfRange,
    /// A number is shifted by its width or more, or by a negative count.
    ShiftTooWide,
    /// The destination of an asynchronous copy is used before the copy has been waited for.
    UnfinishedCopy,
    /// A thread seems never to end.
    EndlessLoop,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.location.as_ref().map_or(Ok(()), |location| write!(f, "\n --> {location}"))
    }
}
