//! The system calls behind a [`Mapping`](crate::sys::Mapping).

use std::fs::File;
use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr::{null, null_mut};

use super::api::{self, PAGE_READWRITE, VirtualAlloc, VirtualFree};

pub(crate) fn page_size() -> usize {
    4096
}

pub(super) fn or_last_error<T>(pointer: *mut T) -> io::Result<*mut T> {
    match pointer.is_null() {
        true => Err(io::Error::last_os_error()),
        false => Ok(pointer),
    }
}

pub fn reserve(length: usize) -> io::Result<*mut u8> {
    // SAFETY: a reservation at an address of the system's choice disturbs nothing.
    or_last_error(unsafe { VirtualAlloc(null_mut(), length, api::MEM_RESERVE, api::PAGE_NOACCESS) })
}

/// Maps `file` for good, so that writes reach it, and returns the address.
pub(crate) fn map_shared(file: &File, length: usize) -> io::Result<usize> {
    // SAFETY: the file is open, and the new handle has no other owner. A view lies at an address of
    // the system's choice, and outlives the handle.
    unsafe {
        let file = file.as_raw_handle();
        let mapping = api::CreateFileMappingW(file, null(), PAGE_READWRITE, 0, 0, null());
        let mapping = OwnedHandle::from_raw_handle(or_last_error(mapping)?);
        let view = api::MapViewOfFile(mapping.as_raw_handle(), api::FILE_MAP_WRITE, 0, 0, length);
        Ok(or_last_error(view)?.expose_provenance())
    }
}

/// # Safety
/// The pages must be part of the caller's reservation.
pub unsafe fn open(at: *mut u8, length: usize) -> bool {
    // SAFETY: the caller's promise.
    !unsafe { VirtualAlloc(at, length, api::MEM_COMMIT, PAGE_READWRITE) }.is_null()
}

/// # Safety
/// The pages must be unused, and part of the caller's reservation. There must be at least one.
pub unsafe fn close(at: *mut u8, length: usize) -> bool {
    // SAFETY: the caller's promise.
    unsafe { VirtualFree(at, length, api::MEM_DECOMMIT) != 0 }
}

/// # Safety
/// The pages must be unused, and the whole of the caller's reservation.
pub unsafe fn release(start: *mut u8, _length: usize) {
    // SAFETY: the caller's promise.
    unsafe { VirtualFree(start, 0, api::MEM_RELEASE) };
}
