//! Ending an `async` guest's *slice* of time, and waking a call that is suspended.
//!
//! The end of a slice raises the stack limits as a stop would. The guest then pauses, finds that
//! nothing is due, and yields.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::task::Waker;
use std::time::{Duration, Instant};

use super::timer::{self, Alarm};
use super::{Interrupt, Interrupter, State, TICK, wakers};
use crate::Error;
use crate::sys::{ProcessLock, lock};

#[derive(Default)]
pub(super) struct Task {
    is_in_a_slice: AtomicBool,
    /// That of a call that waits for a future.
    waker: Mutex<Option<Waker>>,
}

impl Task {
    pub fn wake(&self, process: &ProcessLock) {
        let waker = lock(&self.waker).take();
        waker.map(|waker| wakers::wake_at(process, Instant::now(), waker));
    }
}

impl Interrupter {
    #[inline]
    pub fn is_in_a_slice(&self) -> bool {
        self.flags.task.is_in_a_slice.load(Ordering::Acquire)
    }

    #[cold]
    pub fn start_slice(&self, length: Duration) -> Result<(), Error> {
        let (interrupt, lock) = (self.handle().interrupt, &ProcessLock::take());
        timer::start(lock).map_err(timer::refusal)?;
        self.flags.task.is_in_a_slice.store(true, Ordering::Release);
        interrupt.end_slice_after(lock, &mut interrupt.state.get(lock), length);
        Ok(())
    }

    pub fn set_waker(&self, waker: Option<&Waker>) {
        let mut known = lock(&self.flags.task.waker);
        if !(known.as_ref().zip(waker)).is_some_and(|(known, new)| known.will_wake(new)) {
            let _dropped_without_the_lock = std::mem::replace(&mut *known, waker.cloned());
            drop(known);
        }
    }
}

impl Interrupt {
    fn end_slice_after(self: &Arc<Self>, lock: &ProcessLock, state: &mut State, wait: Duration) {
        state.slice_end = Instant::now().checked_add(wait);
        (state.slice_end).inspect(|end| timer::set(lock, self, Alarm::SliceEnd, *end));
    }

    pub(super) fn end_slice(self: &Arc<Self>, lock: &ProcessLock) {
        let state = &mut *self.state.get(lock);
        if !self.flags.raise_unless_held() {
            return self.end_slice_after(lock, state, TICK);
        }
        state.slice_end = None;
        (self.flags.task.is_in_a_slice).store(false, Ordering::Release);
        state.set_limits(usize::MAX);
    }
}
