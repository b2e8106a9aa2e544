//! Compiled code calls out by System V's convention on every system, so that it is rewritten and
//! verified in one way. These adapters go on by Windows's, with its registers and its shadow space.
//! That preserves more registers, so nothing needs saving.
//!
//! They are all that has the foreign convention. Windows runs a function's `catch_unwind` and
//! destructors by its own, so a function that has those must not.

use std::mem::transmute;
use std::ptr::null;

use crate::abi::context::{Builtin, Builtins, HostFn, ImportedFunc, Slot};
use crate::builtins::{TABLE, Table};
use crate::instance::InstanceData;

pub(crate) fn builtins() -> &'static Builtins {
    macro_rules! adapters {
        ($($index:literal)*) => { [$(builtin::<$index> as *const ()),*] };
    }
    static ADAPTERS: Table = {
        let all = adapters!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23);
        Table(*all.first_chunk().expect("each builtin has an adapter"))
    };
    &ADAPTERS.0
}

/// A builtin takes at most six words, and a caller may pass more than its callee reads.
unsafe extern "sysv64" fn builtin<const INDEX: usize>(
    a: u64,
    b: u64,
    c: u64,
    d: u64,
    e: u64,
    f: u64,
) -> u64 {
    type Widest = unsafe extern "C" fn(u64, u64, u64, u64, u64, u64) -> u64;
    let entry = &raw const TABLE.0[INDEX % Builtin::COUNT];
    // SAFETY: compiled code passes this builtin's arguments. The volatile read hides the callee, so
    // the call is one across the C ABI, like that of compiled code on other systems.
    unsafe { transmute::<*const (), Widest>(entry.read_volatile())(a, b, c, d, e, f) }
}

/// The function itself goes in `context`, which compiled code only ever hands to `code`.
pub(crate) fn host_import(function: HostFn) -> ImportedFunc {
    ImportedFunc {
        // SAFETY: only compiled code calls it, by the convention that it really has.
        host: Some(unsafe { transmute::<*const (), HostFn>(host as *const ()) }),
        code: null(),
        context: function as *mut u8,
    }
}

/// The inverse of [`host_import`].
pub(crate) fn host_function(import: ImportedFunc) -> Option<HostFn> {
    // SAFETY: every import with a host comes from there.
    (import.host).map(|_| unsafe { transmute::<*mut u8, HostFn>(import.context) })
}

unsafe extern "sysv64" fn host(instance: &InstanceData, slots: *mut Slot, import: u32) -> u32 {
    let entry = instance.field::<ImportedFunc>(instance.module.layout.imported_func(import));
    // SAFETY: compiled code has found this adapter in that entry.
    unsafe {
        let function = host_function(*entry).unwrap_unchecked();
        function(std::ptr::from_ref(instance).cast(), slots, import)
    }
}
