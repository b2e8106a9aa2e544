//! The comparisons that guard an access, where no fault does.

use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Function, Inst, InstructionData, Opcode, TrapCode, Value};

use super::access::{memory_at, without_extension};
use crate::abi::context::{MEMORY_LENGTH, MEMORY_RESERVED, RESERVED_BYTES};
use crate::compiler::ir::matching::{comparison, constant, definition, is_pure, split_constant};
use crate::compiler::ir::{Env, Region};

/// A check as the translator or `merge-checks` writes it, or as the optimiser turns it round.
#[derive(Clone, Copy, Debug)]
pub struct BoundsCheck {
    pub limit: Limit,
    /// A 32-bit index is given without its zero extension.
    pub index: Value,
    /// The same with 64 bits.
    pub wide_index: Value,
    /// Zero for a reservation.
    pub extent: u64,
    /// The limit as it was read.
    pub bound: Value,
}

/// What an index is compared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Limit {
    /// `index + extent` may not exceed this memory's length.
    Length(u32),
    /// The index must lie below what this 64-bit memory reserves, or below what all of them do.
    Reservation(Option<u32>),
}

impl BoundsCheck {
    pub fn of(env: &Env<'_>, func: &Function, inst: Inst) -> Option<Self> {
        let InstructionData::CondTrap {
            opcode,
            arg,
            code: TrapCode::HEAP_OUT_OF_BOUNDS,
        } = func.dfg.insts[inst]
        else {
            return None;
        };
        let (cond, [x, y]) = comparison(func, arg)?;
        let fails_if = if opcode == Opcode::Trapnz {
            cond
        } else {
            cond.complement()
        };
        let (mut wide_index, bound, inclusive) = match fails_if {
            _ if func.dfg.value_type(x) != I64 => return None,
            IntCC::UnsignedGreaterThan => (x, y, 0),
            IntCC::UnsignedLessThan => (y, x, 0),
            IntCC::UnsignedGreaterThanOrEqual => (x, y, 1),
            IntCC::UnsignedLessThanOrEqual => (y, x, 1),
            _ => return None,
        };
        let (bound, added) = split_constant(func, bound);
        let (limit, mut extent) = if let Some(memory) = length_of(env, func, bound) {
            // Taking more from the length could wrap.
            let taken = Some(added.wrapping_neg()).filter(|it| *it <= least_length(env, memory))?;
            (Limit::Length(memory), taken.checked_add(inclusive)?)
        } else if added == 0 && constant(func, bound) == Some(RESERVED_BYTES - 1 + inclusive) {
            (Limit::Reservation(None), 0)
        } else {
            let memory = header_field(env, func, bound, MEMORY_RESERVED)
                .filter(|_| (added, inclusive) == (0, 1))?;
            (Limit::Reservation(Some(memory)), 0)
        };
        // What is added to an extended index cannot wrap, so it belongs to the extent.
        let (root, beyond) = split_constant(func, wide_index);
        if matches!(limit, Limit::Length(_))
            && without_extension(func, root) != root
            && beyond.max(extent) < 1 << 62
        {
            (wide_index, extent) = (root, extent + beyond);
        }
        Some(Self {
            limit,
            index: without_extension(func, wide_index),
            wide_index,
            extent,
            bound,
        })
    }

    /// It passes whenever this many bytes from its index lie inside `memory`.
    pub fn extent_in(&self, env: &Env<'_>, memory: u32) -> Option<u64> {
        match self.limit {
            Limit::Length(checked) => (checked == memory).then_some(self.extent),
            Limit::Reservation(Some(checked)) => (checked == memory).then_some(1),
            Limit::Reservation(None) => {
                let largest = env.memory(memory).maximum_bytes();
                (largest <= RESERVED_BYTES).then_some(1)
            }
        }
    }
}

/// A memory never has fewer bytes.
pub fn least_length(env: &Env<'_>, memory: u32) -> u64 {
    let ty = env.memory(memory);
    ty.bytes(ty.minimum)
}

/// Whether `inst` traps as an access outside a memory does, if its operand is other than zero.
pub fn is_bounds_trap(func: &Function, inst: Inst) -> bool {
    matches!(
        func.dfg.insts[inst],
        InstructionData::CondTrap {
            opcode: Opcode::Trapnz,
            code: TrapCode::HEAP_OUT_OF_BOUNDS,
            ..
        }
    )
}

/// Whether `inst` has no effect but, at most, the trap of an access outside a memory. Such
/// instructions may trade places as far as their operands allow.
pub fn only_reads(func: &Function, inst: Inst) -> bool {
    match func.dfg.insts[inst] {
        InstructionData::Load { .. } => true,
        data if data.opcode() == Opcode::AtomicLoad => {
            Region::of(func, inst) == Some(Region::MemoryLength)
        }
        _ => is_pure(func, inst) || is_bounds_trap(func, inst),
    }
}

/// The memory whose size in bytes `value` is.
pub(super) fn length_of(env: &Env<'_>, func: &Function, value: Value) -> Option<u32> {
    let (inst, _) = definition(func, value)?;
    (Region::of(func, inst)? == Region::MemoryLength)
        .then(|| header_field(env, func, value, MEMORY_LENGTH))?
}

/// The memory from whose header `value` is read at `field`.
pub(super) fn header_field(
    env: &Env<'_>,
    func: &Function,
    value: Value,
    field: i32,
) -> Option<u32> {
    let (inst, data) = definition(func, value)?;
    let (address, offset) = match data {
        InstructionData::Load { arg, offset, .. } => (arg, i64::from(offset)),
        _ if data.opcode() == Opcode::AtomicLoad => (func.dfg.inst_args(inst)[0], 0),
        _ => return None,
    };
    // A guest's own load can look the same where its index wraps, in code that a check cuts off.
    if matches!(Region::of(func, inst), Some(Region::Memory(_))) {
        return None;
    }
    let (base, added) = split_constant(func, address);
    (offset.wrapping_add(added as i64) == i64::from(field)).then(|| memory_at(env, func, base))?
}
