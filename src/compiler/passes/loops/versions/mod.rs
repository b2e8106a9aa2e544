//! `vectorize` and `loop-pointers`: a faster version of a counted loop, run in front of it.
//!
//! A 32-bit address wraps, so `p + 8` cannot become a displacement; and any access may trap, so
//! none can be merged with the next iteration's. Both doubts go away once every address of every
//! iteration is known to lie inside the memory, which a guard can check before the loop starts.
//!
//! before: `loop { body }`    after: `if long and in bounds { fast loop }; loop { body }`
//!
//! The fast loop runs a whole number of iterations that are certain not to be the last, and then
//! enters the original with the values that it would have had by then. So the original still runs
//! the last iteration, computes whatever is used afterwards, and takes every case that the guard
//! turns down. The fast loop cannot trap on what the guard has covered, and keeps all else in order.
//!
//! Declines for the short remainder of an unrolled loop, and
//! for a loop of several blocks, with a call or an atomic access, on a shared memory or
//! on several memories, or whose exit is not a comparison of a counter with a constant step; and
//! for all but the deepest loops of a function that has many.

mod guard;
mod pointers;
mod streams;
mod vector;

use cranelift_codegen::ir::{Block, Function, Inst, Opcode};

use crate::compiler::ir::Mark;
use crate::compiler::ir::analysis::{Flow, successors, terminator};
use crate::compiler::ir::matching::with_constant;
use crate::compiler::passes::Unit;
use guard::Version;
use streams::Walk;

/// A version is several times the size of its loop. A function with more loops than this mostly
/// has inlined copies and fills, which are short, so only its deepest few get one.
const FEW_LOOPS: usize = 8;
const MOST_OF_MANY: usize = 2;

pub fn vectorize(unit: &mut Unit<'_>) -> u64 {
    version_loops(unit, vector::Vectorized::plan)
}

pub fn use_pointers(unit: &mut Unit<'_>) -> u64 {
    // What a vector loop leaves to the original is too little for a third version.
    version_loops(unit, |func, walk| {
        match vector::Vectorized::plan(func, walk) {
            Some(_) => None,
            None => pointers::Pointers::plan(func, walk),
        }
    })
}

fn version_loops<V: Version>(unit: &mut Unit<'_>, plan: fn(&Function, &Walk) -> Option<V>) -> u64 {
    let (func, is_to_be_proved) = (&mut *unit.func, unit.env.options.prove);
    let is_loop = |block: &Block| {
        // The verifier cannot follow the indices of a fast loop's own version.
        let is_fast = Mark::of(func, terminator(func, *block)) == Mark::BatchedLoop;
        let is_skipped = func.layout.is_cold(*block) || (is_fast && is_to_be_proved);
        !is_skipped && successors(func, *block).any(|next| next == *block)
    };
    let mut candidates: Vec<Block> = func.layout.blocks().filter(is_loop).collect();
    let (mut flow, mut versioned) = (None, 0);
    if candidates.len() > FEW_LOOPS {
        let loops = flow.insert(Flow::new(func)).loops(func);
        candidates.sort_by_key(|block| std::cmp::Reverse(loops.loop_level(*block)));
        candidates.truncate(MOST_OF_MANY);
    }
    for block in candidates {
        let Some(walk) = Walk::of(unit.env, func, block) else {
            continue;
        };
        if let Some(version) = plan(func, &walk) {
            // Versioning one loop changes no edge into another.
            let flow = flow.get_or_insert_with(|| Flow::new(func));
            let entries = Vec::from_iter(flow.entries(block).map(|from| from.inst));
            if !is_remainder(func, &walk, &entries) {
                guard::insert(unit.env, func, &walk, &entries, &version);
                versioned += 1;
            }
        }
    }
    versioned
}

/// Whether the loop only finishes what an unrolled one has left, and so counts to `n & 7` or so.
fn is_remainder(func: &Function, walk: &Walk, entries: &[Inst]) -> bool {
    let is_small =
        |value| with_constant(func, value, Opcode::Band).is_some_and(|(_, mask)| mask < 16);
    walk.counted.test.bound.is_some_and(is_small)
        || entries
            .iter()
            .flat_map(|entry| func.dfg.inst_values(*entry))
            .any(is_small)
}
