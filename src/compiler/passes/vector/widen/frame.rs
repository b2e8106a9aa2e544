//! The blocks around a loop in which its wide values are put together and taken apart.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{Block, BlockCall, Function, Inst, InstBuilder, Type, Value};

use crate::compiler::ir::analysis::{argument, edges, terminator};
use crate::compiler::ir::build::{Copier, append_arguments, block_after, block_args, edit_edges};

#[derive(Clone, Copy)]
pub struct LoopFrame {
    block: Block,
    /// The only jump into the loop.
    pub entry: Inst,
    /// Only the loop leads here, and nowhere else.
    pub exit: Block,
}

impl LoopFrame {
    pub fn new(func: &mut Function, block: Block) -> Self {
        let (before, branch) = (func.dfg.make_block(), terminator(func, block));
        for other in Vec::from_iter(func.layout.blocks().filter(|it| *it != block)) {
            let entry = terminator(func, other);
            func.rewrite_branch_destination(entry, block, before);
        }
        func.layout.insert_block(before, block);
        Copier::default().copy_params(func, block, before);
        let first = block_args(func.dfg.block_params(before));
        let entry = (FuncCursor::new(func).at_bottom(before).ins()).jump(block, &first);

        let (exit, pool) = (block_after(func, block), &func.dfg.value_lists);
        let leaving = edges(func, branch)
            .iter()
            .find(|it| it.block(pool) != block);
        let leaving = leaving.expect("it has two edges");
        let (next, arguments) = (leaving.block(pool), Vec::from_iter(leaving.args(pool)));
        (FuncCursor::new(func).at_bottom(exit).ins()).jump(next, &arguments);
        edit_edges(func, branch, |_, edge, pool| {
            if edge.block(pool) != block {
                *edge = BlockCall::new(exit, [], pool);
            }
        });
        Self { block, entry, exit }
    }

    fn branches(self, func: &Function) -> [Inst; 2] {
        [self.entry, terminator(func, self.block)]
    }

    pub fn first_value(self, func: &Function, param: Value) -> Value {
        let position = func.dfg.value_def(param).num();
        argument(func, self.entry, self.block, position).expect("the jump passes it")
    }

    /// It is passed itself until [`Self::pass`] says otherwise.
    pub fn add_param(self, func: &mut Function, ty: Type) -> Value {
        let param = func.dfg.append_block_param(self.block, ty);
        for branch in self.branches(func) {
            append_arguments(func, branch, self.block, &[param]);
        }
        param
    }

    /// Gives a parameter its first and its next value.
    pub fn pass(self, func: &mut Function, param: Value, values: [Value; 2]) {
        let position = func.dfg.value_def(param).num();
        for (branch, value) in self.branches(func).into_iter().zip(values) {
            self.edit_arguments(func, branch, |all| all[position] = value);
        }
    }

    pub fn replace_param(self, func: &mut Function, param: Value, value: Value) {
        let position = func.dfg.value_def(param).num();
        for branch in self.branches(func) {
            self.edit_arguments(func, branch, |all| _ = all.remove(position));
        }
        func.dfg.remove_block_param(param);
        func.dfg.change_to_alias(param, value);
    }

    fn edit_arguments(self, func: &mut Function, branch: Inst, edit: impl Fn(&mut Vec<Value>)) {
        edit_edges(func, branch, |_, edge, pool| {
            if edge.block(pool) == self.block {
                let mut all = Vec::from_iter(edge.args(pool).filter_map(|it| it.as_value()));
                edit(&mut all);
                *edge = BlockCall::new(self.block, block_args(&all), pool);
            }
        });
    }
}
