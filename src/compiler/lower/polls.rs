//! Chooses where interruptible code polls, apart from before its calls.
//!
//! Every cycle has a poll, except a loop of one block that is certain to end soon. A poll comes
//! before each run of such a loop instead, so that no number of them adds up to a long wait.

use cranelift_codegen::entity::EntitySet;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Block, Function, Inst, InstructionData, Value};

use crate::compiler::ir::Mark;
use crate::compiler::ir::analysis::{Flow, argument, back_edges, terminator};
use crate::compiler::ir::matching::{all_ones, constant, definition, split_constant};

/// The instructions that a loop with a constant count may run without a poll.
const MOST_WORK: u64 = 1 << 20;

pub fn blocks(func: &Function, flow: &Flow) -> Vec<Block> {
    let mut polling = EntitySet::new();
    for [block, head] in back_edges(func, flow.forward()) {
        if head != block {
            polling.insert(head);
        } else if Mark::of(func, terminator(func, block)) != Mark::BatchedLoop {
            polling.insert(before_short_loop(func, flow, block).unwrap_or(block));
        }
    }
    polling.iter().collect()
}

/// The only block that leads into the loop `block`, if that makes no call and counts to a near end.
fn before_short_loop(func: &Function, flow: &Flow, block: Block) -> Option<Block> {
    let entry = flow.only_entry(block)?;
    let body = || func.layout.block_insts(block);
    let work = turns(func, block, entry.inst)?.checked_mul(body().count() as u64)?;
    let calls = body().any(|inst| func.dfg.insts[inst].opcode().is_call());
    (work <= MOST_WORK && !calls).then_some(entry.block)
}

/// How often the loop `block` runs from `entry`, if it goes on until a counter equals a value that
/// is a constant number of steps from its first.
fn turns(func: &Function, block: Block, entry: Inst) -> Option<u64> {
    let latch = func.layout.last_inst(block)?;
    let InstructionData::Brif { arg, blocks, .. } = func.dfg.insts[latch] else {
        return None;
    };
    let repeats_if_set = blocks[0].block(&func.dfg.value_lists) == block;
    let (counter, (end_root, end)) = match (definition(func, arg), repeats_if_set) {
        (Some((_, InstructionData::IntCompare { cond, args, .. })), _) => {
            let until_equal = if repeats_if_set {
                IntCC::NotEqual
            } else {
                IntCC::Equal
            };
            (cond == until_equal).then(|| (args[0], root_and_offset(func, args[1])))?
        }
        (_, true) => (arg, (None, 0)),
        (_, false) => return None,
    };
    let (param, lead) = split_constant(func, counter);
    let position = (func.dfg.block_params(block).iter()).position(|known| *known == param)?;
    let (advanced, step) = split_constant(func, argument(func, latch, block, position)?);
    // This root is defined before the loop, so an end that shares it is invariant.
    let (first_root, first) = root_and_offset(func, argument(func, entry, block, position)?);
    if advanced != param || first_root != end_root || func.dfg.value_type(param).bits() > 64 {
        return None;
    }
    let distance = end.wrapping_sub(first).wrapping_sub(lead);
    [
        (distance, step),
        (distance.wrapping_neg(), step.wrapping_neg()),
    ]
    .map(|(distance, step)| {
        (
            distance & all_ones(func, param),
            step & all_ones(func, param),
        )
    })
    .into_iter()
    .filter(|(distance, step)| distance.checked_rem(*step) == Some(0))
    .map(|(distance, step)| (distance / step).saturating_add(1))
    .min()
}

/// `value` as a constant, or as another value plus one.
fn root_and_offset(func: &Function, value: Value) -> (Option<Value>, u64) {
    let (root, offset) = split_constant(func, value);
    match constant(func, root) {
        Some(known) => (None, known.wrapping_add(offset)),
        None => (Some(root), offset),
    }
}
