//! Results go to standard output; errors and warnings go to standard error. Neither panics when it is closed.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::os::fd::{AsFd, AsRawFd};

use anyhow::{Context, Result};
use serde::Serialize;
use tracing_subscriber::filter::LevelFilter;

/// Gives `write` a buffered standard output. A reader that stops early, as `head` does, is no error.
pub fn print_with(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to standard output"),
    }
}

/// Prints `text` and a newline.
pub fn print(text: impl Display) -> Result<()> {
    print_with(|out| writeln!(out, "{text}"))
}

/// Prints `document` as one line of JSON.
pub fn print_json(document: &impl Serialize) -> Result<()> {
    print_with(|out| {
        serde_json::to_writer(&mut *out, document)?;
        writeln!(out)
    })
}

/// Keeps a kernel's `printf` out of the JSON document.
pub fn with_stdout_on_stderr<T>(work: impl FnOnce() -> T) -> Result<T> {
    let saved = io::stdout().as_fd().try_clone_to_owned()?;
    // SAFETY: both descriptors are open.
    unsafe { libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO) };
    let outcome = work();
    // SAFETY: null means every C stream, and both descriptors are open.
    unsafe {
        libc::fflush(std::ptr::null_mut());
        libc::dup2(saved.as_raw_fd(), libc::STDOUT_FILENO);
    }
    Ok(outcome)
}

/// Prints a line on standard error.
pub fn note(text: impl Display) {
    // There is nowhere left to report a failure.
    let _ = writeln!(io::stderr(), "{text}");
}

/// Sends the libraries' warnings to standard error.
pub fn show_warnings() {
    let subscriber = tracing_subscriber::fmt().with_max_level(LevelFilter::WARN).log_internal_errors(false);
    // In the Python package one may be installed already, and it prints them too.
    let _ = subscriber.without_time().with_target(false).with_writer(io::stderr).try_init();
}

/// Prints `error` with its causes. A `clap::Error`, for a misuse that parsing cannot see, gives status 2.
pub fn report(error: &anyhow::Error) -> u8 {
    match error.downcast_ref::<clap::Error>() {
        Some(usage) => {
            note(usage.to_string().trim_end());
            2
        }
        None => {
            note(format_args!("error: {error:#}"));
            1
        }
    }
}

/// A size for people, such as `1.5 MiB`.
pub fn human_bytes(bytes: u64) -> String {
    match bytes.max(1).ilog2() / 10 {
        0 => format!("{bytes} B"),
        power => format!(
            "{:.1} {}iB",
            bytes as f64 / 1024f64.powi(power as i32),
            b" KMGTPE"[power as usize] as char
        ),
    }
}
