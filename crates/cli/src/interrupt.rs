//! Ctrl-C: asks the running job to stop, and ends the process with the shell's usual status.

use std::time::Duration;

use anyhow::Result;
use kernsmith::CancelToken;

use crate::output;

/// How long a job gets to tidy up. NVRTC, or a full pipe, would otherwise keep the user waiting.
const GRACE: Duration = Duration::from_millis(700);

/// Runs `job` with a token that Ctrl-C cancels. After Ctrl-C this does not return. Call it once.
pub fn interruptible<T>(job: impl FnOnce(&CancelToken) -> T) -> Result<T> {
    let token = CancelToken::new();
    let cancelled = token.clone();
    ctrlc::set_handler(move || {
        cancelled.cancel();
        kernsmith_support::child::stop_compilers();
        std::thread::sleep(GRACE);
        exit();
    })?;
    let outcome = job(&token);
    if token.is_cancelled() {
        exit();
    }
    Ok(outcome)
}

fn exit() -> ! {
    output::note("interrupted");
    std::process::exit(130)
}
