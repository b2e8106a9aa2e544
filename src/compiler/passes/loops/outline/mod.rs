//! Moves a loop out of a giant function into a function of its own.
//!
//! before: `jump header(i)`, the loop, its exits    after: `which, x = call part(context, i, n)`,
//! then a branch on `which` to where the loop would have gone
//!
//! The register allocator then serves the loop alone, and its time, which grows faster than a
//! function does, stays in proportion.
//!
//! Sound because a natural loop is entered only at its header, which becomes the call, and the
//! part runs the same instructions in the same order. A block that returns or makes a tail call
//! leads nowhere, so it is in no loop and stays behind. An exception's edge is an exit like any
//! other, and a call without one unwinds through both frames. Stack slots stay in the parent.
//!
//! Declines in a function that is not giant, for a loop that is most of its function, for one
//! that a profile shows to be hot, and for one too small for what has to be passed in and out.
//! It then tries the loops inside that one.

mod boundary;
mod copy;
mod extract;
mod nest;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_codegen::ir::Function;

use self::boundary::Boundary;
use self::nest::Nest;
use crate::compiler::ir::analysis::{Flow, instructions, use_counts};
use crate::compiler::passes::Unit;

/// Sizes count IR instructions. In smaller functions the calls cost more than outlining saves.
const GIANT: usize = 40_000;
const SMALLEST_LOOP: usize = 40;
/// With this many loops, compile time matters more than the cost of a call.
const CROWD_OF_LOOPS: usize = 2_500;
/// A loop is hot once one of its branches has run this often.
const HOT: u64 = 1_000;
/// Inputs or outputs past this many go through the stack.
const IN_REGISTERS: usize = 5;
/// What a loop must hold for each of those.
const SIZE_PER_STACK_VALUE: usize = 16;
/// A declined loop's blocks are looked at again for the loops inside it, but only this often.
const MOST_VISITS: usize = 8;

pub fn run(unit: &mut Unit<'_>) -> u64 {
    let mut func = std::mem::replace(unit.func, Function::new());
    let size = instructions(&func).count();
    let moved = outline(unit, &mut func, size);
    *unit.func = func;
    moved
}

/// A part's `size` is its loop's. That is at most half of its parent's, so the recursion is shallow.
fn outline(unit: &mut Unit<'_>, func: &mut Function, size: usize) -> u64 {
    let eager = unit.env.options.outline_eagerly;
    if size < GIANT && !eager {
        return 0;
    }
    // Loops that move are disjoint, so what these say of the others stays true.
    let (flow, uses) = (Flow::new(func), use_counts(func));
    let nest = Nest::new(func, &flow);
    let smallest = if eager || nest.len() >= CROWD_OF_LOOPS {
        0
    } else {
        SMALLEST_LOOP
    };
    let profile = unit.env.profile();
    let runs = (profile.filter(|_| nest.len() < CROWD_OF_LOOPS)).map(|it| nest.runs(func, it));
    let is_hot = |candidate: usize| runs.as_ref().is_some_and(|runs| runs[candidate] >= HOT);
    let rank = |candidate| (nest.size(candidate), Reverse(candidate));
    let mut candidates: BinaryHeap<_> = nest.inside(None).map(rank).collect();
    let (mut moved, mut budget) = (0, MOST_VISITS * size);
    while let Some((own_size, Reverse(candidate))) = candidates.pop() {
        if own_size < smallest {
            break;
        }
        if own_size <= (size / 2).min(budget) && !is_hot(candidate) {
            budget -= own_size;
            let body = nest.body(func, &flow, candidate);
            let boundary = Boundary::new(func, &body, &uses);
            if pays(&boundary, own_size) {
                let symbol = unit.name_part();
                let mut part = extract::extract(func, &flow.dominators, &body, &boundary, symbol);
                moved += 1 + outline(unit, &mut part, own_size);
                unit.parts.pending.push((symbol, part));
                continue;
            }
        }
        candidates.extend(nest.inside(Some(candidate)).map(rank));
    }
    moved
}

fn pays(boundary: &Boundary, size: usize) -> bool {
    let on_stack = [boundary.input_count(), boundary.output_count()]
        .map(|count| count.saturating_sub(IN_REGISTERS));
    // Each way out spells out every result.
    let returned = boundary.edge_count() * boundary.output_count();
    (on_stack[0] + on_stack[1]) * SIZE_PER_STACK_VALUE <= size && returned <= MOST_VISITS * size
}
