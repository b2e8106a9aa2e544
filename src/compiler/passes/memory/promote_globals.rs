//! Keeps the globals that a loop reads in registers while it runs. AssemblyScript holds a module's
//! variables in globals, and Go and C their stack pointers.
//!
//! Each is read once before the loop, and then passed from block to block. Every `global.set`
//! still writes the global at once, so whatever traps or looks at it later finds it up to date,
//! and there is nothing to write back. Only a call could change it otherwise.
//!
//! Declines for a loop with a call, and for imported globals, which may be one and the same.

use std::collections::BTreeMap;

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{Block, Function, Inst, Value};
use cranelift_codegen::loop_analysis::Loop;
use rustc_hash::FxHashMap;

use crate::compiler::ir::Region;
use crate::compiler::ir::analysis::{
    Flow, LoadOrStore, Writes, instructions, instructions_in, loops_around,
};
use crate::compiler::ir::build::{append_arguments, replace_with};
use crate::compiler::passes::Unit;
use crate::compiler::translate::can_optimize;

/// In one loop. More would only be spilled.
const MOST_GLOBALS: usize = 14;

pub fn run(unit: &mut Unit<'_>) -> u64 {
    let func = &mut *unit.func;
    let is_global = |inst| matches!(Region::of(func, inst), Some(Region::Global(_)));
    let has_globals = instructions(func).any(is_global);
    if !has_globals
        || unit.env.facts.functions[unit.index as usize].loops == 0
        || !can_optimize(unit.env, unit.index)
    {
        return 0;
    }
    let flow = Flow::new(func);
    let writes = Writes::new(func, &flow);
    // The outermost loop without a call around each block. A header comes before its blocks.
    let mut outermost: SecondaryMap<Loop, Option<Loop>> = SecondaryMap::new();
    let mut blocks: BTreeMap<u32, Vec<Block>> = BTreeMap::new();
    for block in flow.forward() {
        let mut around = loops_around(&writes.loops, block);
        if let Some(inner) = around.next().filter(|it| !writes.calls_in(*it)) {
            let parent = around.next().and_then(|parent| outermost[parent]);
            let outer = *outermost[inner].insert(parent.unwrap_or(inner));
            blocks.entry(outer.as_u32()).or_default().push(block);
        }
    }
    blocks
        .values()
        .map(|blocks| promote(func, &flow, blocks))
        .sum()
}

/// A read of each of the globals that the blocks read most.
fn choose(func: &Function, blocks: &[Block]) -> Vec<(i32, Inst)> {
    let mut reads = BTreeMap::new();
    for inst in instructions_in(func, blocks) {
        if let Some(read) = LoadOrStore::of_own_global(func, inst).filter(|it| it.stored.is_none())
        {
            reads.entry(read.offset).or_insert((0, inst)).0 -= 1;
        }
    }
    let mut reads = Vec::from_iter(reads);
    reads.sort_by_key(|(_, (rank, _))| *rank);
    let most = reads.into_iter().take(MOST_GLOBALS);
    most.map(|(place, (_, read))| (place, read)).collect()
}

/// `blocks` are the loop's, each after its predecessors except along an edge that closes a cycle.
fn promote(func: &mut Function, flow: &Flow, blocks: &[Block]) -> u64 {
    let globals = choose(func, blocks);
    let dominators = &flow.dominators;
    let entries = flow.cfg.pred_iter(blocks[0]);
    let entries =
        Vec::from_iter(entries.filter(|it| !dominators.block_dominates(blocks[0], it.block)));
    let catches = |inst: Inst| func.dfg.insts[inst].opcode().is_call();
    if globals.is_empty() || entries.iter().any(|it| catches(it.inst)) {
        return 0;
    }
    let types = Vec::from_iter(globals.iter().map(|(_, read)| func.dfg.ctrl_typevar(*read)));
    let mut exits: FxHashMap<Block, Vec<Value>> = FxHashMap::default();
    for entry in entries {
        let reads = globals.iter().map(|(_, read)| {
            let inst = func.dfg.clone_inst(*read);
            func.layout.insert_inst(inst, entry.inst);
            func.dfg.first_result(inst)
        });
        exits.insert(entry.block, reads.collect());
    }
    let (mut joins, mut replaced) = (Vec::new(), 0);
    for &block in blocks {
        let mut sources = flow.cfg.pred_iter(block);
        let mut values = match (sources.next(), sources.next()) {
            (Some(only), None) => exits[&only.block].clone(),
            _ => {
                joins.push(block);
                types
                    .iter()
                    .map(|ty| func.dfg.append_block_param(block, *ty))
                    .collect()
            }
        };
        for inst in Vec::from_iter(func.layout.block_insts(block)) {
            let Some(LoadOrStore { offset, stored, .. }) = LoadOrStore::of_own_global(func, inst)
            else {
                continue;
            };
            match (globals.iter().position(|it| it.0 == offset), stored) {
                (Some(position), Some(stored)) => values[position] = stored,
                (Some(position), None) => {
                    replace_with(func, inst, values[position]);
                    replaced += 1;
                }
                (None, _) => {}
            }
        }
        exits.insert(block, values);
    }
    for join in joins {
        for source in flow.cfg.pred_iter(join) {
            append_arguments(func, source.inst, join, &exits[&source.block]);
        }
    }
    replaced
}
