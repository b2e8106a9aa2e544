//! Tasks that the timer's thread is to wake. A waker runs an executor's code, which may drop an
//! instance, so none is woken or dropped under the [`ProcessLock`].

use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use super::timer;
use crate::Error;
use crate::sys::{Guarded, ProcessLock};

type Key = (Instant, u64);

static WAKERS: Guarded<BTreeMap<Key, Waker>> = Guarded::new(BTreeMap::new());

/// Without a thread, the task has to wait for whatever else wakes it.
pub(super) fn wake_at(lock: &ProcessLock, at: Instant, waker: Waker) -> Key {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    let key = (at, NEXT.fetch_add(1, Ordering::Relaxed));
    WAKERS.get(lock).insert(key, waker);
    _ = timer::start(lock);
    timer::rouse(lock);
    key
}

/// Returns the lock, and when the next is due.
pub(super) fn wake_those_due(mut lock: ProcessLock) -> (ProcessLock, Option<Instant>) {
    loop {
        let next = WAKERS.get(&lock).keys().next().map(|(at, _)| *at);
        if next.is_none_or(|at| at > Instant::now()) {
            return (lock, next);
        }
        let due = WAKERS.get(&lock).pop_first();
        drop(lock);
        // The thread keeps every deadline, so it must outlive a waker's panic.
        _ = due.map(|(_, waker)| std::panic::catch_unwind(|| waker.wake()));
        lock = ProcessLock::take();
    }
}

/// A future that is ready from some time on.
pub(crate) struct Sleep {
    end: Instant,
    key: Option<Key>,
}

impl Sleep {
    pub fn until(end: Instant) -> Self {
        Self { end, key: None }
    }

    fn withdraw(&mut self) {
        let remove = |key| WAKERS.get(&ProcessLock::take()).remove(&key);
        let _dropped_without_the_lock = self.key.take().map(remove);
    }
}

impl Future for Sleep {
    type Output = Result<(), Error>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        self.withdraw();
        if self.end <= Instant::now() {
            return Poll::Ready(Ok(()));
        }
        let (waker, lock) = (context.waker().clone(), &ProcessLock::take());
        timer::start(lock).map_err(timer::refusal)?;
        self.key = Some(wake_at(lock, self.end, waker));
        Poll::Pending
    }
}

impl Drop for Sleep {
    fn drop(&mut self) {
        self.withdraw();
    }
}
