//! Builds an executable from a program's files and our runtime. Each object is cached, and so is the result.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use kernsmith_runtime::internal::replay::{Object, ProgramCompiler};
use kernsmith_runtime::{Cache, CompileOptions, Source};

use super::{ExecOptions, missing};
use crate::check::{CHECKER, CHECKER_FLAGS};
use crate::standalone::SCHEDULER;
use crate::{Error, Result};

const TICK: Duration = Duration::from_millis(100);

macro_rules! embed {
    ($folder:literal: $($name:literal),*) => { [$(($name, include_str!(concat!($folder, $name)))),*] };
}

const HEADERS: [(&str, &str); 12] = embed!["include/":
    "assert.h", "cuda.h", "cuda_runtime.h", "cuda_runtime_api.h", "driver_types.h", "nvToolsExt.h",
    "kernsmith/program/errors.h", "kernsmith/program/kernel.h", "kernsmith/program/prelude.h",
    "kernsmith/program/properties.h", "kernsmith/program/stub.h", "kernsmith/program/without_nvcc.h"
];

/// Each of these uses those before it.
const RUNTIME: [(&str, &str); 9] = embed!["runtime/":
    "runtime.h", "errors.cpp", "device.cpp", "workers.cpp", "streams.cpp", "memory.cpp", "copies.cpp", "launches.cpp",
    "graphs.cpp"
];

/// Headers that only stand for another.
const ALIASES: [(&str, &str); 8] = [
    ("builtin_types.h", "driver_types.h"),
    ("cuda_device_runtime_api.h", "cuda_runtime_api.h"),
    ("cuda_profiler_api.h", "cuda_runtime_api.h"),
    ("device_launch_parameters.h", "driver_types.h"),
    ("driver_functions.h", "driver_types.h"),
    ("nvtx3/nvToolsExt.h", "nvToolsExt.h"),
    ("vector_functions.h", "driver_types.h"),
    ("vector_types.h", "driver_types.h"),
];

/// In the order of linking, so that an inline function is taken from a file that has its device code.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Scheduler,
    Runtime,
    Cuda,
    Cpp,
    C,
}

impl Part {
    fn of(source: &Source) -> Result<Self> {
        match Path::new(source.name()).extension().and_then(|it| it.to_str()) {
            Some("cu") => Ok(Self::Cuda),
            Some("cpp" | "cc" | "cxx" | "C") => Ok(Self::Cpp),
            Some("c") => Ok(Self::C),
            _ => Err(Error::option(
                format!("compile `{}`", source.name()),
                "the name of a program's file must end in .cu, .cpp, .cc, .cxx or .c",
            )),
        }
    }
}

/// The executable's bytes, and the name and text of each of the user's files.
pub(super) fn build(
    files: &[Source],
    options: &ExecOptions,
    on_progress: impl FnMut(usize, usize),
) -> Result<(Vec<u8>, BTreeMap<String, String>)> {
    let mut jobs =
        files.iter().map(|file| Ok((Part::of(file)?, file.clone()))).collect::<Result<Vec<_>>>()?;
    let is_alone = jobs.iter().filter(|(part, _)| *part == Part::Cuda).count() == 1;
    jobs.extend([(Part::Scheduler, scheduler_source(options.check)), (Part::Runtime, runtime_source())]);
    jobs.sort_by_key(|(part, _)| *part);

    let compiler = ProgramCompiler::new(Cache::from_env()?, headers())?;
    let given = options.compile.clone();
    let given = if options.check { for_checker(given) } else { given };
    let compile = |(part, source): &(Part, Source)| -> Result<Object> {
        if options.cancel.is_cancelled() {
            return Err(Error::Cancelled);
        }
        let source = source.clone();
        let object = match part {
            Part::Scheduler => compiler.host(source, &CompileOptions::new(), &CHECKER_FLAGS),
            Part::Runtime => compiler.host(source, &CompileOptions::new(), &["-O1", "-w"]),
            Part::Cuda => compiler.cuda(source, &given, is_alone),
            Part::Cpp => compiler.host(source, &given, &[]),
            Part::C => compiler.host(source, &given, &["-std=gnu17", "-xc"]),
        };
        Ok(object.map_err(missing::explain)?)
    };
    let objects = in_parallel(&jobs, options.thread_count(), compile, on_progress)?;
    // nvcc does not optimise host code by default, so this mistake may have been harmless there.
    for warning in objects.iter().flat_map(|it| &it.warnings).filter(|it| it.message.contains("return-type"))
    {
        tracing::warn!("{warning}");
    }
    let image = compiler.link(files[0].name(), &objects).map_err(missing::explain)?;
    let users = objects.into_iter().zip(jobs).filter(|(_, (part, _))| *part > Part::Runtime);
    Ok((image, users.flat_map(|(object, _)| object.files).collect()))
}

/// An object's table of lines has the working folder before each relative name, so the cache keeps one for each folder.
fn for_checker(options: CompileOptions) -> CompileOptions {
    let mut hasher = DefaultHasher::new();
    (std::env::current_dir().ok(), std::env::var_os("PWD")).hash(&mut hasher);
    options.define("KERNSMITH_CHECKED", 1).define("KERNSMITH_FOLDER", hasher.finish())
}

fn headers() -> Vec<(String, String)> {
    let own = HEADERS.into_iter().chain(missing::EMPTY_HEADERS.map(|name| (name, "")));
    let aliases = ALIASES.map(|(name, other)| (name.to_owned(), format!("#include <{other}>\n")));
    let scheduler = SCHEDULER
        .iter()
        .chain(&CHECKER)
        .map(|(name, text)| (format!("kernsmith/scheduler/{name}"), text.replace("\"include/", "\"")));
    own.map(|(name, text)| (name.to_owned(), text.to_owned())).chain(aliases).chain(scheduler).collect()
}

/// The checker is a scheduler too. Both have the hooks for lock-step.
fn scheduler_source(is_checked: bool) -> Source {
    let header = if is_checked { "checker" } else { "scheduler" };
    let text = format!(
        "#include <kernsmith/scheduler/{header}.h>\n#include <kernsmith/lockstep.h>\n\
         namespace kernsmith::program {{\n\
         bool is_checked() {{ return {is_checked}; }}\n\
         void leave_lockstep() {{ lane = nullptr; }}\n\
         }}\n"
    );
    Source::new("scheduler.cpp", text)
}

fn runtime_source() -> Source {
    Source::new("runtime.cpp", RUNTIME.map(|(name, text)| format!("#line 1 \"{name}\"\n{text}")).concat())
}

/// The results in order, or the first error. No job starts after one has failed.
fn in_parallel<T: Sync, R: Send>(
    jobs: &[T],
    threads: usize,
    work: impl Fn(&T) -> Result<R> + Sync,
    mut on_progress: impl FnMut(usize, usize),
) -> Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    let take = || {
        let index = next.fetch_add(1, Ordering::Relaxed);
        Some((index, work(jobs.get(index)?).inspect_err(|_| next.store(jobs.len(), Ordering::Relaxed))))
    };
    let (mut results, (sender, receiver)) = (Vec::new(), mpsc::channel());
    std::thread::scope(|scope| {
        for sender in std::iter::repeat_n(sender, threads.min(jobs.len())) {
            let mut finished = std::iter::from_fn(&take);
            scope.spawn(move || finished.try_for_each(|result| sender.send(result).ok()));
        }
        loop {
            match receiver.recv_timeout(TICK) {
                Ok(result) => results.push(result),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            on_progress(results.len(), jobs.len());
        }
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
