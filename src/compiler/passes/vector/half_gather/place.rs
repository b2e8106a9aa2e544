//! Takes the address of a load or store apart.

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Function, Inst, InstructionData, MemFlagsData, Opcode, Value};

use crate::compiler::ir::analysis::{Access, is_bounds_trap, is_pure};
use crate::compiler::ir::lanes::Definitions;
use crate::compiler::ir::{Env, Region};

/// An access to `index + offset` in a memory, where `index` is `variable + added` in the width
/// of the memory's addresses.
#[derive(Clone, Copy)]
pub struct Place {
    pub inst: Inst,
    pub memory: u32,
    pub base: Value,
    /// `base + index`.
    pub address: Value,
    /// Zero-extended to 64 bits.
    pub index: Value,
    pub variable: Option<Value>,
    /// Sign-extended, unless there is no variable.
    pub added: i64,
    pub offset: i32,
    pub flags: MemFlagsData,
}

impl Place {
    pub fn of(env: &Env<'_>, func: &Function, inst: Inst) -> Option<Self> {
        let (InstructionData::Load {
            arg: address,
            offset,
            ..
        }
        | InstructionData::Store {
            args: [_, address],
            offset,
            ..
        }) = func.dfg.insts[inst]
        else {
            return None;
        };
        let Access { memory, flags, .. } = Access::of(env, func, inst)?;
        let [base, index] = func.operands(address, Opcode::Iadd, I64)?;
        let narrow = func.operands(index, Opcode::Uextend, I64);
        let (variable, added) = match narrow {
            Some([narrow]) if !env.module.memories[memory as usize].is_64 => {
                split_sum(func, narrow)
            }
            _ => split_sum(func, index),
        };
        Some(Self {
            inst,
            memory,
            base,
            address,
            index,
            variable,
            added,
            offset: offset.into(),
            flags,
        })
    }

    /// The constant part of the address, if no sum wraps around.
    pub fn constant(&self) -> i64 {
        self.added.wrapping_add(self.offset.into())
    }

    /// Whether this lies `distance` bytes above `lowest`, whenever that one is in bounds and the
    /// memory stops short of the end of its address space.
    pub fn follows(&self, lowest: &Self, distance: i64) -> bool {
        (self.memory, self.variable) == (lowest.memory, lowest.variable)
            && self.constant().wrapping_sub(lowest.constant()) == distance
            && (0..1 << 15).contains(&self.added.wrapping_sub(lowest.added))
    }

    /// The comparisons that guard this access alone.
    pub fn checks(&self, func: &Function) -> Vec<Inst> {
        let earlier = std::iter::successors(func.layout.prev_inst(self.inst), |&inst| {
            func.layout.prev_inst(inst)
        });
        let own = earlier.take_while(|&inst| {
            func.srcloc(inst) == func.srcloc(self.inst)
                && (is_pure(func, inst) || is_bookkeeping(func, inst))
        });
        own.filter(|&inst| {
            let condition = is_bounds_trap(func, inst).then(|| func.dfg.inst_args(inst)[0]);
            let comparison = condition.and_then(|condition| func.definition(condition));
            comparison.is_some_and(|comparison| {
                func.source(func.dfg.inst_args(comparison)[0]) == self.index
            })
        })
        .collect()
    }
}

fn split_sum(func: &Function, mut value: Value) -> (Option<Value>, i64) {
    let ty = func.dfg.value_type(value);
    let (unused, mut sum) = (64 - ty.bits(), 0u64);
    // The limit keeps a long chain of additions from making this quadratic.
    for _ in 0..8 {
        if let Some(number) = func.number(value) {
            return (None, (sum.wrapping_add(number) << unused >> unused) as i64);
        }
        let Some((rest, number)) = func.with_constant(value, Opcode::Iadd, ty) else {
            break;
        };
        (value, sum) = (rest, sum.wrapping_add(number));
    }
    (Some(value), (sum << unused) as i64 >> unused)
}

/// A bounds check, or a load of a memory's base or length.
pub fn is_bookkeeping(func: &Function, inst: Inst) -> bool {
    let opcode = func.dfg.insts[inst].opcode();
    let reads_header = opcode.can_load()
        && !opcode.can_store()
        && matches!(Region::of(func, inst), None | Some(Region::MemoryLength));
    reads_header || is_bounds_trap(func, inst)
}
