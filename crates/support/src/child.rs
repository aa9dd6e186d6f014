//! Child processes that do not outlive their parent, even if it gets `kill -9`.

use std::io::{self, PipeWriter};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, Output, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Linux's request to choose the signal of `O_ASYNC`, which the libc crate lacks.
const F_SETSIG: libc::c_int = 10;

/// Makes the system kill the child of `command` when the thread that starts it ends.
pub fn tie_to_this_thread(command: &mut Command) -> &mut Command {
    let parent = std::process::id();
    // SAFETY: these calls may be made between fork and exec.
    unsafe {
        command.pre_exec(move || {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
            // The parent may have ended just before that.
            if libc::getppid() as u32 != parent {
                libc::_exit(1);
            }
            Ok(())
        })
    }
}

/// Runs a compiler. If this process ends first, so do the compiler and all that it has started.
///
/// They inherit a pipe whose other end only this process holds, and the system signals their group when that closes.
pub fn compiler_output(command: &mut Command) -> io::Result<Output> {
    let (inherited, lifeline) = io::pipe()?;
    // SAFETY: the descriptor is open, and each of these requests takes an int.
    let set =
        |request, value: libc::c_int| unsafe { libc::fcntl(inherited.as_raw_fd(), request, value) == 0 };
    set(libc::F_SETFD, 0);
    let child = command
        .process_group(0)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let id = child.id();
    // Unlike SIGKILL, this signal lets g++ delete its temporary files.
    if set(libc::F_SETOWN, -(id as libc::c_int)) && set(F_SETSIG, libc::SIGTERM) {
        set(libc::F_SETFL, libc::O_ASYNC);
    }
    lifelines().push((id, lifeline));
    let output = child.wait_with_output();
    // A compiler's cache may have started a server, which is meant to stay.
    set(libc::F_SETFL, 0);
    lifelines().retain(|(other, _)| *other != id);
    output
}

/// Ends the compilers that are running. Ctrl-C does not reach them, since each has its own process group.
pub fn stop_compilers() {
    lifelines().clear();
}

/// Our end of each running compiler's pipe, after the compiler's process number.
fn lifelines() -> MutexGuard<'static, Vec<(u32, PipeWriter)>> {
    static LIFELINES: Mutex<Vec<(u32, PipeWriter)>> = Mutex::new(Vec::new());
    LIFELINES.lock().unwrap_or_else(PoisonError::into_inner)
}
