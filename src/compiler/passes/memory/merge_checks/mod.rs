//! Removes, merges and hoists the comparisons that guard accesses to memory: all of them under
//! `bounds = "explicit"`, and those of a 64-bit index with the reservation otherwise.
//!
//! before: check `p + 4`, load, check `p + 12`, load, store, check `p + 8`    after: check `p + 12`
//!
//! A check goes when the index's range or a dominating check proves it, since a memory never
//! shrinks. An index a little above one that is below the reservation is caught by the guard.
//!
//! A check joins an earlier one of the same root when all between them is *quiet*: arithmetic,
//! plain loads and other such checks. Whichever of those traps, the trap and the state are the
//! same. Where the sum between two 32-bit indices might wrap, the joint check can fail although
//! both would pass, so its failure leads to a cold block that makes the original checks.
//!
//! A check moves out of a loop when its root is invariant and the header is quiet up to it.
//!
//! Declines across a store, a call, an atomic access, any other trap and the end of a block.

mod check;
mod plan;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{Function, InstBuilder, TrapCode};

use self::plan::Group;
use crate::compiler::ir::Env;
use crate::compiler::ir::build::split_block;
use crate::compiler::ir::dead_code::remove_dead_reads;
use crate::compiler::passes::Unit;

pub fn run(unit: &mut Unit<'_>) -> u64 {
    let (env, func) = (unit.env, &mut *unit.func);
    let is_checked =
        |ty: &crate::abi::MemoryType| ty.is_64 || !ty.can_be_guarded() || !env.uses_signals();
    if !env.module.memories.iter().any(is_checked) {
        return 0;
    }
    let plan::Plan { mut groups, found } = plan::plan(env, func);
    let hoisted = groups.iter().filter(|group| group.is_hoisted).count();
    let rewrites = found.len() - groups.len() + hoisted;
    if rewrites == 0 {
        return 0;
    }
    // Last first, so that splitting a block moves each instruction only once.
    groups.sort_by_key(|group| group.is_hoisted);
    for group in groups.iter().rev() {
        write(env, func, group);
    }
    for inst in &found {
        func.layout.remove_inst(*inst);
    }
    remove_dead_reads(func);
    rewrites as u64
}

fn write(env: &Env<'_>, func: &mut Function, group: &Group) {
    let trap_if_outside = |cursor: &mut FuncCursor<'_>, check: &check::Check| {
        let outside = check.fails(env, cursor);
        cursor.ins().trapnz(outside, TrapCode::HEAP_OUT_OF_BOUNDS);
    };
    let location = func.srcloc(group.members[0].0);
    let mut cursor = FuncCursor::new(func)
        .with_srcloc(location)
        .at_inst(group.before);
    if group.is_exact {
        return trap_if_outside(&mut cursor, &group.hull);
    }
    let outside = group.hull.fails(env, &mut cursor);
    let exactly = cursor.func.dfg.make_block();
    let [block, rest] = split_block(cursor.func, group.before);
    cursor.goto_bottom(block);
    cursor.ins().brif(outside, exactly, &[], rest, &[]);
    cursor.func.layout.append_block(exactly);
    cursor.func.layout.set_cold(exactly);
    cursor.goto_bottom(exactly);
    for (inst, check) in &group.members {
        cursor.set_srcloc(cursor.func.srcloc(*inst));
        trap_if_outside(&mut cursor, &check.moved());
    }
    cursor.ins().jump(rest, &[]);
}
