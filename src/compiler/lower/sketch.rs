//! Finds the functions for which Cranelift's single-pass register allocator will do.
//!
//! It takes a seventh of the usual one's time, and keeps whatever outlives a block or a call in a
//! slot of its own. `reallocate` discards the places of all integers, so for those nothing is lost.
//! But floats and vectors stay where Cranelift has put them.

use cranelift_codegen::ir::{Function, Opcode, Value};
use smallvec::SmallVec;

use crate::compiler::ir::analysis::for_each_use;

/// `reallocate` would decline for many larger functions, which then are lowered twice.
const MOST_INSTRUCTIONS: usize = 40_000;
/// Half of the registers, which leaves room for the temporaries of any instruction.
const MOST_LIVE: usize = 8;

/// Whether `func` catches nothing, computes with no vector, and spills no float or vector even so.
pub fn can_sketch(func: &Function) -> bool {
    let (dfg, mut count) = (&func.dfg, 0);
    let is_other = |value: &Value| !dfg.value_type(*value).is_int();
    let mut live = SmallVec::<[Value; MOST_LIVE]>::new();
    for block in func.layout.blocks() {
        for inst in func.layout.block_insts(block).rev() {
            let opcode = dfg.insts[inst].opcode();
            for result in dfg.inst_results(inst).iter().filter(|it| is_other(it)) {
                let moves = matches!(
                    opcode,
                    Opcode::Load | Opcode::Vconst | Opcode::Splat | Opcode::Bitcast
                );
                if dfg.value_type(*result).is_vector() && !moves {
                    return false;
                }
                live.retain(|value| value != result);
            }
            if opcode.is_call() && (opcode.is_branch() || !live.is_empty()) {
                return false;
            }
            for_each_use(func, inst, |value| {
                live.extend((is_other(&value) && !live.contains(&value)).then_some(value))
            });
            count += 1;
            if live.len() > MOST_LIVE || count > MOST_INSTRUCTIONS {
                return false;
            }
        }
        let is_entry = func.layout.entry_block() == Some(block);
        if !is_entry && (!live.is_empty() || dfg.block_params(block).iter().any(is_other)) {
            return false;
        }
        live.clear();
    }
    true
}
