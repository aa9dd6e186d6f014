//! NumPy's .npy files as arrays.

use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use kernsmith::{Buffer, Device, DynArray, Layout};
use kernsmith_support::file::write_whole;
use npyz::{Endianness, WriteOptions, WriterBuilder};

use super::Content;
use super::npy_header::{Header, TYPE_NAMES};

/// Reads a file of either order and either byte order as a row-major array.
pub(super) fn parse(mut stream: impl Read, device: &Device) -> Result<Content> {
    let Header { dtype, tick, is_long, is_swapped, is_column_major, shape } = Header::read(&mut stream)?;
    let layout = if is_column_major { Layout::column_major(shape)? } else { Layout::row_major(shape)? };
    let widening = 1 + usize::from(is_long);
    let promised = layout.len() as u128 * (dtype.size() * widening) as u128;
    // Memory grows only with what the file really holds.
    let mut data = Vec::new();
    stream.by_ref().take(promised.try_into().unwrap_or(u64::MAX)).read_to_end(&mut data)?;
    let found = data.len() as u128 + u128::from(io::copy(&mut stream, &mut io::sink())?);
    ensure!(promised == found, "its header promises {promised} bytes of data, but it has {found}");
    if is_swapped {
        // The alignment is the size of one number, or of each part of a complex one.
        data.chunks_exact_mut(dtype.align() * widening).for_each(<[u8]>::reverse);
    }
    if is_long {
        let rounded = data.chunks_exact(16).map(round_long).collect::<Result<Vec<_>>>()?;
        data = kernsmith::bytemuck::cast_slice(&rounded).to_vec();
        crate::output::note("note: the long doubles are rounded to 64 bits");
    }
    let array = match layout.is_contiguous() {
        true => DynArray::from_buffer(Buffer::from_slice(device, &data)?, dtype, layout)?,
        false => DynArray::from_buffer(Buffer::from_slice(&Device::cpu()?, &data)?, dtype, layout)?
            .copy_to(device)?,
    };
    Ok(match tick {
        Some((count, unit)) => Content::Times(array, count, unit),
        None => Content::Numbers(array),
    })
}

/// Rounds a long double of x86: 64 bits of significand, 15 of exponent, a sign, and padding.
fn round_long(bytes: &[u8]) -> Result<f64> {
    let bits: u128 = kernsmith::bytemuck::pod_read_unaligned(bytes);
    let (significand, exponent) = (bits as u64, (bits >> 64) as i32 & 0x7fff);
    ensure!(
        (exponent == 0) == (significand >> 63 == 0),
        "its long doubles are not those of x86; round them with `astype` where they were made"
    );
    let size = match exponent {
        0x7fff if significand << 1 == 0 => f64::INFINITY,
        0x7fff => f64::NAN,
        _ => {
            // The whole power of two may be out of range where the result is not.
            let power = (exponent - 16383 - 63).clamp(-2000, 2000);
            let size = significand as f64 * 2f64.powi(power / 2) * 2f64.powi(power - power / 2);
            ensure!(size.is_finite(), "it has a long double that is too large for 64 bits");
            size
        }
    };
    Ok(if bits >> 79 & 1 == 1 { -size } else { size })
}

/// Writes `array` in C order. A file at `path`, or behind a link there, gets all of it or stays as it was.
pub fn write(path: &Path, array: &DynArray) -> Result<()> {
    let attempt = || -> Result<()> {
        let (_, names) = TYPE_NAMES
            .into_iter()
            .find(|(dtype, _)| *dtype == array.dtype())
            .context("NumPy has no such type")?;
        let dtype = npyz::DType::Plain(format!("{}{}", Endianness::of_machine().to_str(), names[0]).parse()?);
        let shape: Vec<_> = array.shape().iter().map(|&extent| extent as u64).collect();
        let bytes = array.to_bytes()?;
        Ok(write_whole(path, |mut out| {
            WriteOptions::new_header_only()
                .dtype(dtype)
                .shape(&shape)
                .writer(&mut out)
                .write_header_only()?;
            out.write_all(&bytes)
        })?)
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}
