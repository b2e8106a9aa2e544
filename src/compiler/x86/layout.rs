//! Changes the shape and order of blocks, so that fewer jumps are taken.

use super::body::{BlockId, Body, Exit};

/// An interpreter's fetch, decode and indirect jump fit in this many instructions.
const LONGEST_DISPATCH: usize = 24;
/// A table with fewer entries is a `switch`, not an interpreter.
const FEWEST_HANDLERS: usize = 12;
/// A block this short is copied in place of a jump to it.
const LONGEST_COPIED: usize = 2;
const LONGEST_BACK_EDGE: usize = 10;

pub fn skip_empty_blocks(body: &mut Body) {
    let mut target: Vec<BlockId> = (0..body.blocks.len()).collect();
    for block in body.post_order() {
        if let (Exit::Jump(next), []) = (body.blocks[block].exit, &body.blocks[block].insts[..]) {
            target[block] = target[next];
        }
    }
    for block in &mut body.blocks {
        block.exit = match block.exit {
            Exit::Branch {
                condition,
                taken,
                next,
            } if target[taken] != target[next] => Exit::Branch {
                condition,
                taken: target[taken],
                next: target[next],
            },
            Exit::Jump(next) | Exit::Branch { next, .. } => Exit::Jump(target[next]),
            other => other,
        };
        block.handler = block.handler.map(|handler| target[handler]);
    }
    body.tables
        .iter_mut()
        .flatten()
        .for_each(|entry| *entry = target[*entry]);
}

/// Replaces `block`'s jump with a copy of the block that it leads to.
fn absorb(body: &mut Body, block: BlockId, next: BlockId) {
    let copy = body.blocks[next].clone();
    let block = &mut body.blocks[block];
    block.insts.extend(copy.insts);
    (block.exit, block.handler) = (copy.exit, copy.handler);
}

/// Ends each of an interpreter's handlers with its own copy of the dispatch. That saves a jump,
/// and lets the processor predict the next handler from this one.
pub fn duplicate_dispatch(body: &mut Body) {
    // Each copy adds an edge for every entry, and the analyses walk them all.
    let mut spare_edges = 64 * body.instruction_count();
    let mut spare_instructions = body.instruction_count() / 2;
    let order = body.post_order();
    let mut position = vec![0; body.blocks.len()];
    order
        .iter()
        .enumerate()
        .for_each(|(index, block)| position[*block] = index);
    for block in order {
        let (Exit::Jump(next), None) = (body.blocks[block].exit, body.blocks[block].handler) else {
            continue;
        };
        let Exit::Table(table) = body.blocks[next].exit else {
            continue;
        };
        let (edges, length) = (body.tables[table].len(), body.blocks[next].insts.len());
        let closes_loop = position[next] > position[block];
        if closes_loop
            && length <= LONGEST_DISPATCH.min(spare_instructions)
            && (FEWEST_HANDLERS..=spare_edges).contains(&edges)
        {
            absorb(body, block, next);
            spare_edges -= edges;
            spare_instructions -= length;
        }
    }
}

/// The reachable blocks in the order to emit them, which is Cranelift's but for loops' back edges.
pub fn order(body: &mut Body) -> Vec<BlockId> {
    let mut blocks = reachable(body);
    if copy_short_targets(body, &blocks) {
        blocks = reachable(body);
    }
    let mut predecessors = vec![0usize; body.blocks.len()];
    blocks
        .iter()
        .flat_map(|block| body.successors(*block))
        .for_each(|next| predecessors[next] += 1);
    // `jcc out; moves; jmp header; out:` takes one jump less with the moves above the header.
    let mut above = vec![None; body.blocks.len()];
    for trio in blocks.windows(3) {
        let [latch, edge, out] = *trio else {
            unreachable!("the window holds three")
        };
        if let (Exit::Branch { taken, next, .. }, Exit::Jump(header)) =
            (body.blocks[latch].exit, body.blocks[edge].exit)
            && [taken.min(next), taken.max(next)] == [edge, out]
            && (1..=latch).contains(&header)
            && predecessors[edge] == 1
            && body.blocks[edge].insts.len() <= LONGEST_BACK_EDGE
        {
            above[header] = Some(edge);
        }
    }
    let mut moved = vec![false; body.blocks.len()];
    above.iter().flatten().for_each(|edge| moved[*edge] = true);
    let in_place = blocks.into_iter().filter(|block| !moved[*block]);
    in_place
        .flat_map(|block| above[block].into_iter().chain([block]))
        .collect()
}

fn reachable(body: &Body) -> Vec<BlockId> {
    let mut blocks = body.post_order();
    blocks.sort_unstable();
    blocks
}

/// A jump to a bare test becomes that test, where one of its outcomes is the block that follows.
/// Returns whether any did.
fn copy_short_targets(body: &mut Body, blocks: &[BlockId]) -> bool {
    let mut copied = false;
    for pair in blocks.windows(2) {
        let [block, follower] = *pair else {
            unreachable!("the window holds two")
        };
        if let (Exit::Jump(target), None) = (body.blocks[block].exit, body.blocks[block].handler)
            && let Exit::Branch { taken, next, .. } = body.blocks[target].exit
            && target != follower
            && [taken, next].contains(&follower)
            && body.blocks[target].insts.len() <= LONGEST_COPIED
        {
            absorb(body, block, target);
            copied = true;
        }
    }
    copied
}
