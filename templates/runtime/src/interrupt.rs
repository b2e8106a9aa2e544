//! Stopping a guest from another thread.
//!
//! Interruptible code compares its stack pointer with the stack limit in every loop and before
//! it calls, so raising that limit to the top of the address space stops it. Any thread may raise
//! it. Only the one that holds the store lowers it again.
//!
//! A call that nothing interrupts reads [`Flags`] alone. All else is under the [`ProcessLock`].

mod flags;
mod group;
mod handle;
mod interrupter;
#[cfg(feature = "async")]
mod slices;
mod timer;
#[cfg(feature = "async")]
mod wakers;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::Thread;
use std::time::{Duration, Instant};

use self::flags::Flags;
pub use self::group::Group;
pub use self::handle::{Deadline, InterruptHandle, Interruptible};
pub(crate) use self::interrupter::Interrupter;
use self::timer::Alarm;
#[cfg(feature = "async")]
pub(crate) use self::wakers::Sleep;
use crate::store::{StoreData, StoreId};
use crate::sys::{Guarded, ProcessLock};

/// A stop is held back for this many ticks at most. They are counted one by one, so that a
/// process that is suspended or throttled meanwhile does not lose them all at once.
const PATIENCE_TICKS: u32 = 25;
const TICK: Duration = Duration::from_millis(10);

#[derive(Default)]
struct Interrupt {
    flags: Arc<Flags>,
    /// The thread whose own stack the latest call was on, or 0 if that is not known.
    caller: AtomicUsize,
    state: Guarded<State>,
}

#[derive(Default)]
struct State {
    /// Used up by the call that it stops.
    requested: bool,
    /// How many clean-ups are under way that must not outlast our patience.
    hurried: u32,
    /// The store's own for as long as there is a store, then each open [`InterruptHandle::scope`].
    scopes: Vec<Scope>,
    latest_scope: ScopeId,
    /// While a stop is held back.
    patience: Option<Patience>,
    #[cfg(feature = "async")]
    slice_end: Option<Instant>,
    /// Two during a reset.
    stores: Vec<(StoreId, *const StoreData)>,
    /// The stack limit of each live instance.
    watched: Vec<(StoreId, *const AtomicUsize)>,
    /// A guest's thread, while it is in an atomic wait.
    sleeper: Option<Thread>,
    /// The stores of threads that guests have started, each with its group's first store.
    followers: Vec<(StoreId, Arc<Interrupt>)>,
    /// In such a store, the group that it belongs to.
    group: Option<Group>,
}

// SAFETY: a store removes its pointers before it frees their targets. Other threads use only the
// atomics, but for a forked child, which has no second thread.
unsafe impl Send for State {}

/// The default is the store's own.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct ScopeId(u64);

/// Reasons to stop that last: for every call, until they are changed or the scope ends.
#[derive(Default)]
struct Scope {
    id: ScopeId,
    cancelled: bool,
    expired: bool,
    deadline: Option<Instant>,
}

struct Patience {
    next_tick: Instant,
    ticks_left: u32,
}

impl State {
    fn is_due(&self) -> bool {
        self.requested
            || self.hurried > 0
            || (self.scopes.iter()).any(|scope| scope.cancelled || scope.expired)
    }

    fn scope(&mut self, id: ScopeId) -> Option<&mut Scope> {
        self.scopes.iter_mut().find(|scope| scope.id == id)
    }

    fn serves(&self, store: StoreId) -> bool {
        self.stores.iter().any(|(id, _)| *id == store)
    }

    fn interrupt_followers(&self, lock: &ProcessLock, group: Option<StoreId>) {
        for (id, follower) in &self.followers {
            if group.is_none_or(|group| group == *id) {
                follower.request(lock);
            }
        }
    }

    fn set_limits(&self, limit: usize) {
        for (_, word) in &self.watched {
            // SAFETY: a watched instance is alive.
            unsafe { &**word }.store(limit, Ordering::Relaxed);
        }
    }
}

impl Interrupt {
    /// Only after [`Flags::is_pending`] has become true.
    fn stop_guests(&self, lock: &ProcessLock, state: &State) {
        state.set_limits(usize::MAX);
        state.sleeper.iter().for_each(Thread::unpark);
        #[cfg(feature = "async")]
        self.flags.task.wake(lock);
        state.interrupt_followers(lock, None);
    }

    fn request(self: &Arc<Self>, lock: &ProcessLock) {
        self.update(lock, |state| state.requested = true);
    }

    /// Makes a change, and stops the guests if there is a reason to afterwards.
    fn update(self: &Arc<Self>, lock: &ProcessLock, change: impl FnOnce(&mut State)) {
        let state = &mut *self.state.get(lock);
        change(state);
        if !state.is_due() {
            return;
        }
        if self.flags.raise_unless_held() {
            self.stop_guests(lock, state);
        } else if state.patience.is_none() {
            self.be_patient(lock, state, PATIENCE_TICKS);
        }
    }

    /// Waits for the next tick. With none left, or no thread to count them, it stops the guests.
    fn be_patient(self: &Arc<Self>, lock: &ProcessLock, state: &mut State, ticks_left: u32) {
        if ticks_left == 0 || timer::start(lock).is_err() {
            self.flags.raise();
            return self.stop_guests(lock, state);
        }
        let next_tick = Instant::now() + TICK;
        timer::set(lock, self, Alarm::Tick, next_tick);
        state.patience = Some(Patience {
            next_tick,
            ticks_left: ticks_left - 1,
        });
    }

    fn ring(self: &Arc<Self>, lock: &ProcessLock, alarm: Alarm) {
        match alarm {
            Alarm::Deadline(id) => self.update(lock, |state| {
                state.scope(id).expect("its alarm goes with it").expired = true;
            }),
            #[cfg(feature = "async")]
            Alarm::SliceEnd => self.end_slice(lock),
            Alarm::Tick => {
                let state = &mut *self.state.get(lock);
                if let Some(patience) = state.patience.take().filter(|_| state.is_due()) {
                    self.be_patient(lock, state, patience.ticks_left);
                }
            }
        }
    }

    fn end_scope(&self, lock: &ProcessLock, state: &mut State, id: ScopeId) {
        if let Some(deadline) = state.scope(id).and_then(|scope| scope.deadline) {
            timer::clear(lock, self, Alarm::Deadline(id), deadline);
        }
        state.scopes.retain(|scope| scope.id != id);
    }

    /// Lets guests run again if nothing is due. The caller must hold `store`.
    fn settle(&self, state: &State, store: &StoreData) {
        if !state.is_due() && self.flags.is_pending() {
            self.flags.lower();
            state.set_limits(store.stack_limit.get());
        }
    }

    /// In a child that has just been forked, whether a guest may go on without a new call.
    fn has_a_call_to_resume(&self, lock: &ProcessLock) -> bool {
        let state = self.state.get(lock);
        let caller = self.caller.load(Ordering::Relaxed);
        // SAFETY: a listed store is alive, and no other thread is left to use it.
        let is_in_a_call = |store: *const StoreData| unsafe { &*store }.activation.get().is_some();
        (caller == 0 || caller == crate::call::this_thread())
            && state.stores.iter().any(|(_, store)| is_in_a_call(*store))
            || (state.followers.iter()).any(|(_, follower)| follower.has_a_call_to_resume(lock))
    }
}
