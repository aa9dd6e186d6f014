//! The `kernsmith` command as a program of its own.

use std::process::ExitCode;

fn main() -> ExitCode {
    let program = std::env::current_exe().map_or_else(|_| "kernsmith".into(), Into::into);
    // SAFETY: this is the process's only thread, and it exits with the status.
    ExitCode::from(unsafe { kernsmith_cli::main(&[program], std::env::args_os().skip(1)) })
}
