//! Waiting for streams, sockets and time.

#[cfg(unix)]
use std::os::fd::AsFd as Pollee;
#[cfg(windows)]
use std::os::windows::io::AsSocket as Pollee;
use std::sync::Arc;
use std::time::Instant;

use component_abi::raw::HostObject;
use runtime::Trap;
use rustix::fd::AsFd;
use wasi::raw::{Direction, Subject, Waiter};

use crate::Call;
use crate::types::{Borrow, Pollable};

/// What something is waiting for just now.
pub enum Interest<'a> {
    Ready,
    Never,
    Time(Instant),
    /// It is ready once the descriptor is.
    Descriptor(Subject<'a>, Direction),
    /// It is to be asked again once the descriptor is ready.
    Progress(Subject<'a>, Direction),
}

pub trait Awaited: Send + Sync {
    fn interest(&self) -> Interest<'_>;
}

/// A time, or never.
impl Awaited for Option<Instant> {
    fn interest(&self) -> Interest<'_> {
        self.map_or(Interest::Never, Interest::Time)
    }
}

impl<T: AsFd + Send + Sync> Awaited for (T, Direction) {
    fn interest(&self) -> Interest<'_> {
        Interest::Descriptor(self.0.as_fd().into(), self.1)
    }
}

impl Pollable {
    pub(crate) fn of(awaited: Arc<dyn Awaited>) -> Self {
        Self(HostObject::new(awaited))
    }

    /// One that is always ready.
    pub fn ready() -> Self {
        Self::at(Instant::now())
    }

    /// One that is ready from `time` on.
    pub fn at(time: Instant) -> Self {
        Self::of(Arc::new(Some(time)))
    }

    /// One that is ready whenever `source` can be read. Another thread can make it so through a pipe.
    /// On Windows it must be a socket.
    pub fn readable(source: impl Pollee + Send + Sync + 'static) -> Self {
        Self::of(Arc::new((source, Direction::In)))
    }

    fn awaited(&self) -> Result<Arc<dyn Awaited>, Trap> {
        Ok(self.0.get::<Arc<dyn Awaited>>()?.clone())
    }
}

/// The places of those that are ready. If it `blocks`, there is at least one.
fn wait(call: Call, list: &[&dyn Awaited], blocks: bool) -> Result<Vec<u32>, Trap> {
    loop {
        let (interests, start) = (
            Vec::from_iter(list.iter().map(|it| it.interest())),
            Instant::now(),
        );
        let (mut fds, mut times) = (Vec::new(), Vec::from_iter((!blocks).then_some(start)));
        for interest in &interests {
            match *interest {
                Interest::Ready => times.push(start),
                Interest::Never => {}
                Interest::Time(time) => times.push(time),
                Interest::Descriptor(fd, direction) | Interest::Progress(fd, direction) => {
                    fds.push(Waiter::new(fd, direction))
                }
            }
        }
        let deadline = times.into_iter().min();
        if !fds.is_empty() || deadline.is_none_or(|it| it > start) {
            wasi::raw::wait(&mut fds, deadline, call.watch)?;
        }
        let (mut found, now) = (fds.iter().map(|it| it.is_ready), Instant::now());
        let mut is_ready = |interest: &&Interest| match interest {
            Interest::Ready => true,
            Interest::Never => false,
            Interest::Time(time) => *time <= now,
            Interest::Descriptor(..) => found.next() == Some(true),
            Interest::Progress(..) => {
                found.next();
                false
            }
        };
        let ready = (0..).zip(&interests).filter(|it| is_ready(&it.1));
        let ready = Vec::from_iter(ready.map(|it| it.0));
        if !ready.is_empty() || !blocks {
            return Ok(ready);
        }
    }
}

pub fn is_ready(call: Call, awaited: &dyn Awaited) -> Result<bool, Trap> {
    Ok(matches!(awaited.interest(), Interest::Ready) || !wait(call, &[awaited], false)?.is_empty())
}

pub fn until_ready(call: Call, awaited: &dyn Awaited) -> Result<(), Trap> {
    match awaited.interest() {
        Interest::Ready => Ok(()),
        _ => wait(call, &[awaited], true).map(drop),
    }
}

pub fn ready(call: Call, this: Borrow<Pollable>) -> Result<bool, Trap> {
    is_ready(call, &*this.awaited()?)
}

pub fn block(call: Call, this: Borrow<Pollable>) -> Result<(), Trap> {
    until_ready(call, &*this.awaited()?)
}

pub fn poll(call: Call, list: Vec<Borrow<Pollable>>) -> Result<Vec<u32>, Trap> {
    if list.is_empty() {
        return Err(Trap::host(
            "the component polled an empty list, which would never end",
        ));
    }
    let list: Vec<_> = list
        .iter()
        .map(|it| it.awaited())
        .collect::<Result<_, _>>()?;
    wait(call, &Vec::from_iter(list.iter().map(|it| &**it)), true)
}
