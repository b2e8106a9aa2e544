//! Does two 128-bit operations of a block with one AVX2 instruction.
//!
//! | a wide value holds | so that |
//! | --- | --- |
//! | a *pair* of narrow values | like trees are computed side by side, from one load if theirs are neighbours |
//! | one sum, *spread* over its halves | addends are paired, and the halves are added once at the end |
//!
//! A loop of one block carries either kind, and makes its invariants beforehand.
//!
//! Sound because each instruction does to each half what it did to the narrow value, so all bits
//! stay. A wide load reads exactly the bytes of the two that it replaces, and no effect lies
//! between those. Two stores become one only where the first cannot succeed without the second.
//!
//! Declines unless it saves a tenth of the block's vector instructions.

mod codes;
mod frame;
mod graph;
mod order;
mod plan;
mod read;
mod rewrite;
mod sums;
mod ways;

use cranelift_codegen::ir::{Block, Function};

use self::graph::Graph;
use crate::compiler::ir::analysis::{Users, use_counts};
use crate::compiler::ir::dead_code::remove_dead;
use crate::compiler::ir::{Mark, wide};
use crate::compiler::passes::Unit;

/// The walks over a block recurse.
const LONGEST_BLOCK: usize = 1500;
/// Each loop takes a walk over the function's blocks.
const MOST_BLOCKS: usize = 256;
const FEWEST_VECTORS: usize = 2;

/// Returns the number of blocks that it rewrote.
pub fn run(unit: &mut Unit<'_>) -> u64 {
    let (env, func) = (unit.env, &mut *unit.func);
    if !wide::is_wanted(env, unit.cpu) {
        return 0;
    }
    let blocks = Vec::from_iter(func.layout.blocks().filter(|it| is_candidate(func, *it)));
    if blocks.is_empty() {
        return 0;
    }
    let users = Users::new(func);
    let plans = blocks.into_iter().filter_map(|block| {
        let graph = Graph::new(env, func, &users, block);
        plan::plan(env, func, &graph).map(|plan| (graph, plan))
    });
    let plans = Vec::from_iter(plans.take(MOST_BLOCKS));
    let rewritten = Vec::from_iter(plans.iter().map(|(graph, plan)| {
        rewrite::rewrite(func, unit.templates, graph, plan, env.options.fast_math)
    }));
    if rewritten.is_empty() {
        return 0;
    }
    func.dfg.resolve_all_aliases();
    remove_dead(func);
    let uses = use_counts(func);
    for load in rewritten.iter().flat_map(|it| &it.loads) {
        if func.layout.inst_block(*load).is_some() && uses[func.dfg.first_result(*load)] == 0 {
            func.layout.remove_inst(*load);
        }
    }
    remove_dead(func);
    let uses = use_counts(func);
    for inst in rewritten
        .iter()
        .flat_map(|it| func.layout.block_insts(it.block))
    {
        if let (Mark::Wide(number), &[result]) = (Mark::of(func, inst), func.dfg.inst_results(inst))
        {
            let template = &mut unit.templates[number as usize];
            template.folds =
                [wide::MOVE, wide::NARROW_MOVE].contains(&template.op.code) && uses[result] == 1;
        }
    }
    (rewritten.iter()).for_each(|it| order::schedule(func, it.block, it.exit));
    rewritten.len() as u64
}

fn is_candidate(func: &Function, block: Block) -> bool {
    let insts = || func.layout.block_insts(block);
    let values = insts().flat_map(|inst| func.dfg.inst_args(inst));
    let mut vectors = values.filter(|it| func.dfg.value_type(**it).is_vector());
    !func.layout.is_cold(block)
        && vectors.nth(FEWEST_VECTORS - 1).is_some()
        && insts().nth(LONGEST_BLOCK).is_none()
}
