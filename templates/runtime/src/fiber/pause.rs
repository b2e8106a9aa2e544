//! What happens when `async` code finds its stack limit raised, or has used its share of fuel.

use super::is_slice_over;
use crate::abi::TrapCode;
use crate::store::StoreData;
use crate::unwind::{self, Position};
use crate::{TrapKind, call, fuel, sys};

/// The body of [`Meter::pause`](crate::abi::context::Meter). It returns only if the guest may go
/// on, which includes that its stack pointer lies above the limit.
///
/// # Safety
/// The running guest must have called from `return_address`, with this frame pointer, through
/// frames that own nothing.
#[inline(never)]
pub(crate) unsafe fn pause(return_address: usize, frame: usize) {
    // SAFETY: a running store is alive.
    let store = unsafe { &*call::running_store() };
    if sys::stack_pointer() < store.stack_limit.get() {
        store.fibers.stop.set(Some(TrapKind::StackOverflow));
    } else if go_on(store) {
        return;
    }
    // SAFETY: the caller's promise, and this frame owns nothing either.
    unsafe {
        let position = Position::new(return_address - 1, frame);
        unwind::raise(store, position, TrapCode::StackLimit).take()
    }
}

/// Yields if that is due, in the middle of a guest's code. After `false`, the guest must raise
/// [`TrapCode::StackLimit`].
#[inline(never)]
pub(crate) fn go_on(store: &StoreData) -> bool {
    let holder = store.segment.release_for_now(store);
    call::set_running_afresh(std::ptr::null());
    let outcome = yield_if_due(store);
    call::set_running_afresh(store);
    store.fibers.stop.set(outcome.err());
    holder.claim_again();
    outcome.is_ok()
}

fn yield_if_due(store: &StoreData) -> Result<(), TrapKind> {
    if store.interrupt.get().is_some_and(|it| it.deliver(store)) {
        return Err(TrapKind::Interrupted);
    }
    let is_due = fuel::start_next_shares(store) || is_slice_over(store);
    match store.fibers.suspendable() {
        Some(fiber) if is_due => fiber.yield_now(),
        _ => Ok(()),
    }
}
