//! Waiting for descriptors and for time, in a way that an interruption ends.

use std::time::{Duration, Instant};

use runtime::raw::Watch;
use rustix::event::{PollFd, PollFlags};
use rustix::fd::BorrowedFd;

use crate::errno::{Failure, Outcome};
use crate::os::{self, Subject};

/// How late an interruption may be noticed.
pub(crate) const GLANCE: Duration = Duration::from_millis(10);
/// Short enough for every system's `poll`.
const LONGEST: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    In,
    Out,
}

/// Something that is waited for, and what the wait has found.
pub struct Waiter<'a> {
    pub(crate) subject: Subject<'a>,
    pub(crate) direction: Direction,
    /// Whether a transfer would succeed or fail at once.
    pub is_ready: bool,
    pub(crate) has_hung_up: bool,
}

impl<'a> Waiter<'a> {
    pub fn new(subject: impl Into<Subject<'a>>, direction: Direction) -> Self {
        Self {
            subject: subject.into(),
            direction,
            is_ready: false,
            has_hung_up: false,
        }
    }
}

/// Waits for those of `waiters` that `poll` takes, which on Windows are the sockets. Gives all
/// the events that it has found.
pub(crate) fn poll_descriptors<'a>(
    waiters: &mut [Waiter<'a>],
    descriptor: impl Fn(Subject<'a>) -> Option<BorrowedFd<'a>>,
    timeout: Duration,
) -> rustix::io::Result<PollFlags> {
    let request = |it: &Waiter<'a>| {
        let events = match it.direction {
            Direction::In => PollFlags::IN,
            Direction::Out => PollFlags::OUT,
        };
        Some(PollFd::from_borrowed_fd(descriptor(it.subject)?, events))
    };
    let mut fds = Vec::from_iter(waiters.iter().filter_map(request));
    rustix::event::poll(&mut fds, Some(&timeout.try_into().expect("an hour fits")))?;
    let polled = waiters
        .iter_mut()
        .filter(|it| descriptor(it.subject).is_some());
    for (waiter, found) in polled.zip(fds.iter().map(PollFd::revents)) {
        waiter.is_ready = !found.is_empty();
        waiter.has_hung_up = found.intersects(PollFlags::HUP | PollFlags::ERR);
    }
    Ok(fds.iter().map(PollFd::revents).collect())
}

pub(crate) fn check(watch: Watch<'_>) -> Outcome {
    watch.check().map_err(Failure::Trap)
}

/// Returns whether one of `waiters` became ready before `deadline`. It looks at least once.
pub(crate) fn any(
    waiters: &mut [Waiter],
    deadline: Option<Instant>,
    watch: Watch,
) -> Outcome<bool> {
    let step = if watch.is_armed() { GLANCE } else { LONGEST };
    #[cfg(feature = "async")]
    let step = if watch.can_suspend() {
        Duration::ZERO
    } else {
        step
    };
    loop {
        check(watch)?;
        let left = deadline.map_or(step, |end| end.saturating_duration_since(Instant::now()));
        match os::poll(waiters, left.min(step)) {
            Ok(()) if waiters.iter().any(|it| it.is_ready) => return Ok(true),
            Ok(()) if deadline.is_some_and(|end| end <= Instant::now()) => return Ok(false),
            #[cfg(feature = "async")]
            Ok(()) if watch.can_suspend() => {
                let end = deadline.unwrap_or_else(|| Instant::now() + LONGEST);
                crate::suspended::wait(waiters, end, watch)?;
            }
            Ok(()) | Err(rustix::io::Errno::INTR) => {}
            Err(error) => return Err(std::io::Error::from(error).into()),
        }
    }
}
