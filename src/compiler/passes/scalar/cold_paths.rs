//! Moves code that can only end in a trap or a throw, or that only such code or a hinted branch
//! leads to, out of the way to the end of its function.
//!
//! Only the order of blocks changes. A loop stays where it is, since a program's main loop may
//! well end in `exit`.

use cranelift_codegen::entity::EntitySet;
use cranelift_codegen::ir::{Block, Function, Opcode};

use crate::compiler::ir::analysis::{Flow, successors};
use crate::compiler::ir::matching::direct_callee;
use crate::compiler::ir::{Env, Symbol};
use crate::compiler::passes::Unit;

pub fn run(unit: &mut Unit<'_>) -> u64 {
    let func = &mut *unit.func;
    let (flow, entry) = (Flow::new(func), func.layout.entry_block());
    let mut moved = 0;

    let mut doomed = EntitySet::new();
    for block in flow.forward().rev() {
        let mut next = successors(func, block).peekable();
        if gives_up(unit.env, func, block)
            || (next.peek().is_some() && next.all(|next| doomed.contains(next)))
        {
            doomed.insert(block);
        }
    }
    // In a function that never returns, nothing is unusual about not returning.
    let has_normal_path = entry.is_some_and(|entry| !doomed.contains(entry));
    for block in flow.forward() {
        let reached_when_cold = flow
            .cfg
            .pred_iter(block)
            .all(|from| func.layout.is_cold(from.block));
        let is_rare = (has_normal_path && doomed.contains(block)) || reached_when_cold;
        if is_rare && Some(block) != entry && !func.layout.is_cold(block) {
            func.layout.set_cold(block);
            moved += 1;
        }
    }
    moved
}

fn gives_up(env: &Env<'_>, func: &Function, block: Block) -> bool {
    func.layout
        .block_insts(block)
        .any(|inst| match direct_callee(func, inst) {
            Some(Symbol::Function(index)) => env.facts.functions[index as usize].never_returns,
            Some(other) => matches!(other, Symbol::Stub(_)),
            None => func.dfg.insts[inst].opcode() == Opcode::Trap,
        })
}
