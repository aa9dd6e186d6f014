//! Finds and runs the host's C++ compiler.

use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use super::link::Libraries;
use super::listing::{Listing, split_output};
use super::scratch::Scratch;
use super::toolkit::Toolkit;
use super::{architecture, headers, link};
use crate::compile::artifact::{Artifact, file_identity};
use crate::compile::source::Unit;
use crate::{Error, Result};

const NATIVE: &str = if cfg!(target_arch = "x86_64") { "-march=native" } else { "-mcpu=native" };

/// The variables that change where a compiler looks, or what it is told.
const VARIABLES: [&str; 6] = [
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "LIBRARY_PATH",
    "COMPILER_PATH",
    "GCC_EXEC_PREFIX",
    "CCC_OVERRIDE_OPTIONS",
];

/// g++, clang++, or anything that takes their options.
pub(crate) struct HostCompiler {
    program: PathBuf,
    /// The rest of a `CXX` such as `ccache g++`.
    arguments: Vec<OsString>,
    is_gcc: OnceLock<bool>,
}

impl HostCompiler {
    fn new(program: PathBuf, arguments: Vec<OsString>) -> Self {
        Self { program, arguments, is_gcc: OnceLock::new() }
    }

    /// The compiler that `CXX` names, else `c++`. Starts no process.
    pub fn find() -> Result<Self> {
        let named = std::env::var_os("CXX").filter(|it| !it.is_empty());
        Self::find_in(named.as_deref(), &std::env::var_os("PATH").unwrap_or_default())
    }

    fn find_in(named: Option<&OsStr>, path: &OsStr) -> Result<Self> {
        let locate = |name: &OsStr| which::which_in(name, Some(path), ".").ok();
        let Some(named) = named else {
            let program = ["c++", "g++", "clang++"].into_iter().find_map(|name| locate(name.as_ref()));
            return program.map(|program| Self::new(program, Vec::new())).ok_or_else(|| {
                let search = format!("`c++`, `g++` and `clang++` on PATH ({})", path.display());
                missing(vec!["CXX (not set)".into(), search])
            });
        };
        if let Some(program) = locate(named) {
            return Ok(Self::new(program, Vec::new()));
        }
        let text = named.to_string_lossy();
        let mut words = text.split_whitespace().map(OsString::from);
        let program = words.next().and_then(|first| locate(&first));
        program
            .map(|program| Self::new(program, words.collect()))
            .ok_or_else(|| missing(vec![format!("CXX (`{text}`)"), format!("PATH ({})", path.display())]))
    }

    pub fn path(&self) -> &Path {
        &self.program
    }

    /// The first line of `--version`.
    pub fn version(&self) -> Result<String> {
        let output = self.command().arg("--version").output().map_err(Error::io("run", &self.program))?;
        let text = String::from_utf8_lossy(&output.stdout);
        text.lines().next().filter(|_| output.status.success()).map(str::to_owned).ok_or_else(|| {
            let reason =
                format!("`{} --version` gave no version ({})", self.program.display(), output.status);
            Error::Backend { call: "the C++ compiler", reason }
        })
    }

    /// All that decides the compiled code, apart from the source and its options.
    pub fn identity(&self) -> String {
        static MACHINE: OnceLock<String> = OnceLock::new();
        let machine = MACHINE.get_or_init(|| format!("{} {}", processor(), headers::fingerprint()));
        // Behind a wrapper, the real compiler is one of the arguments.
        let wrapped = self.arguments.iter().filter_map(|word| which::which(word).ok());
        let option_files = self.arguments.iter().filter_map(|word| word.to_str()?.strip_prefix('@'));
        let files: Vec<_> = [self.program.clone()]
            .into_iter()
            .chain(wrapped)
            .chain(option_files.map(PathBuf::from))
            .collect();
        // A script may make options of any variable that it names.
        let scripts: String = files.iter().filter_map(|path| script(path)).collect();
        let named = scripts.split('$').skip(1).filter_map(|rest| {
            rest.trim_start_matches('{').split(|it: char| !it.is_ascii_alphanumeric() && it != '_').next()
        });
        let variables: Vec<_> = VARIABLES.into_iter().chain(named).map(std::env::var_os).collect();
        let files: Vec<_> = files.iter().map(|path| file_identity(path)).collect();
        format!("{files:?} {:?} {variables:?} {machine}", self.arguments)
    }

