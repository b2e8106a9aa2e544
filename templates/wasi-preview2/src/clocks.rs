//! The same two clocks as preview 1's.

use std::sync::Arc;
use std::time::{Duration, Instant};

use runtime::Trap;
use rustix::time::{ClockId, Timespec, clock_getres, clock_gettime};

use crate::Call;
use crate::types::{Datetime, Pollable};

impl From<Duration> for Datetime {
    fn from(since_1970: Duration) -> Self {
        Self {
            seconds: since_1970.as_secs(),
            nanoseconds: since_1970.subsec_nanos(),
        }
    }
}

fn duration(time: Timespec) -> Result<Duration, Trap> {
    Duration::try_from(time).map_err(|_| Trap::host("the system's clock is before its start"))
}

pub fn monotonic_now(_: Call) -> Result<u64, Trap> {
    Ok(duration(clock_gettime(ClockId::Monotonic))?.as_nanos() as u64)
}

pub fn monotonic_resolution(_: Call) -> Result<u64, Trap> {
    Ok(duration(clock_getres(ClockId::Monotonic))?.as_nanos() as u64)
}

pub fn subscribe_instant(call: Call, when: u64) -> Result<Pollable, Trap> {
    subscribe_duration(call, when.saturating_sub(monotonic_now(call)?))
}

pub fn subscribe_duration(_: Call, nanos: u64) -> Result<Pollable, Trap> {
    let time = Instant::now().checked_add(Duration::from_nanos(nanos));
    Ok(Pollable::of(Arc::new(time)))
}

pub fn wall_now(_: Call) -> Result<Datetime, Trap> {
    duration(clock_gettime(ClockId::Realtime)).map(Datetime::from)
}

pub fn wall_resolution(_: Call) -> Result<Datetime, Trap> {
    duration(clock_getres(ClockId::Realtime)).map(Datetime::from)
}
