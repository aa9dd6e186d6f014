//! One run of NVRTC: text in; a cubin, PTX, a log and lowered names out.

use std::ffi::{CStr, CString, c_char, c_int};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use super::driver::Handle;
use super::locate::Installation;
use crate::{Error, Result};

super::function_table! {
    /// The functions of NVRTC that we call.
    struct Functions {
        fn nvrtcVersion(*mut c_int, *mut c_int);
        fn nvrtcGetNumSupportedArchs(*mut c_int);
        fn nvrtcGetSupportedArchs(*mut u32);
        fn nvrtcCreateProgram(*mut Handle, *const c_char, *const c_char, c_int, *const *const c_char, *const *const c_char);
        fn nvrtcDestroyProgram(*mut Handle);
        fn nvrtcAddNameExpression(Handle, *const c_char);
        fn nvrtcCompileProgram(Handle, c_int, *const *const c_char);
        fn nvrtcGetLoweredName(Handle, *const c_char, *mut *const c_char);
        fn nvrtcGetProgramLogSize(Handle, *mut usize);
        fn nvrtcGetProgramLog(Handle, *mut u8);
        fn nvrtcGetCUBINSize(Handle, *mut usize);
        fn nvrtcGetCUBIN(Handle, *mut u8);
        fn nvrtcGetPTXSize(Handle, *mut usize);
        fn nvrtcGetPTX(Handle, *mut u8);
    }
}

/// A loaded NVRTC.
pub(super) struct Nvrtc {
    path: PathBuf,
    functions: Functions,
    pub version: (u32, u32),
}

/// What an NVRTC says of itself.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Abilities {
    pub version: (u32, u32),
    /// Those that it compiles for, such as 90 for `sm_90`, in ascending order.
    pub capabilities: Vec<u32>,
}

/// Everything that NVRTC is given but the name expressions.
#[derive(Clone)]
pub(super) struct Input {
    pub name: CString,
    pub text: CString,
    pub header_names: Vec<CString>,
    pub header_texts: Vec<CString>,
    pub options: Vec<CString>,
}

pub(super) struct Output {
    pub cubin: Vec<u8>,
    pub ptx: String,
    pub log: String,
    /// The mangled name of each name expression.
    pub lowered: Vec<String>,
}

/// A compile that failed.
pub(super) struct Failure {
    pub log: String,
    /// Empty unless it was the assembler that failed.
    pub ptx: String,
}

