//! Ends a replay whose kernel crashes on the CPU or never finishes, with a message and a verdict.

use std::ffi::c_int;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Once, OnceLock};
use std::time::Duration;

use anyhow::Result;

/// What to print when giving up. It is ready beforehand, since a signal handler cannot allocate.
struct LastWords {
    message: String,
    verdict: String,
    /// The real standard output: during the launch, its descriptor may lead elsewhere.
    stdout: OwnedFd,
}

static AFTER_A_CRASH: OnceLock<LastWords> = OnceLock::new();

/// The time limit holds until this is dropped.
pub struct Watchdog {
    _alive: Sender<()>,
}

impl Watchdog {
    /// `verdict` gives the standard output for a cause of failure. Call this once.
    pub fn start(limit: Duration, verdict: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let last_words = |cause: &str, help: &str| -> Result<LastWords> {
            Ok(LastWords {
                message: format!("error: {cause}\n  = help: {help}\n"),
                verdict: verdict(cause).map_or(String::new(), |line| line + "\n"),
                stdout: std::io::stdout().as_fd().try_clone_to_owned()?,
            })
        };
        let crashed = last_words(
            "the kernel crashed",
            "`--check` names the access, and `--export` gives a program for gdb",
        )?;
        let late = last_words(
            &format!("the replay took more than {limit:?}"),
            "the kernel may never end, or need fewer `--blocks` or a longer `--timeout`",
        )?;
        AFTER_A_CRASH.get_or_init(|| crashed);
        // SAFETY: zeros are an empty `sigaction`, and the handler has the type that these flags call for.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            (action.sa_sigaction, action.sa_flags) = (on_crash as *const () as usize, libc::SA_ONSTACK);
            for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL] {
                libc::sigaction(signal, &action, std::ptr::null_mut());
            }
        }
        let (alive, dropped) = mpsc::channel();
        std::thread::Builder::new().spawn(move || {
            if dropped.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
                late.say_and_exit();
            }
        })?;
        Ok(Self { _alive: alive })
    }
}

extern "C" fn on_crash(_: c_int) {
    AFTER_A_CRASH.get().into_iter().for_each(LastWords::say_and_exit);
}

impl LastWords {
    fn say_and_exit(&self) {
        // Other workers may crash too. They wait here for the end.
        static FIRST: Once = Once::new();
        // SAFETY: both calls are allowed in a signal handler, and the texts are valid for their lengths.
        FIRST.call_once(|| unsafe {
            libc::write(self.stdout.as_raw_fd(), self.verdict.as_ptr().cast(), self.verdict.len());
            libc::write(libc::STDERR_FILENO, self.message.as_ptr().cast(), self.message.len());
            libc::_exit(1)
        });
    }
}
