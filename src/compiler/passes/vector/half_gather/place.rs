//! Takes the address of a load or store apart.

use cranelift_codegen::ir::{Function, Inst, MemFlagsData, Opcode, Value};

use crate::compiler::ir::analysis::{Access, is_bounds_trap, preceding};
use crate::compiler::ir::fold::{ones, signed};
use crate::compiler::ir::matching::{
    comparison, constant, is_pure, operands, source, split_constant,
};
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
        let access = Access::of(env, func, inst)?;
        let (memory, address) = (access.memory, access.spelled.address);
        let [base, index] = operands(func, address, Opcode::Iadd)?;
        let own = match operands(func, index, Opcode::Uextend) {
            Some([narrow]) if !env.memory(memory).is_64 => narrow,
            _ => index,
        };
        let (ty, (root, added)) = (func.dfg.value_type(own), split_constant(func, own));
        let (variable, added) = match constant(func, root) {
            Some(known) => (None, (known.wrapping_add(added) & ones(ty)) as i64),
            None => (Some(root), signed(ty, added)),
        };
        Some(Self {
            inst,
            memory,
            base,
            address,
            index,
            variable,
            added,
            offset: access.spelled.offset,
            flags: access.flags,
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
        let own = preceding(func, self.inst).take_while(|&inst| {
            func.srcloc(inst) == func.srcloc(self.inst)
                && (is_pure(func, inst) || is_bookkeeping(func, inst))
        });
        let compared = |inst| comparison(func, func.dfg.inst_args(inst)[0]).map(|(_, [x, _])| x);
        own.filter(|&inst| {
            is_bounds_trap(func, inst)
                && compared(inst).map(|x| source(func, x)) == Some(self.index)
        })
        .collect()
    }
}

/// A bounds check, or a load of a memory's base or length.
pub fn is_bookkeeping(func: &Function, inst: Inst) -> bool {
    let opcode = func.dfg.insts[inst].opcode();
    let reads_header = opcode.can_load()
        && !opcode.can_store()
        && matches!(Region::of(func, inst), None | Some(Region::MemoryLength));
    reads_header || is_bounds_trap(func, inst)
}
