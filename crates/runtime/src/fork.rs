//! What a forked child cannot inherit: its parent's worker threads, and CUDA.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Once, OnceLock};

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

use crate::Error;

static FORKS: AtomicU32 = AtomicU32::new(0);

/// The process that made something. Checking it is one load, where asking for the process's id is a system call.
#[derive(Clone, Copy)]
pub(crate) struct Maker(u32);

impl Maker {
    pub fn this_process() -> Self {
        extern "C" fn count() {
            FORKS.fetch_add(1, Ordering::Relaxed);
        }
        static WATCH: Once = Once::new();
        // SAFETY: the handler only adds to an atomic, which a child may do.
        WATCH.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(count)) });
        Self(FORKS.load(Ordering::Relaxed))
    }

    #[inline]
    pub fn is_this_process(self) -> bool {
        self.0 == FORKS.load(Ordering::Relaxed)
    }
}

#[cold]
pub(crate) fn cuda_was_inherited() -> Error {
    let reason = "this process was forked from one that had started CUDA, which CUDA does not allow\n  = help: \
                  start it by `spawn`, as with Python's `multiprocessing.get_context(\"spawn\")`";
    Error::Device { device: "cuda".into(), reason: reason.into() }
}

/// Worker threads, which a forked child starts anew.
pub(crate) struct Workers {
    pool: ThreadPool,
    maker: Maker,
    in_child: OnceLock<Box<Workers>>,
}

impl Workers {
    pub fn start(threads: usize) -> Result<Self, ThreadPoolBuildError> {
        let pool =
            ThreadPoolBuilder::new().num_threads(threads).thread_name(|index| format!("kernsmith-{index}"));
        Ok(Self { pool: pool.build()?, maker: Maker::this_process(), in_child: OnceLock::new() })
    }

    pub fn pool(&self) -> &ThreadPool {
        if self.maker.is_this_process() {
            return &self.pool;
        }
        let start =
            || Self::start(self.pool.current_num_threads()).expect("a forked child can start threads");
        self.in_child.get_or_init(|| Box::new(start())).pool()
    }
}
