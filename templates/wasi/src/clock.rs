//! WASI's clocks.

use std::time::Duration;

use crate::errno::Errno;
use crate::os;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Clock {
    Realtime,
    Monotonic,
    ProcessTime,
    ThreadTime,
}

impl Clock {
    pub(crate) fn numbered(id: u32) -> Result<Self, Errno> {
        use Clock::*;
        let all = [Realtime, Monotonic, ProcessTime, ThreadTime];
        all.get(id as usize).copied().ok_or(Errno::INVAL)
    }

    /// In nanoseconds.
    pub fn now(self) -> Result<u64, Errno> {
        nanoseconds(os::now(self))
    }

    /// In nanoseconds.
    pub fn resolution(self) -> Result<u64, Errno> {
        nanoseconds(os::resolution(self))
    }
}

fn nanoseconds(time: Option<Duration>) -> Result<u64, Errno> {
    let nanos = time.and_then(|time| time.as_nanos().try_into().ok());
    nanos.ok_or(Errno::OVERFLOW)
}
