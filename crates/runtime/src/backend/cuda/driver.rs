//! The functions of the CUDA driver that we call. All have been there since CUDA 11.4.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::OnceLock;

use kernsmith_support::fork::Process;

use crate::{Error, Result};

/// A context, stream, event, module, function, pool or graph.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Handle(pub *mut c_void);

// SAFETY: the driver's objects may be used from any thread, and we never read through a handle.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

/// `CUmemPoolProps`.
#[repr(C)]
pub(super) struct PoolProperties {
    pub allocation_type: c_int,
    pub handle_types: c_int,
    pub location_type: c_int,
    pub location_id: c_int,
    pub reserved: [u64; 9],
}

pub(super) const OUT_OF_MEMORY: c_int = 2;
pub(super) const NOT_READY: c_int = 600;

super::function_table! {
    /// The loaded driver.
    struct Driver {
        fn cuInit(c_uint);
        fn cuDriverGetVersion(*mut c_int);
        fn cuGetErrorString(c_int, *mut *const c_char);
        fn cuDeviceGetCount(*mut c_int);
        fn cuDeviceGet(*mut c_int, c_int);
        fn cuDeviceGetName(*mut c_char, c_int, c_int);
        fn cuDeviceGetAttribute(*mut c_int, c_int, c_int);
        fn cuDeviceTotalMem_v2(*mut usize, c_int);
        fn cuDevicePrimaryCtxRetain(*mut Handle, c_int);
        fn cuCtxGetCurrent(*mut Handle);
        fn cuCtxSetCurrent(Handle);
        fn cuCtxSynchronize();
        fn cuMemPoolCreate(*mut Handle, *const PoolProperties);
        fn cuMemPoolSetAttribute(Handle, c_int, *mut c_void);
        fn cuMemPoolTrimTo(Handle, usize);
        fn cuMemAllocFromPoolAsync(*mut u64, usize, Handle, Handle);
        fn cuMemFreeAsync(u64, Handle);
        fn cuMemAlloc_v2(*mut u64, usize);
        fn cuMemFree_v2(u64);
        fn cuMemGetAddressRange_v2(*mut u64, *mut usize, u64);
        fn cuPointerGetAttribute(*mut c_void, c_int, u64);
        fn cuMemHostAlloc(*mut *mut c_void, usize, c_uint);
        fn cuMemFreeHost(*mut c_void);
        fn cuMemcpyAsync(u64, u64, usize, Handle);
        fn cuMemsetD8Async(u64, u8, usize, Handle);
        fn cuStreamCreate(*mut Handle, c_uint);
        fn cuStreamDestroy_v2(Handle);
        fn cuStreamSynchronize(Handle);
        fn cuStreamWaitEvent(Handle, Handle, c_uint);
        fn cuStreamBeginCapture_v2(Handle, c_int);
        fn cuStreamEndCapture(Handle, *mut Handle);
        fn cuGraphInstantiateWithFlags(*mut Handle, Handle, u64);
        fn cuGraphLaunch(Handle, Handle);
        fn cuGraphDestroy(Handle);
        fn cuGraphExecDestroy(Handle);
        fn cuEventCreate(*mut Handle, c_uint);
        fn cuEventDestroy_v2(Handle);
        fn cuEventRecord(Handle, Handle);
        fn cuEventQuery(Handle);
        fn cuEventSynchronize(Handle);
        fn cuEventElapsedTime(*mut f32, Handle, Handle);
        fn cuModuleLoadData(*mut Handle, *const c_void);
        fn cuModuleUnload(Handle);
        fn cuModuleGetFunction(*mut Handle, Handle, *const c_char);
        fn cuModuleGetGlobal_v2(*mut u64, *mut usize, Handle, *const c_char);
        fn cuFuncGetAttribute(*mut c_int, c_int, Handle);
        fn cuFuncSetAttribute(Handle, c_int, c_int);
        fn cuOccupancyMaxActiveBlocksPerMultiprocessor(*mut c_int, Handle, c_int, usize);
        fn cuLaunchCooperativeKernel(
            Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle, *const *mut c_void
        );
        fn cuLaunchKernel(
            Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle, *const *mut c_void, *mut *mut c_void
        );
    }
}

/// Calls a driver function and turns its status into a `Result`. Needs an `unsafe` block around it.
macro_rules! call {
    ($driver:expr, $name:ident($($argument:expr),*)) => {
        $driver.check(stringify!($name), ($driver.$name)($($argument),*))
    };
}
pub(super) use call;

const LIBRARY: &str = "libcuda.so.1";

