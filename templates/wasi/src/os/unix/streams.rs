//! Reading, writing and waiting, for files, pipes, terminals and sockets alike.

use std::io;
use std::os::fd::AsRawFd;
pub use std::os::fd::{AsFd as AsHost, BorrowedFd as Host, OwnedFd as OwnedHost};
use std::time::Duration;

use runtime::raw::Watch;
use rustix::fs::FileType;

use crate::files::{Descriptor, Transferred};
use crate::wait::{self, Waiter};

/// What can be waited for.
#[derive(Clone, Copy)]
pub struct Subject<'a>(pub(crate) Host<'a>);

impl<'a> From<Host<'a>> for Subject<'a> {
    fn from(host: Host<'a>) -> Self {
        Self(host)
    }
}

/// What a pipe that polls as writable takes without blocking: `PIPE_BUF`.
pub const SURE_ROOM: usize = if cfg!(target_vendor = "apple") {
    512
} else {
    4096
};

pub fn borrow(host: &impl AsHost) -> Host<'_> {
    host.as_fd()
}

pub fn is_same(first: Host<'_>, second: Host<'_>) -> bool {
    first.as_raw_fd() == second.as_raw_fd()
}

pub fn is_regular(host: Host<'_>) -> bool {
    let ty = rustix::fs::fstat(host).map(|stat| FileType::from_raw_mode(stat.st_mode as _));
    ty == Ok(FileType::RegularFile)
}

pub fn read(host: Host<'_>, buffer: &mut [u8]) -> io::Result<usize> {
    Ok(rustix::io::read(host, buffer)?)
}

/// Here the descriptor itself knows whether it appends.
pub fn write(host: Host<'_>, bytes: &[u8], _appends: bool) -> io::Result<usize> {
    Ok(rustix::io::write(host, bytes)?)
}

/// Reads once [`poll`] has found the way clear.
pub fn read_once_ready(from: &Descriptor, buffer: &mut [u8], _: Watch<'_>) -> Transferred {
    Ok(from.read_host(buffer))
}

pub fn write_once_ready(to: &Descriptor, bytes: &[u8], _: Watch<'_>) -> Transferred {
    Ok(to.write_host(bytes))
}

pub fn readable_bytes(host: Host<'_>, is_regular: bool) -> io::Result<u64> {
    Ok(match is_regular {
        true => (rustix::fs::fstat(host)?.st_size as u64).saturating_sub(rustix::fs::tell(host)?),
        false => rustix::io::ioctl_fionread(host)?,
    })
}

/// It may return early with nothing ready.
pub fn poll(waiters: &mut [Waiter<'_>], timeout: Duration) -> rustix::io::Result<()> {
    match wait::poll_descriptors(waiters, |subject| Some(subject.0), timeout)? {
        #[cfg(target_vendor = "apple")]
        found if found.contains(rustix::event::PollFlags::NVAL) => select(waiters, timeout),
        _ => Ok(()),
    }
}

/// Apple's `poll` calls a terminal or another device invalid.
#[cfg(target_vendor = "apple")]
#[allow(unsafe_code)]
fn select(waiters: &mut [Waiter<'_>], timeout: Duration) -> rustix::io::Result<()> {
    use rustix::event::{FdSetElement, FdSetIter, fd_set_insert, fd_set_num_elements};
    let number = |waiter: &Waiter<'_>| waiter.subject.0.as_raw_fd();
    let end = waiters.iter().map(number).max().map_or(0, |last| last + 1);
    let empty = vec![FdSetElement::default(); fd_set_num_elements(waiters.len(), end)];
    let mut sets = [empty.clone(), empty];
    for waiter in &*waiters {
        fd_set_insert(&mut sets[waiter.direction as usize], number(waiter));
    }
    let ([input, output], timeout) = (&mut sets, timeout.try_into().expect("an hour fits"));
    // SAFETY: the waiters borrow each of these descriptors, so they are open.
    unsafe { rustix::event::select(end, Some(input), Some(output), None, Some(&timeout))? };
    let found = sets.map(|set| std::collections::BTreeSet::from_iter(FdSetIter::new(&set)));
    for waiter in waiters {
        waiter.is_ready = found[waiter.direction as usize].contains(&number(waiter));
    }
    Ok(())
}
