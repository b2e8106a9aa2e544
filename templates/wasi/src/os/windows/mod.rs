//! All that differs from Unix, where the same names are defined.

#[allow(unsafe_code)]
mod api;
mod console;
mod files;
mod names;
mod streams;

use std::io::{self, ErrorKind};
use std::sync::LazyLock;
use std::time::{Duration, Instant, UNIX_EPOCH};

pub(crate) use files::*;
pub(crate) use names::*;
pub use streams::Subject;
pub(crate) use streams::*;

use crate::clock::Clock;
use crate::errno::Errno;

pub(crate) fn errno(code: i32) -> Errno {
    match code {
        api::ERROR_TOO_MANY_OPEN_FILES => return Errno::MFILE,
        api::ERROR_INVALID_HANDLE => return Errno::BADF,
        api::ERROR_SHARING_VIOLATION | api::ERROR_LOCK_VIOLATION => return Errno::BUSY,
        api::ERROR_NEGATIVE_SEEK | api::ERROR_NOT_A_REPARSE_POINT => return Errno::INVAL,
        api::ERROR_PRIVILEGE_NOT_HELD => return Errno::PERM,
        api::ERROR_FILENAME_EXCED_RANGE => return Errno::NAMETOOLONG,
        // This is how cap-std refuses to follow a link.
        api::ERROR_STOPPED_ON_SYMLINK | api::ERROR_TOO_MANY_LINKS => return Errno::LOOP,
        _ => {}
    }
    match io::Error::from_raw_os_error(code).kind() {
        ErrorKind::PermissionDenied => Errno::ACCES,
        ErrorKind::AlreadyExists => Errno::EXIST,
        ErrorKind::NotADirectory => Errno::NOTDIR,
        ErrorKind::IsADirectory => Errno::ISDIR,
        ErrorKind::DirectoryNotEmpty => Errno::NOTEMPTY,
        ErrorKind::ReadOnlyFilesystem => Errno::ROFS,
        ErrorKind::NotSeekable => Errno::SPIPE,
        ErrorKind::QuotaExceeded => Errno::DQUOT,
        ErrorKind::FileTooLarge => Errno::FBIG,
        ErrorKind::ResourceBusy => Errno::BUSY,
        ErrorKind::CrossesDevices => Errno::XDEV,
        ErrorKind::OutOfMemory => Errno::NOMEM,
        other => io::Error::from(other).into(),
    }
}

/// `None` before the clock's start.
pub(crate) fn now(clock: Clock) -> Option<Duration> {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    match clock {
        Clock::Realtime => UNIX_EPOCH.elapsed().ok(),
        Clock::Monotonic => Some(START.elapsed()),
        Clock::ProcessTime | Clock::ThreadTime => api::cpu_time(clock == Clock::ThreadTime),
    }
}

pub(crate) fn resolution(clock: Clock) -> Option<Duration> {
    Some(match clock {
        Clock::Realtime | Clock::Monotonic => Duration::from_nanos(100),
        // The scheduler's tick.
        Clock::ProcessTime | Clock::ThreadTime => Duration::from_micros(15_625),
    })
}
