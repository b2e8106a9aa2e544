//! Sends an edge past a branch whose outcome is known on that edge.
//!
//! before: `a: jump c(1)`, `b: jump c(x)`, `c(f): brif f, t, e`    after: `a: jump t`
//!
//! An edge knows the constants that it passes, the outcomes of the tests behind it, and what those
//! say of a global until a call or a write ([`known`]). A small block gets a version for each
//! outcome that its edges decide ([`plan`]), which runs the same instructions and then jumps. A
//! block whose edges all agree only loses its branch. Every path therefore does what it did. What
//! the versions define is joined again where they meet ([`rejoin`]).
//!
//! Nothing is known at the head of a loop and no head is copied, so no loop gains an entry.
//!
//! Declines to copy a block that calls or is long, and gives up on a function in which joining the
//! values would take more than linear time.

mod known;
mod plan;
mod rejoin;
mod tested;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{Block, BlockArg, Function, InstBuilder};

use self::plan::Version;
use self::rejoin::Copies;
use self::tested::Tested;
use crate::compiler::ir::analysis::{edges, terminator};
use crate::compiler::ir::build::{Copier, block_after, edit_edges};
use crate::compiler::ir::dead_code::remove_dead_reads;
use crate::compiler::passes::Unit;

/// Glue is only worth a look if it reads globals more often than a stack pointer needs.
const FEWEST_READS: u32 = 4;

pub fn run(unit: &mut Unit<'_>) -> u64 {
    let (is_glue, func) = (
        unit.env.plan.glue.contains_key(&unit.index),
        &mut *unit.func,
    );
    if is_glue && unit.env.facts.functions[unit.index as usize].global_reads < FEWEST_READS {
        return 0;
    }
    let Some(tested) = Tested::find(func) else {
        return 0;
    };
    let versions = plan::plan(func, &tested);
    let decided = versions.iter().filter(|it| it.outcome.is_some()).count();
    if decided == 0 {
        return 0;
    }
    let original = func.clone();
    let copies = write(func, &versions);
    if rejoin::rejoin(func, &copies).is_none() {
        *func = original;
        return 0;
    }
    // Lowering drops unused arithmetic, but not the reads of globals that fed it.
    if !tested.globals.is_empty() {
        remove_dead_reads(func);
    }
    decided as u64
}

fn write(func: &mut Function, versions: &[Version]) -> Copies {
    let (mut copies, mut is_taken) = (Copies::default(), SecondaryMap::<Block, bool>::new());
    let mut blocks = Vec::new();
    for version in versions {
        blocks.push(match std::mem::replace(&mut is_taken[version.of], true) {
            false => version.of,
            true => {
                let (block, copier) = copy(func, version);
                copies.entry(version.of).or_default().push((block, copier));
                block
            }
        });
    }
    for (version, block) in versions.iter().zip(&blocks) {
        let last = terminator(func, *block);
        if let Some(outcome) = version.outcome.filter(|_| *block == version.of) {
            let (target, arguments) = edge(func, version.of, outcome);
            func.replace(last).jump(target, &arguments);
        }
        edit_edges(func, last, |position, edge, pool| {
            edge.set_block(blocks[version.next[position]], pool)
        });
    }
    copies
}

fn edge(func: &Function, block: Block, position: usize) -> (Block, Vec<BlockArg>) {
    let (edge, pool) = (
        edges(func, terminator(func, block))[position],
        &func.dfg.value_lists,
    );
    (edge.block(pool), edge.args(pool).collect())
}

/// The version that keeps its branch is the original, so a copy ends in a jump.
fn copy(func: &mut Function, version: &Version) -> (Block, Copier) {
    let (block, mut copier) = (block_after(func, version.of), Copier::default());
    copier.copy_params(func, version.of, block);
    let mut insts = Vec::from_iter(func.layout.block_insts(version.of));
    let location = func.srcloc(insts.pop().expect("it has a terminator"));
    for inst in insts {
        let copy = copier.copy(func, inst);
        func.layout.append_inst(copy, block);
        copier.rename(func, copy);
    }
    let (target, arguments) = edge(func, version.of, version.outcome.unwrap_or(0));
    let mut cursor = FuncCursor::new(func).with_srcloc(location).at_bottom(block);
    let jump = cursor.ins().jump(target, &arguments);
    copier.rename(func, jump);
    (block, copier)
}