impl Nvrtc {
    /// Loads `installation`, once.
    pub fn get(installation: &Installation) -> Result<&'static Self> {
        static LOADED: Mutex<Vec<&'static Nvrtc>> = Mutex::new(Vec::new());
        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(nvrtc) = loaded.iter().find(|nvrtc| nvrtc.path == installation.library) {
            return Ok(nvrtc);
        }
        let path = installation.library.clone();
        let failed = |reason| Error::Backend {
            call: "loading NVRTC",
            reason: format!("{}: {reason}", path.display()),
        };
        let (mut major, mut minor) = (0, 0);
        // SAFETY: these are NVIDIA's libraries, whose initialisers are safe to run, and the call writes two integers.
        let functions = unsafe {
            let library = libloading::Library::new(&path)
                .map_err(|_| failed("not a library for this machine".into()))?;
            let functions = Functions::load(library).map_err(|name| failed(format!("it has no {name}")))?;
            check("nvrtcVersion", (functions.nvrtcVersion)(&mut major, &mut minor))?;
            // If this is missing too, the compile log says so.
            std::mem::forget(libloading::Library::new(installation.builtins(minor as u32)));
            functions
        };
        let nvrtc = Box::leak(Box::new(Self { path, functions, version: (major as u32, minor as u32) }));
        loaded.push(nvrtc);
        Ok(nvrtc)
    }

    pub fn abilities(&self) -> Result<Abilities> {
        let (api, mut count) = (&self.functions, 0);
        // SAFETY: writes one integer.
        check("nvrtcGetNumSupportedArchs", unsafe { (api.nvrtcGetNumSupportedArchs)(&mut count) })?;
        let mut capabilities = vec![0; count as usize];
        // SAFETY: writes `count` integers.
        check("nvrtcGetSupportedArchs", unsafe { (api.nvrtcGetSupportedArchs)(capabilities.as_mut_ptr()) })?;
        Ok(Abilities { version: self.version, capabilities })
    }

    pub fn compile(&self, input: &Input, expressions: &[String]) -> Result<Result<Output, Failure>> {
        let api = &self.functions;
        let pointers = |strings: &[CString]| strings.iter().map(|it| it.as_ptr()).collect::<Vec<_>>();
        let [names, texts, options] =
            [&input.header_names, &input.header_texts, &input.options].map(|it| pointers(it));
        let expressions = expressions.iter().map(|it| c_string(it)).collect::<Result<Vec<_>>>()?;
        let mut program = Program { api, handle: Handle::default() };
        // SAFETY: every pointer is to a C string or an array of the stated length that outlives the call, and
        // lowered names are copied while the program lives.
        unsafe {
            let (text, name, count) = (input.text.as_ptr(), input.name.as_ptr(), names.len() as c_int);
            let status = (api.nvrtcCreateProgram)(
                &mut program.handle,
                text,
                name,
                count,
                texts.as_ptr(),
                names.as_ptr(),
            );
            check("nvrtcCreateProgram", status)?;
            for expression in &expressions {
                check(
                    "nvrtcAddNameExpression",
                    (api.nvrtcAddNameExpression)(program.handle, expression.as_ptr()),
                )?;
            }
            let status = (api.nvrtcCompileProgram)(program.handle, options.len() as c_int, options.as_ptr());
            let log = text_of(program.read(api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog)?);
            if status != 0 {
                let log = if log.is_empty() { format!("NVRTC failed with status {status}") } else { log };
                let ptx = text_of(program.read(api.nvrtcGetPTXSize, api.nvrtcGetPTX).unwrap_or_default());
                return Ok(Err(Failure { log, ptx }));
            }
            let lower = |expression: &CString| {
                let mut name = std::ptr::null();
                check(
                    "nvrtcGetLoweredName",
                    (api.nvrtcGetLoweredName)(program.handle, expression.as_ptr(), &mut name),
                )?;
                Ok(CStr::from_ptr(name).to_string_lossy().into_owned())
            };
            Ok(Ok(Output {
                cubin: program.read(api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN)?,
                ptx: text_of(program.read(api.nvrtcGetPTXSize, api.nvrtcGetPTX)?),
                lowered: expressions.iter().map(lower).collect::<Result<_>>()?,
                log,
            }))
        }
    }
}

struct Program<'a> {
    api: &'a Functions,
    handle: Handle,
}

impl Program<'_> {
    /// # Safety
    /// `get` must write no more than `size` reports.
    unsafe fn read(
        &self,
        size: unsafe extern "C" fn(Handle, *mut usize) -> c_int,
        get: unsafe extern "C" fn(Handle, *mut u8) -> c_int,
    ) -> Result<Vec<u8>> {
        let mut length = 0;
        // SAFETY: writes one integer.
        check("reading NVRTC's output", unsafe { size(self.handle, &mut length) })?;
        let mut bytes = vec![0; length];
        if length > 0 {
            // SAFETY: `bytes` has the length that `size` reported, and `get` writes no more.
            check("reading NVRTC's output", unsafe { get(self.handle, bytes.as_mut_ptr()) })?;
        }
        Ok(bytes)
    }
}

impl Drop for Program<'_> {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, or null, which NVRTC refuses.
        unsafe { (self.api.nvrtcDestroyProgram)(&mut self.handle) };
    }
}

fn check(call: &'static str, status: c_int) -> Result<()> {
    if status == 0 { Ok(()) } else { Err(Error::Backend { call, reason: format!("NVRTC error {status}") }) }
}

/// A log has a NUL after each of its parts.
fn text_of(bytes: Vec<u8>) -> String {
    String::from_utf8_lossy(&bytes).replace('\0', "")
}

pub(super) fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::InvalidOption {
        what: "compiler input",
        value: text.lines().next().unwrap_or_default().escape_debug().to_string(),
        reason: "it holds a NUL byte".into(),
    })
}
