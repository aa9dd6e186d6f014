//! Takes from a library what the loader would run, so that loading it runs none of its code.

use std::ffi::{c_char, c_int, c_void};

use super::elf;
use crate::{Error, Result};

const SHT_DYNAMIC: u32 = 6;
const STT_GNU_IFUNC: u8 = 10;

const DT_INIT: u64 = 12;
const DT_FINI: u64 = 13;
const DT_INIT_ARRAY: u64 = 25;
const DT_FINI_ARRAY: u64 = 26;
const DT_INIT_ARRAYSZ: u64 = 27;
const DT_FINI_ARRAYSZ: u64 = 28;
const DT_PREINIT_ARRAY: u64 = 32;
/// A tag that the loader ignores.
const DT_CHECKSUM: u64 = 0x6fff_fdf8;

/// A single function and a table of them, as offsets from where the library is loaded. Zero stands for none.
#[derive(Default)]
struct Functions {
    single: usize,
    table: usize,
    table_bytes: usize,
}

impl Functions {
    /// # Safety
    /// The library must be loaded at `base`.
    unsafe fn addresses(&self, base: usize) -> Vec<*const c_void> {
        let table = (base + self.table) as *const *const c_void;
        // SAFETY: the library's dynamic section says that the table lies there.
        let listed = (0..self.table_bytes / size_of::<usize>()).map(|at| unsafe { table.add(at).read() });
        (self.single != 0)
            .then_some((base + self.single) as *const c_void)
            .into_iter()
            .chain(listed)
            .collect()
    }
}

/// A library's initialisers and finalisers.
#[derive(Default)]
pub(super) struct Startup {
    initializers: Functions,
    finalizers: Functions,
}

impl Startup {
    /// Hides them from the loader. Fails if the library has an indirect function, which loading must resolve.
    pub fn take_from(image: &mut [u8]) -> Result<Self> {
        let mut startup = Self::default();
        if elf::symbols(image)?.iter().any(|symbol| symbol.kind == STT_GNU_IFUNC) {
            let reason = "it has an `ifunc` or `target_clones` function, which loading would run";
            return Err(Error::Unsupported { operation: "load a module", reason: reason.into() });
        }
        for section in elf::sections(image)?.iter().filter(|section| section.sh_type == SHT_DYNAMIC) {
            startup.take_entries(image.get_mut(elf::bytes_of(section)).ok_or_else(elf::not_a_library)?);
        }
        Ok(startup)
    }

    fn take_entries(&mut self, dynamic_section: &mut [u8]) {
        for entry in dynamic_section.chunks_exact_mut(16) {
            let [tag, value]: [u64; 2] = bytemuck::pod_read_unaligned(entry);
            let value = value as usize;
            match tag {
                DT_INIT => self.initializers.single = value,
                DT_INIT_ARRAY => self.initializers.table = value,
                DT_INIT_ARRAYSZ => self.initializers.table_bytes = value,
                DT_FINI => self.finalizers.single = value,
                DT_FINI_ARRAY => self.finalizers.table = value,
                DT_FINI_ARRAYSZ => self.finalizers.table_bytes = value,
                DT_PREINIT_ARRAY => {}
                _ => continue,
            }
            entry[..8].copy_from_slice(&DT_CHECKSUM.to_ne_bytes());
        }
    }

    /// # Safety
    /// The library must be loaded at `base` and not yet initialised, and its initialisers must be sound.
    pub unsafe fn initialize(&self, base: usize) {
        type Initializer = unsafe extern "C" fn(c_int, *const *const c_char, *const *const c_char);
        let empty = [std::ptr::null()];
        // SAFETY: the loader calls these in this order, with the arguments of `main`.
        unsafe {
            for address in self.initializers.addresses(base) {
                std::mem::transmute::<*const c_void, Initializer>(address)(0, empty.as_ptr(), empty.as_ptr());
            }
        }
    }

    /// # Safety
    /// The library must be loaded at `base`, initialised, and not used again. Its finalisers must be sound.
    pub unsafe fn finalize(&self, base: usize) {
        // SAFETY: the loader calls these in this order, without arguments.
        unsafe {
            for address in self.finalizers.addresses(base).into_iter().rev() {
                std::mem::transmute::<*const c_void, unsafe extern "C" fn()>(address)();
            }
        }
    }
}
