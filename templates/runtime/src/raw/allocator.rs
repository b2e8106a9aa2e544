//! Entering a guest's allocator, which a stop halfway would leave with its lists torn.

use super::Borrowed;
use crate::hint::Hint;
use crate::store::StoreData;
use crate::{AsStore, Trap, TrapKind, call};

/// Enough for the deepest path of a real allocator.
const STACK_BYTES: usize = 4 << 10;

/// Makes `call`, which calls the allocator once, either run to its end or not start.
///
/// An interruption waits for it, though not for ever. If the allocator has to be stopped after
/// all, every later call in the store fails with [`TrapKind::TornHeap`].
#[inline]
pub fn in_allocator<H, R>(
    mut instance: Borrowed<'_, H>,
    call: impl FnOnce(&mut Borrowed<'_, H>) -> Result<R, Trap>,
) -> Result<R, Trap> {
    // SAFETY: the store is borrowed until this returns, and changes only through shared references.
    let store: &StoreData = unsafe { &*std::ptr::from_ref(instance.as_store()) };
    call::forget_refusal(store);
    call::require_room(store, STACK_BYTES)?;
    #[cfg(feature = "fuel")]
    let _credit = super::data(&instance).lend_fuel()?;
    let _held = match store.interrupt.get() {
        Some(_) if store.is_torn.get() => return Err(call::refuse(store, TrapKind::TornHeap)),
        Some(interrupt) => match interrupt.hold(store) {
            None => return Err(call::refuse(store, TrapKind::Interrupted)),
            held => held,
        },
        None => None,
    };
    call(&mut instance).map_err(|trap| note_a_cut(store, trap))
}

#[cold]
fn note_a_cut(store: &StoreData, trap: Trap) -> Trap {
    let was_stopped = trap.kind() == TrapKind::Interrupted && store.interrupt.get().is_some();
    #[cfg(feature = "fuel")]
    let was_stopped = was_stopped || trap.kind() == TrapKind::OutOfFuel;
    #[cfg(feature = "async")]
    let was_stopped = was_stopped || store.fibers.is_cancelled();
    if !was_stopped || call::was_refused(store) {
        return trap;
    }
    store.is_torn.set(true);
    store.last_entry.forget();
    trap.with_hint(Some(Hint::AllocatorCut))
}
