//! A host unloads a library that holds the runtime, and loads it again.

use std::ffi::{CStr, c_char};
use std::thread;
use std::time::Duration;

use runtime::TrapKind;
use runtime::raw::Library;

use crate::shared_object::SharedObject;
use crate::{guest, process};

const FILE: &str = if cfg!(windows) {
    "plugin.dll"
} else {
    "libplugin.so"
};

/// Loads `plugin.rs`, has it make one call, and unloads it.
pub fn work(guest: &str, export: &CStr, argument: i32, deadline_millis: u64) -> i32 {
    type Work = unsafe extern "C" fn(*const Library, *const c_char, i32, u64) -> i32;
    let path = std::env::current_exe().unwrap().with_file_name("examples");
    let plugin = SharedObject::open(path.join(FILE).to_str().unwrap());
    // SAFETY: that is the function's type.
    let work = unsafe { std::mem::transmute::<*const (), Work>(plugin.symbol("work")) };
    // SAFETY: guests stay loaded, and the name is a C string.
    let call = || unsafe {
        work(
            guest::library(guest),
            export.as_ptr(),
            argument,
            deadline_millis,
        )
    };
    // A thread that lives on would keep the library loaded for its destructors.
    let result = process::on_stack_of(1 << 20, call);
    // SAFETY: `work` is not called again.
    unsafe { plugin.close() };
    result
}

#[cfg(unix)]
pub fn handlers_survive_it() {
    use std::sync::atomic::{AtomicU32, Ordering};
    static HANDLED: AtomicU32 = AtomicU32::new(0);
    extern "C" fn count(_: libc::c_int) {
        HANDLED.fetch_add(1, Ordering::Relaxed);
    }
    for round in 1..=4 {
        // Some hosts put their own handler back before each load.
        if round != 2 {
            // SAFETY: the handler only counts.
            unsafe { libc::signal(libc::SIGSEGV, count as *const () as usize) };
        }
        let trapped = work("faults", c"load", -1, 0);
        assert_eq!(trapped, -(TrapKind::MemoryOutOfBounds as i32));
        // SAFETY: the signal is handled.
        unsafe { libc::raise(libc::SIGSEGV) };
        assert_eq!(HANDLED.load(Ordering::Relaxed), round);
    }
}

pub fn the_timer_survives_it() {
    for _ in 0..3 {
        let stopped = -(TrapKind::Interrupted as i32);
        assert!([7, stopped].contains(&work("endless", c"identity", 7, 20)));
        thread::sleep(Duration::from_millis(40));
        assert_eq!(work("endless", c"spin", 0, 10), stopped);
    }
    // A thread that has been joined may still be listed for a moment.
    #[cfg(unix)]
    while process::threads() != 2 {
        thread::yield_now();
    }
}

#[cfg(unix)]
pub fn explicit_bounds_leave_nothing_behind() {
    let before = process::descriptors();
    for _ in 0..5 {
        assert_eq!(work("image", c"load", 100, 0), b'0'.into());
        assert!(!process::mappings().contains(FILE));
        assert_eq!(process::descriptors(), before);
    }
    // The fork handlers have gone with it.
    crate::forking::in_child(|| ());
}