/// Why the driver did not start.
struct StartFailure {
    reason: String,
    help: &'static str,
    /// False if the machine has no driver or shows no GPU, which is no fault.
    is_broken: bool,
}

/// The process that started the driver, and the outcome.
fn started() -> &'static (Process, Result<Option<Driver>, StartFailure>) {
    static DRIVER: OnceLock<(Process, Result<Option<Driver>, StartFailure>)> = OnceLock::new();
    DRIVER.get_or_init(|| (Process::current(), Driver::start()))
}

/// Whether the machine has no driver, or the driver finds no GPU. False for a driver that is there and fails.
pub(crate) fn has_no_gpu() -> bool {
    match &started().1 {
        Ok(_) => matches!(super::gpu_count(), Ok(0)),
        Err(failure) => !failure.is_broken,
    }
}

impl Driver {
    /// Loads and initialises the driver, once.
    pub fn get() -> Result<&'static Self> {
        match started() {
            (process, Ok(Some(driver))) if process.is_current() => Ok(driver),
            (_, Ok(_)) => Err(super::inherited_by_fork()),
            (_, Err(StartFailure { reason, help, .. })) => Err(Error::Missing {
                what: "a working NVIDIA driver",
                looked: vec![format!("the loader's path for {LIBRARY} ({reason})")],
                help: format!("{help}, or choose the `cpu` device"),
            }),
        }
    }

    /// `None` if another library had started it in a parent of this process.
    fn start() -> Result<Option<Self>, StartFailure> {
        const NOT_INITIALIZED: c_int = 3;
        const STUB_LIBRARY: c_int = 34;
        const NO_DEVICE: c_int = 100;
        const MODULE_MISMATCH: c_int = 803;
        const NO_FORWARD_COMPATIBILITY: c_int = 804;
        const INSTALL: &str = "install NVIDIA's driver for CUDA 12 or newer";
        let was_loaded =
            std::fs::read_to_string("/proc/self/maps").is_ok_and(|maps| maps.contains("/libcuda.so"));
        // SAFETY: this is the driver's own library, whose initialisers are safe to run.
        let library = unsafe { libloading::Library::new(LIBRARY) }.map_err(|error| {
            let words =
                std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string);
            // For a file that it found, the loader names the whole path, or the library that the file lacks.
            let is_broken = !words.starts_with(LIBRARY);
            let reason = if is_broken { words } else { "it could not be loaded".into() };
            StartFailure { reason, help: INSTALL, is_broken }
        })?;
        // SAFETY: the table describes this library.
        let driver = unsafe { Self::load(library) }.map_err(|name| StartFailure {
            reason: format!("it is too old to have {name}"),
            help: INSTALL,
            is_broken: true,
        })?;
        // SAFETY: takes only flags, which must be 0.
        let status = unsafe { (driver.cuInit)(0) };
        let help = match status {
            0 => return Ok(Some(driver)),
            NOT_INITIALIZED if was_loaded => return Ok(None),
            STUB_LIBRARY => "take the toolkit's `stubs` folder off the loader's path",
            NO_DEVICE => "check that `nvidia-smi` lists a GPU and that CUDA_VISIBLE_DEVICES does not hide it",
            MODULE_MISMATCH | NO_FORWARD_COMPATIBILITY => {
                "the driver's library and kernel module differ: reboot if the driver was just updated, take any \
                 `compat` folder off the loader's path"
            }
            _ => "see whether `nvidia-smi` works, reboot or reinstall the driver",
        };
        let reason = driver.error("cuInit", status).to_string();
        Err(StartFailure { reason, help, is_broken: status != NO_DEVICE })
    }

    #[inline]
    pub fn check(&self, call: &'static str, status: c_int) -> Result<()> {
        if status == 0 { Ok(()) } else { Err(self.error(call, status)) }
    }

    #[cold]
    fn error(&self, call: &'static str, status: c_int) -> Error {
        let mut text = std::ptr::null();
        // SAFETY: on success the driver stores a pointer to a static C string.
        let words =
            unsafe { ((self.cuGetErrorString)(status, &mut text) == 0).then(|| CStr::from_ptr(text)) };
        let reason = format!("{} (CUDA error {status})", words.unwrap_or(c"unknown error").to_string_lossy());
        match status {
            // Those after which, by cuda.h, the process must restart: a contained fault, illegal address, timeout and
            // failed assert; stack, instruction and alignment faults; tensor memory that was not freed; a client that
            // the MPS server ended; and a failure of an external device.
            226 | 700 | 702 | 710 | 714..=719 | 721 | 810 | 911 => Error::Faulted { cause: reason },
            _ => Error::Backend { call, reason },
        }
    }
}
