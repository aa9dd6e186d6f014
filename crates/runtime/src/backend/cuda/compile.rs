//! Compiles a unit with NVRTC, and learns its kernels' names and signatures.
//!
//! NVRTC answers only about names that it is given before it compiles. We guess them from the tokens; if a
//! guess is wrong or the code holds more, we read the true names from the PTX and compile again.

use std::path::Path;

use super::choose::Target;
use super::locate::Installation;
use super::names::{expressions, read_answers};
use super::nvrtc::{Input, Nvrtc, c_string};
use super::promote::{self, Promotions};
use super::{oversized, usage};
use crate::compile::artifact::{Artifact, file_identity};
use crate::compile::device_code::{self, CUB_H, CUDA_H, LIMITS_H, MATH_H, STDINT_H};
use crate::compile::signature::{name_overloads, probe};
use crate::compile::source::include::{KEY_PREFIX, redirect};
use crate::compile::source::scan::Declarations;
use crate::compile::source::{File, Unit};
use crate::{Cache, Error, Result, Severity};

/// Where in-memory files claim to be. NVRTC looks for a quoted include beside the file that names it, and for a
/// bare name that is the working folder, whose headers the cache key does not cover.
const NO_FOLDER: &str = "/dev/null";

/// All of CUB, of which NVRTC reads the host's part only when it takes that for device code.
const CUB: &str = "cub/cub.cuh";

/// The standard headers that NVRTC lacks, under each name that they answer to.
const STANDARD_HEADERS: [(&[&str], &str); 10] = [
    (&["stdint.h", "cstdint", "stddef.h", "cstddef"], STDINT_H),
    (&["limits.h", "climits", "float.h", "cfloat"], LIMITS_H),
    (&["math.h", "cmath"], MATH_H),
    (&["type_traits"], include_str!("include/type_traits.h")),
    (&["limits"], include_str!("include/numeric_limits.h")),
    (&["algorithm", "utility"], include_str!("include/algorithm.h")),
    (&["array"], include_str!("include/array.h")),
    (&["cuda.h"], CUDA_H),
    (&[CUB], CUB_H),
    // What kernels use of these is built in.
    (
        &[
            "assert.h",
            "cassert",
            "stdio.h",
            "cstdio",
            "stdlib.h",
            "cstdlib",
            "string.h",
            "cstring",
            "cuda_runtime.h",
            "device_launch_parameters.h",
            "driver_functions.h",
        ],
        "",
    ),
];

/// An NVRTC that has been found, but perhaps not loaded.
pub(crate) struct Compiler(Installation);

impl Compiler {
    /// Finds an NVRTC that suits `target`. One that `cache` already knows is not loaded.
    pub fn find(target: Target, cache: &Cache) -> Result<Self> {
        target.choose(cache).map(Self)
    }

    pub fn path(&self) -> &Path {
        &self.0.library
    }

    /// The folder with `cuda_fp16.h`.
    pub fn header_dir(&self) -> Option<&Path> {
        self.0
            .include_dirs
            .iter()
            .map(AsRef::<Path>::as_ref)
            .find(|folder| folder.join("cuda_fp16.h").is_file())
    }

    pub fn version(&self) -> Result<(u32, u32)> {
        Ok(Nvrtc::get(&self.0)?.version)
    }

    /// Everything but the unit that decides what [`compile`](Self::compile) returns.
    pub fn identity(&self, arch: &str) -> String {
        let folders: Vec<_> = self.0.include_dirs.iter().map(|folder| file_identity(folder)).collect();
        let headers = STANDARD_HEADERS.map(|(_, text)| text).concat() + promote::HEADER;
        format!("nvrtc {} {folders:?} {arch} {} {headers}", file_identity(self.path()), usage::REPORT_OPTION)
    }

