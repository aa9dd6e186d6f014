//! Writes a launch as a C++ program that needs nothing of kernsmith.

use std::fmt::Write;
use std::path::Path;
use std::{fs, io};

use kernsmith_runtime::internal::replay::{Standalone, kernel_expression, lockstep_options};
use kernsmith_runtime::{DType, Template};
use kernsmith_support::draft::Draft;
use serde_json::json;

use crate::compare::Rule;
use crate::setup::Setup;
use crate::{Capture, Error, ReplayOptions, Result};

macro_rules! embed {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("files/", $name)))),*] };
}
/// `scheduler.h` and the headers that it includes. It looks for the CPU's own in `include/`, beside it.
pub(crate) const SCHEDULER: [(&str, &str); 6] =
    embed!["block.h", "fibers.h", "grid.h", "launch.h", "scheduler.h", "warps.h"];
const SUPPORT: [(&str, &str); 4] = embed!["cpu.h", "gpu.h", "inputs.h", "main.cpp"];

const HOST_FLAGS: [&str; 4] =
    ["-std=c++17", "-fno-strict-aliasing", "-fno-threadsafe-statics", "-Wno-narrowing"];

/// The options of NVRTC that nvcc takes too, and that change the code.
const NVCC_OPTIONS: [&str; 13] = [
    "use_fast_math",
    "fmad",
    "ftz",
    "prec-div",
    "prec-sqrt",
    "maxrregcount",
    "restrict",
    "G",
    "device-debug",
    "w",
    "disable-warnings",
    "extra-device-vectorization",
    "Xptxas",
];

impl Capture {
    /// Writes a self-checking C++ program, its data and a Makefile to `folder`, which must be new or empty.
    ///
    /// `make cpu` builds it with the host compiler, and `make cuda` with nvcc. The files appear once all are written.
    pub fn export(&self, folder: impl AsRef<Path>, options: &ReplayOptions) -> Result<()> {
        let (setup, folder) = (Setup::new(self, options)?, folder.as_ref());
        Draft::remove_abandoned(folder);
        if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(Error::io("export to", folder)(io::Error::other("it is not empty")));
        }
        let place = std::path::absolute(folder).map_err(Error::io("export to", folder))?;
        // A folder that exists is filled, not replaced: it may be a shell's working folder, or a mount point.
        let exists = place.is_dir();
        let home = place.parent().filter(|_| !exists).unwrap_or(&place);
        let draft = fs::create_dir_all(home).and_then(|()| Draft::new_in(home));
        let draft = draft.map_err(Error::io("export to", folder))?;
        let staged = draft.path();
        write(&setup, staged)?;
        let moved = if exists { move_entries(staged, &place) } else { fs::rename(staged, &place) };
        moved.map_err(Error::io("export to", folder))
    }
}

/// The Makefile goes last, so that nothing can be built from a part.
fn move_entries(from: &Path, to: &Path) -> io::Result<()> {
    let mut names =
        fs::read_dir(from)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
    names.sort_by_key(|name| name == "Makefile");
    names.iter().try_for_each(|name| fs::rename(from.join(name), to.join(name)))
}

