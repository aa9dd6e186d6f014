//! `kernsmith doctor`: the devices and compilers found, and how to get what is missing.
//!
//! A kernel is compiled and loaded on each GPU. Something missing is a finding, not a failure, unless
//! `--device` names a device that cannot compile a kernel.

use anyhow::Result;
use kernsmith::toolchain::{self, CompilerInfo};
use kernsmith::{Cache, DeviceId, DeviceInfo, DeviceOptions};
use serde_json::{Map, Value, json};

use crate::options::{DeviceChoice, Options};
use crate::output::{self, human_bytes};

type Finding = kernsmith::Result<(Value, String)>;

pub fn run(options: &Options) -> Result<()> {
    // A bad cache setting is one of the findings, so it must not stop the CPU from opening.
    let uncached = options.device_options().cache(Cache::disabled());
    let cpu = uncached.open(DeviceId::Cpu)?;
    let devices: Vec<_> =
        [cpu.info().clone()].into_iter().chain(toolchain::gpus().unwrap_or_default()).collect();
    let findings = [
        ("driver", "driver", driver()),
        ("nvrtc", "NVRTC", toolchain::nvrtc().map(nvrtc)),
        ("host_compiler", "C++", toolchain::host_compiler().map(compiler)),
        ("cache", "cache", Cache::from_env().and_then(|cache| crate::cache::describe(&cache))),
    ];

    let nvrtc_error = findings[1].2.as_ref().err().map(ToString::to_string);
    let tried = |info: &DeviceInfo| {
        let (mut document, mut text) = device(info);
        if info.id != DeviceId::Cpu {
            let error = try_compiling(&uncached, info.id).err().map(|error| error.to_string());
            document["error"] = json!(error);
            match error {
                Some(_) if error == nvrtc_error => text += "\n  not ready: see NVRTC below",
                Some(error) => text += &format!("\n  not ready: {error}"),
                None => {}
            }
        }
        (document, text)
    };
    let (documents, texts): (Vec<_>, Vec<_>) = devices.iter().map(tried).unzip();
    let mut document = Map::from_iter([("devices".to_owned(), documents.into())]);
    let mut lines: Vec<_> =
        devices.iter().zip(texts).map(|(info, text)| line(&info.id.to_string(), &text)).collect();
    for (key, label, finding) in findings {
        let (value, text) =
            finding.unwrap_or_else(|error| (json!({"error": error.to_string()}), error.to_string()));
        document.insert(key.to_owned(), value);
        lines.push(line(label, &text));
    }
    if options.json { output::print_json(&document) } else { output::print(lines.join("\n")) }?;
    match options.device {
        DeviceChoice::Named(id) => try_compiling(&uncached, id),
        DeviceChoice::Auto => Ok(()),
    }
}

fn try_compiling(options: &DeviceOptions, id: DeviceId) -> Result<()> {
    options.open(id)?.compile("__global__ void nothing() {}")?;
    Ok(())
}

fn line(label: &str, text: &str) -> String {
    format!("{label:8}{}", text.replace('\n', "\n      "))
}

fn device(info: &DeviceInfo) -> (Value, String) {
    let arch = info.compute_capability.map(|(major, minor)| format!("sm_{major}{minor}"));
    let text = match arch.as_ref().zip(info.memory_bytes) {
        Some((arch, bytes)) => {
            format!(
                "{}, {arch}, {} multiprocessors, {}",
                info.name,
                info.multiprocessors,
                human_bytes(bytes as u64)
            )
        }
        None => format!("{}, {} threads", info.name, info.multiprocessors),
    };
    let document = json!({
        "id": info.id.to_string(),
        "name": info.name,
        "multiprocessors": info.multiprocessors,
        "arch": arch,
        "memory": info.memory_bytes,
    });
    (document, text)
}

fn driver() -> Finding {
    let (major, minor) = toolchain::driver_version()?;
    toolchain::gpus()?;
    let verdict = if major < 12 { ", which is too old: install a driver for CUDA 12 or newer" } else { "" };
    Ok((json!({"version": format!("{major}.{minor}")}), format!("supports CUDA {major}.{minor}{verdict}")))
}

fn compiler(info: CompilerInfo) -> (Value, String) {
    let path = info.path.display().to_string();
    (json!({"path": path, "version": info.version}), format!("{} at {path}", info.version))
}

fn nvrtc(info: CompilerInfo) -> (Value, String) {
    let headers = info.headers.as_ref().map(|folder| folder.display().to_string());
    let package =
        if info.version.starts_with("12") { "nvidia-cuda-runtime-cu12" } else { "nvidia-cuda-runtime" };
    let (mut document, text) = compiler(info);
    document["headers"] = json!(headers);
    match headers {
        Some(folder) => (document, format!("{text}\n  headers in {folder}")),
        None => (
            document,
            format!("{text}\n  without CUDA's headers, such as cuda_fp16.h: run `pip install {package}`"),
        ),
    }
}