    pub fn compile(&self, unit: &Unit, arch: &str) -> Result<Artifact> {
        let macros = || {
            let (major, minor) = self.version().unwrap_or_default();
            let capability = arch.trim_matches(|it: char| !it.is_ascii_digit());
            format!("__CUDA_ARCH__ {capability}0\n__CUDACC_VER_MAJOR__ {major}\n__CUDACC_VER_MINOR__ {minor}")
        };
        Ok(device_code::compile(unit, macros, |unit| self.compile_as_it_is(unit, arch))?.0)
    }

    fn compile_as_it_is(&self, unit: &Unit, arch: &str) -> Result<Artifact> {
        let mut promotions = Promotions::default();
        let mut artifact = loop {
            match self.find_and_compile(unit, arch, &promotions) {
                Err(Error::Compile(error)) if promotions.learn(&error.log) => {}
                outcome => break outcome?,
            }
        };
        name_overloads(&mut artifact.kernels, &unit.exports);
        Ok(artifact)
    }

    fn find_and_compile(&self, unit: &Unit, arch: &str, promotions: &Promotions) -> Result<Artifact> {
        let nvrtc = Nvrtc::get(&self.0)?;
        let input = self.input(nvrtc, unit, arch, promotions)?;
        let attempt = |names: &Declarations| -> Result<Result<(Artifact, Declarations), String>> {
            let kernels: Vec<_> = names.kernels.iter().chain(&unit.exports).collect();
            let (output, oversized) =
                match oversized::compile(nvrtc, &input, &expressions(&kernels, &names.globals))? {
                    Ok(compiled) => compiled,
                    Err(log) => return Ok(Err(log)),
                };
            let (mut artifact, missed) = read_answers(output, &kernels, &names.globals)?;
            oversized.refuse(unit, &mut artifact);
            Ok(Ok((artifact, missed)))
        };
        let mut names = unit.declarations();
        names.kernels.retain(|name| !unit.exports.contains(name));
        let mut result = attempt(&names)?;
        if result.as_ref().is_err_and(|log| blames_a_name(unit, log)) {
            names = Declarations::default();
            result = attempt(&names)?;
        }
        let (artifact, missed) = result.map_err(|log| self.explain(nvrtc, unit, arch, &log))?;
        if missed == Declarations::default() {
            return Ok(artifact);
        }
        // Some of what the code holds cannot be named from outside, such as a kernel over a local type.
        let (known_kernels, known_globals) = (names.kernels.len(), names.globals.len());
        names.kernels.extend(missed.kernels);
        names.globals.extend(missed.globals);
        if let Ok((complete, _)) = attempt(&names)? {
            return Ok(complete);
        }
        names.globals.truncate(known_globals);
        if let Ok((with_kernels, _)) = attempt(&names)? {
            return Ok(with_kernels);
        }
        // One such kernel must not cost the others.
        let mut best = artifact;
        for kernel in names.kernels.split_off(known_kernels) {
            for spelling in [&*kernel, kernel.split('(').next().unwrap_or_default()] {
                names.kernels.push(spelling.to_owned());
                if let Ok((more, _)) = attempt(&names)? {
                    best = more;
                    break;
                }
                names.kernels.pop();
            }
        }
        Ok(best)
    }

