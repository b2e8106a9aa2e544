//! Crossing between host and guest.

use std::any::Any;
use std::cell::{Cell, UnsafeCell};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr::{NonNull, null};

use crate::abi::context::{FuncRef, Slot};
use crate::module::Callable;
use crate::stack::{Place, ThreadStack};
use crate::store::StoreData;
use crate::{Trap, TrapKind, hint, sys};

/// One call from the host that has not returned yet.
pub(crate) struct Activation {
    pub resume: UnsafeCell<MaybeUninit<sys::Resume>>,
    pub place: Place,
    /// The call of the same store that this one is nested in.
    outer: Option<NonNull<Activation>>,
}

/// Where the store's latest call from the host began, if that was on a thread's own stack. All is
/// still prepared for another from the same place.
#[derive(Clone, Copy, Default)]
pub(crate) struct LastEntry {
    stack_pointer: usize,
    floor: usize,
    /// The thread's, since a later one may get the same addresses.
    stack_id: u64,
}

pub(crate) enum Failure {
    Trap(Trap),
    Panic(Box<dyn Any + Send>),
}

struct Thread {
    /// The store whose guest code is running right now, and null while host code is.
    running: Cell<*const StoreData>,
    stack: ThreadStack,
    handles_signals: Cell<bool>,
}

thread_local! {
    static THREAD: Thread = const {
        Thread {
            running: Cell::new(null()),
            stack: ThreadStack::new(),
            handles_signals: Cell::new(false),
        }
    };
}

/// Allocates nothing, so a signal handler may use it.
pub(crate) fn running_store() -> *const StoreData {
    THREAD.with(|thread| thread.running.get())
}

/// Differs between live threads, is never 0, and stays the same in a child that the thread forks.
pub(crate) fn this_thread() -> usize {
    THREAD.with(|thread| std::ptr::from_ref(thread).addr())
}

pub(crate) fn with_thread_stack<R>(job: impl FnOnce(&ThreadStack) -> R) -> R {
    THREAD.with(|thread| job(&thread.stack))
}

pub(crate) fn is_on_this_threads_stack(address: usize) -> bool {
    with_thread_stack(|stack| stack.whole().contains(address))
}

#[inline]
fn set_running(store: *const StoreData) {
    THREAD.with(|thread| thread.running.set(store));
}

/// Runs `func`, whose results replace the arguments in `slots`.
///
/// # Safety
/// `func` must belong to `store`, which the caller has exclusive use of. `slots` must hold
/// arguments of its type, and have room for its results.
#[inline]
pub(crate) unsafe fn enter(
    store: &StoreData,
    func: &FuncRef,
    slots: *mut Slot,
) -> Result<(), Trap> {
    let callable = Callable {
        entry: func.signature().entry,
        code: func.code,
    };
    // SAFETY: the caller's promise.
    unsafe { enter_code(store, callable, func.context, slots) }
}

/// # Safety
/// As for [`enter`], of the function that has this code and context.
#[inline(always)]
pub(crate) unsafe fn enter_code(
    store: &StoreData,
    callable: Callable,
    context: *mut u8,
    slots: *mut Slot,
) -> Result<(), Trap> {
    let (here, last) = (sys::stack_pointer(), store.last_entry.get());
    let is_as_before = here == last.stack_pointer
        && last.stack_id == THREAD.with(|thread| thread.stack.id.get())
        && store.activation.get().is_none()
        && store
            .interrupt
            .get()
            .is_none_or(|it| !it.is_pending() && !store.is_torn.get());
    let mut activation = Activation {
        resume: UnsafeCell::new(MaybeUninit::uninit()),
        place: Place {
            floor: last.floor,
            top: here,
            contiguous: true,
        },
        outer: None,
    };
    if !is_as_before {
        prepare(store, &mut activation)?;
    }
    store.activation.set(Some(NonNull::from(&activation)));
    set_running(store);
    // SAFETY: the entry is the one for this function's type, the caller vouches for the slots,
    // and the stack limit is set. A trap finds `activation` through the store.
    let failed = unsafe {
        sys::enter(
            activation.resume.get().cast(),
            callable.entry,
            callable.code,
            context,
            slots,
        )
    };
    set_running(null());
    store.activation.set(activation.outer);
    if failed | activation.outer.is_some() | store.segment.is_held() {
        return finish(store);
    }
    Ok(())
}

