//! Compiled CUDA C++, loaded on a device: its kernels and its global variables.

mod compile;
mod host;

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

pub use compile::{Cubin, compile_for};
pub use host::HostLibrary;

use crate::backend::Code;
use crate::compile::Compiled;
use crate::compile::source::lexer::tokenize;
use crate::{
    Buffer, DType, Device, Diagnostic, Element, Error, Kernel, Lender, Param, Result, Signature, Source,
};

/// A compiled source on a device. Clones share it, and its kernels keep it loaded.
///
/// Unloading, when the last of them is dropped, waits for the device.
#[derive(Clone)]
pub struct Module(Arc<Shared>);

struct Shared {
    device: Device,
    compiled: Compiled,
    code: Code,
    /// Held during each safe read or write of a global.
    globals: Mutex<()>,
}

impl Module {
    pub(crate) fn load(device: &Device, compiled: Compiled) -> Result<Self> {
        let code = device.backend().load(&compiled.artifact)?;
        Ok(Self(Arc::new(Shared { device: device.clone(), compiled, code, globals: Mutex::new(()) })))
    }

    /// The kernel that the source calls `name`: `axpy`, `blas::axpy`, or an export such as `scale<double>`.
    ///
    /// It fails for one that has a [`refusal`](Self::refusal).
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let info = self.find("kernel", name, &self.0.compiled.artifact.kernels, |kernel| &kernel.name)?;
        if let Some(refusal) = &info.refusal {
            return Err(self.0.compiled.unit.refusal_error(refusal));
        }
        let function = self.0.code.function(info)?;
        Ok(Kernel::new(self.clone(), Signature::of(info), function))
    }

    /// Like [`kernel`](Self::kernel), but fails unless its parameters are those of `signature`.
    ///
    /// The form is MXNet's: `"const float *x, float *y, float alpha"`, each part `[const] TYPE [*] [name]`.
    pub fn kernel_with_signature(&self, name: &str, signature: &str) -> Result<Kernel> {
        let kernel = self.kernel(name)?;
        kernel.signature().verify(signature)?;
        Ok(kernel)
    }

    /// The `__device__` or `__constant__` variable `name`.
    pub fn global(&self, name: &str) -> Result<Global> {
        let info = self.find("global", name, &self.0.compiled.artifact.globals, |global| &global.name)?;
        let address = self.0.code.global(info)?;
        Ok(Global { module: self.clone(), name: info.name.clone(), address, pointer: info.pointer.clone() })
    }

    /// The names and parameters of its kernels.
    pub fn signatures(&self) -> Vec<Signature> {
        self.0.compiled.signatures()
    }

    /// The registers, shared memory and units of the kernel that [`signatures`](Self::signatures) calls `kernel`,
    /// or `None` on the CPU.
    pub fn usage(&self, kernel: &str) -> Option<crate::Usage> {
        self.0.compiled.usage(kernel)
    }

    /// Why this device cannot run the kernel that [`signatures`](Self::signatures) calls `kernel`, or `None` if it can.
    pub fn refusal(&self, kernel: &str) -> Option<String> {
        self.0.compiled.refusal(kernel)
    }

    /// The compiler's warnings, which are kept with the cached code.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        self.0.compiled.warnings()
    }

    /// What was compiled, such as the text that a [`Template`](crate::Template) wrote.
    pub fn source(&self) -> &Source {
        &self.0.compiled.unit.source
    }

    /// The PTX of a module on a GPU, to read. If it came from the cache, this compiles it again.
    pub fn ptx(&self) -> Result<String> {
        if !self.device().is_gpu() {
            let reason = "a module on the CPU has none; `compile_for` gives a GPU's without one".into();
            return Err(Error::Unsupported { operation: "read the PTX", reason });
        }
        self.0.compiled.ptx(|cache, unit| self.device().backend().compile(cache, unit))
    }

    /// Whether it came from the disk cache.
    pub fn was_cached(&self) -> bool {
        self.0.compiled.was_cached
    }

    /// The device that it is loaded on.
    #[inline]
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    pub(crate) fn compiled(&self) -> &Compiled {
        &self.0.compiled
    }

    /// Names match whatever their spacing.
    fn find<'a, T>(
        &self,
        what: &'static str,
        name: &str,
        items: &'a [T],
        name_of: fn(&T) -> &str,
    ) -> Result<&'a T> {
        let words = |name| tokenize(name).into_iter().map(|token| token.text);
        let exact = items.iter().find(|item| name_of(item) == name);
        exact.or_else(|| items.iter().find(|item| words(name_of(item)).eq(words(name)))).ok_or_else(|| {
            let known: Vec<_> = items.iter().map(|item| format!("`{}`", name_of(item))).collect();
            let mut help =
                if known.is_empty() { "it has none".into() } else { format!("it has {}", known.join(", ")) };
            if what == "kernel" && (name.contains('<') || self.source().text().contains("template")) {
                help += "; an instance of a template must be exported when compiling, such as `scale<float>`";
            }
            Error::UnknownName { what, name: name.to_owned(), module: self.source().name().to_owned(), help }
        })
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Module({} on {})", self.source().name(), self.device().id())
    }
}

