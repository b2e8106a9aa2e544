//! Copies instructions within a function.

use cranelift_codegen::ir::{Block, Function, Inst, InstructionData, JumpTableData, Value};
use rustc_hash::FxHashMap;

use crate::compiler::ir::build::edit_edges;

/// What each original has become. Anything else stands for itself.
#[derive(Default)]
pub struct Copier {
    pub values: FxHashMap<Value, Value>,
    pub blocks: FxHashMap<Block, Block>,
}

impl Copier {
    pub fn value(&self, original: Value) -> Value {
        self.values.get(&original).copied().unwrap_or(original)
    }

    /// Gives `to` a parameter for each of `from`'s, which it then stands for.
    pub fn copy_params(&mut self, func: &mut Function, from: Block, to: Block) {
        for param in func.dfg.block_params(from).to_vec() {
            let ty = func.dfg.value_type(param);
            self.values
                .insert(param, func.dfg.append_block_param(to, ty));
        }
    }

    /// A copy that is not yet in the layout and still has the original's operands. A call that
    /// catches exceptions cannot be copied.
    pub fn copy(&mut self, func: &mut Function, inst: Inst) -> Inst {
        assert!(func.dfg.insts[inst].exception_table().is_none());
        let copy = func.dfg.clone_inst(inst);
        func.set_srcloc(copy, func.srcloc(inst));
        let dfg = &mut func.dfg;
        if let InstructionData::BranchTable { table, .. } = &mut dfg.insts[copy] {
            let edges = dfg.jump_tables[*table].all_branches().iter();
            let edges: Vec<_> = edges
                .map(|edge| edge.deep_clone(&mut dfg.value_lists))
                .collect();
            *table = dfg
                .jump_tables
                .push(JumpTableData::new(edges[0], &edges[1..]));
        }
        let results = dfg.inst_results(inst).iter().zip(dfg.inst_results(copy));
        self.values.extend(results);
        copy
    }

    /// Points a copy's operands and edges at the other copies.
    pub fn rename(&self, func: &mut Function, copy: Inst) {
        let dfg = &mut func.dfg;
        let operands = dfg
            .inst_values(copy)
            .map(|value| self.value(dfg.resolve_aliases(value)));
        let operands: Vec<Value> = operands.collect();
        dfg.overwrite_inst_values(copy, operands.into_iter());
        edit_edges(func, copy, |_, edge, pool| {
            if let Some(&block) = self.blocks.get(&edge.block(pool)) {
                edge.set_block(block, pool);
            }
        });
    }
}
