//! The CPU back end: the host's C++ compiler, and CUDA's execution model on a thread pool.

use std::ffi::c_void;
use std::path::Path;

use crate::artifact::{Artifact, GlobalInfo, KernelInfo};
use crate::source::Unit;
use crate::{Dim3, Error, Result};

fn unavailable<T>() -> Result<T> {
    Err(Error::Unsupported { operation: "compile for the CPU", reason: "it is not built yet".into() })
}

pub(crate) enum HostCompiler {}

impl HostCompiler {
    pub fn find() -> Result<Self> {
        unavailable()
    }
    pub fn path(&self) -> &Path {
        match *self {}
    }
    pub fn version(&self) -> Result<String> {
        match *self {}
    }
    pub fn identity(&self) -> String {
        match *self {}
    }
    pub fn compile_cuda(&self, _: &Unit) -> Result<Artifact> {
        match *self {}
    }
    pub fn compile_host(&self, _: &Unit) -> Result<Artifact> {
        match *self {}
    }
}

pub(crate) struct Library;

impl Library {
    pub fn load(_: &[u8]) -> Result<Self> {
        unavailable()
    }
    pub fn symbol(&self, _: &str) -> Option<*mut c_void> {
        None
    }
}

pub(crate) struct Module;

impl Module {
    pub fn load(_: &Artifact) -> Result<Self> {
        unavailable()
    }
    pub fn function(&self, _: &KernelInfo) -> Result<Function> {
        unavailable()
    }
    pub fn global(&self, _: &GlobalInfo) -> Result<*mut u8> {
        unavailable()
    }
}

pub(crate) struct Function;

impl Function {
    pub unsafe fn launch(
        &self,
        _: &rayon::ThreadPool,
        _: Dim3,
        _: Dim3,
        _: usize,
        _: &[*mut c_void],
    ) -> Result<()> {
        unavailable()
    }
}
