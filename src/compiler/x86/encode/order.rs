//! Last changes to the shape and order of blocks, so that fewer jumps are taken.

use crate::compiler::x86::mir::{BlockId, Body, Exit, filled};

/// A block this short is copied in place of a jump to it.
const LONGEST_COPIED: usize = 2;
const LONGEST_BACK_EDGE: usize = 10;

/// The reachable blocks in the order to emit them, which is their own but for loops' back edges.
pub fn order(body: &mut Body) -> Vec<BlockId> {
    let mut blocks = body.reachable();
    if copy_short_targets(body, &blocks) {
        blocks = body.reachable();
    }
    let mut predecessors = filled(body.blocks.len(), 0usize);
    let targets = blocks.iter().flat_map(|block| body.successors(*block));
    targets.for_each(|next| predecessors[*next] += 1);
    // `jcc out; moves; jmp header; out:` takes one jump less with the moves above the header.
    let mut above = filled(body.blocks.len(), None);
    for &[latch, edge, out] in blocks.array_windows() {
        if let (Exit::Branch(_, both), Exit::Jump(header)) =
            (body.blocks[latch].exit, body.blocks[edge].exit)
            && (both == [edge, out] || both == [out, edge])
            && header != BlockId::ENTRY
            && header <= latch
            && predecessors[edge] == 1
            && body.blocks[edge].insts.len() <= LONGEST_BACK_EDGE
        {
            above[header] = Some(edge);
        }
    }
    let mut moved = filled(body.blocks.len(), false);
    above.values().flatten().for_each(|it| moved[*it] = true);
    let in_place = blocks.into_iter().filter(|block| !moved[*block]);
    (in_place.flat_map(|block| above[block].into_iter().chain([block]))).collect()
}

/// A jump to a bare test becomes that test, where one of its outcomes is the block that follows.
/// Returns whether any did.
fn copy_short_targets(body: &mut Body, blocks: &[BlockId]) -> bool {
    let mut copied = false;
    for &[block, follower] in blocks.array_windows() {
        if let Some(target) = body.blocks[block].only_target()
            && let Exit::Branch(_, both) = body.blocks[target].exit
            && target != follower
            && both.contains(&follower)
            && body.blocks[target].insts.len() <= LONGEST_COPIED
        {
            body.absorb(block, target);
            copied = true;
        }
    }
    copied
}
