//! Deadlines, which one thread keeps for the whole process.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::thread::{self, Thread};
use std::time::Instant;

use super::{Interrupt, InterruptHandle, lock};
use crate::{Error, Store};

impl InterruptHandle {
    /// Stops the running call at `deadline`, and every later one until the deadline is changed.
    ///
    /// # Errors
    /// If the process's one timer thread cannot be started.
    pub fn set_deadline(&self, deadline: Option<Instant>) -> Result<(), Error> {
        let timer = deadline.map(|_| timer_thread()).transpose()?;
        // Held throughout, so that the timer cannot act on the old deadline afterwards.
        let mut deadlines = lock(&DEADLINES);
        let id = Arc::as_ptr(&self.0).addr();
        self.0.update(|state| {
            if let Some(old) = std::mem::replace(&mut state.deadline, deadline) {
                deadlines.remove(&(old, id));
            }
            state.expired = deadline.is_some_and(|deadline| deadline <= Instant::now());
        });
        if let Some((deadline, timer)) = deadline.zip(timer) {
            deadlines.insert((deadline, id), Arc::downgrade(&self.0));
            timer.unpark();
        }
        Ok(())
    }
}

impl Drop for Interrupt {
    fn drop(&mut self) {
        let deadline = lock(&self.state).deadline;
        if let Some(deadline) = deadline {
            lock(&DEADLINES).remove(&(deadline, std::ptr::from_mut(self).addr()));
        }
    }
}

/// A deadline for a store that is yet to be created. A program that makes none links no timer.
#[derive(Clone, Copy)]
pub struct Deadline {
    at: Instant,
    set: fn(&mut Store, Option<Instant>) -> Result<(), Error>,
}

impl Deadline {
    pub(crate) fn apply(self, store: &mut Store) -> Result<(), Error> {
        (self.set)(store, Some(self.at))
    }
}

impl From<Instant> for Deadline {
    fn from(at: Instant) -> Self {
        let set = Store::set_deadline;
        Self { at, set }
    }
}

impl std::fmt::Debug for Deadline {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.at.fmt(f)
    }
}

static DEADLINES: Mutex<BTreeMap<(Instant, usize), Weak<Interrupt>>> = Mutex::new(BTreeMap::new());

fn timer_thread() -> Result<&'static Thread, Error> {
    static TIMER: OnceLock<std::io::Result<Thread>> = OnceLock::new();
    let start = || {
        thread::Builder::new()
            .name("wasm-native deadlines".into())
            .spawn(keep_time)
    };
    let timer = TIMER
        .get_or_init(|| start().map(|handle| handle.thread().clone()))
        .as_ref();
    timer.map_err(|error| {
        Error::Allocation(format!(
            "cannot start the thread that keeps deadlines: {error}"
        ))
    })
}

fn keep_time() {
    loop {
        let mut deadlines = lock(&DEADLINES);
        let first = deadlines
            .first_key_value()
            .map(|((deadline, _), _)| *deadline);
        match first.map(|deadline| deadline.checked_duration_since(Instant::now())) {
            Some(None) => {
                let due = deadlines.pop_first().and_then(|(_, entry)| entry.upgrade());
                due.iter()
                    .for_each(|interrupt| interrupt.update(|state| state.expired = true));
                // Before `due`, whose destructor may take this lock.
                drop(deadlines);
            }
            Some(Some(wait)) => {
                drop(deadlines);
                thread::park_timeout(wait);
            }
            None => {
                drop(deadlines);
                thread::park();
            }
        }
    }
}