    fn input(&self, nvrtc: &Nvrtc, unit: &Unit, arch: &str, promotions: &Promotions) -> Result<Input> {
        let mut options = vec![usage::REPORT_OPTION.to_owned()];
        let is_given = |prefixes: [&str; 2]| {
            unit.options.iter().any(|it| prefixes.iter().any(|prefix| it.starts_with(prefix)))
        };
        if !is_given(["-arch", "--gpu-architecture"]) {
            options.push(format!("--gpu-architecture={arch}"));
        }
        // NVRTC's own cache would duplicate ours, and starts the driver even where no GPU is wanted.
        if nvrtc.version >= (12, 9) {
            options.push("--no-cache".into());
        }
        let folders = unit.include_dirs.iter().chain(&self.0.include_dirs);
        options.extend(folders.map(|folder| format!("--include-path={}", folder.display())));
        options.extend(unit.options.iter().cloned());

        // Under their real names, our standard headers would also replace libcu++'s own files of those names.
        let standard = |index| format!("{NO_FOLDER}/standard_{index}.h");
        let supplied = |key: &str| key.starts_with(KEY_PREFIX).then(|| format!("{NO_FOLDER}/{key}"));
        let text_of = |file: &File| {
            let position = |name: &str| {
                let found = STANDARD_HEADERS.iter().position(|(names, _)| names.contains(&name));
                found.filter(|_| name != CUB || !unit.has_default_device())
            };
            let text =
                redirect(&file.text, |name, _| position(name).map(standard).or_else(|| supplied(name)));
            file.line_directive() + &text + "\n"
        };
        let ours =
            STANDARD_HEADERS.iter().enumerate().map(|(index, (_, text))| (standard(index), text.to_string()));
        let users =
            unit.headers.iter().map(|file| (supplied(&file.key).unwrap_or(file.key.clone()), text_of(file)));
        let headers: Vec<_> = ours.chain(users).collect();
        // NVRTC applies `-D` to its built-in header too, where a macro named like a parameter does harm.
        let defines: String =
            unit.defines.iter().map(|(name, value)| format!("#define {name} {value}\n")).collect();
        let text = [probe::PRELUDE, &promotions.text(), &defines, &text_of(&unit.main)].concat();
        Ok(Input {
            name: c_string(&format!("{NO_FOLDER}/main"))?,
            text: c_string(&text)?,
            header_names: headers.iter().map(|(name, _)| c_string(name)).collect::<Result<_>>()?,
            header_texts: headers.iter().map(|(_, text)| c_string(text)).collect::<Result<_>>()?,
            options: options.iter().map(|option| c_string(option)).collect::<Result<_>>()?,
        })
    }

    fn explain(&self, nvrtc: &Nvrtc, unit: &Unit, arch: &str, log: &str) -> Error {
        let (major, minor) = nvrtc.version;
        if log.contains("invalid value for --gpu-architecture") {
            let reason = format!("NVRTC {major}.{minor} at {} cannot compile for it", self.path().display());
            return Error::InvalidOption { what: "architecture", value: arch.to_owned(), reason };
        }
        let lacks = |header| log.contains(&format!("open source file \"{header}"));
        if [
            "cuda_fp16.h",
            "cuda_bf16.h",
            "cooperative_groups",
            "crt/",
            "nv/target",
            "cuda/",
            "cub/",
            "curand_kernel.h",
            "cuda_fp8.h",
            "mma.h",
        ]
        .into_iter()
        .any(lacks)
        {
            let packages = match major {
                12 => {
                    "nvidia-cuda-runtime-cu12 nvidia-cuda-cccl-cu12 nvidia-cuda-nvcc-cu12 nvidia-curand-cu12"
                }
                _ => "nvidia-cuda-runtime nvidia-cuda-crt nvidia-cuda-cccl nvidia-curand",
            };
            return Error::Missing {
                what: "one of CUDA's headers",
                looked: vec![format!(
                    "the folders beside {} ({})",
                    self.path().display(),
                    log.lines().next().unwrap_or(log)
                )],
                help: format!(
                    "run `pip install {packages}`, or add a toolkit's `include` as an include folder"
                ),
            };
        }
        if blames_a_name(unit, log) && !unit.exports.is_empty() {
            let reason = unit.diagnostics(log).into_iter().find(|it| it.severity == Severity::Error);
            let reason = reason.map_or_else(|| log.to_owned(), |it| it.message);
            return Error::InvalidOption { what: "export", value: unit.exports.join("`, `"), reason };
        }
        unit.compile_error(log)
    }
}

/// Whether every error is in a name expression, which NVRTC compiles as a file of its own.
fn blames_a_name(unit: &Unit, log: &str) -> bool {
    let in_source = |it: &crate::Diagnostic| {
        it.location.as_ref().is_some_and(|place| !place.file.starts_with("__nv_name_map"))
    };
    let diagnostics = unit.diagnostics(log);
    let first_error = diagnostics.iter().find(|it| it.severity == Severity::Error);
    log.contains("__nv_name_map") && !first_error.is_some_and(in_source)
}
