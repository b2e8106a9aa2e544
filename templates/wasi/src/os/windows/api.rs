//! The calls of `kernel32` that the standard library does not offer, each made safe. They are
//! declared here so that Windows adds nothing to the lockfile of a workspace.

use std::fs::File;
use std::io;
use std::mem::ManuallyDrop;
use std::os::windows::io::{
    AsHandle, AsRawHandle, BorrowedHandle, FromRawHandle, HandleOrInvalid, OwnedHandle, RawHandle,
};
use std::ptr::null_mut;
use std::time::Duration;

pub const ERROR_TOO_MANY_OPEN_FILES: i32 = 4;
pub const ERROR_INVALID_HANDLE: i32 = 6;
pub const ERROR_SHARING_VIOLATION: i32 = 32;
pub const ERROR_LOCK_VIOLATION: i32 = 33;
pub const ERROR_NEGATIVE_SEEK: i32 = 131;
pub const ERROR_FILENAME_EXCED_RANGE: i32 = 206;
pub const ERROR_STOPPED_ON_SYMLINK: i32 = 681;
pub const ERROR_TOO_MANY_LINKS: i32 = 1142;
pub const ERROR_PRIVILEGE_NOT_HELD: i32 = 1314;
pub const ERROR_NOT_A_REPARSE_POINT: i32 = 4390;

pub const FILE_FLAG_OPEN_REPARSE_POINT: u32 = 0x0020_0000;
pub const FILE_FLAG_BACKUP_SEMANTICS: u32 = 0x0200_0000;

/// A `BY_HANDLE_FILE_INFORMATION`.
#[derive(Default)]
#[repr(C)]
pub struct Identity {
    _attributes_and_times: [u32; 7],
    pub volume: u32,
    _size: [u32; 2],
    pub links: u32,
    pub index_high: u32,
    pub index_low: u32,
}

/// A `FILE_BASIC_INFO`, in ticks of 100 ns since 1601.
#[derive(Default)]
#[repr(C)]
pub struct Times {
    _created: i64,
    pub accessed: i64,
    pub modified: i64,
    pub changed: i64,
    _attributes: u32,
}

type CpuTimes = unsafe extern "system" fn(RawHandle, &mut u64, &mut u64, &mut u64, &mut u64) -> i32;

// Those that take only borrowed handles, references and numbers cannot be misused.
#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn GetFileType(file: BorrowedHandle<'_>) -> u32;
    safe fn GetFileInformationByHandle(file: BorrowedHandle<'_>, info: &mut Identity) -> i32;
    safe fn ReOpenFile(
        file: BorrowedHandle<'_>,
        access: u32,
        sharing: u32,
        flags: u32,
    ) -> HandleOrInvalid;
    safe fn GetCurrentProcess() -> RawHandle;
    safe fn GetCurrentThread() -> RawHandle;
    safe fn WaitForSingleObject(object: BorrowedHandle<'_>, milliseconds: u32) -> u32;
    safe fn CancelSynchronousIo(thread: BorrowedHandle<'_>) -> i32;
    fn GetFileInformationByHandleEx(
        file: BorrowedHandle<'_>,
        class: u32,
        info: &mut Times,
        size: u32,
    ) -> i32;
    fn PeekNamedPipe(
        pipe: BorrowedHandle<'_>,
        buffer: *mut u8,
        size: u32,
        read: *mut u32,
        total: &mut u32,
        left: *mut u32,
    ) -> i32;
    fn GetProcessTimes(
        process: RawHandle,
        start: &mut u64,
        end: &mut u64,
        kernel: &mut u64,
        user: &mut u64,
    ) -> i32;
    fn GetThreadTimes(
        thread: RawHandle,
        start: &mut u64,
        end: &mut u64,
        kernel: &mut u64,
        user: &mut u64,
    ) -> i32;
}

fn check(status: i32) -> io::Result<()> {
    match status {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

pub fn as_file<T>(handle: BorrowedHandle<'_>, work: impl FnOnce(&File) -> T) -> T {
    // SAFETY: the handle is open meanwhile, and the file is never dropped.
    work(&ManuallyDrop::new(unsafe {
        File::from_raw_handle(handle.as_raw_handle())
    }))
}

pub fn is_on_disk(handle: BorrowedHandle<'_>) -> bool {
    const FILE_TYPE_DISK: u32 = 1;
    GetFileType(handle) == FILE_TYPE_DISK
}

pub fn describe(file: &File) -> io::Result<(Identity, Times)> {
    const FILE_BASIC_INFO: u32 = 0;
    let (mut identity, mut times) = Default::default();
    check(GetFileInformationByHandle(file.as_handle(), &mut identity))?;
    let size = size_of::<Times>() as u32;
    // SAFETY: the record is that class's, with its own size.
    check(unsafe {
        GetFileInformationByHandleEx(file.as_handle(), FILE_BASIC_INFO, &mut times, size)
    })?;
    Ok((identity, times))
}

/// The same file with the right to set its times, which one that is open for reading lacks.
pub fn reopen_for_attributes(file: &File) -> io::Result<File> {
    const FILE_WRITE_ATTRIBUTES: u32 = 0x100;
    const SHARE_ALL: u32 = 7;
    let handle = ReOpenFile(file.as_handle(), FILE_WRITE_ATTRIBUTES, SHARE_ALL, 0);
    let handle = OwnedHandle::try_from(handle).map_err(|_| io::Error::last_os_error());
    handle.map(File::from)
}

/// It fails for anything but a pipe, and for an empty one that has no writer.
pub fn bytes_in_pipe(pipe: BorrowedHandle<'_>) -> io::Result<u64> {
    let mut total = 0;
    // SAFETY: each pointer may be null, if no bytes are asked for.
    check(unsafe { PeekNamedPipe(pipe, null_mut(), 0, null_mut(), &mut total, null_mut()) })?;
    Ok(total.into())
}

pub fn ends_within(thread: BorrowedHandle<'_>, time: Duration) -> bool {
    const WAIT_TIMEOUT: u32 = 258;
    WaitForSingleObject(thread, time.as_millis() as u32) != WAIT_TIMEOUT
}

/// Does nothing unless the thread is blocked in one.
pub fn cancel_transfer(thread: BorrowedHandle<'_>) {
    CancelSynchronousIo(thread);
}

/// That of this thread, or else of this process.
pub fn cpu_time(of_thread: bool) -> Option<Duration> {
    let (ask, subject): (CpuTimes, _) = match of_thread {
        true => (GetThreadTimes, GetCurrentThread()),
        false => (GetProcessTimes, GetCurrentProcess()),
    };
    let (mut kernel, mut user) = (0, 0);
    // SAFETY: the handle stands for the caller, and is of the kind that the function takes.
    check(unsafe { ask(subject, &mut 0, &mut 0, &mut kernel, &mut user) }).ok()?;
    Some(Duration::from_nanos((kernel + user) * 100))
}
