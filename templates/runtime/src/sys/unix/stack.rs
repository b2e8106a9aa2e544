//! Where the current thread's stack lies.

use std::io;
use std::ops::Range;

#[cfg(not(target_vendor = "apple"))]
pub(crate) fn thread_stack() -> io::Result<Range<usize>> {
    let mut attributes = std::mem::MaybeUninit::uninit();
    let (mut low, mut size, mut guard) = (std::ptr::null_mut(), 0, 0);
    // SAFETY: the attributes are read only once they have been filled in, and then destroyed.
    unsafe {
        match libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) {
            0 => {}
            error => return Err(io::Error::from_raw_os_error(error)),
        }
        libc::pthread_attr_getstack(attributes.as_ptr(), &mut low, &mut size);
        libc::pthread_attr_getguardsize(attributes.as_ptr(), &mut guard);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    let high = low.addr() + size;
    // The kernel leaves these bytes at the top of the first stack. A thread's id would not tell,
    // since any thread is the main one of the child that it forks.
    // SAFETY: `getauxval` has no preconditions.
    let first_stack = || unsafe { libc::getauxval(libc::AT_RANDOM) } as usize;
    if cfg!(target_env = "musl") && first_stack().abs_diff(high) < 1 << 20 {
        // musl reports only what the main thread has touched so far.
        let mut limit = libc::rlimit {
            rlim_cur: 0,
            rlim_max: 0,
        };
        // SAFETY: `limit` is writable.
        unsafe { libc::getrlimit(libc::RLIMIT_STACK, &mut limit) };
        // Arguments and environment lie above `high`, and may take a quarter of the limit.
        return Ok(high - size.max(limit.rlim_cur.min(64 << 20) as usize / 4 * 3)..high);
    }
    // Some versions of glibc count the guard as part of the stack.
    Ok(low.addr() + guard..high)
}

#[cfg(target_vendor = "apple")]
pub(crate) fn thread_stack() -> io::Result<Range<usize>> {
    // SAFETY: both calls only read the current thread's own record.
    let (high, size) = unsafe {
        let thread = libc::pthread_self();
        (
            libc::pthread_get_stackaddr_np(thread).addr(),
            libc::pthread_get_stacksize_np(thread),
        )
    };
    Ok(high - size..high)
}
