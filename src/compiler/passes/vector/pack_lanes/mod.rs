//! Computes four like strands of 32-bit arithmetic in one block as the lanes of vectors.
//!
//! before: `store(p + 4*i, rotr(a[i] + b[i], 7))` for i in 0..4
//! after:  `store(p, rotr(a + b, 7))`
//!
//! It starts at four neighbouring stores and works back through their operands ([`packs`]). Strands
//! may trade places on the way, as the columns and diagonals of a cipher's state do.
//!
//! Sound because each lane computes what its strand did, with the terms of a sum or of a bitwise
//! operation in any order. A strand's value that something else needs is still computed as before.
//! Four loads become one only with nothing but arithmetic and loads between them, so it traps if
//! one of them would. Four stores become one only if an earlier access has shown that no store
//! among them can trap; otherwise each writes its lane where it was.
//!
//! Declines unless that saves a third of the instructions, and some dozens. It is for x86-64-v3
//! only, where a vector operation is as quick as a scalar one.

mod emit;
mod memory;
mod packs;

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{Function, Opcode, Value};
use rustc_hash::FxHashMap;

use crate::compiler::ir::analysis::use_counts;
use crate::compiler::ir::dead_code::remove_dead;
use crate::compiler::ir::matching::{definition, is_pure};
use crate::compiler::passes::Unit;
use crate::target::Cpu;
use memory::{Neighbours, Run};
use packs::Packs;

const FEWEST_SAVED: usize = 32;

type Lanes = [Value; 4];

/// Returns the number of packs that it made.
pub fn run(unit: &mut Unit<'_>) -> u64 {
    let (env, func) = (unit.env, &mut *unit.func);
    if unit.cpu != Cpu::X86_64V3 || env.module.memories.iter().any(|memory| memory.shared) {
        return 0;
    }
    let is_long = |block: &_| {
        func.layout
            .block_insts(*block)
            .nth(2 * FEWEST_SAVED)
            .is_some()
    };
    let (mut uses, mut covered, mut count) = (None, Vec::new(), 0);
    for block in Vec::from_iter(func.layout.blocks().filter(is_long)) {
        let neighbours = Neighbours::find(env, func, block);
        let Some(run) = &neighbours.longest_run else {
            continue;
        };
        let uses = uses.get_or_insert_with(|| use_counts(func));
        if let Some(packs) = Packs::grow(func, uses, block, run)
            && let (old, new) = (
                freed(func, uses, run, &packs),
                emit::cost(func, &packs, &neighbours),
            )
            && old >= new + FEWEST_SAVED
            && 2 * old >= 3 * new
        {
            count += packs.in_order().count() as u64;
            covered.extend(emit::rewrite(func, &packs, &neighbours));
        }
    }
    if count > 0 {
        remove_dead(func);
        let uses = use_counts(func);
        covered.retain(|load| uses[func.dfg.first_result(*load)] == 0);
        covered
            .into_iter()
            .for_each(|load| func.layout.remove_inst(load));
    }
    count
}

/// How many instructions only the run's stores need, on the way from the packs' inputs.
fn freed(func: &Function, uses: &SecondaryMap<Value, u32>, run: &Run, packs: &Packs) -> usize {
    let mut pending = Vec::from_iter(run.groups.iter().flat_map(|group| group.values));
    let (mut released, mut count) = (FxHashMap::<Value, u32>::default(), 0);
    while let Some(value) = pending.pop() {
        let released = released.entry(value).or_default();
        *released += 1;
        if let Some((inst, data)) = definition(func, value)
            && *released == uses[value]
            && is_pure(func, inst)
            && data.opcode() != Opcode::Iconst
            && !packs.is_input(value)
        {
            count += 1;
            pending.extend(func.dfg.inst_args(inst));
        }
    }
    count
}
