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
}

impl Activation {
    #[inline]
    fn at(place: Place) -> Self {
        let resume = UnsafeCell::new(MaybeUninit::uninit());
        Self { resume, place }
    }
}

/// What the store's latest call from the host has prepared, if that was an outermost one on a
/// thread's own stack. Another from the same place needs nothing more.
pub(crate) struct LastEntry {
    /// 0 if there is none. A nested call cannot begin here, since it begins further down.
    stack_pointer: Cell<usize>,
    /// The thread's, since a later one may get the same addresses.
    stack_id: Cell<u64>,
    /// The same for a coroutine's stack, where the system takes that for the thread's.
    stack_end: Cell<usize>,
    activation: UnsafeCell<MaybeUninit<Activation>>,
}

impl Default for LastEntry {
    fn default() -> Self {
        Self {
            stack_pointer: Cell::new(0),
            stack_id: Cell::new(0),
            stack_end: Cell::new(0),
            activation: UnsafeCell::new(MaybeUninit::uninit()),
        }
    }
}

impl LastEntry {
    pub fn forget(&self) {
        self.stack_pointer.set(0);
    }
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

/// `LocalKey::with` is not marked for inlining, and can leave a call in each call from the host.
#[inline(always)]
fn with_thread<R>(job: impl FnOnce(&Thread) -> R) -> R {
    THREAD.try_with(job).expect("it has no destructor")
}

/// Allocates nothing, so a signal handler may use it.
pub(crate) fn running_store() -> *const StoreData {
    with_thread(|thread| thread.running.get())
}

/// Differs between live threads, is never 0, and stays the same in a child that the thread forks.
pub(crate) fn this_thread() -> usize {
    with_thread(|thread| std::ptr::from_ref(thread).addr())
}

#[inline]
pub(crate) fn with_thread_stack<R>(job: impl FnOnce(&ThreadStack) -> R) -> R {
    with_thread(|thread| job(&thread.stack))
}

pub(crate) fn is_on_this_threads_stack(address: usize) -> bool {
    with_thread_stack(|stack| stack.whole().contains(address))
}

#[inline]
fn set_running(store: *const StoreData) {
    with_thread(|thread| thread.running.set(store));
}

/// For a frame that may have changed threads since it last reached a thread-local.
#[cfg(feature = "async")]
#[inline(never)]
pub(crate) fn set_running_afresh(store: *const StoreData) {
    set_running(store);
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
    let (here, last) = (sys::stack_pointer(), &store.last_entry);
    let is_as_before = here == last.stack_pointer.get()
        && last.stack_id.get() == this_stacks_id()
        && sys::running_stack_end().is_none_or(|end| end == last.stack_end.get())
        && (store.interrupt.get()).is_none_or(|it| !it.is_pending() && !store.is_torn.get());
    if !is_as_before {
        // SAFETY: the caller's promise.
        return unsafe { enter_anew(store, callable, context, slots, here) };
    }
    // SAFETY: the same, and the last call has left an activation and the stack's limit for here.
    let failed = unsafe {
        run(
            store,
            set_running,
            last.activation.get().cast(),
            callable,
            context,
            slots,
        )
    };
    store.activation.set(None);
    if failed || store.segment.is_held() {
        return finish(store);
    }
    Ok(())
}

#[inline(always)]
fn this_stacks_id() -> u64 {
    with_thread_stack(|stack| match cfg!(feature = "async") {
        // A caller on a fiber never gets here, and may hold the address of a thread that has ended.
        // SAFETY: it is a valid reference. Being volatile only keeps the read from being made early.
        true => unsafe { stack.id.as_ptr().read_volatile() },
        false => stack.id.get(),
    })
}

/// Returns whether the call failed.
///
/// # Safety
/// As for [`enter_code`]. The stack's limit must be set, and `activation` be valid and unused.
#[inline(always)]
unsafe fn run(
    store: &StoreData,
    set_running: impl Fn(*const StoreData),
    activation: *const Activation,
    callable: Callable,
    context: *mut u8,
    slots: *mut Slot,
) -> bool {
    store.activation.set(NonNull::new(activation.cast_mut()));
    set_running(store);
    // SAFETY: the entry is the one for this function's type, and the caller vouches for the rest.
    // A trap finds `activation` through the store.
    let failed = unsafe {
        let resume = (*activation).resume.get().cast();
        sys::enter(resume, callable.entry, callable.code, context, slots)
    };
    set_running(null());
    failed
}

/// [`enter_code`], for a caller whose stack pointer is `here`.
///
/// # Safety
/// As for that.
#[cold]
#[inline(never)]
unsafe fn enter_anew(
    store: &StoreData,
    callable: Callable,
    context: *mut u8,
    slots: *mut Slot,
    here: usize,
) -> Result<(), Trap> {
    let (outer, last) = (store.activation.get(), &store.last_entry);
    last.forget();
    if outer.is_none() {
        store.overheard.borrow_mut().clear();
    }
    prepare_thread(store)?;
    #[cfg(feature = "async")]
    if let Some(fiber) = store.fibers.suspendable() {
        prepare(store, here, fiber.floor + store.stack_slack.get())?;
        fiber.take_turn(store).map_err(|kind| refuse(store, kind))?;
        let activation = Activation::at(fiber.place());
        // SAFETY: the caller's promise, and the limit has just been set.
        let failed = unsafe {
            run(
                store,
                set_running_afresh,
                &activation,
                callable,
                context,
                slots,
            )
        };
        return return_to(store, outer, failed);
    }
    let ((low, high), stack_id) = with_thread_stack(ThreadStack::usable);
    let is_plain = outer.is_none() && (low..high).contains(&here);
    let place = match is_plain {
        true => Place {
            floor: low.max(here.saturating_sub(store.limits.stack_bytes)),
            top: here,
            contiguous: true,
        },
        false => place(store, here),
    };
    prepare(store, here, place.floor + store.stack_slack.get())?;
    if is_plain {
        // SAFETY: no call of this store is under way, so nothing refers to it.
        unsafe { (*last.activation.get()).write(Activation::at(Place { ..place })) };
        last.stack_pointer.set(here);
        last.stack_id.set(stack_id);
        last.stack_end.set(sys::running_stack_end().unwrap_or(0));
    }
    // It lies on the stack, where a search for live exceptions finds the registers that it saves.
    let activation = Activation::at(place);
    // SAFETY: the caller's promise, and the limit has just been set.
    let failed = unsafe { run(store, set_running, &activation, callable, context, slots) };
    return_to(store, outer, failed)
}

#[inline(always)]
fn return_to(
    store: &StoreData,
    outer: Option<NonNull<Activation>>,
    failed: bool,
) -> Result<(), Trap> {
    store.activation.set(outer);
    if failed || outer.is_some() || store.segment.is_held() {
        return finish(store);
    }
    Ok(())
}

#[inline]
pub(crate) fn prepare_thread(store: &StoreData) -> Result<(), Trap> {
    if store.raises_signals.get() && !with_thread(|thread| thread.handles_signals.get()) {
        sys::handle_signals_on_this_thread().map_err(|_| refuse(store, TrapKind::OutOfMemory))?;
        with_thread(|thread| thread.handles_signals.set(true));
    }
    Ok(())
}

#[inline]
fn prepare(store: &StoreData, here: usize, limit: usize) -> Result<(), Trap> {
    if here < limit {
        return Err(refuse(store, TrapKind::StackOverflow));
    }
    if store.is_torn.get() {
        return Err(refuse(store, TrapKind::TornHeap));
    } else if store.interrupt.get().is_some_and(|it| it.deliver(store)) {
        return Err(refuse(store, TrapKind::Interrupted));
    }
    set_stack_limit(store, limit);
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
    #[cfg(feature = "async")]
    if let Some(fiber) = store.fibers.suspendable() {
        let has_room = (here >= fiber.floor + needed).then_some(());
        return has_room.ok_or_else(|| refuse(store, TrapKind::StackOverflow));
    }
    let ((low, high), _) = with_thread_stack(ThreadStack::usable);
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

#[inline]
pub(crate) fn set_stack_limit(store: &StoreData, limit: usize) {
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
    leave_by(store, set_running, host)
}

#[inline(always)]
pub(crate) fn leave_by(
    store: &StoreData,
    set_running: impl Fn(*const StoreData),
    host: impl FnOnce() -> Result<(), Trap>,
) -> u32 {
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
