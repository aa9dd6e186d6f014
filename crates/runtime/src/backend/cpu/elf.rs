//! Reads the sections and symbols of a compiled library.

use std::ops::Range;

use libc::{Elf64_Ehdr, Elf64_Shdr, Elf64_Sym};

use crate::{Error, Result};

const SHT_SYMTAB: u32 = 2;
const SHT_DYNSYM: u32 = 11;

pub(super) struct Symbol<'a> {
    pub name: &'a str,
    /// Such as `STT_TLS`.
    pub kind: u8,
    pub size: usize,
}

pub(super) fn sections(image: &[u8]) -> Result<Vec<Elf64_Shdr>> {
    // SAFETY: both structs hold only integers.
    unsafe {
        let header: Elf64_Ehdr = read(image, 0)?;
        let section = |number| read(image, header.e_shoff as usize + number * size_of::<Elf64_Shdr>());
        (0..usize::from(header.e_shnum)).map(section).collect()
    }
}

/// Where a section lies in the image.
pub(super) fn bytes_of(section: &Elf64_Shdr) -> Range<usize> {
    section.sh_offset as usize..(section.sh_offset + section.sh_size) as usize
}

/// Those that it defines. An exported symbol comes twice.
pub(super) fn symbols(image: &[u8]) -> Result<Vec<Symbol<'_>>> {
    symbols_that(image, |symbol| symbol.st_shndx != 0)
}

/// The names that it uses and does not define.
pub(super) fn undefined_names(image: &[u8]) -> Result<Vec<&str>> {
    let symbols = symbols_that(image, |symbol| symbol.st_shndx == 0 && symbol.st_name != 0)?;
    Ok(symbols.iter().map(|symbol| symbol.name).collect())
}

fn symbols_that(image: &[u8], is_wanted: fn(&Elf64_Sym) -> bool) -> Result<Vec<Symbol<'_>>> {
    let (sections, mut symbols) = (sections(image)?, Vec::new());
    for table in sections.iter().filter(|section| matches!(section.sh_type, SHT_SYMTAB | SHT_DYNSYM)) {
        let names = sections
            .get(table.sh_link as usize)
            .and_then(|it| image.get(bytes_of(it)))
            .ok_or_else(not_a_library)?;
        for at in bytes_of(table).step_by(size_of::<Elf64_Sym>()) {
            // SAFETY: the struct holds only integers.
            let symbol: Elf64_Sym = unsafe { read(image, at) }?;
            let name = names
                .get(symbol.st_name as usize..)
                .and_then(|it| std::ffi::CStr::from_bytes_until_nul(it).ok());
            let name = name.and_then(|it| it.to_str().ok()).unwrap_or_default();
            let found = Symbol { name, kind: symbol.st_info & 0xf, size: symbol.st_size as usize };
            symbols.extend(is_wanted(&symbol).then_some(found));
        }
    }
    Ok(symbols)
}

/// # Safety
/// Any bytes must make a valid `T`.
unsafe fn read<T>(image: &[u8], at: usize) -> Result<T> {
    let bytes = image.get(at..at + size_of::<T>()).filter(|_| image.starts_with(b"\x7fELF\x02"));
    // SAFETY: there are enough bytes, and the caller vouches for the type.
    bytes.map(|bytes| unsafe { bytes.as_ptr().cast::<T>().read_unaligned() }).ok_or_else(not_a_library)
}

pub(super) fn not_a_library() -> Error {
    Error::Backend {
        call: "loading the module",
        reason: "the compiler did not make a 64-bit ELF library".into(),
    }
}
