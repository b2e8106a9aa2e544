//! What a function does with its values, as far as the rules care.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Block, Names, Node, Value};
use crate::abi::HeapType;
use crate::compiler::verify::Subject;
use crate::compiler::verify::op::{Cond, Target};

/// The bytes that a function's caller lends it count as part of its frame, at this offset.
pub const AREA: i64 = 1 << 40;

/// What tracing must know ahead, but only the values show. The rules add what is missing, and
/// then the function is traced again. Instructions are named by their offsets.
#[derive(Default)]
pub struct Guesses {
    /// The accesses, by offset and number within their instruction, that reach the frame through
    /// a pointer from another block, and where.
    pub frame_accesses: FxHashMap<(u32, u8), i64>,
    /// The calls that lend a part of the frame: where, and how many bytes.
    pub loans: FxHashMap<u32, (i64, i64)>,
    /// The indirect calls that may come back with another context.
    pub leading_out: FxHashSet<u32>,
}

impl Guesses {
    pub fn len(&self) -> usize {
        self.frame_accesses.len() + self.loans.len() + self.leading_out.len()
    }
}

/// At `base + (index << shift) + offset`.
#[derive(Clone, Copy)]
pub struct Access {
    pub base: Value,
    pub index: Option<Value>,
    pub shift: u8,
    pub offset: i64,
    pub bytes: u8,
    pub stored: Option<Value>,
    /// Whether it is known to go to a memory, so that it gives a mere number.
    pub is_data: bool,
    pub epoch: Value,
    pub stack_pointer: i64,
    pub block: Block,
    /// Its number within its instruction.
    pub number: u8,
}

pub struct Call {
    pub target: Target<Value>,
    pub block: Block,
    pub offset: u32,
    pub is_tail: bool,
    pub stack_pointer: i64,
    pub frame_pointer: Option<i64>,
    /// What each of the convention's `passing` registers holds.
    pub registers: [Value; 9],
    /// The words that the callee was taken to pop, and those that it was lent.
    pub stack: Vec<Value>,
    pub lent: Vec<Value>,
    /// Whether it was taken to leave a pinned context alone.
    pub keeps_context: bool,
}

/// Something to prove.
#[derive(Clone, Copy)]
pub enum Duty {
    /// By their positions.
    Access(u32),
    Call(u32),
    /// Of a part, by its position among the activations.
    Enter(u32),
    /// The value is that of this node, or else this has gone wrong.
    Kept(Value, Node, &'static str),
    Reference(Value, HeapType),
    Below(Value, u32),
}

/// The function, or a part as one call runs it.
#[derive(Clone, Copy)]
pub struct Activation<'a> {
    pub subject: Subject<'a>,
    /// The stack pointer on entry.
    pub stack_pointer: i64,
    pub return_address: Node,
    pub caller: Option<Caller>,
}

#[derive(Clone, Copy)]
pub struct Caller {
    pub activation: u32,
    pub frame_pointer: i64,
    /// The block that ends in the call, and the one that follows it if the part ever returns.
    pub block: Block,
    pub resumes: Option<Block>,
}

impl Activation<'_> {
    /// The lowest place in its frame.
    pub fn bottom(&self) -> i64 {
        self.stack_pointer - self.subject.code.frame_bytes as i64
    }
}

pub struct Trace<'a> {
    /// For each of the listing's pieces, once it is entered.
    pub activations: Vec<Activation<'a>>,
    /// For each block, the activation in which it starts.
    pub owners: Vec<u32>,
    pub names: Names<'a>,
    pub accesses: Vec<Access>,
    pub calls: Vec<Call>,
    /// In the order of blocks and of the instructions in them, with the instruction's offset.
    pub duties: Vec<(Block, u32, Duty)>,
    /// For each block that ends in a branch, its flags and when it is taken.
    pub branches: Vec<Option<(Value, Cond)>>,
    /// For each block that pauses before any call, the stack pointer there.
    pub pauses: FxHashMap<Block, i64>,
}