/// A `__device__` or `__constant__` variable of a [`Module`].
///
/// Any kernel of the module may be using it, so reading and writing first wait for the whole device.
#[derive(Clone, Debug)]
pub struct Global {
    module: Module,
    name: String,
    address: u64,
    pointer: Param,
}

impl Global {
    /// The size of the whole variable in bytes.
    pub fn size(&self) -> usize {
        self.pointer.target_size
    }

    /// The type of the variable or of its elements, unless that is a struct.
    pub fn dtype(&self) -> Option<DType> {
        self.pointer.dtype()
    }

    /// Sets the variable, or the start of it if it is a longer array.
    pub fn write<T: Element>(&self, values: &[T]) -> Result<()> {
        self.expect(T::DTYPE, "write a global")?;
        self.write_bytes(bytemuck::cast_slice(values))
    }

    /// The variable's elements, of which a scalar has one.
    pub fn read<T: Element>(&self) -> Result<Vec<T>> {
        self.expect(T::DTYPE, "read a global")?;
        let mut values = vec![T::zeroed(); self.size() / size_of::<T>()];
        self.access(|buffer| buffer.read_elements(0, &mut values))?;
        Ok(values)
    }

    /// Like [`write`](Self::write) for structs: `bytes` must be a whole number of them.
    pub fn write_bytes(&self, bytes: &[u8]) -> Result<()> {
        let (operation, element) = ("write a global", self.pointer.element_size);
        if self.pointer.is_const {
            return Err(Error::Unsupported { operation, reason: format!("`{}` is const", self.name) });
        }
        if bytes.len() > self.size() || bytes.len().checked_rem(element) != Some(0) {
            let expected = format!(
                "whole elements of {element} bytes, up to the {} bytes of `{}`",
                self.size(),
                self.name
            );
            return Err(Error::Mismatch { operation, expected, found: format!("{} bytes", bytes.len()) });
        }
        self.access(|buffer| buffer.write(0, bytes))
    }

    /// The variable's bytes.
    pub fn read_bytes(&self) -> Result<Vec<u8>> {
        self.access(|buffer| buffer.to_vec())
    }

    pub(crate) fn address(&self) -> u64 {
        self.address
    }

    fn expect(&self, dtype: DType, operation: &'static str) -> Result<()> {
        if self.pointer.element_dtypes().contains(&dtype) {
            return Ok(());
        }
        let expected = format!("`{}`, the type of `{}`", self.pointer.element_name, self.name);
        Err(Error::Mismatch { operation, expected, found: dtype.to_string() })
    }

    fn access<R>(&self, work: impl FnOnce(&mut Buffer) -> Result<R>) -> Result<R> {
        let _lock = self.module.0.globals.lock().unwrap_or_else(PoisonError::into_inner);
        let device = self.module.device();
        device.synchronize()?;
        // SAFETY: the module keeps the variable alive, the lock keeps out other accesses, and a launch that uses
        // it at the same time breaks the contract of `Kernel::launch`.
        work(&mut unsafe { Buffer::from_raw(device, self.address, self.size(), Lender::new()) }?)
    }
}
