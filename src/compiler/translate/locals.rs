//! Locals, `drop` and `select`.

use cranelift_codegen::ir::{self, InstBuilder, StackSlotData, StackSlotKind, Type, Value};
use cranelift_frontend::Variable;
use wasmparser::Operator;

use super::function::{Locals, Translator};
use crate::compiler::ir::{POINTER, Region};

#[derive(Clone, Copy)]
pub(super) struct Local {
    pub ty: Type,
    home: Home,
}

#[derive(Clone, Copy)]
enum Home {
    Variable(Variable),
    Frame(ir::StackSlot),
}

impl Translator<'_> {
    pub(super) fn variable(&mut self, operator: &Operator<'_>) -> bool {
        match *operator {
            Operator::LocalGet { local_index } => {
                let value = self.get_local(self.body.locals[local_index as usize]);
                self.push(value);
            }
            Operator::LocalSet { local_index } => {
                let value = self.pop();
                self.set_local(self.body.locals[local_index as usize], value);
            }
            Operator::LocalTee { local_index } => {
                let value = *self.stack.last().expect("the body was validated");
                self.set_local(self.body.locals[local_index as usize], value);
            }
            Operator::Drop => {
                self.pop();
            }
            Operator::Select | Operator::TypedSelect { .. } => {
                let condition = self.pop();
                let choices = self.pop_canonical(2);
                let chosen = self.ins().select(condition, choices[0], choices[1]);
                self.push(chosen);
            }
            _ => return false,
        }
        true
    }

    pub(super) fn add_local(&mut self, value: Value) {
        let local = self.new_local(self.type_of(value));
        self.body.locals.push(local);
        self.set_local(local, value);
    }

    pub(super) fn new_local(&mut self, ty: Type) -> Local {
        self.spare_locals
            .get_mut(&ty)
            .and_then(Vec::pop)
            .unwrap_or_else(|| {
                let slot = StackSlotData::new(
                    StackSlotKind::ExplicitSlot,
                    ty.bytes(),
                    ty.bytes().ilog2() as u8,
                );
                let home = match self.locals {
                    Locals::InFrame => Home::Frame(self.builder.create_sized_stack_slot(slot)),
                    Locals::InRegisters => Home::Variable(self.builder.declare_var(ty)),
                };
                Local { ty, home }
            })
    }

    pub(super) fn get_local(&mut self, local: Local) -> Value {
        match local.home {
            Home::Variable(variable) => self.builder.use_var(variable),
            Home::Frame(slot) => {
                let (flags, address) = self.frame_access(slot);
                self.ins().load(local.ty, flags, address, 0)
            }
        }
    }

    pub(super) fn set_local(&mut self, local: Local, value: Value) {
        let value = self.cast(value, local.ty);
        match local.home {
            Home::Variable(variable) => self.builder.def_var(variable, value),
            Home::Frame(slot) => {
                let (flags, address) = self.frame_access(slot);
                self.ins().store(flags, value, address, 0);
            }
        }
    }

    fn frame_access(&mut self, slot: ir::StackSlot) -> (ir::MemFlagsData, Value) {
        (
            Region::Slots.trusted(self.builder.func),
            self.ins().stack_addr(POINTER, slot, 0),
        )
    }
}