    /// The same for CUDA source, which may include NVIDIA's headers from wherever NVRTC is now.
    pub fn cuda_identity(&self, unit: &Unit) -> String {
        format!("cuda on cpu {} {:?} {}", self.identity(), Toolkit::of(unit).arguments(), unit.is_for_testing)
    }

    /// Compiles CUDA source to a library that [`Module`](super::Module) loads.
    pub fn compile_cuda(&self, unit: &Unit) -> Result<Artifact> {
        Ok(architecture::compile(self, unit)?.0)
    }

    /// Compiles plain C++ to a library that [`Library`](super::Library) loads.
    pub fn compile_host(&self, unit: &Unit) -> Result<Artifact> {
        let scratch = Scratch::new(unit)?;
        let main = scratch.write("main.cpp", unit.main.line_directive() + &unit.main.text + "\n")?;
        let mut command = self.native_command();
        command.args(["-std=c++17", "-O2"]).args(scratch.include_options(unit, None));
        command.args(unit.defines.iter().map(|(name, value)| format!("-D{name}={value}")));
        let listing = Listing::ask(&mut command, &scratch);
        // The user's options come last, so that they override ours and `-l` follows what needs it.
        let (image, output) = link::run(command.arg(main), Libraries::All, &unit.options, &scratch, unit)?;
        let (inputs, log) = (listing.inputs(&output, &scratch), messages(&output, &scratch));
        Ok(Artifact { image, log, inputs, ..Artifact::default() })
    }

    /// A command that compiles position-independent code for this processor.
    pub(super) fn native_command(&self) -> Command {
        let mut command = self.command();
        command.args([NATIVE, "-fPIC", "-pipe", "-fdiagnostics-color=never"]);
        // g++ would share inline variables of the same name between all libraries. clang++ rejects the option.
        command.args(self.is_gcc().then_some("-fno-gnu-unique"));
        command
    }

    /// Starting clang++ takes 50 ms, so it is not asked if its file's name tells.
    pub fn is_gcc(&self) -> bool {
        *self.is_gcc.get_or_init(|| {
            let file = self.program.canonicalize().unwrap_or_default();
            let is_clang = file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"clang"));
            !is_clang && self.version().is_ok_and(|version| !version.contains("clang"))
        })
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        // The log is parsed, so it must not be translated.
        command.args(&self.arguments).env("LC_ALL", "C").stdin(Stdio::null());
        command
    }
}

/// Runs a compiler and gives what it wrote to its standard error.
pub(super) fn run(command: &mut Command, scratch: &Scratch, unit: &Unit) -> Result<String> {
    tracing::debug!(?command, "running the host compiler");
    let output = kernsmith_support::child::compiler_output(command)
        .map_err(Error::io("run", command.get_program()))?;
    let written = String::from_utf8_lossy(&output.stderr).into_owned();
    let log = messages(&written, scratch);
    if output.status.success() {
        Ok(written)
    } else if log.is_empty() {
        let program = command.get_program().display();
        Err(unit.compile_error(&format!("`{program}` failed without a message ({})", output.status)))
    } else {
        // The linker does not mark this as an error, so it would be left out of the message.
        Err(unit.compile_error(&log.replace(": undefined reference", ": error: undefined reference")))
    }
}

/// The part of a compiler's output that is for the user.
pub(super) fn messages(output: &str, scratch: &Scratch) -> String {
    scratch.hide_in(split_output(output).1)
}

