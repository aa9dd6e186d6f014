//! Writes a capture: all of it but the outputs before the launch, and those after it.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use kernsmith_support::draft::Draft;
use kernsmith_support::file::write_whole;

use super::manifest::{self, Allocation, Argument, Contents, MadeBy, Manifest, Outcome, StoredFile, Value};
use super::reach::{Reach, component};
use super::{CaptureOptions, Launch, program};
use crate::compile::signature::bare_name;
use crate::stream::graph::Step;
use crate::{DType, Dim3, Error, Result};

pub(super) struct Writer {
    folder: PathBuf,
    manifest: Manifest,
    reach: Reach,
}

impl Writer {
    /// Saves the inputs. The folder appears whole or not at all.
    ///
    /// # Safety
    /// The memory that the launch reaches must be valid.
    pub unsafe fn begin(launch: &Launch, options: &CaptureOptions) -> Result<Self> {
        let (kernel, device) = (launch.kernel, launch.kernel.device());
        let mut reach = Reach::new(launch)?;
        let arguments = describe_arguments(launch, &mut reach)?;
        reach.add_globals();
        check_size(launch, &reach, options.max_bytes)?;

        let parent = &options.folder;
        let draft = fs::create_dir_all(parent).and_then(|()| Draft::new_in(parent));
        let draft = draft.map_err(Error::io("save a capture in", parent))?;
        // Kernels on other streams may be writing a global, or memory that only a struct points to.
        device.synchronize()?;
        let mut allocations = Vec::new();
        while let Some(region) = reach.regions.get(allocations.len()).cloned() {
            // SAFETY: the launch reaches this region, so the caller keeps it valid.
            let bytes = unsafe { download(launch, &region.addresses) }?;
            let start = region.addresses.start;
            let pointers =
                if region.dtype.is_none() { reach.pointers_in(&bytes, start, true) } else { Vec::new() };
            check_size(launch, &reach, options.max_bytes)?;
            let file = store(draft.path(), format!("data/{}.before", allocations.len()), &bytes)?;
            allocations.push(Allocation {
                global: region.global,
                dtype: dtype_name(region.dtype),
                skew: start % manifest::ALIGNMENT,
                before: Contents { file, pointers },
                after: None,
            });
        }
        let extents = |Dim3 { x, y, z }| [x, y, z];
        let manifest = Manifest {
            format: manifest::FORMAT.into(),
            version: manifest::version_for(launch.grid.is_cooperative),
            made_by: MadeBy {
                kernsmith: env!("CARGO_PKG_VERSION").into(),
                device: device.id().to_string(),
                device_name: device.info().name.clone(),
            },
            kernel: kernel.signature().name().into(),
            source: program::store(kernel.module().compiled(), |path, text| {
                store(draft.path(), path, text.as_bytes())
            })?,
            grid: extents(launch.grid.blocks),
            block: extents(launch.grid.threads),
            shared_bytes: launch.grid.shared_bytes,
            cooperative: launch.grid.is_cooperative,
            arguments,
            allocations,
            outcome: Outcome::Unfinished,
        };
        store_manifest(draft.path(), &manifest)?;
        let folder = publish(draft.path(), parent, &manifest.kernel)?;
        Ok(Self { folder, manifest, reach })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Adds the outputs, or the error. Until the manifest is replaced, the capture stands as unfinished.
    ///
    /// # Safety
    /// As for [`begin`](Self::begin).
    pub unsafe fn finish(mut self, launch: &Launch, outcome: &Result<()>) -> Result<()> {
        if let Err(error) = outcome {
            self.manifest.outcome = Outcome::Failed { error: error.to_string() };
            return store_manifest(&self.folder, &self.manifest);
        }
        for (number, allocation) in self.manifest.allocations.iter_mut().enumerate() {
            let region = self.reach.regions[number].clone();
            // SAFETY: the launch reaches this region, so the caller keeps it valid.
            let bytes = unsafe { download(launch, &region.addresses) }?;
            allocation.after = Some(if manifest::checksum(&bytes) == allocation.before.file.blake3 {
                allocation.before.clone()
            } else {
                let searched = if region.dtype.is_none() { &bytes[..] } else { &[] };
                let pointers = self.reach.pointers_in(searched, region.addresses.start, false);
                Contents { file: store(&self.folder, format!("data/{number}.after"), &bytes)?, pointers }
            });
        }
        self.manifest.outcome = Outcome::Finished;
        store_manifest(&self.folder, &self.manifest)
    }
}

fn describe_arguments(launch: &Launch, reach: &mut Reach) -> Result<Vec<Argument>> {
    let signature = launch.kernel.signature();
    let mut names = launch.kernel.parameter_names().into_iter();
    let mut arguments = Vec::new();
    for (index, (param, bytes)) in
        signature.params().iter().zip(launch.kernel.unpack(launch.args)).enumerate()
    {
        let dtype = if param.is_pointer() { component(param) } else { param.dtype() };
        let address = param.is_pointer().then(|| bytemuck::pod_read_unaligned(bytes));
        let passed = launch.extents.iter().filter_map(|extent| extent.passed.as_ref());
        let passed =
            passed.filter(|it| Some(it.start) == address).map(|it| it.end.saturating_sub(it.start)).max();
        let value = match address {
            Some(0) => Value::Null,
            Some(address) => {
                let (allocation, offset) = reach.locate(address).ok_or_else(|| {
                    let why =
                        "is a bare address, so its length is not known; wrap it with `Buffer::from_raw`";
                    refusal(launch, format!("argument {} {why}", index + 1))
                })?;
                let region = &mut reach.regions[allocation];
                region.dtype = region.dtype.or(dtype);
                Value::Pointer { allocation, offset, writable: param.is_output() }
            }
            None => Value::Value {
                hex: bytes.iter().map(|byte| format!("{byte:02x}")).collect(),
                pointers: if component(param).is_none() {
                    reach.pointers_in(bytes, 0, true)
                } else {
                    Vec::new()
                },
            },
        };
        let (name, type_name) = (names.next().flatten(), param.type_name().into());
        arguments.push(Argument { name, type_name, dtype: dtype_name(dtype), bytes: passed, value });
    }
    Ok(arguments)
}

fn dtype_name(dtype: Option<DType>) -> Option<String> {
    dtype.map(|dtype| dtype.numpy_name().into())
}

fn check_size(launch: &Launch, reach: &Reach, limit: u64) -> Result<()> {
    let bytes: u64 = reach.regions.iter().map(|region| region.addresses.end - region.addresses.start).sum();
    if bytes <= limit {
        return Ok(());
    }
    let help = "raise KERNSMITH_CAPTURE_MAX_BYTES or `max_bytes`";
    Err(refusal(launch, format!("it reaches {bytes} bytes, past the limit of {limit}; {help}")))
}

fn refusal(launch: &Launch, reason: String) -> Error {
    let reason = format!("`{}`: {reason}", launch.kernel.signature().name());
    Error::Unsupported { operation: "capture a launch", reason }
}

/// # Safety
/// `addresses` must be valid on the launch's device.
unsafe fn download(launch: &Launch, addresses: &std::ops::Range<u64>) -> Result<Vec<u8>> {
    let bytes = (addresses.end - addresses.start) as usize;
    let mut copy: Vec<u8> =
        bytemuck::try_zeroed_vec(bytes).map_err(|()| Error::OutOfMemory { device: "cpu".into(), bytes })?;
    let step = Step::Copy { to: copy.as_mut_ptr() as u64, from: addresses.start, bytes };
    // SAFETY: the caller keeps `addresses` valid, and the copy ends before its target is used.
    unsafe { step.submit(launch.stream, &[]) }?;
    launch.stream.synchronize().map(|()| copy)
}

/// Writes through to the disk, since a kernel can take the whole machine down.
fn store(folder: &Path, path: String, bytes: &[u8]) -> Result<StoredFile> {
    let place = folder.join(&path);
    let write = || {
        fs::create_dir_all(place.parent().unwrap_or(folder))?;
        write_whole(&place, |out| out.write_all(bytes))
    };
    write().map_err(Error::io("write", &place))?;
    Ok(StoredFile { path, bytes: bytes.len() as u64, blake3: manifest::checksum(bytes) })
}

fn store_manifest(folder: &Path, manifest: &Manifest) -> Result<()> {
    let place = folder.join(manifest::FILE_NAME);
    let text =
        serde_json::to_string_pretty(manifest).map_err(|cause| Error::io("write", &place)(cause.into()))?;
    write_whole(&place, |out| writeln!(out, "{text}")).map_err(Error::io("write", &place))
}

/// Renames `draft` to the next free `NNNN-kernel`. A rename never replaces a folder that holds something.
fn publish(draft: &Path, parent: &Path, kernel: &str) -> Result<PathBuf> {
    let number_of = |entry: fs::DirEntry| entry.file_name().to_str()?.split_once('-')?.0.parse::<u32>().ok();
    let entries = fs::read_dir(parent).map_err(Error::io("list", parent))?;
    let mut number = entries.flatten().filter_map(number_of).max().map_or(0, u64::from);
    let name: String =
        bare_name(kernel).chars().filter(|it| it.is_alphanumeric() || *it == '_').take(48).collect();
    loop {
        number += 1;
        let folder = parent.join(format!("{number:04}-{name}"));
        match fs::rename(draft, &folder) {
            Err(cause) if matches!(cause.kind(), ErrorKind::DirectoryNotEmpty | ErrorKind::AlreadyExists) => {
            }
            outcome => return outcome.map_err(Error::io("save a capture as", &folder)).map(|()| folder),
        }
    }
}
