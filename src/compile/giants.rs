//! Keeps compile time and memory in proportion for functions of extreme shape.

use std::collections::BTreeSet;

use cranelift_codegen::ir::Function;

use crate::emit::Effort;
use crate::wasm::Facts;

/// SSA construction takes time and memory for each local in each block.
const MOST_LOCALS_TIMES_BLOCKS: u64 = 20_000_000;
const MOST_BLOCK_PARAMETERS: usize = 200_000;

pub fn with_too_many_locals(facts: &Facts) -> BTreeSet<u32> {
    let giant = |(index, function): (u32, &crate::wasm::FunctionFacts)| {
        (u64::from(function.locals) * u64::from(function.blocks) > MOST_LOCALS_TIMES_BLOCKS)
            .then_some(index)
    };
    (0..).zip(&facts.functions).filter_map(giant).collect()
}

pub fn effort(func: &Function) -> Effort {
    let parameters: usize = func
        .layout
        .blocks()
        .map(|block| func.dfg.num_block_params(block))
        .sum();
    if parameters > MOST_BLOCK_PARAMETERS {
        Effort::Quick
    } else {
        Effort::Full
    }
}
