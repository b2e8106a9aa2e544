//! Orders blocks so that the likely successor follows, and a loop's exits lie outside it.

use std::collections::BinaryHeap;

use super::body::{BlockId, Body};
use super::graph::Graph;
use super::layout::skip_empty_blocks;

/// Of two edges that are equally likely, one into a block that only leads elsewhere counts this
/// much: the guest's compiler branches to what it has put further away.
const DETOUR: f32 = 0.9;
const LONGEST_DETOUR: usize = 3;

/// Follows the likeliest edges, and never places a block before a forward edge into it unless that
/// comes from cold code.
///
/// Returns the number of blocks that now follow a later one.
pub fn arrange(body: &mut Body) -> u64 {
    skip_empty_blocks(body);
    let Some(graph) = Graph::new(body) else {
        return 0;
    };
    let block = |position: usize| &body.blocks[graph.blocks[position]];
    let holds_back =
        |from: usize, to: usize| from < to && (block(to).is_cold || !block(from).is_cold);
    let mut waiting = vec![0; graph.len()];
    for edge in graph.edges.iter().filter(|it| holds_back(it.from, it.to)) {
        waiting[edge.to] += 1;
    }
    let mut is_placed = vec![false; body.blocks.len()];
    let mut order: Vec<BlockId> = Vec::with_capacity(body.blocks.len());
    // Hot before cold, deep in loops before outside them, and then the latest to become ready.
    let mut ready = BinaryHeap::from([(true, 0, 0, 0)]);
    while let Some((.., first)) = ready.pop() {
        let mut next = Some(first).filter(|first| !is_placed[graph.blocks[*first]]);
        while let Some(position) = next.take() {
            is_placed[graph.blocks[position]] = true;
            order.push(graph.blocks[position]);
            let mut best = 0.0;
            for edge in graph.edges_from(position) {
                let to = edge.to;
                waiting[to] -= usize::from(holds_back(position, to));
                if waiting[to] > 0 || is_placed[graph.blocks[to]] {
                    continue;
                }
                ready.push((!block(to).is_cold, graph.depth[to], order.len(), to));
                let is_detour = block(to).insts.len() <= LONGEST_DETOUR
                    && graph.only_predecessor(to).is_some()
                    && matches!(graph.edges_from(to), [only] if graph.incoming[only.to].len() > 2);
                let is_neighbour = graph.blocks[to] == graph.blocks[position] + 1;
                let weight = edge.probability
                    * if is_detour { DETOUR } else { 1.0 }
                    * if is_neighbour { 1.01 } else { 1.0 };
                let stays = (graph.depth[to] >= graph.depth[position]
                    || ready
                        .peek()
                        .is_none_or(|it| !it.0 || it.1 <= graph.depth[to]))
                    && (!block(to).is_cold || block(position).is_cold);
                if stays && weight > best {
                    (best, next) = (weight, Some(to));
                }
            }
        }
    }
    for (position, id) in graph.blocks.iter().enumerate() {
        body.blocks[*id].frequency = graph.frequency[position];
    }
    let moved = order.windows(2).filter(|pair| pair[1] < pair[0]).count();
    order.extend((0..body.blocks.len()).filter(|block| !is_placed[*block]));
    body.reorder(&order);
    moved as u64
}
