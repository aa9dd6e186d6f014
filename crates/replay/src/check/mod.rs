//! Finds a kernel's faults by running a launch on the CPU, in a child process that sees every access.
//!
//! The checker itself is the C++ in `files/`. It writes events, and this module makes findings of them.

mod events;
mod finding;
mod input;
mod judge;
mod lines;
mod process;
mod words;

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::path::Path;

use kernsmith_runtime::internal::replay::{set_checker, temporary_draft};
use kernsmith_runtime::{Args, Grid, Kernel};

pub use self::finding::{Finding, FindingKind};
use self::input::Input;
pub(crate) use self::judge::findings;
use self::words::Memory;
use crate::setup::Setup;
use crate::{Capture, Error, ReplayOptions, Result};

macro_rules! embed {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("files/", $name)))),*] };
}

/// `checker.h` and the headers that it includes, besides the scheduler's.
pub(crate) const CHECKER: [(&str, &str); 15] = embed![
    "accesses.h",
    "checker.h",
    "clocks.h",
    "containers.h",
    "events.h",
    "hooks.h",
    "locals.h",
    "observer.h",
    "order.h",
    "races.h",
    "regions.h",
    "shared.h",
    "signals.h",
    "state.h",
    "trials.h"
];

/// For the file that includes `checker.h`.
pub(crate) const CHECKER_FLAGS: [&str; 7] =
    ["-std=c++17", "-O2", "-w", "-fno-strict-aliasing", "-fno-pic", "-fno-pie", "-fno-threadsafe-statics"];

/// Names the file to which the checker adds its events.
pub(crate) const EVENTS_VARIABLE: &str = "KERNSMITH_CHECK_EVENTS";

/// What only the one who built a checked program knows of it.
pub(crate) trait Subject {
    /// What to call the file at a path in the debugging information, or `None` if it is not the user's.
    fn file(&self, path: &str) -> Option<String>;

    /// The text of the file that is called so.
    fn text(&self, file: &str) -> Option<Cow<'_, str>>;

    /// More than its name says about the memory at `offset` in an allocation.
    fn allocation(&self, _name: &str, _offset: i64) -> Option<Memory> {
        None
    }
}

/// Checks one launch for races, bad accesses and the other [kinds of fault](FindingKind), as [`Capture::check`] does,
/// and fails with [`Error::Findings`] if there are any.
///
/// The kernel may be of any device. It runs only in a child process, on copies, so the arguments stay as they are.
///
/// # Safety
/// As for [`Kernel::save_launch`]: arrays and slices are always fine, and bare pointers must be valid.
pub unsafe fn check<'a>(kernel: &Kernel, grid: Grid, args: impl Args<'a>) -> Result<()> {
    let folder = temporary_draft()?;
    // SAFETY: the caller keeps the memory behind bare pointers valid.
    let capture = Capture::open(unsafe { kernel.save_launch(folder.path(), grid, args) }?)?;
    let findings = capture.check(&ReplayOptions::new())?;
    if findings.is_empty() {
        Ok(())
    } else {
        Err(Error::Findings { kernel: capture.kernel().into(), findings })
    }
}

impl Capture {
    /// Runs the launch on the CPU, in a child process that follows the order between its accesses, and gives the
    /// faults that show. The recorded outputs play no part.
    ///
    /// This compiles and runs the capture's code, with the rights of this process.
    pub fn check(&self, options: &ReplayOptions) -> Result<Vec<Finding>> {
        self.check_with_progress(options, |_, _| {})
    }

    /// Like [`check`](Self::check), and now and then tells `report` how many blocks have ended, and of how many.
    pub fn check_with_progress(
        &self,
        options: &ReplayOptions,
        mut report: impl FnMut(u64, u64),
    ) -> Result<Vec<Finding>> {
        let (setup, folder) = (Setup::new(self, options)?, temporary_draft()?);
        let home = std::path::absolute(folder.path()).map_err(Error::io("find", folder.path()))?;
        let [program, launch, events] = ["checker", "launch", "events"].map(|name| home.join(name));
        let input = Input::new(&setup);
        input.write(&launch, &process::build(&setup, &program)?)?;
        let total = options.blocks.clone().map_or(setup.grid.map(u64::from).iter().product(), count_blocks);
        let has_ended = process::run(&program, &launch, &events, options, |done| report(done, total))?;
        let found = findings(&events, &program, &input)?;
        if has_ended || !found.is_empty() {
            return Ok(found);
        }
        let reason = format!("it took more than {:?}, and needs fewer blocks or more time", options.timeout);
        Err(Error::Check { reason })
    }
}

fn count_blocks(mut ranges: Vec<RangeInclusive<u64>>) -> u64 {
    ranges.sort_by_key(|range| *range.start());
    let add = |(count, next): (u64, u64), range: &RangeInclusive<u64>| {
        let end = next.max(range.end() + 1);
        (count + end - next.max(*range.start()), end)
    };
    ranges.iter().fold((0, 0), add).0
}

/// Gives `KERNSMITH_CHECK` its check before `main`, so that a program needs no call for it.
#[cfg(target_os = "linux")]
#[used]
// SAFETY: the function takes no arguments, and only sets a `OnceLock`.
#[unsafe(link_section = ".init_array")]
static OFFER_CHECK: extern "C" fn() = {
    extern "C" fn offer() {
        set_checker(|folder: &Path| {
            let found = Capture::open(folder).and_then(|capture| capture.check(&ReplayOptions::new()));
            Ok(found.map_err(|error| error.to_string())?.iter().map(Finding::to_string).collect())
        });
    }
    offer
};
