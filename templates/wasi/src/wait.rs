//! Waiting for descriptors and for time, in a way that an interruption ends.

use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

use runtime::raw::Watch;
use rustix::event::{PollFd, PollFlags, Timespec};

use crate::errno::{Failure, Outcome};

/// How late an interruption may be noticed.
const GLANCE: Duration = Duration::from_millis(10);
/// Short enough for every system's `poll`.
const LONGEST: Duration = Duration::from_secs(3600);

pub(crate) fn check(watch: Watch<'_>) -> Outcome {
    watch.check().map_err(Failure::Trap)
}

/// Returns whether one of `fds` became ready before `deadline`. It looks at least once.
pub(crate) fn any(fds: &mut [PollFd], deadline: Option<Instant>, watch: Watch) -> Outcome<bool> {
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
        let timeout = Timespec::try_from(left.min(step)).expect("an hour fits");
        match rustix::event::poll(fds, Some(&timeout)) {
            Ok(0) if deadline.is_some_and(|end| end <= Instant::now()) => return Ok(false),
            #[cfg(feature = "async")]
            Ok(0) if watch.can_suspend() => {
                let end = deadline.unwrap_or_else(|| Instant::now() + LONGEST);
                crate::suspended::wait(fds, end, watch)?;
            }
            Ok(0) | Err(rustix::io::Errno::INTR) => {}
            Ok(_) => return Ok(true),
            Err(error) => return Err(error.into()),
        }
    }
}

pub(crate) fn one(
    fd: BorrowedFd<'_>,
    events: PollFlags,
    deadline: Option<Instant>,
    watch: Watch<'_>,
) -> Outcome<bool> {
    any(&mut [PollFd::from_borrowed_fd(fd, events)], deadline, watch)
}
