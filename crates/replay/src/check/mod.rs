//! Finds memory faults by running a launch on the CPU, in a child process that sees every access.

mod events;
mod finding;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use kernsmith_runtime::internal::replay::{Standalone, host_compiler, lockstep_options, temporary_draft};
use kernsmith_runtime::{Args, DeviceId, DeviceOptions, Grid, Kernel, toolchain};
use kernsmith_support::child::{compiler_output, tie_to_this_thread};

use self::events::{Kind, Run, judge};
pub use self::finding::{Finding, FindingKind};
use crate::setup::Setup;
use crate::{Capture, Error, ReplayOptions, Result, standalone};

/// As numbers these are zero, huge and hugely negative, so that no sum, minimum, maximum or test hides them all.
const POISONS: [u8; 3] = [0x00, 0x7b, 0xfb];

/// Checks one launch for out-of-bounds accesses, uninitialised reads and missing barriers, as
/// [`Capture::check`] does, and fails with [`Error::Findings`] if there are any.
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
    /// Runs the launch a few times on the CPU, in a child process, with shared memory poisoned and the threads in
    /// both orders, and gives the faults that show. The recorded outputs play no part.
    ///
    /// This compiles and runs the capture's code, with the rights of this process.
    pub fn check(&self, options: &ReplayOptions) -> Result<Vec<Finding>> {
        let (setup, folder) = (Setup::new(self, options)?, temporary_draft()?);
        let program = build(&setup, folder.path())?;
        let run = |order, poison| run(&program, order, poison, options);
        let (forward, reverse) = (run("forward", POISONS[0])?, run("reverse", POISONS[0])?);
        let reads_unwritten = forward.of(Kind::Uninitialized).next().is_some();
        let others = POISONS[1..].iter().take(if reads_unwritten { 2 } else { 1 });
        let repoisoned = others.map(|&poison| run("forward", poison)).collect::<Result<Vec<_>>>()?;

        let reads_clock = ["clock", "clock64"].iter().any(|name| setup.program.mentions(name))
            && run("forward", POISONS[0])?.digest != forward.digest;
        if reads_clock {
            tracing::warn!(
                "the outputs depend on the clock, so races and unwritten reads were not looked for"
            );
        }
        let mut findings: Vec<Finding> = Vec::new();
        for fault in judge(&forward, &reverse, &repoisoned, reads_clock) {
            let finding = Finding::new(&fault, &setup, &program);
            if !findings
                .iter()
                .any(|known| (known.kind, &known.location) == (finding.kind, &finding.location))
            {
                findings.push(finding);
            }
        }
        Ok(findings)
    }
}

/// Builds the exported program with the checker in place of its `main`.
fn build(setup: &Setup, folder: &Path) -> Result<PathBuf> {
    // This part is the same for every kernel, and is half of the work.
    static CHECKER: Mutex<Option<Vec<u8>>> = Mutex::new(None);
    let (flags, cpu) = standalone::write(setup, folder)?;
    let compile = |arguments: &[&str]| -> Result<()> {
        let mut command = host_compiler()?;
        let output = compiler_output(command.current_dir(folder).args(arguments))
            .map_err(Error::io("run", command.get_program()))?;
        if output.status.success() {
            return Ok(());
        }
        // The runtime quotes the line, and names a feature that the CPU lacks.
        let (source, options) = setup.program.request();
        DeviceOptions::new().threads(1).open(DeviceId::Cpu)?.compile_with(source, &options)?;
        Err(Error::Check {
            reason: format!("its build failed:\n{}", String::from_utf8_lossy(&output.stderr).trim_end()),
        })
    };
    let object = folder.join("checker.o");
    let mut checker = CHECKER.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(bytes) = &*checker {
        standalone::save(&object, bytes)?;
    } else {
        standalone::save(&folder.join("support/checker.cpp"), include_str!("checker.cpp"))?;
        standalone::save(&folder.join("support/hooks.h"), include_str!("hooks.h"))?;
        compile(&["-std=c++17", "-O1", "-fno-strict-aliasing", "-fno-pie", "-c", "support/checker.cpp"])?;
        *checker = Some(fs::read(&object).map_err(Error::io("read", &object))?);
    }
    drop(checker);
    // Unoptimised, every access in the source is one in the program. The sanitizer's library is not linked.
    let watched = [
        "-O0",
        "-g1",
        "-gdwarf-4",
        "-w",
        "-fno-pie",
        "-fsanitize=thread",
        "-DREPLAY_CHECKED",
        "-Isupport/include",
        "-Isource",
    ];
    // Otherwise clang++ reports only the write of `*sum += x`, which hides a lost update.
    let is_clang = toolchain::host_compiler()?.version.contains("clang");
    let every_read = ["-mllvm", "-tsan-instrument-read-before-write"].into_iter().filter(|_| is_clang);
    let stepping = lockstep_options(!is_clang).iter().copied().filter(|_| cpu.in_step);
    let flags = flags.iter().map(String::as_str).chain(watched).chain(every_read).chain(stepping);
    let compile_launch = |last: &[&str]| compile(&[&flags.clone().collect::<Vec<_>>(), last].concat());
    if cpu.has_ptx {
        compile_launch(&["-x", "c++", "-E", "launch.cu", "-o", "launch.ii"])?;
        let path = folder.join("launch.ii");
        let text = fs::read(&path).map_err(Error::io("read", &path))?;
        standalone::save(&path, Standalone::replace_ptx(&String::from_utf8_lossy(&text)))?;
        compile_launch(&["-c", "launch.ii"])?;
    } else {
        compile_launch(&["-x", "c++", "-c", "launch.cu"])?;
    }
    compile(&[
        "-no-pie",
        "-Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset",
        "checker.o",
        "launch.o",
        "-o",
        "checker",
    ])?;
    Ok(folder.join("checker"))
}

fn run(program: &Path, order: &str, poison: u8, options: &ReplayOptions) -> Result<Run> {
    let (events, errors) = (program.with_file_name("events"), program.with_file_name("errors"));
    let mut command = Command::new(program);
    command.current_dir(program.with_file_name("")).args(["events", order, &poison.to_string()]);
    tie_to_this_thread(&mut command).stdin(Stdio::null()).stdout(Stdio::null());
    command.stderr(fs::File::create(&errors).map_err(Error::io("write", &errors))?);
    let (mut child, start) = (command.spawn().map_err(Error::io("run", program))?, Instant::now());
    let status = loop {
        if let Some(status) = child.try_wait().map_err(Error::io("wait for", program))? {
            break status;
        }
        if options.cancel.is_cancelled() || start.elapsed() > options.timeout {
            let _ = child.kill().and_then(|()| child.wait());
            let reason = format!(
                "a run took more than {:?}; the kernel may never end, or need fewer blocks or more time",
                options.timeout
            );
            return Err(if options.cancel.is_cancelled() {
                Error::Cancelled
            } else {
                Error::Check { reason }
            });
        }
        std::thread::sleep((start.elapsed() / 8).clamp(Duration::from_millis(1), Duration::from_millis(50)));
    };
    let read = |path: &Path| {
        fs::read(path).map(|it| String::from_utf8_lossy(&it).into_owned()).map_err(Error::io("read", path))
    };
    let message = read(&errors)?.trim_end().to_owned();
    let failure = match status.code() {
        Some(0) => None,
        Some(1) if message.contains(", in block (") => Some(message),
        _ => return Err(Error::Check { reason: format!("its process ended with {status} {message}") }),
    };
    Run::parse(&read(&events)?, failure)
        .map_err(|cause| Error::Check { reason: format!("its report is damaged: {cause}") })
}
