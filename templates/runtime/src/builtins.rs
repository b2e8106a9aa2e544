//! The services that compiled code calls. [`Builtin`] documents the arguments.
//!
//! Indices come from a validated module, so they are in range. A service that may allocate, and so
//! run the host's allocator, first releases the segment.

use std::sync::atomic::Ordering;

use crate::abi::TrapCode;
use crate::abi::context::{Builtin, Builtins, Slot};
use crate::exception::TagData;
use crate::instance::InstanceData;
use crate::unwind::{self, Position, Thrower};

pub(crate) struct Table(pub Builtins);

// SAFETY: it holds only the addresses of functions.
unsafe impl Sync for Table {}

pub(crate) static TABLE: Table = {
    let mut table = [std::ptr::null(); Builtin::COUNT];
    table[Builtin::Memmove as usize] = libc::memmove as *const ();
    table[Builtin::Memset as usize] = libc::memset as *const ();
    table[Builtin::SlowCopy as usize] = slow_copy as *const ();
    table[Builtin::SlowFill as usize] = slow_fill as *const ();
    table[Builtin::MemoryGrow as usize] = memory_grow as *const ();
    table[Builtin::MemoryInit as usize] = memory_init as *const ();
    table[Builtin::CheckHalfTable as usize] = check_half_table as *const ();
    table[Builtin::DataDrop as usize] = data_drop as *const ();
    table[Builtin::TableGrow as usize] = table_grow as *const ();
    table[Builtin::TableFill as usize] = table_fill as *const ();
    table[Builtin::TableCopy as usize] = table_copy as *const ();
    table[Builtin::TableInit as usize] = table_init as *const ();
    table[Builtin::ElemDrop as usize] = elem_drop as *const ();
    table[Builtin::Wait as usize] = wait as *const ();
    table[Builtin::Notify as usize] = notify as *const ();
    table[Builtin::Closure as usize] = crate::closures::enter as *const ();
    table[Builtin::Raise as usize] = raise as *const ();
    table[Builtin::Throw as usize] = throw as *const ();
    table[Builtin::Rethrow as usize] = rethrow as *const ();
    Table(table)
};

fn status(result: Result<(), TrapCode>) -> u64 {
    result.err().map_or(0, |code| code as u64)
}

/// For a guest whose stack limit has been raised: whether that was only so that it would yield.
#[inline]
fn goes_on(_instance: &InstanceData) -> bool {
    #[cfg(feature = "async")]
    if _instance.module.info.is_async {
        return crate::fiber::go_on(_instance.store());
    }
    false
}

/// Calls `step` with the start and length of each piece of `0..length`, unless interrupted.
fn in_pieces(instance: &InstanceData, length: usize, mut step: impl FnMut(usize, usize)) -> u64 {
    const PIECE: usize = 1 << 20;
    for start in (0..length).step_by(PIECE) {
        if instance.stack_limit().load(Ordering::Relaxed) == usize::MAX && !goes_on(instance) {
            return TrapCode::StackLimit as u64;
        }
        step(start, PIECE.min(length - start));
    }
    0
}

unsafe extern "C" fn slow_copy(
    instance: &InstanceData,
    to: *mut u8,
    from: *const u8,
    length: usize,
) -> u64 {
    in_pieces(instance, length, |start, piece| {
        // Copying upwards starts at the far end, so that an overlap is read before it is written.
        let start = if to.cast_const() > from {
            length - start - piece
        } else {
            start
        };
        // SAFETY: compiled code has checked both ranges against their memories.
        unsafe { libc::memmove(to.add(start).cast(), from.add(start).cast(), piece) };
    })
}

unsafe extern "C" fn slow_fill(
    instance: &InstanceData,
    to: *mut u8,
    byte: u64,
    length: usize,
) -> u64 {
    in_pieces(instance, length, |start, piece| {
        // SAFETY: compiled code has checked the range against its memory.
        unsafe { libc::memset(to.add(start).cast(), byte as i32, piece) };
    })
}

extern "C" fn memory_grow(instance: &InstanceData, memory: usize, pages: u64) -> u64 {
    instance.store().segment.release();
    instance.memories[memory].grow(pages).unwrap_or(u64::MAX)
}

