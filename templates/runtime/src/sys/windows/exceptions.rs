//! Turns a fault at a known guest instruction into a trap, and passes every other exception on.
//!
//! The system builds its record on the faulting stack, in the room that is kept for the host.

use std::io;

use super::api::{self, EXCEPTION_CONTINUE_EXECUTION, EXCEPTION_CONTINUE_SEARCH};
use super::pages::or_last_error;
use crate::sys::fault::{Fault, Raise, raise};
use crate::sys::{Guarded, ProcessLock};

/// One handler serves all threads.
pub(crate) fn handle_signals_on_this_thread() -> io::Result<()> {
    static IS_INSTALLED: Guarded<bool> = Guarded::new(false);
    super::stay_loaded();
    let lock = &ProcessLock::take();
    let mut is_installed = IS_INSTALLED.get(lock);
    if !*is_installed {
        // SAFETY: `handle` has the form of a vectored handler, and stays loaded.
        or_last_error(unsafe { api::AddVectoredExceptionHandler(1, handle) })?;
        *is_installed = true;
    }
    Ok(())
}

unsafe extern "system" fn handle(exception: *const api::ExceptionPointers) -> i32 {
    /// A return address, and the room that a caller leaves for four arguments.
    const CALL_BYTES: usize = 8 + 32;
    // SAFETY: the system passes a valid record, and the context in which this thread has stopped.
    let (record, context) = unsafe { (&*(*exception).record, &mut *(*exception).context) };
    let fault = match record.code {
        api::EXCEPTION_ACCESS_VIOLATION => Fault::Access(record.parameters[1]),
        api::EXCEPTION_ILLEGAL_INSTRUCTION => Fault::Illegal,
        api::EXCEPTION_INT_DIVIDE_BY_ZERO | api::EXCEPTION_INT_OVERFLOW => Fault::Arithmetic,
        _ => return EXCEPTION_CONTINUE_SEARCH,
    };
    // SAFETY: the same.
    let Some(code) = (unsafe { fault.trap(context.rip) }) else {
        return EXCEPTION_CONTINUE_SEARCH;
    };
    (context.rcx, context.rdx, context.r8) = (context.rip, context.rbp, code as usize);
    context.rsp = (context.rsp & !15) - CALL_BYTES;
    context.rip = raise as Raise as usize;
    EXCEPTION_CONTINUE_EXECUTION
}
