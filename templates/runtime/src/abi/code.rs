//! The tables that describe a library's machine code.

use super::context::Slot;
use super::wire::Wire;

/// What a library's one symbol points to.
#[repr(C)]
pub struct Library {
    pub(crate) version: u64,
    /// An encoded [`ModuleInfo`](super::info::ModuleInfo).
    pub(crate) info: Array<u8>,
    /// Best first.
    pub(crate) variants: Array<Variant>,
}

#[repr(C)]
pub struct Array<T> {
    pub start: *const T,
    pub length: usize,
}

/// A set of CPU features that code is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(u64)]
pub enum Cpu {
    /// SSE2.
    X86_64,
    /// AVX2, BMI2, F16C and FMA.
    X86_64V3,
    /// NEON.
    Armv8,
    /// Dot products and LSE atomics.
    Armv8Dot,
}

/// The module as compiled for one [`Cpu`].
#[repr(C)]
pub struct Variant {
    pub cpu: Cpu,
    /// The most stack that the code can use past one successful check of the limit.
    pub stack_slack: usize,
    pub functions: Array<Function>,
    /// The code of each of the module's `references`.
    pub references: Array<*const u8>,
    /// For each of the module's `types` that a reference has.
    pub entries: Array<Option<Entry>>,
    pub sites: Array<u8>,
    pub handlers: Array<Handler>,
}

/// Calls guest code, given that code, its context, and arguments that the results replace.
pub type Entry = unsafe extern "C" fn(*const u8, *mut u8, *mut Slot);

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Function {
    pub start: *const u8,
    pub size: u32,
    /// Where its encoded [`Site`]s start in the variant's `sites`.
    pub sites: u32,
    pub first_handler: u32,
    pub handler_count: u32,
}

/// A call that catches exceptions. A function's handlers ascend by `return_offset`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Handler {
    pub return_offset: u32,
    pub handler_offset: u32,
    /// The distance from the frame pointer down to the stack pointer.
    pub frame_size: u32,
}

/// Why compiled code stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(u8)]
pub enum TrapCode {
    Unreachable = 1,
    MemoryOutOfBounds,
    TableOutOfBounds,
    UninitializedElement,
    IndirectCallTypeMismatch,
    DivisionByZero,
    IntegerOverflow,
    InvalidConversion,
    /// Also how an interruption arrives.
    StackLimit,
    NullReference,
    UnalignedAtomic,
    WaitOnUnsharedMemory,
    /// A host function failed, panicked or threw, and the store knows how.
    Pending,
    OutOfFuel,
}

impl TrapCode {
    pub fn from_number(number: u64) -> Option<Self> {
        use TrapCode::*;
        [
            Unreachable,
            MemoryOutOfBounds,
            TableOutOfBounds,
            UninitializedElement,
            IndirectCallTypeMismatch,
            DivisionByZero,
            IntegerOverflow,
            InvalidConversion,
            StackLimit,
            NullReference,
            UnalignedAtomic,
            WaitOnUnsharedMemory,
            Pending,
            OutOfFuel,
        ]
        .into_iter()
        .find(|code| *code as u64 == number)
    }
}

/// An instruction that may fault, or the last byte of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    pub code_offset: u32,
    /// `None` for a call.
    pub trap: Option<TrapCode>,
    /// Where the instruction lies in the module, or 0 in code that no instruction stands for.
    pub wasm_offset: u32,
}

impl Site {
    /// The `wasm_offset` of a call from a function to a part of itself. No instruction lies there.
    pub const CALL_OF_PART: u32 = 1;

    const BEFORE_FIRST: Self = Self {
        code_offset: 0,
        trap: None,
        wasm_offset: 0,
    };

    /// Encodes sites that ascend by `code_offset`, each relative to the one before.
    pub fn encode(sites: &[Self], out: &mut Vec<u8>) {
        (sites.len() as u64).put(out);
        let mut last = Self::BEFORE_FIRST;
        for site in sites {
            let trap = site.trap.map_or(0, |code| code as u64);
            ((u64::from(site.code_offset - last.code_offset) << 4) | trap).put(out);
            let step = site.wasm_offset.wrapping_sub(last.wasm_offset) as i32;
            (((step << 1) ^ (step >> 31)) as u32).put(out);
            last = *site;
        }
    }

    /// Allocates nothing, so a signal handler may use it.
    pub fn decode(mut input: &[u8]) -> impl Iterator<Item = Self> {
        let mut last = Self::BEFORE_FIRST;
        (0..u64::take(&mut input)).map(move |_| {
            let (code, step) = (u64::take(&mut input), u32::take(&mut input));
            last = Self {
                code_offset: last.code_offset + (code >> 4) as u32,
                trap: TrapCode::from_number(code & 15),
                wasm_offset: last
                    .wasm_offset
                    .wrapping_add((step >> 1) ^ (step & 1).wrapping_neg()),
            };
            last
        })
    }
}
