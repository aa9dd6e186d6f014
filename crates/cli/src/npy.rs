//! NumPy's .npy files as arrays.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use kernsmith::{Buffer, DType, Device, DynArray, Layout};
use kernsmith_support::file::write_whole;
use npyz::{Endianness, NpyHeader, Order, WriteOptions, WriterBuilder};

/// How every file starts.
pub const MAGIC: &[u8] = b"\x93NUMPY";

/// NumPy has no bfloat16; `ml_dtypes` and JAX save it as two opaque bytes.
const TYPE_CODES: [(DType, &str); 15] = [
    (DType::Bool, "b1"),
    (DType::I8, "i1"),
    (DType::I16, "i2"),
    (DType::I32, "i4"),
    (DType::I64, "i8"),
    (DType::U8, "u1"),
    (DType::U16, "u2"),
    (DType::U32, "u4"),
    (DType::U64, "u8"),
    (DType::F16, "f2"),
    (DType::BF16, "V2"),
    (DType::F32, "f4"),
    (DType::F64, "f8"),
    (DType::C64, "c8"),
    (DType::C128, "c16"),
];

/// Reads a file of either order and either byte order as a row-major array.
pub fn read(path: &Path, device: &Device) -> Result<DynArray> {
    let attempt = || parse(std::fs::read(path)?, device);
    attempt().with_context(|| format!("cannot read {}", path.display()))
}

/// Like [`read`], from the bytes of a file.
pub fn parse(mut file: Vec<u8>, device: &Device) -> Result<DynArray> {
    ensure!(file.starts_with(MAGIC), "it is not a .npy file; save one array with `numpy.save`");
    let mut rest = &file[..];
    let header = NpyHeader::from_reader(&mut rest).context("its header is damaged")?;
    let data_start = file.len() - rest.len();
    let data = &mut file[data_start..];

    let unsupported =
        || format!("its elements are {}, which is not a kind of number", header.dtype().descr());
    let npyz::DType::Plain(code) = header.dtype() else { bail!(unsupported()) };
    let (dtype, _) =
        TYPE_CODES.into_iter().find(|(_, name)| code.to_string()[1..] == **name).with_context(unsupported)?;
    let shape: Vec<_> = header.shape().iter().map(|&extent| extent as usize).collect();
    let layout = match header.order() {
        Order::C => Layout::row_major(shape)?,
        Order::Fortran => Layout::column_major(shape)?,
    };
    let promised = layout.len() as u128 * dtype.size() as u128;
    ensure!(
        promised == data.len() as u128,
        "its header promises {promised} bytes of data, but it has {}",
        data.len()
    );
    if ![Endianness::of_machine(), Endianness::Irrelevant].contains(&code.endianness()) {
        // The alignment is the size of one number, or of each part of a complex one.
        data.chunks_exact_mut(dtype.align()).for_each(<[u8]>::reverse);
    }
    if layout.is_contiguous() {
        return Ok(DynArray::from_buffer(Buffer::from_slice(device, data)?, dtype, layout)?);
    }
    Ok(DynArray::from_buffer(Buffer::from_slice(&Device::cpu()?, data)?, dtype, layout)?.copy_to(device)?)
}

/// Writes `array` in C order. A file at `path`, or behind a link there, gets all of it or stays as it was.
pub fn write(path: &Path, array: &DynArray) -> Result<()> {
    let attempt = || -> Result<()> {
        let (_, code) = TYPE_CODES
            .into_iter()
            .find(|(dtype, _)| *dtype == array.dtype())
            .context("NumPy has no such type")?;
        let dtype = npyz::DType::Plain(format!("{}{code}", Endianness::of_machine().to_str()).parse()?);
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
