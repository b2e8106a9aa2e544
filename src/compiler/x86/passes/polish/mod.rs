//! Removes the moves, spills and reloads that change nothing, and the jumps that can be avoided.

mod equalities;
pub mod liveness;
mod peephole;

use crate::compiler::x86::mir::{BlockId, Body, Exit, stack};

/// An interpreter's fetch, decode and indirect jump fit in this many instructions.
const LONGEST_DISPATCH: usize = 24;
/// A table with fewer entries is a `switch`, not an interpreter.
const FEWEST_HANDLERS: usize = 12;

/// Returns the number of instructions that it removed.
pub fn polish(body: &mut Body) -> u64 {
    if !body.tables.is_empty() {
        body.skip_empty_blocks();
        duplicate_dispatch(body);
    }
    let before = body.instruction_count();
    equalities::forward(body);
    liveness::sweep(body);
    for block in body.blocks.values_mut().filter(|it| it.exit == Exit::Stop) {
        stack::drop_reset(block, body.frame_bytes);
    }
    body.skip_empty_blocks();
    before.saturating_sub(body.instruction_count()) as u64
}

/// Ends each of an interpreter's handlers with its own copy of the dispatch. That saves a jump,
/// and lets the processor predict the next handler from this one.
fn duplicate_dispatch(body: &mut Body) {
    // Each copy adds an edge for every entry, and the analyses walk them all.
    let mut spare_edges = 64 * body.instruction_count();
    let mut spare_instructions = body.instruction_count() / 2;
    let order = body.post_order();
    let position = body.positions::<BlockId>(&order);
    for block in order {
        let closes_loop = |next: &BlockId| position[*next] > position[block];
        if let Some(next) = body.blocks[block].only_target().filter(closes_loop)
            && let Exit::Table(table) = body.blocks[next].exit
            && let (edges, length) = (body.tables[table].len(), body.blocks[next].insts.len())
            && length <= LONGEST_DISPATCH.min(spare_instructions)
            && (FEWEST_HANDLERS..=spare_edges).contains(&edges)
        {
            body.absorb(block, next);
            spare_edges -= edges;
            spare_instructions -= length;
        }
    }
}
