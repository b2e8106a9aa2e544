//! Those of Emscripten's imports that reach nothing outside the instance.

use wasmi::errors::MemoryError;
use wasmi::{Caller, Error, Memory, TrapCode, Val};

use super::{Guest, spend, word};

const PAGE: usize = 1 << 16;
const NESTED_CALLS: usize = 100;

/// Returns whether the memory now has that many bytes.
pub fn resize_heap<H>(
    caller: &mut Caller<Guest<H>>,
    memory: Memory,
    bytes: &Val,
) -> Result<bool, Error> {
    let pages = (word(bytes).div_ceil(PAGE) as u64).saturating_sub(memory.size(&*caller));
    match memory.grow(caller, pages) {
        Err(MemoryError::ResourceLimiterDeniedAllocation) => {
            Err(TrapCode::GrowthOperationLimited.into())
        }
        outcome => Ok(outcome.is_ok()),
    }
}

pub fn memcpy<H>(
    caller: &mut Caller<Guest<H>>,
    memory: Memory,
    [to, from, len]: [usize; 3],
) -> Result<(), Error> {
    if to.max(from).saturating_add(len) > memory.data_size(&*caller) {
        return Err(TrapCode::MemoryOutOfBounds.into());
    }
    spend(caller, len as u64)?;
    memory.data_mut(caller).copy_within(from..from + len, to);
    Ok(())
}

/// Calls through the first table, or through the export `joiner`. Nothing is caught.
pub fn invoke<H>(
    caller: &mut Caller<Guest<H>>,
    joiner: Option<&str>,
    args: &[Val],
    results: &mut [Val],
) -> Result<(), Error> {
    let guest = caller.data();
    let entry = || {
        let entry = (guest.tables.first()?).get(&*caller, word(args.first()?) as u64)?;
        Some((**entry.as_func()?.val()?, &args[1..]))
    };
    let joined = joiner.and_then(|name| Some((guest.export(name)?, args)));
    let (callee, args) = joined.or_else(entry).ok_or(TrapCode::IndirectCallToNull)?;
    if guest.nested_calls == NESTED_CALLS {
        return Err(TrapCode::StackOverflow.into());
    }
    caller.data_mut().nested_calls += 1;
    callee.call(&mut *caller, args, results)?;
    caller.data_mut().nested_calls -= 1;
    Ok(())
}
