//! The bounds checks that the translator writes, read back from the IR and written anew.

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::{
    Function, Inst, InstBuilder, InstructionData, Opcode, TrapCode, Value,
    types::{I32, I64},
};

use crate::abi::context::{MEMORY_LENGTH, MEMORY_RESERVED, RESERVED_BYTES};
use crate::passes::analysis::{
    constant, definition, header_field, length_of, operands, split_constant,
};
use crate::translate::{Env, POINTER, Region, glue};

/// What an index is compared with.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Limit {
    /// `index + extent` may not exceed this memory's length.
    Length(u32),
    /// The index must lie below what this 64-bit memory reserves, or below what all of them do.
    Reservation(Option<u32>),
}

#[derive(Clone, Copy)]
pub struct Check {
    pub limit: Limit,
    /// The index is `root + start`, wrapping in the root's type. `None` stands for a 64-bit zero.
    pub root: Option<Value>,
    pub start: u64,
    /// Zero for a reservation.
    pub extent: u64,
    /// The index with 64 bits, if that has been computed where the check stands.
    pub index: Option<Value>,
    /// The limit as it was read.
    pub bound: Value,
}

impl Check {
    pub fn of(env: &Env<'_>, func: &Function, inst: Inst) -> Option<Self> {
        let InstructionData::CondTrap {
            opcode,
            arg,
            code: TrapCode::HEAP_OUT_OF_BOUNDS,
        } = func.dfg.insts[inst]
        else {
            return None;
        };
        let (
            _,
            InstructionData::IntCompare {
                cond, args: [x, y], ..
            },
        ) = definition(func, arg)?
        else {
            return None;
        };
        let (index, bound, inclusive) = match if opcode == Opcode::Trapnz {
            cond
        } else {
            cond.complement()
        } {
            _ if func.dfg.value_type(x) != I64 => return None,
            IntCC::UnsignedGreaterThan => (x, y, 0),
            IntCC::UnsignedLessThan => (y, x, 0),
            IntCC::UnsignedGreaterThanOrEqual => (x, y, 1),
            IntCC::UnsignedLessThanOrEqual => (y, x, 1),
            _ => return None,
        };
        let (bound, added) = split_constant(func, bound);
        let (limit, extent) = if let Some(memory) = length_of(env, func, bound) {
            // Taking more from the length could wrap.
            let taken =
                Some(added.wrapping_neg()).filter(|taken| *taken <= minimum(env, memory))?;
            (Limit::Length(memory), taken.checked_add(inclusive)?)
        } else if added == 0 && constant(func, bound) == Some(RESERVED_BYTES - 1 + inclusive) {
            (Limit::Reservation(None), 0)
        } else {
            let memory = header_field(env, func, bound, MEMORY_RESERVED)
                .filter(|_| (added, inclusive) == (0, 1))?;
            (Limit::Reservation(Some(memory)), 0)
        };
        let (root, start) = match constant(func, index) {
            Some(known) => (None, known),
            None => Some(split_constant(func, index)).map(|(root, start)| (Some(root), start))?,
        };
        let check = Self {
            limit,
            root,
            start,
            extent,
            index: Some(index),
            bound,
        };
        let narrow = root
            .and_then(|root| operands(func, root, Opcode::Uextend))
            .filter(|[narrow]| func.dfg.value_type(*narrow) == I32);
        Some(match (limit, narrow) {
            (Limit::Length(_), Some([narrow])) if start.max(extent) < 1 << 62 => {
                let (inner, added) = split_constant(func, narrow);
                Self {
                    index: root,
                    root: Some(inner),
                    start: added,
                    extent: start + extent,
                    ..check
                }
            }
            _ => check,
        })
    }

    /// The same check, for a place before its own.
    pub fn moved(self) -> Self {
        Self {
            index: None,
            ..self
        }
    }

    /// The largest index.
    pub fn mask(&self, func: &Function) -> u64 {
        match self.root.map(|root| func.dfg.value_type(root)) {
            Some(I32) => u32::MAX.into(),
            _ => u64::MAX,
        }
    }

    fn compute_index(&self, cursor: &mut FuncCursor<'_>) -> Value {
        let index = match (self.root, self.start) {
            (Some(root), 0) => root,
            (Some(root), start) => {
                let ty = cursor.func.dfg.value_type(root);
                let start = cursor.ins().iconst(ty, start as i64);
                cursor.ins().iadd(root, start)
            }
            (None, start) => cursor.ins().iconst(I64, start as i64),
        };
        match cursor.func.dfg.value_type(index) {
            I32 => cursor.ins().uextend(I64, index),
            _ => index,
        }
    }

    /// Writes the comparison, and returns whether the check fails.
    pub fn fails(&self, env: &Env<'_>, cursor: &mut FuncCursor<'_>) -> Value {
        let is_narrow = self.mask(cursor.func) != u64::MAX;
        let index = self.index.unwrap_or_else(|| self.compute_index(cursor));
        // Read on the spot, a limit is the comparison's operand and occupies no register.
        let bound = match self.limit {
            Limit::Reservation(None) => cursor.ins().iconst(I64, RESERVED_BYTES as i64),
            Limit::Reservation(Some(memory)) => {
                let base = base(env, cursor, memory);
                cursor
                    .ins()
                    .load(I64, Region::constant(), base, MEMORY_RESERVED)
            }
            Limit::Length(memory) if env.module.memories[memory as usize].shared => self.bound,
            Limit::Length(memory) => {
                let (base, flags) = (
                    base(env, cursor, memory),
                    Region::MemoryLength.trusted(cursor.func),
                );
                cursor.ins().load(I64, flags, base, MEMORY_LENGTH)
            }
        };
        match (self.limit, self.extent) {
            (Limit::Reservation(_), _) | (_, 1) => {
                cursor
                    .ins()
                    .icmp(IntCC::UnsignedGreaterThanOrEqual, index, bound)
            }
            (_, 0) => cursor.ins().icmp(IntCC::UnsignedGreaterThan, index, bound),
            (_, extent) if is_narrow => {
                let end = cursor.ins().iadd_imm_u(index, extent as i64);
                cursor.ins().icmp(IntCC::UnsignedGreaterThan, end, bound)
            }
            (_, extent) => {
                let last = cursor
                    .ins()
                    .iadd_imm_s(bound, (extent as i64 - 1).wrapping_neg());
                cursor
                    .ins()
                    .icmp(IntCC::UnsignedGreaterThanOrEqual, index, last)
            }
        }
    }
}

/// A memory never has fewer bytes.
pub fn minimum(env: &Env<'_>, memory: u32) -> u64 {
    let ty = env.module.memories[memory as usize];
    ty.bytes(ty.minimum)
}

fn base(env: &Env<'_>, cursor: &mut FuncCursor<'_>, memory: u32) -> Value {
    let context = glue::context(cursor.func);
    match memory == 0 && env.layout.holds_memory {
        true => context,
        false => cursor.ins().load(
            POINTER,
            Region::constant(),
            context,
            env.layout.memory(memory),
        ),
    }
}
