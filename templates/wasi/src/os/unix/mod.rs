//! All that differs from Windows, where the same names are defined.

mod files;
mod streams;

use std::time::Duration;

pub(crate) use files::*;
use rustix::time::ClockId;
pub use streams::Subject;
pub(crate) use streams::*;

use crate::clock::Clock;
use crate::errno::Errno;

pub(crate) fn errno(code: i32) -> Errno {
    let error = std::io::Error::from_raw_os_error(code);
    rustix::io::Errno::from_io_error(&error).map_or(Errno::IO, Errno::from)
}

fn id(clock: Clock) -> ClockId {
    match clock {
        Clock::Realtime => ClockId::Realtime,
        Clock::Monotonic => ClockId::Monotonic,
        Clock::ProcessTime => ClockId::ProcessCPUTime,
        Clock::ThreadTime => ClockId::ThreadCPUTime,
    }
}

/// `None` before the clock's start.
pub(crate) fn now(clock: Clock) -> Option<Duration> {
    rustix::time::clock_gettime(id(clock)).try_into().ok()
}

pub(crate) fn resolution(clock: Clock) -> Option<Duration> {
    rustix::time::clock_getres(id(clock)).try_into().ok()
}
