//! Choosing and opening a device.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::{Arc, OnceLock};

use rayon::ThreadPool;

use crate::fork::Workers;
use crate::{Cache, Error, Result, Stream, cuda};

/// The name of a device: `cpu` or `cuda:N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceId {
    /// The host's processor.
    Cpu,
    /// An NVIDIA GPU, by CUDA's numbering.
    Cuda(usize),
}

impl DeviceId {
    /// The device that `KERNSMITH_DEVICE` names, or `None` if that is unset, empty or `auto`.
    pub fn from_env() -> Result<Option<Self>> {
        match &*std::env::var_os("KERNSMITH_DEVICE").unwrap_or_default().to_string_lossy() {
            "" | "auto" => Ok(None),
            name => name.parse().map(Some),
        }
    }
}

impl fmt::Display for DeviceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => f.write_str("cpu"),
            Self::Cuda(ordinal) => write!(f, "cuda:{ordinal}"),
        }
    }
}

/// Reads `cpu`, `cuda` or `cuda:N`.
impl FromStr for DeviceId {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "cpu" => Some(Self::Cpu),
            "cuda" => Some(Self::Cuda(0)),
            _ => name.strip_prefix("cuda:").and_then(|number| number.parse().ok()).map(Self::Cuda),
        }
        .ok_or_else(|| Error::Device { device: name.into(), reason: "name `cpu`, `cuda` or `cuda:N`".into() })
    }
}

/// What a device is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// Its name in options and messages.
    pub id: DeviceId,
    /// The product's name.
    pub name: String,
    /// A GPU's multiprocessors, or the CPU's worker threads.
    pub multiprocessors: usize,
    /// The most shared memory that one block can have.
    pub max_shared_bytes: usize,
    /// A GPU's memory.
    pub memory_bytes: Option<usize>,
    /// A GPU's compute capability, such as `(9, 0)`.
    pub compute_capability: Option<(u32, u32)>,
}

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
        let (info, stream) = match id {
            DeviceId::Cpu => (describe_cpu(threads), Stream::host()),
            DeviceId::Cuda(ordinal) => {
                let context = cuda::Context::get(ordinal)?;
                (context.info.clone(), Stream::cuda(context.default_stream()?))
            }
        };
        let cache = self.cache.clone().map_or_else(Cache::from_env, Ok)?;
        let workers = Workers::start(threads).map_err(|cause| Error::Device {
            device: id.to_string(),
            reason: format!("could not start {threads} threads: {cause}"),
        })?;
        Ok(Device(Arc::new(Shared { info, stream, cache, workers, options: self.clone() })))
    }

    /// Opens GPU 0 if it, its driver and NVRTC are all there, and otherwise the CPU.
    ///
    /// This ignores `KERNSMITH_DEVICE`. To obey it as [`Device::best`] does, try [`DeviceId::from_env`] first.
    pub fn open_best(&self) -> Result<Device> {
        if Device::gpu_count() > 0 {
            match self.open(DeviceId::Cuda(0)).and_then(|gpu| gpu.nvrtc().map(|_| gpu)) {
                Ok(gpu) => return Ok(gpu),
                Err(error) => tracing::warn!("using the CPU, because the GPU is not ready: {error}"),
            }
        }
        self.open(DeviceId::Cpu)
    }
}

fn describe_cpu(threads: usize) -> DeviceInfo {
    static NAME: OnceLock<String> = OnceLock::new();
    let model = || {
        use std::io::BufRead;
        let lines = std::io::BufReader::new(std::fs::File::open("/proc/cpuinfo").ok()?).lines();
        let line = lines.map_while(Result::ok).find(|line| line.starts_with("model name"))?;
        Some(line.split_once(':')?.1.trim().to_owned())
    };
    DeviceInfo {
        id: DeviceId::Cpu,
        name: NAME
            .get_or_init(|| model().unwrap_or_else(|| format!("{} CPU", std::env::consts::ARCH)))
            .clone(),
        multiprocessors: threads,
        // That of the largest GPUs, so that a launch which is refused here would be refused there.
        max_shared_bytes: 227 << 10,
        memory_bytes: None,
        compute_capability: None,
    }
}

/// A GPU or the CPU. Clones are cheap, and memory can pass between any two handles with the same [`DeviceId`].
#[derive(Clone)]
pub struct Device(Arc<Shared>);

struct Shared {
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
        cuda::gpu_count().unwrap_or(0)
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
        self.id() != DeviceId::Cpu
    }

    /// Whether a library should run its CUDA kernels: on a GPU, or under [`DeviceOptions::cuda_path_on_cpu`].
    pub fn takes_cuda_path(&self) -> bool {
        self.is_gpu() || self.0.options.cuda_path_on_cpu
    }

    /// Runs `work` in this device's pool of CPU threads, which rayon's parallel iterators then use.
    pub fn install<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        self.pool().install(work)
    }

    /// Waits for the work on every stream, and reports a fault that it caused.
    pub fn synchronize(&self) -> Result<()> {
        self.stream().refuse_while_capturing("wait for the device")?;
        self.context().map_or(Ok(()), cuda::Context::synchronize)
    }

    /// Gives the GPU memory that was freed but kept for reuse back to the driver, for other libraries.
    pub fn trim(&self) -> Result<()> {
        self.context().map_or(Ok(()), cuda::Context::trim)
    }

    pub(crate) fn context(&self) -> Option<&'static cuda::Context> {
        self.0.stream.queue().map(|stream| stream.context)
    }

    #[inline]
    pub(crate) fn default_stream(&self) -> &Stream {
        &self.0.stream
    }

    pub(crate) fn pool(&self) -> &ThreadPool {
        self.0.workers.pool()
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
