//! Keeps compile time and memory in proportion for functions of extreme shape: see docs/limits.md.
//!
//! Three steps cost more than linear time. SSA construction works for each local at each junction,
//! the register allocator for each piece of a value's life whenever it splits that life, and the
//! optimiser for each loop around an instruction and each block above it. Locals that stay in the
//! stack frame take care of the first two, and skipping the optimiser of the third.

use cranelift_codegen::ir::Function;

use super::function::{Locals, translate_with};
use super::{Indices, Tally};
use crate::compiler::ir::Env;
use crate::compiler::ir::analysis::edges;

const MOST_LOCALS_TIMES_JUNCTIONS: usize = 30_000_000;
const MOST_JUNCTIONS: usize = 50_000;
const MOST_BRANCH_ARGUMENTS: usize = 400_000;
const MOST_LOOP_WEIGHT: usize = 10_000_000;

/// The IR of a defined function whose body has been validated, with its locals in registers if
/// that is affordable.
pub fn translate(env: &Env<'_>, index: u32) -> (Function, Tally) {
    translate_as(env, index, Indices::Direct)
}

pub fn translate_as(env: &Env<'_>, index: u32, indices: Indices) -> (Function, Tally) {
    let facts = &env.facts.functions[index as usize];
    if can_optimize(env, index)
        && facts.locals as usize * facts.shape.junctions <= MOST_LOCALS_TIMES_JUNCTIONS
    {
        let (func, tally) = translate_with(env, index, Locals::InRegisters, indices);
        if branch_arguments(&func) <= MOST_BRANCH_ARGUMENTS {
            return (func, tally);
        }
    }
    let (func, mut tally) = translate_with(env, index, Locals::InFrame, indices);
    tally.has_locals_in_frame = true;
    (func, tally)
}

pub fn can_optimize(env: &Env<'_>, index: u32) -> bool {
    let shape = env.facts.functions[index as usize].shape;
    shape.junctions <= MOST_JUNCTIONS && shape.loop_weight <= MOST_LOOP_WEIGHT
}

fn branch_arguments(func: &Function) -> usize {
    (func.layout.blocks())
        .filter_map(|block| func.layout.last_inst(block))
        .flat_map(|inst| edges(func, inst))
        .map(|edge| edge.len(&func.dfg.value_lists))
        .sum()
}
