//! A store's end of an interruption.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::Thread;

use super::flags::{Flags, Hold};
use super::timer::{self, Alarm};
use super::{Interrupt, InterruptHandle, Scope, ScopeId};
use crate::call;
use crate::instance::InstanceData;
use crate::store::StoreData;
use crate::sys::{self, ProcessLock};

#[derive(Clone)]
pub(crate) struct Interrupter {
    /// The [`Interrupt`]'s, so that a call checks them without going through `control`.
    pub(super) flags: Arc<Flags>,
    control: Arc<dyn Control>,
}

impl Interrupter {
    /// One that reaches the instances that `store` has so far.
    pub fn new(store: &StoreData) -> Self {
        // From here on the timer's thread may start, and so may a guest's.
        sys::stay_loaded();
        let interrupt = Arc::<Interrupt>::default();
        let flags = interrupt.flags.clone();
        interrupt.update(&ProcessLock::take(), |state| {
            state.scopes.push(Scope::default());
            state.stores.push((store.id, store));
        });
        let this = Self {
            flags,
            control: interrupt,
        };
        (store.instances.borrow().iter()).for_each(|instance| this.watch(instance));
        this
    }

    pub fn handle(&self) -> InterruptHandle {
        self.control.clone().handle()
    }

    pub fn watch(&self, instance: &InstanceData) {
        self.control.clone().watch(instance);
    }

    pub fn request(&self) {
        self.control.clone().request_stop();
    }

    /// Makes the same handles and deadline reach `store`, which is new, as well.
    pub fn extend_to(&self, store: &StoreData) {
        store.interrupt.get_or_init(|| self.clone());
        self.control.serve(store);
    }

    #[inline]
    pub fn is_pending(&self) -> bool {
        self.flags.is_pending()
    }

    /// Whether the call must stop. A request is used up by that; a passed deadline is not.
    #[inline]
    pub fn deliver(&self, store: &StoreData) -> bool {
        self.is_pending() && self.deliver_pending(store)
    }

    /// Holds stops back, for a bounded time, until the result is dropped. If one is due already,
    /// it is delivered instead.
    #[inline]
    pub fn hold(&self, store: &StoreData) -> Option<Held<'_>> {
        loop {
            match self.flags.hold() {
                Hold::Begun => return Some(Held(Some(self))),
                Hold::AlreadyHeld => return Some(Held(None)),
                Hold::TooLate if self.deliver(store) => return None,
                Hold::TooLate => {}
            }
        }
    }

    /// Runs `job` with no more time than a stop that is held back would leave it. If a stop is
    /// due already, it is delivered instead.
    pub fn in_a_hurry(&self, store: &StoreData, job: impl FnOnce()) {
        struct Hurry<'a>(&'a Interrupter, &'a StoreData);
        impl Drop for Hurry<'_> {
            fn drop(&mut self) {
                self.0.stop_hurrying(self.1);
            }
        }
        if let Some(_held) = self.hold(store) {
            self.control.clone().hurry();
            let _hurry = Hurry(self, store);
            job();
        }
    }
}

/// Empty inside another hold.
pub(crate) struct Held<'a>(Option<&'a Interrupter>);

impl Drop for Held<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(interrupter) = self.0.filter(|it| it.flags.release()) {
            interrupter.control.clone().stop_waiting();
        }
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

    fn serve(&self, store: &StoreData);

    fn watch(self: Arc<Self>, instance: &InstanceData);

    /// Gives every instance the store's new stack limit, unless that would hide an interruption.
    fn publish(&self, store: &StoreData);

    fn deliver_pending(&self, store: &StoreData) -> bool;

    /// Lets through what a hold has kept back.
    fn stop_waiting(self: Arc<Self>);

    fn request_stop(self: Arc<Self>);

    /// Forgets a request that no call has used up.
    fn withdraw_request(&self);

    fn hurry(self: Arc<Self>);

    fn stop_hurrying(&self, store: &StoreData);

    fn set_sleeper(&self, sleeper: Option<Thread>);

    /// As `store` is dropped, stops the threads that it leads or takes it out of its group, and
    /// lets go of its instances.
    fn retire(&self, store: &StoreData);
}

impl Control for Interrupt {
    fn handle(self: Arc<Self>) -> InterruptHandle {
        InterruptHandle {
            interrupt: self,
            scope: ScopeId::default(),
        }
    }

    fn serve(&self, store: &StoreData) {
        let lock = &ProcessLock::take();
        self.state.get(lock).stores.push((store.id, store));
    }

    fn watch(self: Arc<Self>, instance: &InstanceData) {
        let entry = (instance.store().id, &raw const *instance.stack_limit());
        self.update(&ProcessLock::take(), |state| state.watched.push(entry));
    }

    fn publish(&self, store: &StoreData) {
        let limit = store.stack_limit.get();
        let caller = call::is_on_this_threads_stack(limit).then(call::this_thread);
        self.caller.store(caller.unwrap_or(0), Ordering::Relaxed);
        store.write_stack_limits(limit);
        if self.flags.is_pending_after_writing() {
            store.write_stack_limits(usize::MAX);
        }
    }

    fn deliver_pending(&self, store: &StoreData) -> bool {
        let lock = &ProcessLock::take();
        timer::resume(lock);
        let state = &mut *self.state.get(lock);
        let was_due = state.is_due();
        let used = u64::from(std::mem::take(&mut state.requested));
        store.requests_used.set(store.requests_used.get() + used);
        self.settle(state, store);
        // A deadline that was lifted too late for running code to miss it still counts there.
        was_due || !call::running_store().is_null()
    }

    fn stop_waiting(self: Arc<Self>) {
        let lock = &ProcessLock::take();
        self.update(lock, |state| {
            if let Some(patience) = state.patience.take() {
                timer::clear(lock, &self, Alarm::Tick, patience.next_tick);
            }
        });
    }

    fn request_stop(self: Arc<Self>) {
        self.request(&ProcessLock::take());
    }

    fn withdraw_request(&self) {
        self.state.get(&ProcessLock::take()).requested = false;
    }

    fn hurry(self: Arc<Self>) {
        self.update(&ProcessLock::take(), |state| state.hurried += 1);
    }

    fn stop_hurrying(&self, store: &StoreData) {
        let lock = &ProcessLock::take();
        let state = &mut *self.state.get(lock);
        state.hurried -= 1;
        self.settle(state, store);
    }

    fn set_sleeper(&self, sleeper: Option<Thread>) {
        self.state.get(&ProcessLock::take()).sleeper = sleeper;
    }

    fn retire(&self, store: &StoreData) {
        let lock = &ProcessLock::take();
        let state = &mut *self.state.get(lock);
        state.interrupt_followers(lock, Some(store.id));
        if let Some(group) = state.group.take() {
            group.leave(lock, self);
        }
        state.watched.retain(|(id, _)| *id != store.id);
        state.stores.retain(|(id, _)| *id != store.id);
        if state.stores.is_empty() {
            self.end_scope(lock, state, ScopeId::default());
            #[cfg(feature = "async")]
            if let Some(end) = state.slice_end.take() {
                timer::clear(lock, self, Alarm::SliceEnd, end);
            }
        }
    }
}
