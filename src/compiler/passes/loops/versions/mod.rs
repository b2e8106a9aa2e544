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
//! for a loop of several blocks but a [`Trace`], with a call or an atomic access, on a shared memory or
//! on several memories, or whose exit is not a comparison of a counter with a constant step;
//! for all but the deepest loops of a function that has many; and for a copy, except in `memcpy` and its like.

mod deferral;
mod ending;
mod guard;
mod pointers;
mod streams;
mod trace;
mod vector;

use cranelift_codegen::ir::{Block, Function, Inst, Opcode};

use crate::compiler::ir::analysis::{Flow, has_vectors, successors, terminator};
use crate::compiler::ir::matching::with_constant;
use crate::compiler::ir::{Mark, wide};
use crate::compiler::passes::Unit;
use guard::Version;
use streams::Walk;
use trace::{Assumption, Trace};

/// A version is several times the size of its loop. A function with more loops than this mostly
/// has inlined copies and fills, which are short, so only its deepest few get one.
const FEW_LOOPS: usize = 8;
const MOST_OF_MANY: usize = 2;
/// A copy is worth a version in `memcpy` and its like, which call nothing and have at most this
/// many instructions. Elsewhere it is short, or the guest's compiler would have called those, and its
/// vectors would make the whole function slower to compile.
const MOST_AROUND_A_COPY: usize = 1500;
/// Loops with vectors are there to be fast.
const MOST_WITH_VECTORS: usize = 16;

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
    let (func, widens) = (&mut *unit.func, wide::is_wanted(unit.env, unit.cpu));
    let is_loop = |block: &Block| {
        let is_fast = Mark::of(func, terminator(func, *block)) == Mark::BatchedLoop;
        let is_skipped = func.layout.is_cold(*block) || is_fast;
        !is_skipped && successors(func, *block).any(|next| next == *block)
    };
    let mut candidates: Vec<Block> = func.layout.blocks().filter(is_loop).collect();
    let mut versioned = 0;
    if candidates.len() > FEW_LOOPS {
        let loops = Flow::new(func).loops(func);
        candidates.sort_by_key(|block| std::cmp::Reverse(loops.loop_level(*block)));
        let others = candidates.split_off(MOST_OF_MANY).into_iter();
        let others = others.filter(|block| has_vectors(func, *block));
        candidates.extend(others.take(MOST_WITH_VECTORS));
    }
    let is_like_memcpy = func.dfg.num_insts() <= MOST_AROUND_A_COPY
        && unit.env.facts.functions[unit.index as usize]
            .calls
            .is_empty();
    let mut version = |func: &mut Function, walk: Walk, latch: Inst| {
        let Some(version) = plan(func, &walk).filter(|it| is_like_memcpy || !it.only_copies())
        else {
            return;
        };
        let entering = |block: &Block| successors(func, *block).any(|next| next == walk.header);
        let entries = func
            .layout
            .blocks()
            .filter(entering)
            .map(|it| terminator(func, it));
        let entries = Vec::from_iter(entries.filter(|it| *it != latch));
        if !entries.is_empty() && !is_remainder(func, &walk, &entries) {
            guard::insert(unit.env, unit.cpu.arch(), func, &walk, &entries, &version);
            versioned += 1;
        }
    };
    let has_any_vectors = func.layout.blocks().any(|it| has_vectors(func, it));
    let headers = Vec::from_iter(func.layout.blocks().filter(|_| has_any_vectors));
    let traces = headers
        .into_iter()
        .filter_map(|it| Trace::from_header(func, it));
    for trace in Vec::from_iter(traces.take(MOST_WITH_VECTORS)) {
        let (straight, conditions) = trace.straighten(func);
        let walk = Walk::of(unit.env, func, straight, widens).and_then(|walk| {
            let assume = |(flag, is_set)| Assumption::of(func, &walk, flag, is_set);
            Some(Walk {
                header: trace.header,
                assumptions: conditions.into_iter().map(assume).collect::<Option<_>>()?,
                ..walk
            })
        });
        walk.into_iter()
            .for_each(|it| version(func, it, trace.latch));
        trace::remove(func, straight);
    }
    for block in candidates {
        if let Some(walk) = Walk::of(unit.env, func, block, widens) {
            version(func, walk, terminator(func, block));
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
