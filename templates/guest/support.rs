//! Linked into a Rust guest: an allocator for its binding, and the message of a panic.

use std::alloc::{Layout, alloc, dealloc};
use std::fmt::{self, Write};

#[unsafe(no_mangle)]
extern "C" fn __wasm_native_alloc(size: usize, align: usize) -> *mut u8 {
    match Layout::from_size_align(size, align) {
        // SAFETY: the size is not zero.
        Ok(layout) if size > 0 => unsafe { alloc(layout) },
        _ => std::ptr::null_mut(),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wasm_native_free(block: *mut u8, size: usize, align: usize) {
    // SAFETY: the binding frees a block with the layout that it was allocated with.
    unsafe { dealloc(block, Layout::from_size_align_unchecked(size, align)) }
}

/// The runtime finds it by its mark, and reads it after a trap.
#[repr(C)]
struct LastWords {
    mark: [u8; 24],
    text: *const u8,
    length: usize,
}

static mut LAST_WORDS: LastWords = LastWords {
    mark: *b"wasm-native:last-words:\x01",
    text: std::ptr::null(),
    length: 0,
};

/// Takes the start of a message without allocating, which may be what has failed.
struct Room(&'static mut [u8]);

impl Write for Room {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        std::io::Write::write_all(&mut self.0, text.as_bytes()).or(Err(fmt::Error))
    }
}

fn leave_last_words(panic: &std::panic::PanicHookInfo<'_>) {
    const MOST_BYTES: usize = 1024;
    static mut MESSAGE: [u8; MOST_BYTES] = [0; MOST_BYTES];
    let message = (&raw mut MESSAGE).cast::<u8>();
    // SAFETY: the guest has one thread, and a panic inside a hook aborts without calling it again.
    unsafe {
        let mut room = Room(std::slice::from_raw_parts_mut(message, MOST_BYTES));
        _ = write!(room, "{panic}");
        (&raw mut LAST_WORDS.text).write_volatile(message);
        (&raw mut LAST_WORDS.length).write_volatile(MOST_BYTES - room.0.len());
    }
}

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = {
    extern "C" fn set_hook() {
        std::panic::set_hook(Box::new(leave_last_words));
    }
    set_hook
};
