//! A GPU's primary context, which PyTorch, CuPy and cudarc use too, so that memory can be shared with them.

use std::ffi::{CStr, c_int};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};

use kernsmith_support::fork::Process;

use super::Stream;
use super::driver::{Driver, Handle, PoolProperties, call};
use crate::{DeviceId, DeviceInfo, Error, Result};

/// The number of GPUs. Creates no context.
pub(crate) fn gpu_count() -> Result<usize> {
    let (driver, mut count) = (Driver::get()?, 0);
    // SAFETY: writes one integer.
    unsafe { call!(driver, cuDeviceGetCount(&mut count)) }?;
    Ok(count as usize)
}

/// The newest CUDA version that the driver supports.
pub(crate) fn driver_version() -> Result<(u32, u32)> {
    let (driver, mut version) = (Driver::get()?, 0);
    // SAFETY: writes one integer.
    unsafe { call!(driver, cuDriverGetVersion(&mut version)) }?;
    Ok((version as u32 / 1000, version as u32 % 1000 / 10))
}

/// What GPU `ordinal` is. Creates no context.
pub(crate) fn describe(ordinal: usize) -> Result<DeviceInfo> {
    const SHARED_MEMORY_OPT_IN: c_int = 97;
    const MULTIPROCESSORS: c_int = 16;
    const CAPABILITY_MAJOR: c_int = 75;
    const CAPABILITY_MINOR: c_int = 76;
    let (driver, device) = (Driver::get()?, device_handle(ordinal)?);
    let (mut name, mut memory_bytes) = ([0u8; 256], 0);
    // SAFETY: `name` has the stated length, and the second call writes one integer.
    unsafe {
        call!(driver, cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as c_int, device))?;
        call!(driver, cuDeviceTotalMem_v2(&mut memory_bytes, device))?;
    }
    let attribute = |which| attribute(driver, device, which);
    Ok(DeviceInfo {
        id: DeviceId::Cuda(ordinal),
        name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned(),
        multiprocessors: attribute(MULTIPROCESSORS)? as usize,
        max_shared_bytes: attribute(SHARED_MEMORY_OPT_IN)? as usize,
        memory_bytes: Some(memory_bytes),
        compute_capability: Some((attribute(CAPABILITY_MAJOR)?, attribute(CAPABILITY_MINOR)?)),
    })
}

/// The GPU whose memory, of any library, holds `address`.
pub(crate) fn gpu_holding(address: u64) -> Result<DeviceId> {
    const DEVICE_ORDINAL: c_int = 9;
    let (driver, mut ordinal): (_, c_int) = (Driver::get()?, 0);
    // SAFETY: writes one integer, and refuses an address that it does not know.
    unsafe { call!(driver, cuPointerGetAttribute((&raw mut ordinal).cast(), DEVICE_ORDINAL, address)) }?;
    Ok(DeviceId::Cuda(ordinal as usize))
}

fn device_handle(ordinal: usize) -> Result<c_int> {
    let (driver, count, mut device) = (Driver::get()?, gpu_count()?, 0);
    if ordinal >= count {
        let reason = format!("this machine has {count} GPU(s), numbered from 0");
        return Err(Error::Device { device: DeviceId::Cuda(ordinal).to_string(), reason });
    }
    // SAFETY: writes one integer.
    unsafe { call!(driver, cuDeviceGet(&mut device, ordinal as c_int)) }?;
    Ok(device)
}

fn attribute(driver: &Driver, device: c_int, which: c_int) -> Result<u32> {
    let mut value = 0;
    // SAFETY: writes one integer.
    unsafe { call!(driver, cuDeviceGetAttribute(&mut value, which, device)) }?;
    Ok(value as u32)
}

/// One GPU. It is opened once and stays open until the process ends.
pub(crate) struct Context {
    pub info: DeviceInfo,
    pub handle: Handle,
    pub(super) driver: &'static Driver,
    /// A pool of our own, so that keeping freed memory does not change the host program's settings.
    pub(super) pool: Option<Handle>,
    /// Written while a stream captures: waiting for the whole device then would fail and spoil the capture.
    pub(super) capturing: RwLock<()>,
    default_stream: OnceLock<Arc<Stream>>,
    process: Process,
}

