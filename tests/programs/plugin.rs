//! A library with a runtime of its own, for a host to load and unload.

use std::ffi::{CStr, c_char};
use std::time::{Duration, Instant};

use runtime::raw::{Access, HostFn, Library, Module, Owned, Recipe, Slot};
use runtime::{Func, Imports, Limits};

/// Calls an export of type `fn(i32) -> i32` on a new instance. A trap gives its kind, negated.
/// Unless `millis` is 0, the instance gets that deadline and is never dropped.
///
/// # Safety
/// `library` must stay loaded, and `export` be a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn work(
    library: *const Library,
    export: *const c_char,
    argument: i32,
    millis: u64,
) -> i32 {
    extern "C" fn never_called(_: *const (), _: *mut Slot, _: u32) -> u32 {
        unreachable!("these exports call no import")
    }
    let recipe = Recipe {
        // SAFETY: the caller's promise.
        module: Box::leak(Box::new(unsafe { Module::new("guest", library) })),
        host_fns: &|_| Some(never_called as HostFn),
        initialize: |_| Ok(()),
    };
    let deadline = (millis > 0).then(|| (Instant::now() + Duration::from_millis(millis)).into());
    // SAFETY: the host function touches neither its host nor its slots.
    let made = unsafe { Owned::new(&recipe, (), Imports::new(), Limits::new(), deadline) };
    let mut instance = made.unwrap();
    // SAFETY: the caller's promise.
    let export = instance.export(unsafe { CStr::from_ptr(export) }.to_str().unwrap());
    let result = Func::try_from(export.unwrap())
        .unwrap()
        .call(&mut instance, argument);
    if millis > 0 {
        std::mem::forget(instance);
    }
    result.unwrap_or_else(|trap| -(trap.kind() as i32))
}
