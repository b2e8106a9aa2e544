//! Adds blocks, and changes the edges between them.

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{
    Block, BlockArg, BlockCall, Function, Inst, InstructionData, Value, ValueListPool,
};

use crate::compiler::ir::analysis::{block_of, successors};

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

/// Appends each block that only one jump leads to, to the block of that jump.
pub fn merge_straight_blocks(func: &mut Function) {
    let mut entries = SecondaryMap::<Block, u32>::new();
    let blocks = Vec::from_iter(func.layout.blocks());
    (blocks.iter().flat_map(|it| successors(func, *it))).for_each(|next| entries[next] += 1);
    for block in blocks {
        while let Some(jump) = func.layout.last_inst(block)
            && let InstructionData::Jump { destination, .. } = func.dfg.insts[jump]
            && let next = destination.block(&func.dfg.value_lists)
            && next != block
            && entries[next] == 1
            && func.layout.is_cold(next) == func.layout.is_cold(block)
        {
            let arguments = Vec::from_iter(destination.args(&func.dfg.value_lists));
            let params = func.dfg.detach_block_params(next);
            for (param, argument) in
                (params.as_slice(&func.dfg.value_lists).to_vec().into_iter()).zip(arguments)
            {
                let argument = argument.as_value().expect("a jump passes only values");
                func.dfg.change_to_alias(param, argument);
            }
            func.layout.remove_inst(jump);
            while let Some(inst) = func.layout.first_inst(next) {
                func.layout.remove_inst(inst);
                func.layout.append_inst(inst, block);
            }
            func.layout.remove_block(next);
        }
    }
    func.dfg.resolve_all_aliases();
}
