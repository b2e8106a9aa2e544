//! A guest that never returns must fail its test instead of hanging it.

/// Ends the process in so many seconds, unless it is set again before.
#[cfg(unix)]
pub fn set(seconds: u32) {
    // SAFETY: `alarm` has no preconditions.
    unsafe { libc::alarm(seconds) };
}

#[cfg(windows)]
pub fn set(seconds: u32) {
    use std::sync::atomic::{AtomicU32, Ordering};
    static LEFT: AtomicU32 = AtomicU32::new(0);
    if LEFT.swap(seconds, Ordering::Relaxed) == 0 {
        std::thread::spawn(|| {
            while LEFT.fetch_sub(1, Ordering::Relaxed) > 1 {
                std::thread::sleep(std::time::Duration::from_secs(1));
            }
            std::process::abort()
        });
    }
}