extern "C" fn memory_init(
    instance: &InstanceData,
    memory: usize,
    segment: usize,
    to: u64,
    from: u64,
    length: u64,
) -> u64 {
    status(instance.init_memory(memory, segment, to, from, length))
}

extern "C" fn check_half_table(instance: &InstanceData, memory: usize, address: u64) -> u64 {
    instance.memories[memory]
        .check_half_table(address as u32)
        .into()
}

extern "C" fn data_drop(instance: &InstanceData, segment: usize) -> u64 {
    instance.dropped_data[segment].set(true);
    0
}

extern "C" fn table_grow(instance: &InstanceData, table: usize, value: u64, count: u64) -> u64 {
    instance.store().segment.release();
    instance.tables[table]
        .grow(count, value)
        .unwrap_or(u64::MAX)
}

extern "C" fn table_fill(
    instance: &InstanceData,
    table: usize,
    to: u64,
    value: u64,
    count: u64,
) -> u64 {
    let table = &instance.tables[table];
    status(
        table
            .range(to, count)
            .map(|to| table.entries.borrow_mut()[to].fill(value)),
    )
}

extern "C" fn table_copy(
    instance: &InstanceData,
    target: usize,
    source: usize,
    to: u64,
    from: u64,
    count: u64,
) -> u64 {
    let (target, source) = (&instance.tables[target], &instance.tables[source]);
    status(target.range(to, count).and_then(|to| {
        let from = source.range(from, count)?;
        let mut entries = target.entries.borrow_mut();
        match std::rc::Rc::ptr_eq(target, source) {
            true => entries.copy_within(from, to.start),
            false => entries[to].copy_from_slice(&source.entries.borrow()[from]),
        }
        Ok(())
    }))
}

extern "C" fn table_init(
    instance: &InstanceData,
    table: usize,
    segment: usize,
    to: u64,
    from: u64,
    count: u64,
) -> u64 {
    status(instance.init_table(table, segment, to, from, count))
}

extern "C" fn elem_drop(instance: &InstanceData, segment: usize) -> u64 {
    instance.dropped_elements[segment].set(true);
    0
}

extern "C" fn wait(
    instance: &InstanceData,
    memory: usize,
    address: u64,
    width: u64,
    expected: u64,
    mut timeout: i64,
) -> u64 {
    instance.store().segment.release();
    let interrupt = instance.store().interrupt.get();
    loop {
        match instance.memories[memory].wait(address, width, expected, &mut timeout, interrupt) {
            Ok(woken) => return woken as u64,
            Err(TrapCode::StackLimit) if goes_on(instance) => {}
            Err(code) => return (code as u64) << 32,
        }
    }
}

extern "C" fn notify(instance: &InstanceData, memory: usize, address: u64, count: u64) -> u64 {
    instance.store().segment.release();
    instance.memories[memory]
        .notify(address, count as u32)
        .into()
}

unsafe extern "C" fn raise(instance: &InstanceData, frame: usize, code: u64) -> ! {
    let code = TrapCode::from_number(code).expect("the compiler raises known codes");
    // SAFETY: compiled code passes its own frame pointer, and this frame owns nothing.
    unsafe { unwind::raise(instance.store(), Position::caller_of(frame), code).take() }
}

unsafe extern "C" fn throw(
    instance: &InstanceData,
    frame: usize,
    tag: &TagData,
    values: *const Slot,
) -> ! {
    let store = instance.store();
    store.segment.release();
    // SAFETY: compiled code passes its own frame pointer and a slot for each of the tag's
    // values, and this frame owns nothing.
    unsafe {
        let values = std::slice::from_raw_parts(values, tag.ty.params.len());
        (Thrower::of(store).throw)(store, Position::caller_of(frame), tag, values).take()
    }
}

unsafe extern "C" fn rethrow(instance: &InstanceData, frame: usize, exnref: u64) -> ! {
    let store = instance.store();
    store.segment.release();
    // SAFETY: compiled code passes its own frame pointer, and this frame owns nothing.
    unsafe { (Thrower::of(store).rethrow)(store, Position::caller_of(frame), exnref).take() }
}
