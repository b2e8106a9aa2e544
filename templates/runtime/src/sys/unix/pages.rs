//! The system calls behind a [`Mapping`](crate::sys::Mapping).

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

pub const READ_WRITE: i32 = libc::PROT_READ | libc::PROT_WRITE;

pub(crate) fn page_size() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

fn map_anywhere(length: usize, protection: i32, flags: i32, file: i32) -> io::Result<*mut u8> {
    // SAFETY: a mapping at an address of the system's choice disturbs nothing.
    match unsafe { libc::mmap(std::ptr::null_mut(), length, protection, flags, file, 0) } {
        libc::MAP_FAILED => Err(io::Error::last_os_error()),
        start => Ok(start.cast()),
    }
}

pub fn reserve(length: usize) -> io::Result<*mut u8> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    map_anywhere(length, libc::PROT_NONE, flags, -1)
}

/// Maps `file` for good, so that writes reach it, and returns the address.
pub(crate) fn map_shared(file: &File, length: usize) -> io::Result<usize> {
    let start = map_anywhere(length, READ_WRITE, libc::MAP_SHARED, file.as_raw_fd())?;
    Ok(start.expose_provenance())
}

/// # Safety
/// The pages must be part of the caller's reservation.
pub unsafe fn open(at: *mut u8, length: usize) -> bool {
    // SAFETY: the caller's promise.
    unsafe { libc::mprotect(at.cast(), length, READ_WRITE) == 0 }
}

/// # Safety
/// The pages must be unused, and part of the caller's reservation.
pub unsafe fn close(at: *mut u8, length: usize) -> bool {
    // SAFETY: the caller's promise.
    unsafe { replace(at, length, libc::PROT_NONE, None) }
}

/// # Safety
/// The pages must be unused, and the whole of the caller's reservation.
pub unsafe fn release(start: *mut u8, length: usize) {
    // SAFETY: the caller's promise.
    unsafe { libc::munmap(start.cast(), length) };
}

/// Maps `file`, or else zeros, over pages. If that fails, they stay as they are.
///
/// # Safety
/// As for [`close`].
pub unsafe fn replace(at: *mut u8, length: usize, protection: i32, file: Option<&File>) -> bool {
    let (source, descriptor) = file.map_or((libc::MAP_ANONYMOUS, -1), |file| (0, file.as_raw_fd()));
    let flags = libc::MAP_PRIVATE | libc::MAP_FIXED | libc::MAP_NORESERVE | source;
    // SAFETY: the caller gives these pages up.
    if unsafe { libc::mmap(at.cast(), length, protection, flags, descriptor, 0) }
        != libc::MAP_FAILED
    {
        return true;
    }
    // POSIX lets a failed fixed mapping leave a hole, which another mapping could then fill.
    // SAFETY: asking for a write-back of anonymous pages only tells whether they are mapped.
    let intact = unsafe { libc::msync(at.cast(), length, libc::MS_ASYNC) } == 0;
    assert!(intact, "the system unmapped part of a guest's memory");
    false
}
