//! Where values come from, and how often they are used.

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{Function, Inst, InstructionData, Opcode, Value};

use super::instructions;

/// The instruction that gives `value`, unless it is a block's parameter.
pub fn definition(func: &Function, value: Value) -> Option<(Inst, InstructionData)> {
    func.dfg
        .value_def(value)
        .inst()
        .map(|inst| (inst, func.dfg.insts[inst]))
}

/// An integer constant's bits, zero-extended.
pub fn constant(func: &Function, value: Value) -> Option<u64> {
    match definition(func, value)?.1 {
        InstructionData::UnaryImm {
            opcode: Opcode::Iconst,
            imm,
        } => Some(imm.bits() as u64 & (u64::MAX >> (64 - func.dfg.value_type(value).bits()))),
        _ => None,
    }
}

/// Whether the instruction only computes, so that it may run earlier, later or not at all.
pub fn is_pure(func: &Function, inst: Inst) -> bool {
    let opcode = func.dfg.insts[inst].opcode();
    !(opcode.is_call()
        || opcode.is_terminator()
        || opcode.can_load()
        || opcode.can_store()
        || opcode.can_trap()
        || opcode.other_side_effects())
}

/// How many operands and branch arguments name each value.
pub fn use_counts(func: &Function) -> SecondaryMap<Value, u32> {
    let mut counts = SecondaryMap::with_capacity(func.dfg.num_values());
    for value in instructions(func).flat_map(|inst| func.dfg.inst_values(inst)) {
        counts[value] += 1;
    }
    counts
}
