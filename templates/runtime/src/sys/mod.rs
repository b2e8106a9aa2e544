//! All that differs between systems and between architectures.
//!
//! `unix/` and `windows/` define the same names, which are those taken from `os` here and in
//! `lock.rs` and `mapping.rs`.

#[cfg(not(all(
    any(
        all(
            any(target_os = "linux", target_os = "macos"),
            any(target_arch = "x86_64", target_arch = "aarch64"),
        ),
        all(any(target_os = "android", target_os = "ios"), target_arch = "aarch64"),
        all(windows, target_arch = "x86_64"),
    ),
    target_endian = "little",
    target_pointer_width = "64",
)))]
compile_error!(
    "wasm-native supports x86-64 on Linux, macOS and Windows, and aarch64 on Linux, macOS, Android and iOS"
);

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod arch;
mod fault;
mod lock;
mod mapping;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod os;
#[cfg_attr(target_os = "linux", path = "unix/page_file.rs")]
#[cfg_attr(not(target_os = "linux"), path = "no_page_file.rs")]
mod page_file;
#[cfg(feature = "async")]
mod pause;
#[cfg_attr(
    all(target_os = "linux", target_arch = "x86_64"),
    path = "unix/segment.rs"
)]
#[cfg_attr(
    not(all(target_os = "linux", target_arch = "x86_64")),
    path = "no_segment.rs"
)]
mod segment;

pub(crate) use arch::{Resume, cpu_has, enter, land, read_word, resume, stack_pointer};
pub(crate) use lock::{Guarded, ProcessLock, lock};
pub(crate) use mapping::Mapping;
pub(crate) use os::{
    builtins, handle_signals_on_this_thread, host_function, host_import, in_each_child, map_shared,
    page_size, reinstall_handlers, running_stack_end, start_thread, stay_loaded, thread_stack,
};
pub(crate) use page_file::PageFile;
#[cfg(feature = "async")]
pub(crate) use pause::pause_routine;
pub(crate) use segment::Segment;

/// Calls `clean_up` when this library is unloaded, or else when the process exits, at which time
/// other threads may still be running.
pub(crate) fn at_unload(clean_up: extern "C" fn()) {
    // SAFETY: the system runs a library's exit handlers before it unmaps the library.
    unsafe { libc::atexit(clean_up) };
}

/// A thread of the runtime's own, which never ends.
pub(crate) struct Background {
    /// Linux takes 15 bytes at most.
    pub name: &'static std::ffi::CStr,
    pub body: fn() -> !,
}