/// The text of a program that is a script.
fn script(path: &Path) -> Option<String> {
    let mut start = [0; 2];
    std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).ok()?;
    (start == *b"#!").then(|| std::fs::read_to_string(path).ok())?
}

fn missing(looked: Vec<String>) -> Error {
    let help = "install g++ or clang++ (`apt install g++`, `dnf install gcc-c++`), or set CXX to one";
    Error::Missing { what: "a C++ compiler", looked, help: help.into() }
}

/// The processor's model and features, since one cache folder may serve different machines.
#[cfg(target_arch = "x86_64")]
fn processor() -> String {
    #[allow(unused_unsafe, reason = "the intrinsic is safe in newer versions of Rust")]
    // SAFETY: every x86-64 processor has CPUID, and answers for an unknown leaf too.
    let leaf = |leaf, subleaf| unsafe { std::arch::x86_64::__cpuid_count(leaf, subleaf) };
    let (basic, extended) = (leaf(1, 0), leaf(0x8000_0001, 0));
    let (seven, seven_more) = (leaf(7, 0), leaf(7, 1));
    // `basic.ebx` is left out: it numbers the core. The system may also have switched the wide registers off.
    let words =
        [basic.eax, basic.ecx, basic.edx, extended.ecx, seven.ebx, seven.ecx, seven.edx, seven_more.eax];
    format!("{words:x?} {} {}", is_x86_feature_detected!("avx"), is_x86_feature_detected!("avx512f"))
}

#[cfg(not(target_arch = "x86_64"))]
fn processor() -> String {
    let text = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let first = text.lines().take_while(|line| !line.is_empty());
    let facts: Vec<_> =
        first.filter(|line| line.starts_with("Features") || line.starts_with("CPU ")).collect();
    format!("{} {facts:?}", std::env::consts::ARCH)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_compiler_says_where_we_looked_and_what_to_install() {
        let message = |named: Option<&str>| {
            HostCompiler::find_in(named.map(OsStr::new), "/no/such/folder".as_ref())
                .err()
                .unwrap()
                .to_string()
        };
        for part in ["`c++`", "/no/such/folder", "CXX (not set)", "install g++"] {
            assert!(message(None).contains(part), "{}", message(None));
        }
        assert!(message(Some("my-compiler -m64")).contains("CXX (`my-compiler -m64`)"));
    }

    #[test]
    fn clang_is_known_by_its_file_or_else_by_its_version() {
        let folder = tempfile::tempdir().unwrap();
        let [clang, link] = ["clang-14", "c++"].map(|name| folder.path().join(name));
        std::fs::copy("/bin/sh", &clang).and_then(|_| std::os::unix::fs::symlink(&clang, &link)).unwrap();
        let saying = |program: &Path, version: &str| {
            HostCompiler::new(program.into(), vec!["-c".into(), format!("echo {version}").into()]).is_gcc()
        };
        assert!(saying("/bin/sh".as_ref(), "g++ 12") && !saying("/bin/sh".as_ref(), "clang version 14"));
        assert!(!saying(&link, "g++ 12"));
    }

    #[test]
    fn cxx_may_hold_arguments_or_a_path_with_spaces() {
        let real = HostCompiler::find().unwrap().program;
        let folder = tempfile::tempdir().unwrap();
        let spaced = folder.path().join("my c++");
        std::os::unix::fs::symlink(&real, &spaced).unwrap();
        std::os::unix::fs::symlink(&real, folder.path().join("cxx")).unwrap();

        let found = HostCompiler::find_in(Some(spaced.as_os_str()), "".as_ref()).unwrap();
        assert_eq!((found.path(), found.arguments.len()), (&*spaced, 0));
        let with_option = HostCompiler::find_in(Some("cxx -g".as_ref()), folder.path().as_os_str()).unwrap();
        assert_eq!(with_option.arguments, ["-g"]);
        assert_ne!(with_option.identity(), found.identity());
    }
}
