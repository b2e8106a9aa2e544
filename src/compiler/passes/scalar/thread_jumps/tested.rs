//! What a function's branches depend on. Nothing else is worth knowing.

use cranelift_codegen::entity::EntitySet;
use cranelift_codegen::ir::{Function, InstructionData, Opcode, Value};
use rustc_hash::FxHashSet;

use super::known::DEEPEST;
use crate::compiler::ir::analysis::{LoadOrStore, edges, terminator};
use crate::compiler::ir::matching::{constant, definition};

#[derive(Default)]
pub struct Tested {
    pub values: EntitySet<Value>,
    /// By their offsets in the context.
    pub globals: FxHashSet<i32>,
    /// Whether something is tested twice, or may be a constant.
    has_promise: bool,
}

impl Tested {
    /// `None` if no branch could be decided.
    pub fn find(func: &Function) -> Option<Self> {
        let (mut tested, pool) = (Self::default(), &func.dfg.value_lists);
        for block in Vec::from_iter(func.layout.blocks()).into_iter().rev() {
            if let InstructionData::Brif { arg, .. } | InstructionData::BranchTable { arg, .. } =
                func.dfg.insts[func.layout.last_inst(block)?]
            {
                tested.add(func, arg, DEEPEST);
            }
            for edge in edges(func, terminator(func, block)) {
                let params = func.dfg.block_params(edge.block(pool));
                for (param, argument) in params.iter().zip(edge.args(pool)) {
                    if let Some(value) = argument
                        .as_value()
                        .filter(|_| tested.values.contains(*param))
                    {
                        tested.has_promise |= constant(func, value).is_some();
                        tested.add(func, value, DEEPEST);
                    }
                }
            }
        }
        tested.has_promise.then_some(tested)
    }

    fn add(&mut self, func: &Function, value: Value, depth: u32) {
        if depth == 0 || constant(func, value).is_some() {
            return;
        }
        if !self.values.insert(value) {
            self.has_promise = true;
            return;
        }
        let Some((inst, data)) = definition(func, value) else {
            return;
        };
        let operands = func.dfg.inst_args(inst);
        match data.opcode() {
            Opcode::Icmp if constant(func, operands[1]).is_none() => {}
            Opcode::Icmp | Opcode::Uextend | Opcode::Band | Opcode::Bor | Opcode::Select => {
                for operand in operands {
                    self.add(func, *operand, depth - 1);
                }
            }
            Opcode::Load => {
                if let Some(global) = LoadOrStore::of_own_global(func, inst) {
                    self.has_promise |= !self.globals.insert(global.offset);
                }
            }
            _ => {}
        }
    }
}
