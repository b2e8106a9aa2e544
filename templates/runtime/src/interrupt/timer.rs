//! The one thread that keeps time for the whole process.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Condvar};
use std::time::{Duration, Instant};

use super::{Interrupt, ScopeId};
use crate::Error;
use crate::sys::{self, Guarded, ProcessLock};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Alarm {
    Deadline(ScopeId),
    Tick,
    #[cfg(feature = "async")]
    SliceEnd,
}

/// When, for the [`Interrupt`] at which address, and why.
type Key = (Instant, usize, Alarm);

static ALARMS: Guarded<BTreeMap<Key, Arc<Interrupt>>> = Guarded::new(BTreeMap::new());
/// Wakes the thread, if this process has one. A child cannot use one that its parent's waits on.
static BELL: Guarded<Option<&Condvar>> = Guarded::new(None);

const LONGEST_SLEEP: Duration = Duration::from_secs(3600);

/// Starts the thread, unless it is running.
pub(super) fn start(lock: &ProcessLock) -> io::Result<()> {
    let mut bell = BELL.get(lock);
    if bell.is_none() {
        sys::start_thread(&THREAD)?;
        *bell = Some(Box::leak(Box::default()));
        sys::in_each_child(lock, after_fork);
    }
    Ok(())
}

pub(super) fn refusal(error: io::Error) -> Error {
    Error::Allocation(format!(
        "cannot start the thread that keeps deadlines: {error}"
    ))
}

/// Has the thread look again at what is due next.
pub(super) fn rouse(lock: &ProcessLock) {
    BELL.get(lock).inspect(|bell| bell.notify_one());
}

/// Only after [`start`].
pub(super) fn set(lock: &ProcessLock, owner: &Arc<Interrupt>, alarm: Alarm, at: Instant) {
    let mut alarms = ALARMS.get(lock);
    if (alarms.first_key_value()).is_none_or(|((first, ..), _)| at < *first) {
        rouse(lock);
    }
    alarms.insert(key(owner, alarm, at), owner.clone());
}

pub(super) fn clear(lock: &ProcessLock, owner: &Interrupt, alarm: Alarm, at: Instant) {
    ALARMS.get(lock).remove(&key(owner, alarm, at));
}

fn key(owner: &Interrupt, alarm: Alarm, at: Instant) -> Key {
    (at, std::ptr::from_ref(owner).addr(), alarm)
}

/// Starts the thread for alarms that a child has inherited. Failing that, they all ring now.
pub(super) fn resume(lock: &ProcessLock) {
    while !ALARMS.get(lock).is_empty() && start(lock).is_err() {
        ring_first(lock);
    }
}

/// Most children only call `exec`, and some calls on the way there fail in a process with two
/// threads. So the thread starts when a store with an alarm is next called, where that will do.
fn after_fork(lock: &ProcessLock) {
    *BELL.get(lock) = None;
    if (ALARMS.get(lock).values()).any(|owner| owner.has_a_call_to_resume(lock)) {
        resume(lock);
    } else {
        (ALARMS.get(lock).values()).for_each(|owner| owner.flags.raise());
    }
}

fn ring_first(lock: &ProcessLock) {
    let first = ALARMS.get(lock).pop_first();
    if let Some(((_, _, alarm), owner)) = first {
        owner.ring(lock, alarm);
    }
}

static THREAD: sys::Background = sys::Background {
    name: c"wasm-native due",
    body: keep_time,
};

fn keep_time() -> ! {
    let mut lock = ProcessLock::take();
    let bell = BELL
        .get(&lock)
        .expect("`start` held the lock until it was set");
    loop {
        #[cfg(feature = "async")]
        let next_waker;
        #[cfg(feature = "async")]
        {
            (lock, next_waker) = super::wakers::wake_those_due(lock);
        }
        let first = ALARMS.get(&lock).keys().next().map(|(at, ..)| *at);
        #[cfg(feature = "async")]
        if let Some(at) = next_waker.filter(|at| first.is_none_or(|first| *at < first)) {
            lock = lock.wait(bell, at.saturating_duration_since(Instant::now()));
            continue;
        }
        match first.map(|at| at.saturating_duration_since(Instant::now())) {
            Some(Duration::ZERO) => ring_first(&lock),
            wait => lock = lock.wait(bell, wait.unwrap_or(LONGEST_SLEEP)),
        }
    }
}
