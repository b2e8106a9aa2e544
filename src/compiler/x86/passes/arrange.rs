//! Orders blocks so that the likely successor follows, and a loop's exits lie outside it.

use std::collections::BinaryHeap;

use cranelift_codegen::entity::EntityRef;

use crate::compiler::x86::mir::{Body, Graph, Node, filled};

/// Of two edges that are equally likely, one into a block that only leads elsewhere counts this
/// much: the guest's compiler branches to what it has put further away.
const DETOUR: f32 = 0.9;
const LONGEST_DETOUR: usize = 3;
/// A block that runs less often than this, beside another way to its successor, goes out of line.
const ASIDE: f32 = 0.4;
/// Any tie that is left goes to the block that follows already.
const NEIGHBOUR: f32 = 1.01;

/// Follows the likeliest edges, and never places a block before a forward edge into it unless that
/// comes from cold code or from an aside.
///
/// Returns the number of blocks that now follow a later one.
pub fn arrange(body: &mut Body) -> u64 {
    body.skip_empty_blocks();
    // The allocator's graph will not do. That pass has emptied the blocks that held only copies
    // and put others on edges, and a loop's exits and a block's only successor are not the same.
    let Some(graph) = body.or_fall_back(Graph::new(body)) else {
        return 0;
    };
    let block = |node: Node| &body.blocks[graph.blocks[node]];
    let mut busiest = filled(graph.len(), 0.0f32);
    for edge in graph.edges.items.iter().filter(|edge| !edge.goes_back()) {
        busiest[edge.to] = busiest[edge.to].max(graph.weight(edge));
    }
    let holds_back = |from: Node, to: Node| {
        let is_aside = graph.frequency[from] < ASIDE * busiest[to];
        from < to && (block(to).is_cold || !block(from).is_cold) && !is_aside
    };
    let mut waiting = filled(graph.len(), 0);
    for edge in &graph.edges.items {
        waiting[edge.to] += usize::from(holds_back(edge.from, edge.to));
    }
    // The empty blocks that have just been skipped lie between no two.
    let rank = body.positions::<Node>(&body.reachable());
    let mut is_placed = filled(body.blocks.len(), false);
    let mut order = Vec::with_capacity(body.blocks.len());
    // Hot before cold, deep in loops before outside them, and then the latest to become ready.
    let mut ready = BinaryHeap::from([(true, 0, 0, Node::ENTRY)]);
    while let Some((.., first)) = ready.pop() {
        let mut next = Some(first).filter(|first| !is_placed[graph.blocks[*first]]);
        while let Some(node) = next.take() {
            is_placed[graph.blocks[node]] = true;
            order.push(graph.blocks[node]);
            let mut best = 0.0;
            for edge in &graph.edges[node] {
                let to = edge.to;
                waiting[to] -= usize::from(holds_back(node, to));
                if waiting[to] > 0 || is_placed[graph.blocks[to]] {
                    continue;
                }
                ready.push((!block(to).is_cold, graph.depth[to], order.len(), to));
                let is_detour = block(to).insts.len() <= LONGEST_DETOUR
                    && graph.only_predecessor(to).is_some()
                    && matches!(graph.edges[to], [only] if graph.incoming[only.to].len() > 2);
                let is_neighbour =
                    rank[graph.blocks[to]].index() == rank[graph.blocks[node]].index() + 1;
                let weight = edge.probability
                    * if is_detour { DETOUR } else { 1.0 }
                    * if is_neighbour { NEIGHBOUR } else { 1.0 };
                let depth = graph.depth[to];
                let is_deeper_ready = ready.peek().is_some_and(|it| it.0 && it.1 > depth);
                let stays = (depth >= graph.depth[node] || !is_deeper_ready)
                    && (!block(to).is_cold || block(node).is_cold);
                if stays && weight > best {
                    (best, next) = (weight, Some(to));
                }
            }
        }
    }
    for (node, id) in &graph.blocks {
        body.blocks[*id].frequency = graph.frequency[node];
    }
    let moved = order.windows(2).filter(|pair| pair[1] < pair[0]).count();
    order.extend(body.blocks.keys().filter(|block| !is_placed[*block]));
    body.reorder(&order);
    moved as u64
}
