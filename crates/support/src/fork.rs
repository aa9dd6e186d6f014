//! Noticing that this process is a forked child, which has none of its parent's threads.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Once, OnceLock};

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

static FORKS: AtomicU32 = AtomicU32::new(0);

/// The process that made something. Checking it is one load, where asking for the process's id is a system call.
#[derive(Clone, Copy)]
pub struct Process(u32);

impl Process {
    /// The process that is running now.
    pub fn current() -> Self {
        extern "C" fn count() {
            FORKS.fetch_add(1, Ordering::Relaxed);
        }
        static WATCH: Once = Once::new();
        // SAFETY: the handler only adds to an atomic, which a child may do.
        WATCH.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(count)) });
        Self(FORKS.load(Ordering::Relaxed))
    }

    /// False in a child that was forked since.
    #[inline]
    pub fn is_current(self) -> bool {
        self.0 == FORKS.load(Ordering::Relaxed)
    }
}

/// Worker threads, which a forked child starts anew.
pub struct Workers {
    pool: ThreadPool,
    process: Process,
    in_child: OnceLock<Box<Workers>>,
}

impl Workers {
    /// Starts a pool of `threads` threads.
    pub fn start(threads: usize) -> Result<Self, ThreadPoolBuildError> {
        let pool =
            ThreadPoolBuilder::new().num_threads(threads).thread_name(|index| format!("kernsmith-{index}"));
        Ok(Self { pool: pool.build()?, process: Process::current(), in_child: OnceLock::new() })
    }

    /// This process's pool.
    #[inline]
    pub fn pool(&self) -> &ThreadPool {
        if self.process.is_current() {
            return &self.pool;
        }
        let start =
            || Self::start(self.pool.current_num_threads()).expect("a forked child can start threads");
        self.in_child.get_or_init(|| Box::new(start())).pool()
    }
}
