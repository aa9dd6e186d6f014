//! Checks that a manifest is consistent, so that later code can trust its indices and sizes.

use kernsmith_runtime::DType;
use kernsmith_runtime::internal::capture::manifest::{
    ALIGNMENT, Manifest, Outcome, Pointer, StoredFile, Value,
};
use kernsmith_runtime::internal::capture::program::names_a_file;

/// The error is what is wrong. `check_file` is given every file that the manifest names.
pub(crate) fn manifest(
    manifest: &Manifest,
    check_file: impl Fn(&StoredFile) -> Result<(), String>,
) -> Result<(), String> {
    let require = |holds: bool, otherwise: String| if holds { Ok(()) } else { Err(otherwise) };
    require(manifest.version > 0, "there is no format version 0".into())?;
    require(!manifest.kernel.contains(['\n', '\r', ';']), "its kernel's name is no C++ name".into())?;
    shape(manifest.grid, manifest.block, manifest.shared_bytes)?;
    for file in manifest.source.headers.iter().map(|header| &header.file).chain([&manifest.source.file]) {
        check_file(file)?;
        let is_plain = file.path.chars().all(|it| it.is_ascii_alphanumeric() || "._-/".contains(it));
        require(is_plain, format!("`{}` is not a plain name for a source file", file.path))?;
    }
    for option in &manifest.source.options {
        require(!names_a_file(option), format!("the option `{option}` points outside its folder"))?;
    }

    let size_of = |number: usize| manifest.allocations.get(number).map(|it| it.before.file.bytes);
    let target = |allocation, offset| {
        let is_inside = size_of(allocation).is_some_and(|bytes| offset <= bytes);
        require(
            is_inside,
            format!("a pointer leads to byte {offset} of allocation {allocation}, which does not exist"),
        )
    };
    let pointers = |pointers: &[Pointer], bytes: u64| {
        pointers.iter().try_for_each(|&Pointer { at, allocation, offset }| {
            require(at.saturating_add(8) <= bytes, format!("a pointer lies at byte {at} of {bytes}"))?;
            target(allocation, offset)
        })
    };
    let dtype = |name: &Option<String>| {
        name.as_deref().map(str::parse::<DType>).transpose().map_err(|it| it.to_string())
    };
    for (number, allocation) in manifest.allocations.iter().enumerate() {
        let bytes = allocation.before.file.bytes;
        dtype(&allocation.dtype)?;
        let is_sound = allocation.skew < ALIGNMENT
            && allocation.after.is_some() == (manifest.outcome == Outcome::Finished);
        require(is_sound, format!("allocation {number} has a wrong skew, or contradicts the outcome"))?;
        for contents in allocation.after.iter().chain([&allocation.before]) {
            check_file(&contents.file)?;
            require(contents.file.bytes == bytes, format!("allocation {number} has two sizes"))?;
            pointers(&contents.pointers, bytes)?;
        }
    }
    for (index, argument) in manifest.arguments.iter().enumerate() {
        let dtype = dtype(&argument.dtype)?;
        match &argument.value {
            Value::Pointer { allocation, offset, .. } => target(*allocation, *offset)?,
            Value::Null => {}
            Value::Value { hex, pointers: inner } => {
                let bytes = from_hex(hex)
                    .filter(|it| !it.is_empty() && dtype.is_none_or(|dtype| dtype.size() == it.len()));
                pointers(
                    inner,
                    bytes.ok_or(format!("the value of arg{index} does not fit its type"))?.len() as u64,
                )?;
            }
        }
    }
    Ok(())
}

/// CUDA's limits, which the exported program relies on.
pub(crate) fn shape(grid: [u32; 3], block: [u32; 3], shared_bytes: usize) -> Result<(), String> {
    let threads = block.iter().fold(1u64, |count, &extent| count.saturating_mul(extent.into()));
    if !(1..=1024).contains(&threads) {
        Err(format!("a block of {block:?} has {threads} threads, where CUDA takes 1 to 1024"))
    } else if grid[0] > i32::MAX as u32 || grid[1].max(grid[2]) > 65535 {
        Err(format!("a grid of {grid:?} is past CUDA's limit"))
    } else if shared_bytes > 240 << 10 {
        Err(format!("{shared_bytes} bytes of shared memory are more than a GPU has"))
    } else {
        Ok(())
    }
}

pub(crate) fn from_hex(hex: &str) -> Option<Vec<u8>> {
    let digit = |symbol: u8| (symbol as char).to_digit(16);
    hex.as_bytes().chunks(2).map(|pair| Some((digit(pair[0])? * 16 + digit(*pair.get(1)?)?) as u8)).collect()
}
