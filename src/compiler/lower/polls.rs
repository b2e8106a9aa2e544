//! Chooses where interruptible code polls, apart from before its calls.
//!
//! Every cycle has a poll, except a loop of one block that is certain to end soon. A poll comes
//! before each run of such a loop instead, so that no number of them adds up to a long wait.

use cranelift_codegen::entity::EntitySet;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Block, Function};

use crate::compiler::ir::Mark;
use crate::compiler::ir::analysis::{Counted, Flow, back_edges, terminator};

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
    // Compilers end a loop of a known length with `!=`.
    let counted = Counted::of(func, block).filter(|it| it.test.condition == IntCC::NotEqual)?;
    let length = counted.body.len() as u64 + 1;
    let work = counted.turns(func, entry.inst)?.checked_mul(length)?;
    (work <= MOST_WORK && !counted.calls).then_some(entry.block)
}
