//! Child processes that do not outlive their parent, even if it gets `kill -9`.

use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, Output, Stdio};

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

/// Runs a compiler, which reads no input. If this process ends first, so do the compiler and all that it has started.
///
/// They share a pipe whose other end only this process holds, and the system signals their group when that closes.
pub fn compiler_output(command: &mut Command) -> io::Result<Output> {
    let (input, _held) = io::pipe()?;
    let child = command
        .process_group(0)
        .stdin(input.try_clone()?)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let group = -(child.id() as libc::c_int);
    // Unlike SIGKILL, this signal lets a compiler delete its temporary files.
    for (request, value) in
        [(libc::F_SETOWN, group), (F_SETSIG, libc::SIGTERM), (libc::F_SETFL, libc::O_ASYNC)]
    {
        // SAFETY: the descriptor is open, and each request takes an int.
        if unsafe { libc::fcntl(input.as_raw_fd(), request, value) } != 0 {
            break;
        }
    }
    let output = child.wait_with_output();
    // SAFETY: as above. A compiler's cache may have started a server, which is meant to stay.
    unsafe { libc::fcntl(input.as_raw_fd(), libc::F_SETFL, 0) };
    output
}
