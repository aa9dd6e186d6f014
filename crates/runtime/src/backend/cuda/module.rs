//! A loaded cubin and its kernels.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

use super::driver::{Handle, call};
use super::nvrtc::c_string;
use super::{Context, Stream};
use crate::{Dim3, Grid, Resources, Result};

pub(crate) struct Module {
    context: &'static Context,
    handle: Handle,
}

impl Module {
    /// `cubin` must come from NVRTC: the driver trusts the sizes in its header.
    pub fn load(context: &'static Context, cubin: &[u8]) -> Result<Self> {
        let (_current, mut handle) = (context.enter()?, Handle::default());
        // SAFETY: the image is a whole cubin, which the driver copies.
        unsafe { call!(context.driver, cuModuleLoadData(&mut handle, cubin.as_ptr().cast())) }?;
        Ok(Self { context, handle })
    }

    /// The function is valid while this module lives.
    pub fn function(&self, symbol: &str) -> Result<Function> {
        const MAX_THREADS: c_int = 0;
        const SHARED_BYTES: c_int = 1;
        const LOCAL_BYTES: c_int = 3;
        const REGISTERS: c_int = 4;
        let (context, symbol, mut handle) = (self.context, c_string(symbol)?, Handle::default());
        let _current = context.enter()?;
        // SAFETY: the name is a C string, and the call writes one handle.
        unsafe { call!(context.driver, cuModuleGetFunction(&mut handle, self.handle, symbol.as_ptr())) }?;
        let attribute = |which| {
            let mut value = 0;
            // SAFETY: writes one integer.
            unsafe { call!(context.driver, cuFuncGetAttribute(&mut value, which, handle)) }
                .map(|()| value as u32)
        };
        let resources = Resources {
            registers: attribute(REGISTERS)?,
            static_shared_bytes: attribute(SHARED_BYTES)? as usize,
            local_bytes: attribute(LOCAL_BYTES)? as usize,
            max_threads: attribute(MAX_THREADS)?,
        };
        Ok(Function { context, handle, resources, large_shared: OnceLock::new() })
    }

    /// The address of a variable.
    pub fn global(&self, symbol: &str) -> Result<u64> {
        let (symbol, mut address, mut bytes) = (c_string(symbol)?, 0, 0);
        let (driver, _current) = (self.context.driver, self.context.enter()?);
        // SAFETY: the name is a C string, and the call writes two integers.
        unsafe {
            call!(driver, cuModuleGetGlobal_v2(&mut address, &mut bytes, self.handle, symbol.as_ptr()))
        }?;
        Ok(address)
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // One of its kernels may be running on any stream. After a fault, none is.
        let _ = self.context.synchronize();
        // SAFETY: the module is ours and idle.
        self.context.release(|driver| unsafe { (driver.cuModuleUnload)(self.handle) });
    }
}

pub(crate) struct Function {
    context: &'static Context,
    pub handle: Handle,
    pub resources: Resources,
    large_shared: OnceLock<()>,
}

impl Function {
    /// A kernel must opt in to more than 48 KB of shared memory. Opting in to the most costs nothing.
    #[inline]
    fn allow_shared(&self, dynamic: usize) -> Result<()> {
        const MAX_DYNAMIC_SHARED_BYTES: c_int = 8;
        let fixed = self.resources.static_shared_bytes;
        if dynamic + fixed > 48 << 10 && self.large_shared.get().is_none() {
            let most = (self.context.info.max_shared_bytes - fixed) as c_int;
            // SAFETY: the function is alive.
            unsafe {
                call!(self.context.driver, cuFuncSetAttribute(self.handle, MAX_DYNAMIC_SHARED_BYTES, most))
            }?;
            let _ = self.large_shared.set(());
        }
        Ok(())
    }

    pub fn blocks_per_multiprocessor(&self, threads: u32, shared_bytes: usize) -> Result<u32> {
        let (_current, mut blocks) = (self.context.enter()?, 0);
        self.allow_shared(shared_bytes)?;
        // SAFETY: writes one integer.
        unsafe {
            call!(
                self.context.driver,
                cuOccupancyMaxActiveBlocksPerMultiprocessor(
                    &mut blocks,
                    self.handle,
                    threads as c_int,
                    shared_bytes
                )
            )
        }?;
        Ok(blocks as u32)
    }

    /// How many blocks of this shape the whole GPU runs at once.
    pub fn cooperative_blocks(&self, threads: u32, shared_bytes: usize) -> Result<u64> {
        Ok(u64::from(self.blocks_per_multiprocessor(threads, shared_bytes)?)
            * self.context.info.multiprocessors as u64)
    }

    /// # Safety
    /// `args` must point to one value for each parameter, and the kernel must be safe to run on them.
    #[inline]
    pub unsafe fn launch(&self, stream: &Stream, grid: Grid, args: &[*mut c_void]) -> Result<()> {
        let Grid { blocks, threads, shared_bytes, is_cooperative } = grid;
        let _current = self.context.enter()?;
        self.allow_shared(shared_bytes)?;
        let (driver, function, shared) = (self.context.driver, self.handle, shared_bytes as u32);
        let (Dim3 { x, y, z }, Dim3 { x: width, y: height, z: depth }) = (blocks, threads);
        let (stream, args, extra) = (stream.handle(), args.as_ptr(), std::ptr::null_mut());
        // SAFETY: the caller gives one value for each parameter, and a kernel that is safe to run on them.
        unsafe {
            if is_cooperative {
                call!(
                    driver,
                    cuLaunchCooperativeKernel(function, x, y, z, width, height, depth, shared, stream, args)
                )
            } else {
                call!(
                    driver,
                    cuLaunchKernel(function, x, y, z, width, height, depth, shared, stream, args, extra)
                )
            }
        }
    }
}
