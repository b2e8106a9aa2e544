//! Moves code that can only end in a trap or a throw, or that only such code or a hinted branch
//! leads to, out of the way to the end of its function.
//!
//! Only the order of blocks changes. A loop stays where it is, since a program's main loop may
//! well end in `exit`.

use crate::compiler::ir::analysis::{Flow, successors};
use crate::compiler::passes::Unit;
use cranelift_codegen::ir::{Block, Function, InstructionData, Opcode};

use crate::compiler::ir::{Env, Symbol};

pub fn run(unit: &mut Unit<'_>) -> u64 {
    let func = &mut *unit.func;
    let (flow, entry) = (Flow::new(func), func.layout.entry_block());
    let mut moved = 0;
    let mut mark = |func: &mut Function, block| {
        if Some(block) != entry && !func.layout.is_cold(block) {
            func.layout.set_cold(block);
            moved += 1;
        }
    };
    let mut doomed = cranelift_codegen::entity::EntitySet::new();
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
        if (has_normal_path && doomed.contains(block)) || reached_when_cold {
            mark(func, block);
        }
    }
    moved
}

fn gives_up(env: &Env<'_>, func: &Function, block: Block) -> bool {
    func.layout
        .block_insts(block)
        .any(|inst| match func.dfg.insts[inst] {
            InstructionData::Call { func_ref, .. } | InstructionData::TryCall { func_ref, .. } => {
                match Symbol::callee(func, func_ref) {
                    Symbol::Function(index) => env.facts.functions[index as usize].never_returns,
                    other => matches!(other, Symbol::Stub(_)),
                }
            }
            other => other.opcode() == Opcode::Trap,
        })
}