impl Context {
    pub fn get(ordinal: usize) -> Result<&'static Self> {
        static OPEN: Mutex<Vec<&'static Context>> = Mutex::new(Vec::new());
        let driver = Driver::get()?;
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(context) = open.iter().find(|context| context.info.id == DeviceId::Cuda(ordinal)) {
            return Ok(context);
        }
        let (device, mut handle) = (device_handle(ordinal)?, Handle::default());
        // SAFETY: writes one handle.
        unsafe { call!(driver, cuDevicePrimaryCtxRetain(&mut handle, device)) }?;
        let info = describe(ordinal)?;
        let mut context = Self {
            info,
            handle,
            driver,
            pool: None,
            capturing: RwLock::new(()),
            default_stream: OnceLock::new(),
            process: Process::current(),
        };
        context.pool = context.create_pool(device).unwrap_or_else(|error| {
            tracing::debug!("allocating without a memory pool: {error}");
            None
        });
        let context = Box::leak(Box::new(context));
        open.push(context);
        Ok(context)
    }

    fn create_pool(&self, device: c_int) -> Result<Option<Handle>> {
        const POOLS_SUPPORTED: c_int = 115;
        const RELEASE_THRESHOLD: c_int = 4;
        if attribute(self.driver, device, POOLS_SUPPORTED)? == 0 {
            return Ok(None);
        }
        let _current = self.enter()?;
        let properties = PoolProperties {
            allocation_type: 1,
            handle_types: 0,
            location_type: 1,
            location_id: device,
            reserved: [0; 9],
        };
        // Enough to reuse large temporaries, while other libraries in the process keep most of the card.
        let mut kept = self.info.memory_bytes.unwrap_or(0) as u64 / 4;
        let mut pool = Handle::default();
        // SAFETY: the properties ask for plain memory on this device, and the threshold is a 64-bit integer.
        unsafe {
            call!(self.driver, cuMemPoolCreate(&mut pool, &properties))?;
            call!(self.driver, cuMemPoolSetAttribute(pool, RELEASE_THRESHOLD, (&raw mut kept).cast()))?;
        }
        Ok(Some(pool))
    }

    /// The stream that work goes to unless another is chosen. It is ordered with CUDA's null stream.
    pub fn default_stream(&'static self) -> Result<Arc<Stream>> {
        if let Some(stream) = self.default_stream.get() {
            return Ok(stream.clone());
        }
        let stream = Arc::new(Stream::blocking(self)?);
        Ok(self.default_stream.get_or_init(|| stream).clone())
    }

    /// Makes this context current until the guard drops. A context of the host program is then put back.
    #[inline]
    pub(super) fn enter(&self) -> Result<Current> {
        if !self.process.is_current() {
            return Err(super::inherited_by_fork());
        }
        let mut previous = Handle::default();
        // SAFETY: writes one handle, and ours is retained for good.
        unsafe {
            call!(self.driver, cuCtxGetCurrent(&mut previous))?;
            if previous != self.handle {
                call!(self.driver, cuCtxSetCurrent(self.handle))?;
            }
        }
        let restore = previous != self.handle && !previous.0.is_null();
        Ok(Current { driver: self.driver, previous: restore.then_some(previous) })
    }

    /// For drops: runs `release` in this context and ignores failure, as after a fault every call fails.
    pub(super) fn release(&self, release: impl FnOnce(&Driver) -> c_int) {
        if let Ok(_current) = self.enter() {
            release(self.driver);
        }
    }

    /// Waits for every stream.
    pub fn synchronize(&self) -> Result<()> {
        let _no_capture = self.capturing.read().unwrap_or_else(PoisonError::into_inner);
        let _current = self.enter()?;
        // SAFETY: takes no arguments.
        unsafe { call!(self.driver, cuCtxSynchronize()) }
    }

    /// The allocation, of any library, that holds `address`.
    pub fn allocation_at(&self, address: u64) -> Option<std::ops::Range<u64>> {
        let (_current, mut start, mut bytes) = (self.enter().ok()?, 0, 0);
        // SAFETY: writes two integers, and refuses an address that it does not know.
        let status = unsafe { (self.driver.cuMemGetAddressRange_v2)(&mut start, &mut bytes, address) };
        (status == 0).then(|| start..start + bytes as u64)
    }

    /// Returns the pool's unused memory to the driver.
    pub fn trim(&self) -> Result<()> {
        self.synchronize()?;
        let _current = self.enter()?;
        // SAFETY: the pool lives as long as the context.
        self.pool.map_or(Ok(()), |pool| unsafe { call!(self.driver, cuMemPoolTrimTo(pool, 0)) })
    }
}

pub(super) struct Current {
    driver: &'static Driver,
    previous: Option<Handle>,
}

impl Drop for Current {
    #[inline]
    fn drop(&mut self) {
        if let Some(previous) = self.previous {
            // SAFETY: this context was current on this thread a moment ago.
            unsafe { (self.driver.cuCtxSetCurrent)(previous) };
        }
    }
}
