//! Linux, Android, macOS and iOS.

pub(super) mod pages;
mod process;
mod registers;
mod signals;
mod stack;

pub(crate) use pages::{map_shared, page_size};
pub(super) use process::follow_forks;
#[cfg(target_os = "linux")]
pub(super) use process::is_child;
pub(crate) use process::{in_each_child, start_thread, stay_loaded};
pub(crate) use signals::{handle_signals_on_this_thread, reinstall_handlers};
pub(crate) use stack::thread_stack;

use crate::abi::context::{Builtins, HostFn, ImportedFunc};

/// [`thread_stack`] is the thread's own here, whichever is running.
#[inline(always)]
pub(crate) fn running_stack_end() -> Option<usize> {
    None
}

/// Compiled code calls C functions as this system does, so it takes them as they are.
pub(crate) fn builtins() -> &'static Builtins {
    &crate::builtins::TABLE.0
}

pub(crate) fn host_import(function: HostFn) -> ImportedFunc {
    ImportedFunc {
        host: Some(function),
        code: std::ptr::null(),
        context: std::ptr::null_mut(),
    }
}

pub(crate) fn host_function(import: ImportedFunc) -> Option<HostFn> {
    import.host
}
