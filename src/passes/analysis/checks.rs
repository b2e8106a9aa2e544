//! The comparisons that guard an access, where no fault does.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Function, Inst, InstructionData, Opcode, TrapCode, Value};

use super::access::{memory_at, without_extension};
use super::{definition, split_constant, with_constant};
use crate::abi::context::{MEMORY_LENGTH, MEMORY_RESERVED, RESERVED_BYTES};
use crate::translate::{Env, Region};

/// A check as the translator writes it. The optimiser may change it beyond recognition.
#[derive(Clone, Copy, Debug)]
pub struct BoundsCheck {
    /// A 32-bit index is given without its zero extension.
    pub index: Value,
    pub limit: Limit,
}

#[derive(Clone, Copy, Debug)]
pub enum Limit {
    /// `extent` bytes from the index lie inside the memory, whose size in bytes is `length`.
    Length {
        memory: u32,
        length: Value,
        extent: u64,
    },
    /// The index lies in the reservation of this memory, or in the smallest that any has.
    Reservation(Option<u32>),
}

impl BoundsCheck {
    pub fn of(env: &Env<'_>, func: &Function, inst: Inst) -> Option<Self> {
        let failed = is_bounds_trap(func, inst).then(|| func.dfg.inst_args(inst)[0])?;
        let (_, InstructionData::IntCompare { cond, args, .. }) = definition(func, failed)? else {
            return None;
        };
        let (index, limit) = match cond {
            IntCC::UnsignedGreaterThan => {
                let (length, extent) = with_constant(func, args[1], Opcode::Isub)?;
                let memory = length_of(env, func, length)?;
                let limit = Limit::Length {
                    memory,
                    length,
                    extent,
                };
                (args[0], limit)
            }
            IntCC::UnsignedGreaterThanOrEqual => {
                let memory = match super::constant(func, args[1]) {
                    Some(RESERVED_BYTES) => None,
                    _ => Some(header_field(env, func, args[1], MEMORY_RESERVED)?),
                };
                (args[0], Limit::Reservation(memory))
            }
            _ => return None,
        };
        let index = without_extension(func, index);
        Some(Self { index, limit })
    }

    /// It passes whenever this many bytes from its index lie inside `memory`.
    pub fn extent_in(&self, env: &Env<'_>, memory: u32) -> Option<u64> {
        match self.limit {
            Limit::Length {
                memory: checked,
                extent,
                ..
            } => (checked == memory).then_some(extent),
            Limit::Reservation(Some(checked)) => (checked == memory).then_some(1),
            Limit::Reservation(None) => {
                let largest = env.module.memories[memory as usize].maximum_bytes();
                (largest <= RESERVED_BYTES).then_some(1)
            }
        }
    }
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
        _ => super::is_pure(func, inst) || is_bounds_trap(func, inst),
    }
}

/// The memory whose size in bytes `value` is.
pub fn length_of(env: &Env<'_>, func: &Function, value: Value) -> Option<u32> {
    let (inst, _) = definition(func, value)?;
    (Region::of(func, inst)? == Region::MemoryLength)
        .then(|| header_field(env, func, value, MEMORY_LENGTH))?
}

/// The memory from whose header `value` is read at `field`.
pub fn header_field(env: &Env<'_>, func: &Function, value: Value, field: i32) -> Option<u32> {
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
