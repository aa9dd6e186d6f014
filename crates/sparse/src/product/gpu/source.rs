//! Rendering and compiling kernels, once for each plan and for the plans that come from it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use kernsmith_array::DynArray;
use kernsmith_runtime::internal::outside_capture;
use kernsmith_runtime::{DType, Device, Module, Source, Template};
use serde_json::Value;

use crate::Result;
use crate::matrix::scalar::is_single;

/// Renders `text` after the arithmetic for `dtype`, as one source that stands alone.
pub(crate) fn render(name: &str, text: &str, dtype: DType, mut context: Value) -> Result<Source> {
    context["scalar"] = dtype.cuda_name().into();
    context["real"] = if is_single(dtype) { "float" } else { "double" }.into();
    context["complex"] = dtype.is_complex().into();
    Ok(Template::new(name, [include_str!("kernels/scalar.cuh.j2"), text].concat())?.render(context)?)
}

/// The code for matrices of one element type on one device. Clones share what they have compiled.
#[derive(Clone)]
pub(crate) struct Kernels {
    pub device: Device,
    pub dtype: DType,
    modules: Arc<Mutex<HashMap<String, Module>>>,
}

impl Kernels {
    pub fn new(device: &Device, dtype: DType) -> Self {
        Self { device: device.clone(), dtype, modules: Arc::default() }
    }

    /// Code that computes with the element type.
    pub(super) fn arithmetic(&self, name: &str, text: &str, context: Value) -> Result<Module> {
        self.module(format!("{name} {context}"), || render(name, text, self.dtype, context))
    }

    /// A layout's product, with values that are stored as `item`s: themselves, or one-byte codes.
    pub(super) fn product(&self, name: &str, text: &str, item: DType, mut context: Value) -> Result<Module> {
        context["dictionary"] = (item != self.dtype).into();
        self.arithmetic(name, &[include_str!("kernels/product.cuh.j2"), text].concat(), context)
    }

    /// Code that plans, which is the same for every element type.
    pub(super) fn planning(&self, name: &str, text: &str, context: Value) -> Result<Module> {
        let text = [include_str!("kernels/counting.cuh"), text].concat();
        self.module(format!("{name} {context}"), || Ok(Template::new(name, text)?.render(context)?))
    }

    pub(super) fn zeros(&self, dtype: DType, len: usize) -> Result<DynArray> {
        Ok(DynArray::zeros(&self.device, dtype, len)?)
    }

    /// # Safety
    /// No element may be read before it is written.
    pub(super) unsafe fn blank(&self, dtype: DType, len: usize) -> Result<DynArray> {
        // SAFETY: the caller writes each element before it is read.
        Ok(unsafe { DynArray::uninitialized(&self.device, dtype, len) }?)
    }

    /// The bytes of `numbers` as an array of `dtype`.
    pub fn upload<T: bytemuck::Pod>(&self, dtype: DType, numbers: &[T]) -> Result<DynArray> {
        let layout = kernsmith_array::Layout::row_major(size_of_val(numbers) / dtype.size())?;
        let buffer = kernsmith_runtime::Buffer::from_slice(&self.device, numbers)?;
        Ok(DynArray::from_buffer(buffer, dtype, layout)?)
    }

    /// Fills `cell` on first use. That runs at once, even while a graph is recorded.
    pub fn lazily<'a, T>(&self, cell: &'a OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&'a T> {
        if let Some(made) = cell.get() {
            return Ok(made);
        }
        let made = outside_capture(&self.device, make)?;
        Ok(cell.get_or_init(|| made))
    }

    fn module(&self, key: String, source: impl FnOnce() -> Result<Source>) -> Result<Module> {
        let mut modules = self.modules.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(module) = modules.get(&key) {
            return Ok(module.clone());
        }
        let module = self.device.compile(source()?)?;
        modules.insert(key, module.clone());
        Ok(module)
    }
}
