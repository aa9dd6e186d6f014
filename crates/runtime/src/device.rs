//! Choosing and opening a device.

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use kernsmith_support::fork::Workers;

use crate::backend::{self, Backend};
use crate::{Cache, DeviceId, DeviceInfo, Error, Result, Stream};

/// Why [`DeviceOptions::open_best`] first passed over a GPU. Python shows no log, so it asks for this.
pub(crate) static GPU_WARNING: OnceLock<String> = OnceLock::new();

/// Settings for opening a [`Device`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct DeviceOptions {
    threads: usize,
    emit_source: Option<PathBuf>,
    cuda_path_on_cpu: bool,
    cache: Option<Cache>,
}

impl DeviceOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of CPU worker threads. The default, 0, is one for each core.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Saves every source that the device is asked to compile in `folder`, whether cached or not.
    pub fn emit_source(self, folder: impl Into<PathBuf>) -> Self {
        Self { emit_source: Some(folder.into()), ..self }
    }

    /// Makes libraries run their GPU kernels on the CPU too, in place of their faster CPU code, to test them.
    ///
    /// Such a CPU optimises all CUDA source less, which compiles sooner.
    pub fn cuda_path_on_cpu(self, cuda_path_on_cpu: bool) -> Self {
        Self { cuda_path_on_cpu, ..self }
    }

    /// Uses `cache` in place of [`Cache::from_env`].
    pub fn cache(self, cache: Cache) -> Self {
        Self { cache: Some(cache), ..self }
    }

    /// Opens the device `id`. Opening the CPU touches neither CUDA nor a compiler.
    pub fn open(&self, id: DeviceId) -> Result<Device> {
        const MAX_THREADS: usize = 4096;
        if self.threads > MAX_THREADS {
            let reason = format!("the limit is {MAX_THREADS}");
            return Err(Error::InvalidOption {
                what: "thread count",
                value: self.threads.to_string(),
                reason,
            });
        }
        crate::capture::start_from_env()?;
        let threads = match self.threads {
            0 => std::thread::available_parallelism().map_or(1, usize::from),
            threads => threads,
        };
        let backend = Backend::open(id)?;
        let (info, stream) = (backend.describe(threads), Stream::of(backend.default_queue()?));
        let cache = self.cache.clone().map_or_else(Cache::from_env, Ok)?;
        let workers = Workers::start(threads).map_err(|cause| Error::Device {
            device: id.to_string(),
            reason: format!("could not start {threads} threads: {cause}"),
        })?;
        Ok(Device(Arc::new(Shared { backend, info, stream, cache, workers, options: self.clone() })))
    }

    /// Opens GPU 0 if its driver works and an NVRTC compiles for it, and otherwise the CPU.
    ///
    /// This ignores `KERNSMITH_DEVICE`. To obey it as [`Device::best`] does, try [`DeviceId::from_env`] first.
    pub fn open_best(&self) -> Result<Device> {
        match self.open_first_gpu() {
            Ok(Some(gpu)) => return Ok(gpu),
            Ok(None) => {}
            Err(error) => {
                let warning = format!("using the CPU, because the GPU is not ready: {error}");
                tracing::warn!("{warning}");
                GPU_WARNING.get_or_init(|| warning);
            }
        }
        self.open(DeviceId::Cpu)
    }

    /// GPU 0, or `None` if the machine has none. The error says why the one that it has is not ready.
    pub(crate) fn open_first_gpu(&self) -> Result<Option<Device>> {
        if backend::has_no_gpu() {
            return Ok(None);
        }
        let gpu = self.open(DeviceId::Cuda(0))?;
        gpu.backend().find_compiler(gpu.cache())?;
        Ok(Some(gpu))
    }
}

/// A GPU or the CPU. Clones are cheap, and memory can pass between any two handles with the same [`DeviceId`].
#[derive(Clone)]
pub struct Device(Arc<Shared>);

struct Shared {
    backend: Backend,
    info: DeviceInfo,
    stream: Stream,
    cache: Cache,
    workers: Workers,
    options: DeviceOptions,
}

impl Device {
    /// The CPU, with a thread for each core.
    pub fn cpu() -> Result<Self> {
        DeviceOptions::new().open(DeviceId::Cpu)
    }

    /// The GPU with CUDA's number `ordinal`.
    pub fn cuda(ordinal: usize) -> Result<Self> {
        DeviceOptions::new().open(DeviceId::Cuda(ordinal))
    }

    /// The device that `KERNSMITH_DEVICE` names. If that is unset or `auto`, see [`DeviceOptions::open_best`].
    pub fn best() -> Result<Self> {
        let options = DeviceOptions::new();
        DeviceId::from_env()?.map_or_else(|| options.open_best(), |id| options.open(id))
    }

    /// The number of GPUs, which is 0 without a working driver. Starts the driver, but creates no context.
    pub fn gpu_count() -> usize {
        backend::gpu_count().unwrap_or(0)
    }

    /// Which device this is.
    #[inline]
    pub fn id(&self) -> DeviceId {
        self.0.info.id
    }

    /// Its name, size and limits.
    #[inline]
    pub fn info(&self) -> &DeviceInfo {
        &self.0.info
    }

    /// Whether this is a GPU.
    pub fn is_gpu(&self) -> bool {
        self.backend().is_gpu()
    }

    /// Whether a library should run its CUDA kernels: on a GPU, or under [`DeviceOptions::cuda_path_on_cpu`].
    pub fn takes_cuda_path(&self) -> bool {
        self.is_gpu() || self.0.options.cuda_path_on_cpu
    }

    /// Runs `work` in this device's pool of CPU threads, which rayon's parallel iterators then use.
    pub fn install<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        self.workers().pool().install(work)
    }

    /// Waits for the work on every stream, and reports a fault that it caused.
    pub fn synchronize(&self) -> Result<()> {
        self.stream().refuse_while_capturing("wait for the device")?;
        self.backend().synchronize()
    }

    /// Gives the GPU memory that was freed but kept for reuse back to the driver, for other libraries.
    pub fn trim(&self) -> Result<()> {
        self.backend().trim()
    }

    pub(crate) fn backend(&self) -> Backend {
        self.0.backend
    }

    #[inline]
    pub(crate) fn default_stream(&self) -> &Stream {
        &self.0.stream
    }

    #[inline]
    pub(crate) fn workers(&self) -> &Workers {
        &self.0.workers
    }

    pub(crate) fn cache(&self) -> &Cache {
        &self.0.cache
    }

    pub(crate) fn emit_folder(&self) -> Option<&PathBuf> {
        self.0.options.emit_source.as_ref()
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.id(), self.0.info.name)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({})", self.id())
    }
}
