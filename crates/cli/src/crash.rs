//! Ends the process with a message when a kernel crashes on the CPU or never finishes.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Once, OnceLock};
use std::time::Duration;

use anyhow::Result;
use kernsmith::Device;

const SIGNALS: [c_int; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL];

/// What to print before exiting with status 1. It is ready beforehand, since a signal handler cannot allocate.
pub struct CrashMessage {
    message: String,
    /// With the real standard output: during the launch, its descriptor may lead elsewhere.
    verdict: Option<(String, OwnedFd)>,
}

impl CrashMessage {
    /// An error for standard error.
    pub fn new(error: impl std::fmt::Display) -> Self {
        Self { message: format!("error: {error}\n"), verdict: None }
    }

    /// Adds a line for standard output.
    pub fn verdict(self, line: &str) -> Result<Self> {
        let stdout = std::io::stdout().as_fd().try_clone_to_owned()?;
        Ok(Self { verdict: Some((format!("{line}\n"), stdout)), ..self })
    }

    /// Prints it and exits after `limit`, unless the result has been dropped by then.
    pub fn print_after(self, limit: Duration) -> Result<Sender<()>> {
        let (alive, dropped) = mpsc::channel();
        std::thread::Builder::new().spawn(move || {
            if dropped.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
                self.print_and_exit();
            }
        })?;
        Ok(alive)
    }

    fn print_and_exit(&self) {
        // Other workers may crash too. They wait here for the end.
        static FIRST: Once = Once::new();
        // SAFETY: both calls are allowed in a signal handler, and the texts are valid for their lengths.
        FIRST.call_once(|| unsafe {
            if let Some((line, stdout)) = &self.verdict {
                libc::write(stdout.as_raw_fd(), line.as_ptr().cast(), line.len());
            }
            libc::write(libc::STDERR_FILENO, self.message.as_ptr().cast(), self.message.len());
            libc::_exit(1)
        });
    }
}

/// What to say of each kind of crash.
pub struct Explanations {
    /// For an access to one of these addresses.
    pub accesses: Vec<(Range<usize>, CrashMessage)>,
    pub division: Option<CrashMessage>,
    pub otherwise: CrashMessage,
}

static EXPLANATIONS: OnceLock<Explanations> = OnceLock::new();

/// While this lives, a crash is explained. It holds the handlers that it replaced.
pub struct Watch([(c_int, libc::sigaction); SIGNALS.len()]);

impl Watch {
    /// Watches this thread and those of `device`. Call this once.
    pub fn start(device: &Device, explanations: Explanations) -> Self {
        EXPLANATIONS.get_or_init(|| explanations);
        provide_signal_stack();
        device.install(|| rayon::broadcast(|_| provide_signal_stack()));
        // SAFETY: zero is a valid `sigaction`, and the handler makes only async-signal-safe calls.
        Self(SIGNALS.map(|signal| unsafe {
            let [mut action, mut previous]: [libc::sigaction; 2] = std::mem::zeroed();
            action.sa_sigaction = on_crash as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
            libc::sigaction(signal, &action, &mut previous);
            (signal, previous)
        }))
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        for (signal, action) in &self.0 {
            // SAFETY: the action was installed before.
            unsafe { libc::sigaction(*signal, action, std::ptr::null_mut()) };
        }
    }
}

extern "C" fn on_crash(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the system gives the address for each of these signals.
    let address = unsafe { (*info).si_addr() } as usize;
    let Some(Explanations { accesses, division, otherwise }) = EXPLANATIONS.get() else { return };
    let particular = match signal {
        libc::SIGFPE => division.as_ref(),
        _ => accesses.iter().find(|(range, _)| range.contains(&address)).map(|(_, message)| message),
    };
    particular.unwrap_or(otherwise).print_and_exit();
}

/// Gives this thread a stack on which a handler can run after its own has overflowed.
///
/// The threads of a Rust program have one from the start, but those of the command in the Python package have not.
fn provide_signal_stack() {
    const BYTES: usize = 256 << 10;
    // SAFETY: zeros are a valid `stack_t`, and the new stack is never freed.
    unsafe {
        let mut current: libc::stack_t = std::mem::zeroed();
        libc::sigaltstack(std::ptr::null(), &mut current);
        if current.ss_flags & libc::SS_DISABLE != 0 {
            let ss_sp = vec![0u8; BYTES].leak().as_mut_ptr().cast();
            libc::sigaltstack(&libc::stack_t { ss_sp, ss_flags: 0, ss_size: BYTES }, std::ptr::null_mut());
        }
    }
}