/// Finds where a call from `activation.place.top` stands, and sets the stack's limit.
#[cold]
#[inline(never)]
fn prepare(store: &StoreData, activation: &mut Activation) -> Result<(), Trap> {
    let here = activation.place.top;
    store.last_entry.take();
    activation.outer = store.activation.get();
    if store.raises_signals.get() && !THREAD.with(|thread| thread.handles_signals.get()) {
        sys::handle_signals_on_this_thread().map_err(|_| refuse(store, TrapKind::OutOfMemory))?;
        THREAD.with(|thread| thread.handles_signals.set(true));
    }
    let ((low, high), stack_id) = with_thread_stack(|stack| (stack.usable.get(), stack.id.get()));
    let is_plain = activation.outer.is_none() && (low..high).contains(&here);
    match is_plain {
        true => activation.place.floor = low.max(here.saturating_sub(store.limits.stack_bytes)),
        false => activation.place = place(store, here),
    }
    let floor = activation.place.floor;
    let limit = floor + store.stack_slack.get();
    if here < limit {
        return Err(refuse(store, TrapKind::StackOverflow));
    }
    if let Some(interrupt) = store.interrupt.get() {
        if store.is_torn.get() {
            return Err(refuse(store, TrapKind::TornHeap));
        } else if interrupt.deliver(store) {
            return Err(refuse(store, TrapKind::Interrupted));
        }
    }
    set_stack_limit(store, limit);
    if is_plain {
        store.last_entry.set(LastEntry {
            stack_pointer: here,
            floor,
            stack_id,
        });
    }
    Ok(())
}

fn place(store: &StoreData, here: usize) -> Place {
    // SAFETY: the store points to an activation only while that call is under way.
    let outer = store.activation.get().map(|it| unsafe { it.as_ref() });
    Place::of(store, outer, here)
}

/// Refuses a call from here that would have less than `bytes` of stack. If the store's limit is
/// itself small, half of that will do.
#[inline]
pub(crate) fn require_room(store: &StoreData, bytes: usize) -> Result<(), Trap> {
    let (here, slack) = (sys::stack_pointer(), store.stack_slack.get());
    let needed = slack + bytes.min(store.limits.stack_bytes.saturating_sub(slack) / 2);
    let (low, high) = THREAD.with(|thread| thread.stack.usable.get());
    let is_plain = store.activation.get().is_none() && (low + needed..high).contains(&here);
    match is_plain || here >= place(store, here).floor + needed {
        true => Ok(()),
        false => Err(refuse(store, TrapKind::StackOverflow)),
    }
}

/// A call that failed before the guest was entered, known by the call that it was made from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Refused(Option<NonNull<Activation>>);

#[cold]
pub(crate) fn refuse(store: &StoreData, kind: TrapKind) -> Trap {
    store.refused.set(Some(Refused(store.activation.get())));
    kind.into()
}

#[inline]
pub(crate) fn forget_refusal(store: &StoreData) {
    store.refused.set(None);
}

/// Whether a call since [`forget_refusal`] has failed without entering its guest. Calls that its
/// host functions made do not count.
pub(crate) fn was_refused(store: &StoreData) -> bool {
    store.refused.get() == Some(Refused(store.activation.get()))
}

fn set_stack_limit(store: &StoreData, limit: usize) {
    if store.stack_limit.replace(limit) == limit {
        return;
    }
    match store.interrupt.get() {
        Some(interrupt) => interrupt.publish(store),
        None => store.write_stack_limits(limit),
    }
}

#[cold]
#[inline(never)]
fn finish(store: &StoreData) -> Result<(), Trap> {
    store.segment.release();
    if let Some(outer) = store.activation.get() {
        // SAFETY: the store points to an activation only while that call is under way.
        set_stack_limit(
            store,
            unsafe { outer.as_ref() }.place.floor + store.stack_slack.get(),
        );
    }
    match store.failure.take() {
        None => Ok(()),
        Some(Failure::Trap(trap)) if store.activation.get().is_some() => Err(trap),
        Some(Failure::Trap(trap)) => Err(hint::explain(store, trap)),
        Some(Failure::Panic(payload)) => resume_unwind(payload),
    }
}

/// Runs a host function for a guest, and returns the status that compiled code expects.
#[inline]
pub(crate) fn leave(store: &StoreData, host: impl FnOnce() -> Result<(), Trap>) -> u32 {
    store.segment.release();
    set_running(null());
    // The panic is resumed on the far side of the guest's frames, so nothing observes it here.
    let failure = match catch_unwind(AssertUnwindSafe(host)) {
        Ok(Ok(())) => None,
        Ok(Err(trap)) => Some(Failure::Trap(trap)),
        Err(payload) => Some(Failure::Panic(payload)),
    };
    set_running(store);
    failure.map_or(0, |failure| {
        store.failure.set(Some(failure));
        1
    })
}
