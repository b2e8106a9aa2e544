//! Turns a branch on the `and` or `or` of two comparisons into two branches.
//!
//! before: `if (a < b) | (c == 0) { .. }`    after: `if a < b || c == 0 { .. }`
//!
//! For WebAssembly, LLVM keeps such a condition in one piece, which costs two instructions to make
//! a number of each comparison and one to combine them. Its back ends for real processors split it.
//! Both operands have been computed by then, so nothing is skipped but arithmetic.
//!
//! Declines where something else uses the condition or either comparison's number.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{
    Block, BlockCall, Function, InstBuilder, InstructionData, Opcode, Value,
};

use crate::compiler::ir::analysis::{terminator, use_counts};
use crate::compiler::ir::build::split_block;
use crate::compiler::ir::dead_code::remove_dead;
use crate::compiler::ir::matching::{definition, extended_flag};
use crate::compiler::passes::Unit;

/// A longer chain is more likely arithmetic on flags than a decision.
const MOST_SPLITS: usize = 3;

pub fn run(unit: &mut Unit<'_>) -> u64 {
    let func = &mut *unit.func;
    let (mut uses, mut count) = (None, 0);
    let mut pending: Vec<(Block, usize)> = func.layout.blocks().map(|block| (block, 0)).collect();
    while let Some((block, splits)) = pending.pop() {
        let branch = terminator(func, block);
        let InstructionData::Brif { arg, blocks, .. } = func.dfg.insts[branch] else {
            continue;
        };
        let Some((opcode, sides)) = combination(func, arg, MOST_SPLITS - splits) else {
            continue;
        };
        let uses = uses.get_or_insert_with(|| use_counts(func));
        if [arg, sides[0], sides[1]]
            .iter()
            .any(|value| uses[*value] != 1)
        {
            continue;
        }
        let [first, second] = sides.map(|side| extended_flag(func, side).unwrap_or(side));
        let [_, rest] = split_block(func, branch);
        func.dfg.inst_args_mut(branch)[0] = second;
        let location = func.srcloc(branch);
        let mut at = FuncCursor::new(func).with_srcloc(location).at_bottom(block);
        let early = at.ins().brif(first, rest, &[], rest, &[]);
        // The first settles an `or` if it holds, and an `and` if it does not.
        let settled = usize::from(opcode == Opcode::Band);
        let edge: BlockCall = blocks[settled].deep_clone(&mut func.dfg.value_lists);
        if let InstructionData::Brif { blocks, .. } = &mut func.dfg.insts[early] {
            blocks[settled] = edge;
        }
        pending.extend([(block, splits + 1), (rest, splits + 1)]);
        count += 1;
    }
    if count > 0 {
        remove_dead(func);
    }
    count
}

/// The `and` or `or` that gives `value`, if both sides are 0 or 1.
fn combination(func: &Function, value: Value, depth: usize) -> Option<(Opcode, [Value; 2])> {
    let InstructionData::Binary {
        opcode: opcode @ (Opcode::Band | Opcode::Bor),
        args,
    } = definition(func, value).filter(|_| depth > 0)?.1
    else {
        return None;
    };
    let is_flag = |side: &Value| {
        extended_flag(func, *side).is_some() || combination(func, *side, depth - 1).is_some()
    };
    args.iter().all(is_flag).then_some((opcode, args))
}
