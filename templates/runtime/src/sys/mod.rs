//! All that differs between systems and between architectures.

#[cfg(not(all(
    any(target_os = "linux", target_os = "macos"),
    any(target_arch = "x86_64", target_arch = "aarch64"),
    target_endian = "little",
    target_pointer_width = "64",
)))]
compile_error!("wasm-native supports x86-64 and aarch64, on Linux and macOS");

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod arch;
mod mapping;
mod process;
#[cfg_attr(
    not(all(target_os = "linux", target_arch = "x86_64")),
    path = "no_segment.rs"
)]
mod segment;
mod signals;
mod stack;

pub(crate) use arch::{Resume, cpu_has, enter, land, read_word, resume, stack_pointer};
pub(crate) use mapping::{Mapping, anonymous_file, map_privately, map_shared, page_size};
pub(crate) use process::{
    Guarded, ProcessLock, at_unload, is_child, lock, name_this_thread, start_thread, stay_loaded,
};
pub(crate) use segment::Segment;
pub(crate) use signals::{handle_signals_on_this_thread, reinstall_handlers};
pub(crate) use stack::thread_stack;
