//! Keeps threads from reserving address space that they never use, which `ulimit -v` and batch systems count.

/// # Safety
/// No other thread may be running.
pub unsafe fn limit_reservations() {
    if std::env::var_os("OXIDD_STACK_SIZE").is_none() {
        // Each store of decision diagrams has an idle thread, whose stack would take 1 GiB.
        // SAFETY: the caller promises that no other thread is running.
        unsafe { std::env::set_var("OXIDD_STACK_SIZE", "1048576") };
    }
    // glibc gives each thread a heap of 64 MiB. Sharing heaps is slower, so they get a quarter of any limit.
    #[cfg(target_env = "gnu")]
    {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: `limit` can be written, and nothing is being allocated.
        unsafe {
            if libc::getrlimit(libc::RLIMIT_AS, &mut limit) == 0 && limit.rlim_cur != libc::RLIM_INFINITY {
                libc::mallopt(libc::M_ARENA_MAX, (limit.rlim_cur >> 28).clamp(1, 1024) as libc::c_int);
            }
        }
    }
}
