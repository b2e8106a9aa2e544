//! Stopping a guest from another thread.
//!
//! Interruptible code compares its stack pointer with the stack limit in every loop and before
//! it calls, so raising that limit to the top of the address space stops it.

mod deadline;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::Thread;
use std::time::Instant;

pub use self::deadline::Deadline;
use crate::instance::InstanceData;
use crate::store::{StoreData, StoreId};

/// Stops the guests of one store, from any thread.
#[derive(Clone)]
pub struct InterruptHandle(Arc<Interrupt>);

impl InterruptHandle {
    /// Makes the running call fail with [`TrapKind::Interrupted`](crate::TrapKind::Interrupted),
    /// or the next one if none is running. A host function of yours is never cut short.
    pub fn interrupt(&self) {
        self.0.update(|state| state.requested = true);
    }
}

impl std::fmt::Debug for InterruptHandle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("InterruptHandle").finish_non_exhaustive()
    }
}

#[derive(Default)]
struct Interrupt {
    /// `requested || expired`, for a check without the lock.
    pending: Arc<AtomicBool>,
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

    fn is_pending(&self) -> bool {
        self.pending.load(Ordering::Acquire)
    }
}

/// A store's end of its [`InterruptHandle`]s.
#[derive(Clone)]
pub(crate) struct Interrupter {
    /// The [`Interrupt`]'s, so that a call checks it without going through `control`.
    pending: Arc<AtomicBool>,
    control: Arc<dyn Control>,
}

impl Interrupter {
    /// One that reaches the instances that `store` has so far.
    pub fn new(store: &StoreData) -> Self {
        let interrupt = Arc::<Interrupt>::default();
        for instance in store.instances.borrow().iter() {
            interrupt.watch(instance);
        }
        Self {
            pending: interrupt.pending.clone(),
            control: interrupt,
        }
    }

    pub fn handle(&self) -> InterruptHandle {
        self.control.clone().handle()
    }

    #[inline]
    pub fn is_pending(&self) -> bool {
        self.pending.load(Ordering::Acquire)
    }

    /// Whether the call must stop. A request is used up by that; a passed deadline is not.
    #[inline]
    pub fn deliver(&self, store: &StoreData) -> bool {
        self.is_pending() && self.deliver_pending(store)
    }
}

impl std::ops::Deref for Interrupter {
    type Target = dyn Control;

    fn deref(&self) -> &Self::Target {
        &*self.control
    }
}

/// An [`Interrupt`], behind a trait so that a program that asks for no handle does not link it.
pub(crate) trait Control: Send + Sync {
    fn handle(self: Arc<Self>) -> InterruptHandle;

    fn watch(&self, instance: &InstanceData);

    /// Gives every instance a new stack limit, unless that would hide an interruption.
    fn publish(&self, limit: usize);

    fn deliver_pending(&self, store: &StoreData) -> bool;

    fn set_sleeper(&self, sleeper: Option<Thread>);

    /// As `store` is dropped, stops the threads that it leads or takes it out of its group, and
    /// lets go of its instances.
    fn retire(&self, store: &StoreData);
}

impl Control for Interrupt {
    fn handle(self: Arc<Self>) -> InterruptHandle {
        InterruptHandle(self)
    }

    fn watch(&self, instance: &InstanceData) {
        self.update(|state| state.watched.push(instance.stack_limit()));
    }

    fn publish(&self, limit: usize) {
        let state = lock(&self.state);
        if !self.is_pending() {
            state.set_limits(limit);
        }
    }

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

    fn set_sleeper(&self, sleeper: Option<Thread>) {
        lock(&self.state).sleeper = sleeper;
    }

    fn retire(&self, store: &StoreData) {
        lock(&self.state).interrupt_followers(Some(store.id));
        let group = lock(&self.state).group.take();
        if let Some(group) = group {
            let followers = &mut lock(&group.leader.0.state).followers;
            followers.retain(|(_, follower)| !std::ptr::eq(&*follower.0, self));
        }
        for instance in store.instances.borrow().iter() {
            let watched = &mut lock(&self.state).watched;
            watched.retain(|word| !std::ptr::eq(*word, instance.stack_limit()));
        }
    }
}
