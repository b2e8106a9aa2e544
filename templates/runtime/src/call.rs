//! Crossing between host and guest, and the stack that each may use.

use std::any::Any;
use std::cell::{Cell, UnsafeCell};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr::{NonNull, null};
use std::sync::atomic::Ordering;

use crate::abi::context::{FuncRef, Slot};
use crate::module::Callable;
use crate::store::StoreData;
use crate::{Trap, TrapKind, sys};

/// What a guest may use of a stack whose end is unknown, such as a coroutine's.
const FOREIGN_STACK_BYTES: usize = 128 << 10;

/// One call from the host that has not returned yet.
pub(crate) struct Activation {
    pub resume: UnsafeCell<MaybeUninit<sys::Resume>>,
    /// No guest frame lies below this.
    floor: usize,
    /// Where the outermost of the store's calls on this stack began.
    pub top: usize,
    /// Whether all of the store's calls are on this stack.
    pub contiguous: bool,
}

pub(crate) enum Failure {
    Trap(Trap),
    Panic(Box<dyn Any + Send>),
}

struct Thread {
    /// The store whose guest code is running right now, and null while host code is.
    running: Cell<*const StoreData>,
    /// The thread's stack, less what is kept for host functions. Empty until it is known.
    usable: Cell<(usize, usize)>,
    stack_end: Cell<usize>,
    handles_signals: Cell<bool>,
}

thread_local! {
    static THREAD: Thread = const {
        Thread {
            running: Cell::new(null()),
            usable: Cell::new((0, 0)),
            stack_end: Cell::new(0),
            handles_signals: Cell::new(false),
        }
    };
}

/// Allocates nothing, so a signal handler may use it.
pub(crate) fn running_store() -> *const StoreData {
    THREAD.with(|thread| thread.running.get())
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
#[inline]
pub(crate) unsafe fn enter_code(
    store: &StoreData,
    callable: Callable,
    context: *mut u8,
    slots: *mut Slot,
) -> Result<(), Trap> {
    let here = sys::stack_pointer();
    let outer = store.activation.get();
    let (low, high) = THREAD.with(|thread| thread.usable.get());
    let ready = THREAD.with(|thread| thread.handles_signals.get()) | !store.raises_signals.get();
    let (floor, top, contiguous) = if outer.is_none() && ready && (low..high).contains(&here) {
        (
            low.max(here.saturating_sub(store.limits.stack_bytes)),
            here,
            true,
        )
    } else {
        unusual_stack(store, here)?
    };
    let limit = floor + store.stack_slack.get();
    if here < limit || limit != store.stack_limit.get() || store.interrupt.get().is_some() {
        prepare(store, here, limit)?;
    }
    let activation = Activation {
        resume: UnsafeCell::new(MaybeUninit::uninit()),
        floor,
        top,
        contiguous,
    };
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
    store.activation.set(outer);
    if failed || outer.is_some() {
        finish(store)
    } else {
        Ok(())
    }
}

/// Where a call stands that is nested, a thread's first, or on a stack that is not the thread's.
#[inline(never)]
fn unusual_stack(store: &StoreData, here: usize) -> Result<(usize, usize, bool), Trap> {
    let (end, usable) = THREAD.with(|thread| thread.set_up(store))?;
    // SAFETY: the store points to an activation only while that call is under way.
    let outer = store
        .activation
        .get()
        .map(|outer| unsafe { outer.as_ref() });
    let on_thread_stack = |address| (end..usable.end).contains(&address);
    let same_stack = |outer: &&Activation| match on_thread_stack(outer.top) {
        true => on_thread_stack(here),
        false => (outer.floor.saturating_sub(FOREIGN_STACK_BYTES)..outer.top).contains(&here),
    };
    if let Some(outer) = outer.filter(same_stack) {
        return Ok((outer.floor, outer.top, outer.contiguous));
    }
    let lowest = if on_thread_stack(here) {
        usable.start
    } else {
        here.saturating_sub(FOREIGN_STACK_BYTES)
    };
    Ok((
        lowest.max(here.saturating_sub(store.limits.stack_bytes)),
        here,
        outer.is_none(),
    ))
}

impl Thread {
    /// Returns the lowest address of the stack, and the part of it that guests may use.
    fn set_up(&self, store: &StoreData) -> Result<(usize, Range<usize>), Trap> {
        if store.raises_signals.get() && !self.handles_signals.get() {
            sys::handle_signals_on_this_thread().map_err(|_| TrapKind::OutOfMemory)?;
            self.handles_signals.set(true);
        }
        if self.usable.get().1 == 0 {
            // Without `/proc`, glibc cannot tell for the main thread. Then every stack is foreign.
            let stack = sys::thread_stack().unwrap_or(1..1);
            let for_the_host = (stack.len() / 4).clamp(64 << 10, 256 << 10);
            self.stack_end.set(stack.start);
            self.usable.set((stack.start + for_the_host, stack.end));
        }
        let (low, high) = self.usable.get();
        Ok((self.stack_end.get(), low..high))
    }
}

#[inline(never)]
fn prepare(store: &StoreData, here: usize, limit: usize) -> Result<(), Trap> {
    if here < limit {
        return Err(TrapKind::StackOverflow.into());
    }
    if store
        .interrupt
        .get()
        .is_some_and(|interrupt| interrupt.deliver(store))
    {
        return Err(TrapKind::Interrupted.into());
    }
    set_stack_limit(store, limit);
    Ok(())
}

fn set_stack_limit(store: &StoreData, limit: usize) {
    if store.stack_limit.replace(limit) == limit {
        return;
    }
    match store.interrupt.get() {
        Some(interrupt) => interrupt.publish(limit),
        None => (store.instances.borrow().iter())
            .for_each(|instance| instance.stack_limit().store(limit, Ordering::Relaxed)),
    }
}

#[inline(never)]
fn finish(store: &StoreData) -> Result<(), Trap> {
    if let Some(outer) = store.activation.get() {
        // SAFETY: the store points to an activation only while that call is under way.
        set_stack_limit(
            store,
            unsafe { outer.as_ref() }.floor + store.stack_slack.get(),
        );
    }
    match store.failure.take() {
        None => Ok(()),
        Some(Failure::Trap(trap)) => Err(trap),
        Some(Failure::Panic(payload)) => resume_unwind(payload),
    }
}

/// Runs a host function for a guest, and returns the status that compiled code expects.
#[inline]
pub(crate) fn leave(store: &StoreData, host: impl FnOnce() -> Result<(), Trap>) -> u32 {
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
