//! Waiting in an `async` call, which leaves the thread to other tasks meanwhile.

use std::time::Instant;

use runtime::raw::Watch;
use rustix::event::PollFd;

use crate::errno::{Failure, Outcome};

/// Returns when one of `fds`, none of which is ready, may have become so, or at `end`.
pub(crate) fn wait(fds: &[PollFd], end: Instant, watch: Watch<'_>) -> Outcome {
    match fds {
        [] => watch.sleep(end).map_err(Failure::Trap),
        _ => wait_for_change(fds, end, watch),
    }
}

#[cfg(unix)]
fn wait_for_change(fds: &[PollFd], end: Instant, watch: Watch<'_>) -> Outcome {
    use std::os::fd::{AsFd, AsRawFd};
    use std::task::Poll;

    use async_io::{Async, Timer};
    use rustix::event::{PollFlags, Timespec};

    // Whatever is awaited of a descriptor is among what does not hold of it now.
    let both = PollFlags::IN | PollFlags::OUT;
    let mut states = Vec::from_iter(fds.iter().map(|it| PollFd::new(it, both)));
    states.sort_by_key(|it| it.as_fd().as_raw_fd());
    states.dedup_by_key(|it| it.as_fd().as_raw_fd());
    rustix::io::retry_on_intr(|| rustix::event::poll(&mut states, Some(&Timespec::default())))?;
    // The reactor takes each descriptor once, and another call may be waiting for the same one.
    let register = |it: &PollFd| {
        let source = Async::new_nonblocking(it.as_fd().try_clone_to_owned()?)?;
        Ok((source, both - it.revents()))
    };
    let sources: std::io::Result<Vec<_>> = states.iter().map(register).collect();
    let (sources, mut timer) = (sources?, Timer::at(end));
    let mut again = fds.to_vec();
    if rustix::event::poll(&mut again, Some(&Timespec::default())) != Ok(0) {
        return Ok(());
    }
    let changed = std::future::poll_fn(move |context| {
        let has_changed = sources.iter().any(|(source, lacking)| {
            lacking.contains(PollFlags::IN) && source.poll_readable(context).is_ready()
                || lacking.contains(PollFlags::OUT) && source.poll_writable(context).is_ready()
        });
        match has_changed {
            true => Poll::Ready(()),
            false => std::pin::Pin::new(&mut timer).poll(context).map(drop),
        }
    });
    watch.wait_for(changed).map_err(Failure::Trap)
}

/// No reactor takes this system's pipes, so the caller looks again now and then.
#[cfg(not(unix))]
fn wait_for_change(_: &[PollFd], end: Instant, watch: Watch<'_>) -> Outcome {
    let soon = Instant::now() + std::time::Duration::from_millis(2);
    watch.sleep(end.min(soon)).map_err(Failure::Trap)
}
