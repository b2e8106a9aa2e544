//! The instance context: all that compiled code reads and writes besides linear memory.
//!
//! Every function takes the context pointer first, and the context lies *below* that pointer.
//! An instance that defines its first memory keeps its context right below that memory, so one
//! register serves as both context and memory base.

use std::mem::{offset_of, size_of};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use super::info::ModuleInfo;
use super::types::{ExternType, ValType};

/// Inaccessible bytes past the end of what an index into a guarded memory can reach.
pub const GUARD_BYTES: u64 = 256 << 20;
/// What every guarded memory reserves at least, before its guard.
pub const RESERVED_BYTES: u64 = 1 << 32;

/// In a module with closures, a function pointer from here on is no index into the first table.
pub const FIRST_CLOSURE: u32 = 1 << 30;

/// One argument or result on its way between host and guest. Narrow values fill the low bytes.
pub type Slot = std::mem::MaybeUninit<u128>;

/// Lies right below every memory's first byte.
#[repr(C)]
pub struct MemoryHeader {
    /// The bits of a [`HalfTables`](super::half::HalfTables).
    pub half_tables: AtomicU64,
    /// In a guarded memory, an index below this lands inside the reservation.
    pub reserved: usize,
    pub length: AtomicUsize,
}

/// Lies right below every context pointer.
#[repr(C)]
pub struct Header {
    pub builtins: *const Builtins,
    /// Opaque to compiled code, which hands it to builtins and host functions.
    pub instance: *const (),
    /// A stack pointer below this traps. Interruption raises it.
    pub stack_limit: AtomicUsize,
    /// Meaningful only where the context pointer is also a memory's base.
    pub memory: MemoryHeader,
}

/// The offset of a header's field from the pointer that it lies below.
macro_rules! below {
    ($header:ty, $field:ident) => {
        offset_of!($header, $field) as i32 - size_of::<$header>() as i32
    };
}
pub const BUILTINS: i32 = below!(Header, builtins);
pub const INSTANCE: i32 = below!(Header, instance);
pub const STACK_LIMIT: i32 = below!(Header, stack_limit);
pub const MEMORY_HALF_TABLES: i32 = below!(MemoryHeader, half_tables);
pub const MEMORY_LENGTH: i32 = below!(MemoryHeader, length);
pub const MEMORY_RESERVED: i32 = below!(MemoryHeader, reserved);

/// What a `funcref` points to.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct FuncRef {
    pub code: *const u8,
    pub context: *mut u8,
    pub type_id: u64,
    /// Opaque to compiled code: how the host calls this function.
    pub signature: *const (),
}

/// Takes the instance, the arguments (which the results replace) and the import's number among
/// the functions. Anything but 0 leaves a failure pending.
pub type HostFn = unsafe extern "C" fn(*const (), *mut Slot, u32) -> u32;

/// An imported function: the host's, or else another instance's.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ImportedFunc {
    pub host: Option<HostFn>,
    pub code: *const u8,
    pub context: *mut u8,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct TableHeader {
    pub entries: *mut u64,
    pub length: u64,
}

/// How x86-64 code on Linux gets its context into `gs`.
#[repr(C)]
pub struct SegmentLink {
    /// Sets `gs` and `is_held` for the context in `r15`, and changes no other register but the flags.
    pub claim: *const u8,
    /// Any call may clear it.
    pub is_held: bool,
}

/// What code that counts fuel or is `async` has besides.
#[repr(C)]
pub struct Meter {
    /// `async` code calls this instead of trapping at its stack limit, and when its fuel has fallen
    /// below `yield_below`. It changes no register, `gs` included, and nothing that the code can
    /// reach but the next two words and the limit. It returns only if the stack pointer lies above that.
    pub pause: *const u8,
    /// Never negative.
    pub yield_below: i64,
    /// What the code had left when it last paused for fuel.
    pub fuel_at_pause: i64,
    /// Up to date at each call and return. Below zero it has run out.
    pub fuel: i64,
}

/// What a handler receives. It stays in place until the next throw.
#[repr(C)]
pub struct Thrown {
    pub exnref: u64,
    pub tag: *const (),
    pub values: *const Slot,
}