fn write(setup: &Setup, folder: &Path) -> Result<()> {
    let program = &setup.program.without_host_code()?;
    let (source, options) = program.request();
    let cpu = Standalone::new(source, &options)?;
    SUPPORT
        .iter()
        .chain(&SCHEDULER)
        .try_for_each(|(name, text)| save(&folder.join("support").join(name), text))?;
    cpu.headers.iter().try_for_each(|(name, text)| save(&folder.join("support/include").join(name), text))?;
    if cpu.has_ptx {
        save(&folder.join("support/replace_ptx.cpp"), include_str!("files/replace_ptx.cpp"))?;
    }
    for (name, text) in program.headers.iter().chain([(&program.name, &program.text)]) {
        save(&folder.join("source").join(name), Standalone::respell(text) + "\n")?;
    }

    let allocations =
        (0..setup.capture.manifest.allocations.len()).map(|number| write_allocation(setup, number, folder));
    let arguments =
        setup.values.iter().map(|value| json!({"bytes": value.bytes, "pointers": value.pointers}));
    let launch = Template::new("launch.cu.j2", include_str!("launch.cu.j2"))?.render(json!({
        "name": c_string(setup.capture.kernel()),
        "kernel": kernel_expression(setup.capture.kernel()),
        "grid": setup.grid,
        "block": setup.block,
        "shared_bytes": setup.shared_bytes,
        "cooperative": setup.capture.manifest.cooperative,
        "blocks": setup.options.blocks.iter().flatten().map(|range| [range.start(), range.end()]).collect::<Vec<_>>(),
        "arguments": arguments.collect::<Vec<_>>(),
        "allocations": allocations.collect::<Result<Vec<_>>>()?,
        "defines": program.defines,
        "directives": cpu.directives,
        "source": program.name,
        "in_step": cpu.in_step,
    }))?;
    save(&folder.join("launch.cu"), launch.text())?;

    let host: Vec<_> = HOST_FLAGS.map(String::from).into_iter().chain(cpu.arguments.clone()).collect();
    let standard = if host.iter().any(|flag| flag == "-std=c++20") { "-std=c++20" } else { "-std=c++17" };
    // The Makefile hands these to a shell, so only options that are one plain word pass.
    let is_for_nvcc = |option: &&str| {
        let name = option.trim_start_matches('-').split('=').next().unwrap_or_default();
        NVCC_OPTIONS.contains(&name)
            && option.chars().all(|it| it.is_ascii_alphanumeric() || "-_=".contains(it))
    };
    let nvcc: Vec<_> = [standard]
        .into_iter()
        .chain(program.options.iter().map(String::as_str).filter(is_for_nvcc))
        .collect();
    let makefile = Template::new("Makefile.j2", include_str!("Makefile.j2"))?
        .render(json!({"host": host.iter().map(|flag| make_word(flag)).collect::<Vec<_>>(), "has_ptx": cpu.has_ptx, "nvcc": nvcc, "in_step": cpu.in_step, "gcc": lockstep_options(true), "clang": lockstep_options(false)}))?;
    save(&folder.join("Makefile"), makefile.text())
}

/// `text` as one word of a Makefile's command.
fn make_word(text: &str) -> String {
    if text.chars().all(|it| it.is_ascii_alphanumeric() || "-_=+./".contains(it)) {
        return text.into();
    }
    format!("'{}'", text.replace('\'', r"'\''").replace('$', "$$").replace('\n', " "))
}

fn write_allocation(setup: &Setup, number: usize, folder: &Path) -> Result<serde_json::Value> {
    let (capture, allocation) = (setup.capture, &setup.capture.manifest.allocations[number]);
    let before = capture.read(&allocation.before.file)?;
    save(&folder.join(format!("data/{number}.before")), &before)?;
    let after = allocation.after.as_ref().filter(|_| !setup.ignores(number));
    let changed =
        after.filter(|it| it.file != allocation.before.file).map(|it| capture.read(&it.file)).transpose()?;
    if let Some(bytes) = &changed {
        save(&folder.join(format!("data/{number}.after")), bytes)?;
    }
    let after_file =
        after.map(|_| format!("\"data/{number}.{}\"", if changed.is_some() { "after" } else { "before" }));
    let (rule, owner) =
        (Rule::new(setup, number, &before, changed.as_ref().unwrap_or(&before)), capture.writer(number));
    let kind = match rule.component {
        DType::I8 | DType::I16 | DType::I32 | DType::I64 => "signed_integer",
        DType::F16 | DType::BF16 | DType::F32 | DType::F64 => rule.component.numpy_name(),
        _ => "unsigned_integer",
    };
    // An edited source may have lost a global, which then stands as plain memory.
    let exists = |name: &&String| setup.program.mentions(name.rsplit("::").next().unwrap_or(name));
    Ok(json!({
        "name": c_string(&owner.label),
        "origin": owner.origin,
        "bytes": before.len(),
        "skew": allocation.skew,
        "global": allocation.global.as_ref().filter(|name| setup.options.source.is_none() || exists(name)),
        "before": allocation.before.pointers,
        "after": after.map_or(&[][..], |it| &it.pointers),
        "after_file": after_file.as_deref().unwrap_or("nullptr"),
        "number": kind,
        "size": rule.component.size(),
        "any_order": rule.any_order,
        "relative": format!("{:e}", rule.relative),
        "absolute": format!("{:e}", rule.absolute),
    }))
}

fn c_string(text: &str) -> String {
    let mut literal = String::from('"');
    for byte in text.bytes() {
        let _ = match byte {
            b' '..=b'~' if !b"\"\\?".contains(&byte) => write!(literal, "{}", byte as char),
            _ => write!(literal, "\\{byte:03o}"),
        };
    }
    literal + "\""
}

pub(crate) fn save(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let folders = path.parent().map_or(Ok(()), fs::create_dir_all);
    folders.and_then(|()| fs::write(path, contents)).map_err(Error::io("write", path))
}
