//! Globals.

use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value};
use wasmparser::Operator;

use super::function::Translator;
use crate::compiler::ir::{POINTER, Region, ir_type};

impl Translator<'_> {
    pub(super) fn global(&mut self, operator: &Operator<'_>) -> bool {
        match *operator {
            Operator::GlobalGet {
                global_index: index,
            } => {
                let global = self.env.module.globals[index as usize].ty;
                let ty = ir_type(global.content);
                let value = if let Some(bits) = self.env.plan.constant_globals.get(&index) {
                    self.tally.folded_globals += 1;
                    self.constant(ty, *bits)
                } else if global.mutable {
                    let (flags, address, offset) = self.mutable_global(index);
                    self.ins().load(ty, flags, address, offset)
                } else {
                    self.context_field(ty, self.env.layout.globals[index as usize])
                };
                self.push(value);
            }
            Operator::GlobalSet {
                global_index: index,
            } => {
                let value = self.pop_canonical(1)[0];
                let (flags, address, offset) = self.mutable_global(index);
                self.ins().store(flags, value, address, offset);
            }
            _ => return false,
        }
        true
    }

    fn mutable_global(&mut self, index: u32) -> (MemFlagsData, Value, i32) {
        let flags = Region::of_global(self.env.module, index).trusted(self.builder.func);
        let offset = self.env.layout.globals[index as usize];
        match self.env.module.globals[index as usize].value {
            Some(_) => (flags, self.context, offset),
            None => (flags, self.context_field(POINTER, offset), 0),
        }
    }
}