/// The runtime's services. Each is a C function of 64-bit integers with one such result.
///
/// A *status* is 0 or a [`TrapCode`](super::TrapCode). A *frame* is the caller's frame pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Builtin {
    /// C's `memmove`.
    Memmove,
    /// C's `memset`.
    Memset,
    /// `memmove` that can be interrupted: instance, to, from, length; a status.
    SlowCopy,
    /// `memset` that can be interrupted: instance, to, byte, length; a status.
    SlowFill,
    /// Instance, memory, pages; the old size or -1.
    MemoryGrow,
    /// Instance, memory, segment, to, from, length; a status.
    MemoryInit,
    /// Instance, memory, address; 1 if the table of halves there is exact, or else 0.
    CheckHalfTable,
    /// Instance, segment.
    DataDrop,
    /// Instance, table, value, count; the old size or -1.
    TableGrow,
    /// Instance, table, to, value, count; a status.
    TableFill,
    /// Instance, destination table, source table, to, from, count; a status.
    TableCopy,
    /// Instance, table, segment, to, from, count; a status.
    TableInit,
    /// Instance, segment.
    ElemDrop,
    /// Instance, memory, address, width in bytes, expected, timeout; result | status << 32.
    Wait,
    /// Instance, memory, address, count; the number woken.
    Notify,
    /// Instance, slots, the position of their type, function pointer; as for a [`HostFn`].
    Closure,
    /// Instance, frame, trap code; does not return.
    Raise,
    /// Instance, frame, tag, slots; does not return.
    Throw,
    /// Instance, frame, exnref; does not return.
    Rethrow,
}

impl Builtin {
    pub const COUNT: usize = Self::Rethrow as usize + 1;
}

pub type Builtins = [*const (); Builtin::COUNT];

/// Where each item lies, as a negative offset from the context pointer.
#[derive(Debug)]
pub struct Layout {
    /// Whether the context pointer is also the base of memory 0.
    pub holds_memory: bool,
    /// Holds a [`Meter`], if the module needs one.
    pub meter: i32,
    /// A defined or immutable global's value; a pointer to it for an imported mutable one.
    pub globals: Vec<i32>,
    memories: i32,
    tables: i32,
    tags: i32,
    imported_funcs: i32,
    references: i32,
    /// Holds the address of instrumented code's counters.
    pub counters: i32,
    /// Holds a [`SegmentLink`].
    pub segment: i32,
    /// How many bytes the context takes.
    pub size: usize,
}

impl Layout {
    pub fn new(info: &ModuleInfo<'_>) -> Self {
        let imported = |kind: fn(&ExternType) -> bool| {
            info.imports
                .iter()
                .filter(|import| kind(&import.ty))
                .count()
        };
        let memories = imported(|ty| matches!(ty, ExternType::Memory(_)));
        let mut size = size_of::<Header>();
        let mut place = |count: usize, each: usize| {
            size = (size + count * each).next_multiple_of(each.min(16).next_power_of_two());
            -(size as i32)
        };
        let imported_globals = info.imports.iter().filter_map(|import| match import.ty {
            ExternType::Global(ty) => Some(ty),
            _ => None,
        });
        let meter = place(usize::from(info.fuel | info.is_async), size_of::<Meter>());
        // These come first because the nearest offsets have the shortest encodings.
        let globals = imported_globals
            .chain(info.globals.iter().map(|global| global.ty))
            .map(|ty| place(1, if ty.content == ValType::V128 { 16 } else { 8 }))
            .collect();
        let tables = imported(|ty| matches!(ty, ExternType::Table(_))) + info.tables.len();
        let tags = imported(|ty| matches!(ty, ExternType::Tag(_))) + info.tags.len();
        let funcs = imported(|ty| matches!(ty, ExternType::Func(_)));
        Self {
            holds_memory: memories == 0 && info.memories.first().is_some_and(|ty| !ty.shared),
            meter,
            globals,
            memories: place(memories + info.memories.len(), 8),
            tables: place(tables, 8),
            tags: place(tags, 8),
            segment: place(1, size_of::<SegmentLink>()),
            imported_funcs: place(funcs, size_of::<ImportedFunc>()),
            references: place(info.references.len(), size_of::<FuncRef>()),
            counters: place(1, 8),
            size,
        }
    }

    /// Holds the memory's base.
    pub fn memory(&self, index: u32) -> i32 {
        self.memories + index as i32 * 8
    }

    /// Holds a pointer to the table's [`TableHeader`].
    pub fn table(&self, index: u32) -> i32 {
        self.tables + index as i32 * 8
    }

    /// Holds the pointer that is the tag's identity.
    pub fn tag(&self, index: u32) -> i32 {
        self.tags + index as i32 * 8
    }

    pub fn imported_func(&self, index: u32) -> i32 {
        self.imported_funcs + index as i32 * size_of::<ImportedFunc>() as i32
    }

    pub fn reference(&self, index: u32) -> i32 {
        self.references + index as i32 * size_of::<FuncRef>() as i32
    }
}
