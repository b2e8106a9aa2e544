//! Adds blocks, and changes the edges between them.

use cranelift_codegen::ir::{Block, BlockArg, BlockCall, Function, Inst, Value, ValueListPool};

use crate::compiler::ir::analysis::block_of;

pub fn block_args(values: &[Value]) -> Vec<BlockArg> {
    values.iter().map(|value| BlockArg::Value(*value)).collect()
}

/// A block that is as cold as `like`, and not yet in the layout.
fn block_like(func: &mut Function, like: Block) -> Block {
    let block = func.dfg.make_block();
    if func.layout.is_cold(like) {
        func.layout.set_cold(block);
    }
    block
}

/// An empty block that follows `before`, and is as cold.
pub fn block_after(func: &mut Function, before: Block) -> Block {
    let block = block_like(func, before);
    func.layout.insert_block_after(block, before);
    block
}

/// Moves `first` and all after it to a new block that is as cold. Returns the old block, which
/// now lacks a terminator, and the new one.
pub fn split_block(func: &mut Function, first: Inst) -> [Block; 2] {
    let old = block_of(func, first);
    let new = block_like(func, old);
    func.layout.split_block(new, first);
    [old, new]
}

/// Calls `edit` with the position of each edge of `branch`, the edge, and the pool that holds it.
pub fn edit_edges(
    func: &mut Function,
    branch: Inst,
    mut edit: impl FnMut(usize, &mut BlockCall, &mut ValueListPool),
) {
    let dfg = &mut func.dfg;
    let edges =
        dfg.insts[branch].branch_destination_mut(&mut dfg.jump_tables, &mut dfg.exception_tables);
    for (position, edge) in edges.iter_mut().enumerate() {
        edit(position, edge, &mut dfg.value_lists);
    }
}

/// Passes `values` as well, along every edge from `branch` to `target`.
pub fn append_arguments(func: &mut Function, branch: Inst, target: Block, values: &[Value]) {
    edit_edges(func, branch, |_, edge, pool| {
        if edge.block(pool) == target {
            edge.extend(values.iter().copied(), pool);
        }
    });
}
