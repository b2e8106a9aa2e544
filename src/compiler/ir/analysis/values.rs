//! Where values come from, and how often they are used.

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{Block, Function, Inst, InstructionData, Opcode, Value, ValueDef};

use super::instructions;

/// The instruction that gives `value`, unless it is a block's parameter.
pub fn definition(func: &Function, value: Value) -> Option<(Inst, InstructionData)> {
    func.dfg
        .value_def(value)
        .inst()
        .map(|inst| (inst, func.dfg.insts[inst]))
}

/// The block that defines a value.
pub fn home(func: &Function, value: Value) -> Block {
    match func.dfg.value_def(value) {
        ValueDef::Param(block, _) => block,
        result => func
            .layout
            .inst_block(result.unwrap_inst())
            .expect("it is in the layout"),
    }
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
    let mut counts = SecondaryMap::new();
    counts.resize(func.dfg.num_values());
    instructions(func).for_each(|inst| for_each_use(func, inst, |value| counts[value] += 1));
    counts
}

/// Its operands and branch arguments. This is quicker than Cranelift's iterator over them.
pub fn for_each_use(func: &Function, inst: Inst, visit: impl FnMut(Value)) {
    match func.dfg.insts[inst].opcode().is_branch() {
        true => func.dfg.inst_values(inst).for_each(visit),
        false => func.dfg.inst_args(inst).iter().copied().for_each(visit),
    }
}

/// The operands of the instruction that gives `value`, if it has this opcode and `N` of them.
pub fn operands<const N: usize>(
    func: &Function,
    value: Value,
    opcode: Opcode,
) -> Option<[Value; N]> {
    let (inst, _) = definition(func, value).filter(|(_, data)| data.opcode() == opcode)?;
    func.dfg.inst_args(inst).try_into().ok()
}

/// The other operand and the constant one. The constant comes second unless `opcode` commutes.
pub fn with_constant(func: &Function, value: Value, opcode: Opcode) -> Option<(Value, u64)> {
    use Opcode::*;
    let [x, y] = operands(func, value, opcode)?;
    match constant(func, y) {
        Some(known) => Some((x, known)),
        None if matches!(opcode, Iadd | Imul | Band | Bor | Bxor) => Some((y, constant(func, x)?)),
        None => None,
    }
}

/// `value` as another value plus a constant, with the wrapping sum of its own type.
pub fn split_constant(func: &Function, mut value: Value) -> (Value, u64) {
    /// Keeps a long chain of additions from costing quadratic time.
    const MOST_STEPS: usize = 8;
    let mask = all_ones(func, value);
    let mut sum = 0u64;
    for _ in 0..MOST_STEPS {
        let step = with_constant(func, value, Opcode::Iadd).or_else(|| {
            with_constant(func, value, Opcode::Isub).map(|(x, known)| (x, known.wrapping_neg()))
        });
        let Some((rest, added)) = step else { break };
        (value, sum) = (rest, sum.wrapping_add(added));
    }
    (value, sum & mask)
}

/// The largest unsigned number of an integer value's type.
pub fn all_ones(func: &Function, value: Value) -> u64 {
    u64::MAX >> 64u32.saturating_sub(func.dfg.value_type(value).bits())
}
