//! Stopping a guest from another thread.
//!
//! Interruptible code compares its stack pointer with the stack limit in every loop and before
//! it calls, so raising that limit to the top of the address space stops it.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::thread::{self, Thread};
use std::time::Instant;

use crate::Error;
use crate::instance::InstanceData;
use crate::store::{StoreData, StoreId};

/// Stops the guests of one store, from any thread.
#[derive(Clone)]
pub struct InterruptHandle(Arc<Interrupt>);

impl InterruptHandle {
    pub(crate) fn new(interrupt: &Arc<Interrupt>) -> Self {
        Self(interrupt.clone())
    }

    /// Makes the running call fail with [`TrapKind::Interrupted`](crate::TrapKind::Interrupted),
    /// or the next one if none is running. A host function of yours is never cut short.
    pub fn interrupt(&self) {
        self.0.update(|state| state.requested = true);
    }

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

impl std::fmt::Debug for InterruptHandle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("InterruptHandle").finish_non_exhaustive()
    }
}

#[derive(Default)]
pub(crate) struct Interrupt {
    /// `requested || expired`, for a check without the lock.
    pending: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    requested: bool,
    expired: bool,
    deadline: Option<Instant>,
    /// The stack limit of each live instance.
    watched: Vec<*const AtomicUsize>,
    /// A guest's thread, while it is in an atomic wait.
    sleeper: Option<Thread>,
    /// The stores of threads that guests have started, each with its group's first store.
    followers: Vec<(StoreId, InterruptHandle)>,
    /// In such a store, the group that it belongs to.
    group: Option<Group>,
}

/// The stores of one guest's threads, led by the store that started the first.
#[derive(Clone)]
pub struct Group {
    id: StoreId,
    leader: InterruptHandle,
}

impl Group {
    /// Adds `new` to the group of `spawner`, which leads it if it has none.
    pub(crate) fn enlist(spawner: &StoreData, new: &StoreData) -> Self {
        let (own, follower) = (spawner.interrupt_handle(), new.interrupt_handle());
        let inherited = lock(&own.0.state).group.clone();
        let group = inherited.unwrap_or_else(|| Self {
            id: spawner.id,
            leader: own.clone(),
        });
        lock(&follower.0.state).group = Some(group.clone());
        let member = (group.id, follower.clone());
        lock(&group.leader.0.state).followers.push(member);
        // The group may have been stopped just before `new` joined it.
        if own.0.is_pending() {
            follower.interrupt();
        }
        group
    }

    /// Interrupts every store, the leader included.
    pub fn interrupt(&self) {
        self.leader.interrupt();
    }

    /// Interrupts every store but the leader.
    pub fn interrupt_followers(&self) {
        lock(&self.leader.0.state).interrupt_followers(Some(self.id));
    }
}

// SAFETY: the pointers lead to atomics, and a store removes its own before it frees them.
unsafe impl Send for State {}

impl State {
    fn interrupt_followers(&self, group: Option<StoreId>) {
        for (id, follower) in &self.followers {
            if group.is_none_or(|group| group == *id) {
                follower.interrupt();
            }
        }
    }

    fn set_limits(&self, limit: usize) {
        for word in &self.watched {
            // SAFETY: a watched instance is alive.
            unsafe { &**word }.store(limit, Ordering::Relaxed);
        }
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Interrupt {
    fn update(&self, change: impl FnOnce(&mut State)) {
        let mut state = lock(&self.state);
        change(&mut state);
        if state.requested || state.expired {
            // Stays set until `deliver` has put the limits back, even if a deadline is lifted.
            self.pending.store(true, Ordering::Release);
            state.set_limits(usize::MAX);
            state.sleeper.iter().for_each(Thread::unpark);
            state.interrupt_followers(None);
        }
    }

    /// Stops the threads that a store leads, or takes it out of its group, as it is dropped.
    pub fn retire(&self, store: StoreId) {
        lock(&self.state).interrupt_followers(Some(store));
        let group = lock(&self.state).group.take();
        if let Some(group) = group {
            let followers = &mut lock(&group.leader.0.state).followers;
            followers.retain(|(_, follower)| !std::ptr::eq(&*follower.0, self));
        }
    }

    pub fn watch(&self, instance: &InstanceData) {
        self.update(|state| state.watched.push(instance.stack_limit()));
    }

    pub fn forget(&self, instance: &InstanceData) {
        lock(&self.state)
            .watched
            .retain(|word| !std::ptr::eq(*word, instance.stack_limit()));
    }

    pub fn is_pending(&self) -> bool {
        self.pending.load(Ordering::Acquire)
    }

    /// Gives every instance a new stack limit, unless that would hide an interruption.
    pub fn publish(&self, limit: usize) {
        let state = lock(&self.state);
        if !self.is_pending() {
            state.set_limits(limit);
        }
    }

    /// Whether the call must stop. A request is used up by that; a passed deadline is not.
    #[inline]
    pub fn deliver(&self, store: &StoreData) -> bool {
        self.is_pending() && self.deliver_pending(store)
    }

    #[cold]
    fn deliver_pending(&self, store: &StoreData) -> bool {
        let mut state = lock(&self.state);
        let requested = std::mem::take(&mut state.requested);
        if !state.expired {
            self.pending.store(false, Ordering::Release);
            state.set_limits(store.stack_limit.get());
        }
        // A deadline that was lifted too late for running code to miss it still counts there.
        requested || state.expired || !crate::call::running_store().is_null()
    }

    pub fn set_sleeper(&self, sleeper: Option<Thread>) {
        lock(&self.state).sleeper = sleeper;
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
