//! Copies instructions into another function, with everything that they name.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::instructions::InstructionMapper;
use cranelift_codegen::ir::{
    Block, BlockArg, BlockCall, Constant, DynamicStackSlot, ExceptionTable, ExceptionTableData,
    ExceptionTableItem, FuncRef, Function, GlobalValue, GlobalValueData, Immediate, Inst,
    InstBuilder, InstructionData, JumpTable, JumpTableData, MemFlags, SigRef, StackSlot, Value,
    ValueList,
};
use rustc_hash::FxHashMap;

use crate::compiler::ir::Symbol;

pub struct Copier<'a> {
    from: &'a Function,
    pub to: &'a mut Function,
    pub values: FxHashMap<Value, Value>,
    pub blocks: FxHashMap<Block, Block>,
    /// For a block that takes only some of the original's parameters, which ones.
    pub taken_params: FxHashMap<Block, Vec<bool>>,
    /// The address of each of the original's stack slots.
    pub slots: FxHashMap<StackSlot, Value>,
    callees: FxHashMap<FuncRef, FuncRef>,
    signatures: FxHashMap<SigRef, SigRef>,
}

impl<'a> Copier<'a> {
    pub fn new(from: &'a Function, to: &'a mut Function) -> Self {
        // Locations are stored relative to this, and one just below it would read as none.
        to.params.ensure_base_srcloc(from.params.base_srcloc());
        Self {
            from,
            to,
            values: FxHashMap::default(),
            blocks: FxHashMap::default(),
            taken_params: FxHashMap::default(),
            slots: FxHashMap::default(),
            callees: FxHashMap::default(),
            signatures: FxHashMap::default(),
        }
    }

    /// Appends a copy of `inst`, whose operands have been copied, to `block`.
    pub fn append(&mut self, inst: Inst, block: Block) {
        let from = &self.from.dfg;
        let copy = if let InstructionData::StackAddr {
            stack_slot, offset, ..
        } = from.insts[inst]
        {
            let mut cursor = FuncCursor::new(self.to).at_bottom(block);
            let address = cursor
                .ins()
                .iadd_imm_s(self.slots[&stack_slot], i64::from(offset));
            self.to.dfg.value_def(address).unwrap_inst()
        } else {
            let data = from.insts[inst].map(&mut *self);
            let copy = self.to.dfg.make_inst(data);
            self.to.dfg.make_inst_results(copy, from.ctrl_typevar(inst));
            self.to.layout.append_inst(copy, block);
            copy
        };
        self.to.set_srcloc(copy, self.from.srcloc(inst));
        let results = from
            .inst_results(inst)
            .iter()
            .zip(self.to.dfg.inst_results(copy));
        self.values.extend(results.map(|(old, new)| (*old, *new)));
    }
}

impl InstructionMapper for Copier<'_> {
    fn map_value(&mut self, value: Value) -> Value {
        self.values[&self.from.dfg.resolve_aliases(value)]
    }

    fn map_value_list(&mut self, list: ValueList) -> ValueList {
        let values = list.as_slice(&self.from.dfg.value_lists);
        let values: Vec<Value> = values.iter().map(|value| self.map_value(*value)).collect();
        ValueList::from_slice(&values, &mut self.to.dfg.value_lists)
    }

    fn map_global_value(&mut self, global: GlobalValue) -> GlobalValue {
        let GlobalValueData::Symbol { name, .. } = &self.from.global_values[global] else {
            unreachable!("only symbols are global values");
        };
        Symbol::of(self.from, name).import_data(self.to)
    }

    fn map_jump_table(&mut self, table: JumpTable) -> JumpTable {
        let edges = self.from.dfg.jump_tables[table].all_branches();
        let edges: Vec<BlockCall> = edges
            .iter()
            .map(|edge| self.map_block_call(*edge))
            .collect();
        self.to
            .create_jump_table(JumpTableData::new(edges[0], &edges[1..]))
    }

    fn map_exception_table(&mut self, table: ExceptionTable) -> ExceptionTable {
        let table = &self.from.dfg.exception_tables[table];
        let signature = self.map_sig_ref(table.signature());
        let returned = self.map_block_call(*table.normal_return());
        let caught: Vec<_> = table
            .items()
            .map(|item| match item {
                ExceptionTableItem::Default(edge) => {
                    ExceptionTableItem::Default(self.map_block_call(edge))
                }
                _ => unreachable!("a call has one catch-all handler"),
            })
            .collect();
        self.to
            .dfg
            .exception_tables
            .push(ExceptionTableData::new(signature, returned, caught))
    }

    fn map_block_call(&mut self, edge: BlockCall) -> BlockCall {
        let lists = &self.from.dfg.value_lists;
        let target = edge.block(lists);
        let mut arguments = Vec::new();
        for (position, argument) in edge.args(lists).enumerate() {
            if self
                .taken_params
                .get(&target)
                .is_none_or(|taken| taken[position])
            {
                arguments.push(match argument {
                    BlockArg::Value(value) => self.map_value(value).into(),
                    from_call => from_call,
                });
            }
        }
        self.to.dfg.block_call(self.blocks[&target], &arguments)
    }

    fn map_block(&mut self, block: Block) -> Block {
        self.blocks[&block]
    }

    fn map_func_ref(&mut self, callee: FuncRef) -> FuncRef {
        *self.callees.entry(callee).or_insert_with(|| {
            let signature = &self.from.dfg.signatures[self.from.dfg.ext_funcs[callee].signature];
            Symbol::callee(self.from, callee).import(self.to, signature.clone())
        })
    }

    fn map_sig_ref(&mut self, signature: SigRef) -> SigRef {
        *self.signatures.entry(signature).or_insert_with(|| {
            self.to
                .import_signature(self.from.dfg.signatures[signature].clone())
        })
    }

    fn map_stack_slot(&mut self, _: StackSlot) -> StackSlot {
        unreachable!("only `stack_addr` names a slot")
    }

    fn map_dynamic_stack_slot(&mut self, _: DynamicStackSlot) -> DynamicStackSlot {
        unreachable!("nothing makes a dynamic slot")
    }

    fn map_constant(&mut self, constant: Constant) -> Constant {
        self.to
            .dfg
            .constants
            .insert(self.from.dfg.constants.get(constant).clone())
    }

    fn map_immediate(&mut self, immediate: Immediate) -> Immediate {
        self.to
            .dfg
            .immediates
            .push(self.from.dfg.immediates[immediate].clone())
    }

    /// Each function numbers its alias regions in its own way.
    fn map_mem_flags(&mut self, flags: MemFlags) -> MemFlags {
        let (from, to) = (&self.from.dfg, &mut self.to.dfg);
        let flags = from.mem_flags[flags];
        let region = flags
            .alias_region()
            .map(|region| to.alias_regions.insert(from.alias_regions[region].clone()));
        to.mem_flags
            .insert(flags.with_alias_region(region))
            .expect("the original holds as many")
    }
}
