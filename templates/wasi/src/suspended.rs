//! Waiting in an `async` call, which leaves the thread to other tasks meanwhile.

use std::time::Instant;

use runtime::raw::Watch;

use crate::errno::{Failure, Outcome};
use crate::wait::Waiter;

/// Returns when one of `waiters`, none of which is ready, may have become so, or at `end`.
pub(crate) fn wait(waiters: &[Waiter], end: Instant, watch: Watch<'_>) -> Outcome {
    match waiters {
        [] => watch.sleep(end).map_err(Failure::Trap),
        _ => wait_for_change(waiters, end, watch),
    }
}

#[cfg(unix)]
fn wait_for_change(waiters: &[Waiter], end: Instant, watch: Watch<'_>) -> Outcome {
    use std::collections::btree_map::{BTreeMap, Entry};
    use std::os::fd::AsRawFd;
    use std::task::Poll;

    use async_io::{Async, Timer};

    use crate::wait::Direction;

    // The reactor takes each descriptor once, and another call may be waiting for the same one.
    let mut sources = BTreeMap::new();
    for Waiter {
        subject, direction, ..
    } in waiters
    {
        let (_, awaited) = match sources.entry(subject.0.as_raw_fd()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert((
                Async::new_nonblocking(subject.0.try_clone_to_owned()?)?,
                [false; 2],
            )),
        };
        awaited[*direction as usize] = true;
    }
    let mut timer = Timer::at(end);
    let changed = std::future::poll_fn(move |context| {
        let has_changed = sources.values().any(|(source, awaited)| {
            awaited[Direction::In as usize] && source.poll_readable(context).is_ready()
                || awaited[Direction::Out as usize] && source.poll_writable(context).is_ready()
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
fn wait_for_change(_: &[Waiter], end: Instant, watch: Watch<'_>) -> Outcome {
    let soon = Instant::now() + std::time::Duration::from_millis(2);
    watch.sleep(end.min(soon)).map_err(Failure::Trap)
}
