//! Runs variants in a child process: requests go in and verdicts come out as lines of JSON.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Write};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use kernsmith_runtime::{CancelToken, Device, DeviceOptions};
use kernsmith_support::child::tie_to_this_thread;
use serde::{Deserialize, Serialize};

use super::{Verdict, measure};
use crate::{Capture, Comparison, Error, ReplayOptions, Result};

/// Sets a verdict apart from what a kernel prints.
const MARK: &str = "kernsmith-verdict ";

#[derive(Serialize, Deserialize)]
struct Request {
    /// Not a string, since a path need not be UTF-8.
    folder: OsString,
    device: String,
    threads: usize,
    #[serde(with = "Sent")]
    options: ReplayOptions,
}

/// How options travel, which is no part of their public interface.
#[derive(Serialize, Deserialize)]
#[serde(remote = "ReplayOptions")]
struct Sent {
    blocks: Option<Vec<RangeInclusive<u64>>>,
    source: Option<PathBuf>,
    values: Vec<(String, String)>,
    defines: Vec<(String, String)>,
    shape: Option<([u32; 3], [u32; 3], usize)>,
    specialized: Vec<String>,
    repeat: u32,
    relative: Option<f64>,
    absolute: Option<f64>,
    comparisons: Vec<(String, Comparison)>,
    timeout: Duration,
    #[serde(skip)]
    cancel: CancelToken,
}

/// Serves a tuning's parent process until `input` ends. See [`TuneOptions::worker`](crate::TuneOptions::worker).
///
/// `input` and `output` must be the standard streams.
///
/// # Safety
/// This launches whatever it is sent, so the process must hold nothing else that a wrong kernel could harm.
pub unsafe fn serve_tuning(input: impl BufRead, mut output: impl Write) -> Result<()> {
    let mut opened = None;
    for line in input.lines() {
        let request = line.and_then(|line| Ok(serde_json::from_str::<Request>(&line)?));
        let request = request.map_err(Error::io("read a request from", "standard input"))?;
        let device = match &opened {
            Some(device) => device,
            None => {
                opened.insert(DeviceOptions::new().threads(request.threads).open(request.device.parse()?)?)
            }
        };
        // SAFETY: the caller promises that this process holds nothing that a wrong kernel could harm.
        let verdict =
            unsafe { measure(&Capture::open(PathBuf::from(request.folder))?, device, &request.options) }?;
        let answer = writeln!(output, "\n{MARK}{}", serde_json::json!(verdict)).and_then(|()| output.flush());
        answer.map_err(Error::io("write to", "standard output"))?;
    }
    Ok(())
}

/// A running child, which is killed when this is dropped or the thread that started it ends.
pub(super) struct Worker {
    child: Child,
    verdicts: Receiver<Verdict>,
}

impl Worker {
    pub fn start(command: &[OsString]) -> Result<Self> {
        let child = tie_to_this_thread(&mut Command::new(&command[0]))
            .args(&command[1..])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn();
        let mut child = child.map_err(Error::io("run", &command[0]))?;
        let (sender, verdicts) = mpsc::channel();
        let lines = child
            .stdout
            .take()
            .into_iter()
            .flat_map(|pipe| BufReader::new(pipe).split(b'\n'))
            .map_while(Result::ok);
        let mut read =
            lines.filter_map(|line| serde_json::from_slice(line.strip_prefix(MARK.as_bytes())?).ok());
        std::thread::spawn(move || read.try_for_each(|verdict| sender.send(verdict)));
        Ok(Self { child, verdicts })
    }

    pub fn measure(
        &mut self,
        capture: &Capture,
        device: &Device,
        options: &ReplayOptions,
    ) -> Result<Verdict> {
        let threads = if device.is_gpu() { 1 } else { device.info().multiprocessors };
        let request = Request {
            folder: capture.folder().into(),
            device: device.id().to_string(),
            threads,
            options: options.clone(),
        };
        let line = serde_json::to_string(&request)
            .map_err(|cause| Error::option("tune in a child process", cause.to_string()))?;
        // If the child has died, reading its output below reports that.
        let _ = self.child.stdin.as_mut().map(|pipe| writeln!(pipe, "{line}"));
        let start = Instant::now();
        loop {
            match self.verdicts.recv_timeout(Duration::from_millis(50)) {
                _ if options.cancel.is_cancelled() => return Err(Error::Cancelled),
                Ok(verdict) => return Ok(verdict),
                Err(RecvTimeoutError::Disconnected) => {
                    let status = self.child.wait().map_err(Error::io("wait for", "the worker"))?;
                    return Ok(Verdict::Dropped { reason: format!("crashed ({status})"), ran: true });
                }
                Err(_) if start.elapsed() > options.timeout => return Ok(Verdict::TooSlow),
                Err(_) => {}
            }
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
