//! Windows on x86-64.

mod api;
mod convention;
mod exceptions;
pub(super) mod pages;

use std::arch::asm;
use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

pub(crate) use convention::{builtins, host_function, host_import};
pub(crate) use exceptions::handle_signals_on_this_thread;
pub(crate) use pages::{map_shared, page_size};

use super::{Background, ProcessLock};

// Windows has no `fork`, and nobody else can remove our handler.
pub(super) fn follow_forks() {}
pub(crate) fn in_each_child(_: &ProcessLock, _repair: fn(&ProcessLock)) {}
pub(crate) fn reinstall_handlers() {}

/// Keeps `FreeLibrary` from unmapping this code, once a thread or a handler has its address.
pub(crate) fn stay_loaded() {
    static STAYS: AtomicBool = AtomicBool::new(false);
    if !STAYS.load(Ordering::Acquire) {
        let flags =
            api::GET_MODULE_HANDLE_EX_FLAG_PIN | api::GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS;
        let mut module = std::ptr::null_mut();
        // SAFETY: with these flags it takes any address, and `module` is writable.
        unsafe { api::GetModuleHandleExW(flags, (&raw const STAYS).cast(), &mut module) };
        STAYS.store(true, Ordering::Release);
    }
}

/// [`stay_loaded`] must have been called.
pub(crate) fn start_thread(thread: &'static Background) -> io::Result<()> {
    let builder = std::thread::Builder::new().name(thread.name.to_string_lossy().into());
    builder.spawn::<_, ()>(|| (thread.body)()).map(drop)
}

/// Where [`thread_stack`] would start. Fibers and coroutines change that, since exceptions need it.
#[inline(always)]
pub(crate) fn running_stack_end() -> Option<usize> {
    let end;
    // SAFETY: it only reads `DeallocationStack` in the thread's environment block.
    unsafe {
        asm!("mov {}, gs:[0x1478]", out(reg) end, options(readonly, nostack, preserves_flags))
    };
    Some(end)
}

/// All that is reserved for the running stack. The system commits each page as the one above it is
/// touched.
pub(crate) fn thread_stack() -> io::Result<Range<usize>> {
    let (mut low, mut high) = (0, 0);
    // SAFETY: both are writable.
    unsafe { api::GetCurrentThreadStackLimits(&mut low, &mut high) };
    Ok(low..high)
}
