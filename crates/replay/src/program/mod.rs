//! Builds a whole CUDA program for the CPU, and runs it in a child process.
//!
//! The CPU back end translates the files. `include/` and `runtime/` are CUDA's runtime, over the export's scheduler.

mod compile;
mod missing;
mod options;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use kernsmith_runtime::Source;
use kernsmith_runtime::internal::replay::temporary_draft;
use kernsmith_support::child::tie_to_this_thread;

pub use self::options::ExecOptions;
use crate::{Error, Finding, Result, check};

/// What the `timeout` command gives.
const TIMED_OUT: u8 = 124;

/// How a program ended. It serialises to the document that `kernsmith exec --json` prints.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Execution {
    /// 1 if there is a finding. Otherwise the program's exit status, 128 more than its signal, or 124 after a timeout.
    pub status: u8,
    /// The signal that ended the program.
    pub signal: Option<i32>,
    /// Whether it was stopped for taking too long.
    pub timed_out: bool,
    /// The faults that the check found, if there was one.
    pub findings: Vec<Finding>,
    /// Its standard output, if that was [captured](ExecOptions::capture_output).
    #[serde(skip)]
    pub stdout: Vec<u8>,
    /// Its standard error, likewise.
    #[serde(skip)]
    pub stderr: Vec<u8>,
}

/// Builds the program that these `.cu`, `.cpp` and `.c` files make up, or takes it from the cache, and runs it on the CPU.
///
/// It runs in a child process, with the rights of this one. A program that fails is no error: see [`Execution::status`].
///
/// ```no_run
/// # use kernsmith_replay::{ExecOptions, exec};
/// # use kernsmith_runtime::Source;
/// let run = exec(&[Source::from_file("saxpy.cu")?], &ExecOptions::new().args(["1000"]).check(true))?;
/// assert_eq!(run.status, 0, "{:?}", run.findings);
/// # Ok::<(), kernsmith_replay::Error>(())
/// ```
pub fn exec(files: &[Source], options: &ExecOptions) -> Result<Execution> {
    BuiltProgram::build(files, options, |_, _| {})?.run(options)
}

/// The two halves of [`exec`], so that the command and Python can clear their progress before the program prints.
#[doc(hidden)]
pub struct BuiltProgram {
    /// That of its first file.
    name: String,
    image: Vec<u8>,
    files: UserFiles,
}

impl BuiltProgram {
    /// `on_progress` is told the files that are compiled and their number, which includes two of our own. It is
    /// dropped once all are.
    pub fn build(
        files: &[Source],
        options: &ExecOptions,
        on_progress: impl FnMut(usize, usize),
    ) -> Result<Self> {
        let first = files.first().ok_or_else(|| Error::option("build a program", "it has no files"))?;
        let (image, texts) = compile::build(files, options, on_progress)?;
        Ok(Self { name: first.name().to_owned(), image, files: UserFiles(texts) })
    }

    pub fn run(&self, options: &ExecOptions) -> Result<Execution> {
        let folder = temporary_draft()?;
        let home = std::path::absolute(folder.path()).map_err(Error::io("find", folder.path()))?;
        let [program, events, stdout, stderr] =
            ["program", "events", "stdout", "stderr"].map(|name| home.join(name));
        let file = File::options().write(true).create_new(true).mode(0o700).open(&program);
        file.and_then(|mut file| file.write_all(&self.image)).map_err(Error::io("write", &program))?;

        let mut command = Command::new(&program);
        command.arg0(Path::new(&self.name).with_extension("")).args(&options.args);
        command
            .env("KERNSMITH_EXEC_THREADS", options.thread_count().to_string())
            .env(check::EVENTS_VARIABLE, &events);
        if options.capture_output {
            let create = |path| File::create(path).map_err(Error::io("write", path));
            command.stdout(create(&stdout)?).stderr(create(&stderr)?);
        }
        let mut child = spawn(tie_to_this_thread(&mut command)).map_err(Error::io("run", &program))?;
        let ending = wait(&mut child, options).map_err(Error::io("wait for", &program))?;
        if options.cancel.is_cancelled() {
            return Err(Error::Cancelled);
        }

        let findings = check::findings(&events, &program, &self.files)?;
        let signal = ending.and_then(|status| status.signal());
        let own_status = ending.and_then(|status| status.code()).or(signal.map(|signal| 128 + signal));
        let status =
            if findings.is_empty() { own_status.map_or(TIMED_OUT, |status| status as u8) } else { 1 };
        let read = |path| {
            if options.capture_output {
                fs::read(path).map_err(Error::io("read", path))
            } else {
                Ok(Vec::new())
            }
        };
        Ok(Execution {
            status,
            signal,
            timed_out: ending.is_none(),
            findings,
            stdout: read(&stdout)?,
            stderr: read(&stderr)?,
        })
    }
}

/// The text of each of the program's files and headers, by its name in messages.
struct UserFiles(BTreeMap<String, String>);

impl check::Subject for UserFiles {
    fn file(&self, path: &str) -> Option<String> {
        // The debugging information has the working folder before a relative name, perhaps by way of a link.
        let is_here = |folder| fs::canonicalize(folder).ok() == std::env::current_dir().ok();
        let is_it = |name: &&String| {
            std::path::absolute(name).ok() == std::path::absolute(path).ok()
                || path
                    .strip_suffix(name.as_str())
                    .is_some_and(|folder| folder.ends_with('/') && is_here(folder))
        };
        self.0.keys().find(is_it).cloned()
    }

    fn text(&self, file: &str) -> Option<Cow<'_, str>> {
        self.0.get(file).map(Cow::from)
    }
}

/// A child that another thread has just forked still holds the new file open for writing, which keeps it from running.
fn spawn(command: &mut Command) -> io::Result<Child> {
    let start = Instant::now();
    loop {
        match command.spawn() {
            Err(cause)
                if cause.kind() == io::ErrorKind::ExecutableFileBusy && start.elapsed().as_secs() < 2 =>
            {
                std::thread::sleep(Duration::from_millis(2));
            }
            outcome => return outcome,
        }
    }
}

/// `None` if the child had to be killed.
fn wait(child: &mut Child, options: &ExecOptions) -> io::Result<Option<ExitStatus>> {
    let start = Instant::now();
    while !options.cancel.is_cancelled() && options.timeout.is_none_or(|limit| start.elapsed() < limit) {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        std::thread::sleep((start.elapsed() / 8).clamp(Duration::from_millis(1), Duration::from_millis(50)));
    }
    child.kill().and_then(|()| child.wait()).map(|_| None)
}
