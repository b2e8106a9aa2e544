//! The same two clocks as preview 1's.

use std::sync::Arc;
use std::time::{Duration, Instant};

use runtime::Trap;
use wasi::raw::{Clock, Errno};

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

fn nanos(time: Result<u64, Errno>) -> Result<u64, Trap> {
    time.map_err(|_| Trap::host("the system's clock is out of range"))
}

pub fn monotonic_now(_: Call) -> Result<u64, Trap> {
    nanos(Clock::Monotonic.now())
}

pub fn monotonic_resolution(_: Call) -> Result<u64, Trap> {
    nanos(Clock::Monotonic.resolution())
}

pub fn subscribe_instant(call: Call, when: u64) -> Result<Pollable, Trap> {
    subscribe_duration(call, when.saturating_sub(monotonic_now(call)?))
}

pub fn subscribe_duration(_: Call, nanos: u64) -> Result<Pollable, Trap> {
    let time = Instant::now().checked_add(Duration::from_nanos(nanos));
    Ok(Pollable::of(Arc::new(time)))
}

pub fn wall_now(_: Call) -> Result<Datetime, Trap> {
    Ok(Duration::from_nanos(nanos(Clock::Realtime.now())?).into())
}

pub fn wall_resolution(_: Call) -> Result<Datetime, Trap> {
    Ok(Duration::from_nanos(nanos(Clock::Realtime.resolution())?).into())
}
