//! One reservation that the last memory to be dropped has left for the next. It keeps only its
//! context's pages and their page tables, which take a third of an instance's time to make.

use std::sync::Mutex;

use crate::sys::Mapping;

struct Spare {
    /// Open below `prefix`, and untouched from there on.
    mapping: Mapping,
    prefix: usize,
}

// SAFETY: nothing else refers to its pages.
unsafe impl Send for Spare {}

/// Nobody waits for this lock: making or dropping a mapping does as well.
static SPARE: Mutex<Option<Spare>> = Mutex::new(None);

/// A mapping of `length` bytes whose first `prefix` are open and zero, if there is one. Any other
/// is given back to the system, so that it never takes the room of a new one.
pub(super) fn take(length: usize, prefix: usize) -> Option<Mapping> {
    let spare = SPARE.try_lock().ok()?.take()?;
    (spare.mapping.len() == length && spare.prefix == prefix).then(|| {
        // SAFETY: these bytes are open, and nothing else refers to them.
        unsafe { spare.mapping.start().write_bytes(0, prefix) };
        spare.mapping
    })
}

/// The first `open` bytes of `mapping` must be open, and the others as they were reserved.
pub(super) fn give(mapping: Mapping, prefix: usize, open: usize) {
    if let Ok(mut spare) = SPARE.try_lock() {
        if spare.is_none() {
            *spare = (mapping.closed(prefix..open)).map(|mapping| Spare { mapping, prefix });
        }
    }
}
