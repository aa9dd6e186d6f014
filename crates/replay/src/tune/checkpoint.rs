//! The file from which a tuning resumes: lines of JSON, to which each variant is added. `docs/internals/formats.md` describes it.
//!
//! Every later version must read format 1, so nothing that is written here may be renamed or given a new meaning.

use std::collections::BTreeMap;
use std::fs::{File, OpenOptions, TryLockError};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use kernsmith_runtime::Device;
use kernsmith_runtime::internal::capture::manifest::checksum;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Variant;
use crate::setup::Setup;
use crate::{Comparison, Error, Result};

const FORMAT: &str = "kernsmith-tuning";
const VERSION: u64 = 1;
/// Room for a million variants.
const MOST_BYTES: u64 = 1 << 30;

#[derive(Serialize, Deserialize)]
#[serde(remote = "Variant")]
struct StoredVariant {
    params: BTreeMap<String, String>,
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: usize,
    seconds: Option<f64>,
    dropped: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Line(#[serde(with = "StoredVariant")] Variant);

/// An open file, which no other tuning can open.
pub(super) struct Checkpoint {
    path: PathBuf,
    file: File,
}

impl Checkpoint {
    /// Opens or makes the file, and gives its variants in the order that they were added.
    pub fn open(path: &Path, setup: &Setup, device: &Device) -> Result<(Self, Vec<Variant>)> {
        let refuse = |reason: String| Error::option(format!("resume from {}", path.display()), reason);
        if path.metadata().is_ok_and(|it| !it.is_file() || it.len() > MOST_BYTES) {
            return Err(refuse("it is not the checkpoint of a tuning".into()));
        }
        let opened = OpenOptions::new().read(true).append(true).create(true).open(path);
        let mut checkpoint = Self { file: opened.map_err(Error::io("open", path))?, path: path.into() };
        // A file system that has no locks should still do.
        if let Err(TryLockError::WouldBlock) = checkpoint.file.try_lock() {
            return Err(refuse("another tuning is using it".into()));
        }
        let mut bytes = Vec::new();
        checkpoint.file.read_to_end(&mut bytes).map_err(Error::io("read", path))?;
        let settings = settings(setup, device);
        let head = format!("{}\n", json!({"format": FORMAT, "version": VERSION, "settings": settings}));
        if let Some(rest) = head.as_bytes().strip_prefix(&bytes[..]) {
            checkpoint.write(rest)?;
            return Ok((checkpoint, Vec::new()));
        }

        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let mut lines =
            text.split_inclusive(|&byte| byte == b'\n').zip(1..).filter(|it| !it.0.trim_ascii().is_empty());
        let stored = lines.next().and_then(|(line, _)| serde_json::from_slice(line).ok());
        check_head(&stored.unwrap_or_default(), &settings).map_err(refuse)?;
        let (mut variants, mut length) = (Vec::new(), bytes.len());
        for (line, number) in lines {
            match serde_json::from_slice(line).ok().filter(|Line(variant)| is_sound(variant)) {
                Some(Line(variant)) => variants.push(variant),
                // The process ended while it wrote this.
                None if !line.ends_with(b"\n") => length -= line.len(),
                None => return Err(refuse(format!("line {number} is damaged; remove that line"))),
            }
        }
        checkpoint.file.set_len(length as u64).map_err(Error::io("write", path))?;
        if !bytes[..length].ends_with(b"\n") {
            checkpoint.write(b"\n")?;
        }
        Ok((checkpoint, variants))
    }

    pub fn add(&mut self, variant: &Variant) -> Result<()> {
        self.write(format!("{}\n", json!(Line(variant.clone()))).as_bytes())
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).map_err(Error::io("write", &self.path))
    }
}

impl Drop for Checkpoint {
    /// Closing would leave the lock with any process that another thread is just starting.
    fn drop(&mut self) {
        let _ = self.file.unlock();
    }
}

fn is_sound(variant: &Variant) -> bool {
    variant
        .seconds
        .map_or(variant.dropped.is_some(), |it| (0.0..1e9).contains(&it) && variant.dropped.is_none())
}

fn check_head(head: &Value, settings: &BTreeMap<&str, Value>) -> Result<(), String> {
    match head["version"].as_u64().filter(|_| head["format"] == FORMAT) {
        None | Some(0) => return Err("it is not the checkpoint of a tuning".into()),
        Some(version) if version > VERSION => {
            return Err(format!(
                "it has format version {version}, which is newer than this kernsmith reads (up to {VERSION})\n  = help: upgrade kernsmith"
            ));
        }
        Some(_) => {}
    }
    match settings.iter().find(|(name, value)| head["settings"][name] != **value) {
        Some((name, _)) => {
            Err(format!("its variants were timed with another `{name}`; name a new file to start afresh"))
        }
        None => Ok(()),
    }
}

/// All that decides how a variant fares, apart from its own values and shape.
fn settings(setup: &Setup, device: &Device) -> BTreeMap<&'static str, Value> {
    let (manifest, options, source) =
        (&setup.capture.manifest, setup.options, &setup.capture.manifest.source);
    let digest = |value: Value| json!(checksum(value.to_string().as_bytes()));
    let arguments = setup.values.iter().map(|value| {
        let pointers: Vec<_> = value.pointers.iter().map(|it| (it.at, it.allocation, it.offset)).collect();
        json!([value.bytes, pointers])
    });
    let contents = manifest.allocations.iter().flat_map(|it| [&it.before].into_iter().chain(&it.after));
    let files =
        source.headers.iter().map(|it| &it.file).chain([&source.file]).chain(contents.map(|it| &it.file));
    let checksums: Vec<_> = files.map(|file| &file.blake3).collect();
    let comparisons = options.comparisons.iter().map(|(name, how)| match how {
        Comparison::Unordered => (name, "unordered"),
        Comparison::Ignore => (name, "ignore"),
        Comparison::As(dtype) => (name, dtype.numpy_name()),
    });
    let blocks =
        options.blocks.as_ref().map(|all| all.iter().map(|it| (it.start(), it.end())).collect::<Vec<_>>());
    let edited = options.source.as_ref().map(|_| digest(json!([setup.program.text, setup.program.headers])));
    BTreeMap::from([
        ("capture", digest(json!([manifest.kernel, source.defines, source.options, checksums]))),
        ("arguments", digest(arguments.collect())),
        ("source", json!(edited)),
        ("defines", json!(options.defines)),
        ("specialize", json!(options.specialized)),
        ("blocks", json!(blocks)),
        ("repeat", json!(options.repeat)),
        // As text, since a number need not read back with all its bits.
        ("tolerance", json!([options.relative, options.absolute].map(|it| it.map(|it| format!("{it:e}"))))),
        ("compare", json!(comparisons.collect::<Vec<_>>())),
        ("device", json!(device.info().name)),
        ("threads", json!((!device.is_gpu()).then(|| device.info().multiprocessors))),
    ])
}
