//! What the host of a component is built on. All of it is inlined, so no other program has it.

use std::marker::PhantomData;

use super::{Access, Borrowed, Slot, Slots, data};
use crate::abi::ValType;
use crate::{AsStore, Trap, TrapKind, call};

const MOST_WORDS: usize = 16;

/// The instance for code that serves any host.
#[inline(always)]
pub fn without_host(instance: &mut impl Access) -> Borrowed<'_, ()> {
    // A `()` takes no room, so one lies wherever the host does.
    Borrowed {
        instance: instance.pointer().0,
        _borrow: PhantomData,
    }
}

/// Calls the export at `position`, if it takes as many `i64`s as `args` has and returns one.
#[inline(always)]
pub fn call_words(instance: &mut impl Access, position: usize, args: &[u64]) -> Result<u64, Trap> {
    let data = data(instance);
    let callable = data.exported[position].filter(|_| {
        let ty = data.export_type(position);
        let are_words = |types: &[ValType], count| {
            types.len() == count && types.iter().all(|it| matches!(it, ValType::I64))
        };
        are_words(&ty.params, args.len()) && are_words(&ty.results, 1)
    });
    let Some(callable) = callable.filter(|_| args.len() <= MOST_WORDS) else {
        return Err(TrapKind::TypeMismatch.into());
    };
    let mut room = [Slot::uninit(); MOST_WORDS];
    let mut slots = Slots::new(data.store(), room.as_mut_ptr());
    // SAFETY: the function has these types and its values fit the slots. The store is lent.
    unsafe {
        for (index, arg) in args.iter().enumerate() {
            slots.set(index, *arg as i64)?;
        }
        call::enter_code(data.store(), callable, data.context, slots.start())?;
        Ok(slots.get::<i64>(0) as u64)
    }
}

#[derive(Clone, Copy)]
pub enum Intent {
    Read,
    Write,
}

/// The first of `length` bytes, if they lie in an unshared memory. They stay there for as long as
/// the instance lives.
#[inline(always)]
pub fn locate(
    instance: &impl Access,
    memory: usize,
    address: u64,
    length: u64,
    intent: Intent,
) -> Option<*mut u8> {
    let memory = Some(&data(instance).memories[memory]).filter(|it| !it.is_shared())?;
    match intent {
        Intent::Read => memory.locate(address, length).ok(),
        Intent::Write => memory.locate_mut(address, length).ok(),
    }
}

/// The store's `Limits::table_entries`.
#[inline]
pub fn table_limit(store: &impl AsStore) -> u64 {
    store.as_store().limits.table_entries
}
