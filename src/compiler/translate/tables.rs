//! Tables and references.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value};
use wasmparser::Operator;

use super::function::{Translator, index_type};
use crate::abi::TrapCode;
use crate::abi::context::{Builtin, TableHeader};
use crate::compiler::ir::{POINTER, Region};

impl Translator<'_> {
    pub(super) fn table(&mut self, operator: &Operator<'_>) -> bool {
        match *operator {
            Operator::RefNull { .. } => {
                let null = self.word(0u64);
                self.push(null);
            }
            Operator::RefIsNull => self.eqz(),
            Operator::RefAsNonNull => {
                self.trap_unless(self.stack[self.stack.len() - 1], TrapCode::NullReference)
            }
            Operator::RefFunc { function_index } => {
                let offset = self
                    .env
                    .layout
                    .reference(self.env.plan.references[&function_index]);
                let context = self.context;
                let reference = self.ins().iadd_imm_s(context, i64::from(offset));
                self.push(reference);
            }
            Operator::TableGet { table } => {
                let index = self.pop();
                let (flags, entry) = self.table_entry(table, index);
                let value = self.ins().load(POINTER, flags, entry, 0);
                self.push(value);
            }
            Operator::TableSet { table } => {
                let [index, value] = self.pop_n();
                let (flags, entry) = self.table_entry(table, index);
                self.ins().store(flags, value, entry, 0);
            }
            Operator::TableSize { table } => {
                let size = match self.env.plan.constant_tables.get(&table) {
                    Some(entries) => self.word(entries.len() as u64),
                    None => self.table_field(table, offset_of!(TableHeader, length)),
                };
                self.push_table_size(table, size);
            }
            Operator::TableGrow { table } => {
                let old = self.builtin_on_stack(Builtin::TableGrow, &[table], 2);
                self.push_table_size(table, old);
            }
            Operator::TableFill { table } => self.table_builtin(Builtin::TableFill, &[table]),
            Operator::TableCopy {
                dst_table,
                src_table,
            } => self.table_builtin(Builtin::TableCopy, &[dst_table, src_table]),
            Operator::TableInit { elem_index, table } => {
                self.table_builtin(Builtin::TableInit, &[table, elem_index])
            }
            Operator::ElemDrop { elem_index } => {
                self.builtin_on_stack(Builtin::ElemDrop, &[elem_index], 0);
            }
            _ => return false,
        }
        true
    }

    /// Calls a builtin with an instruction's `immediates`, then its `operands` from the stack.
    pub(super) fn builtin_on_stack(
        &mut self,
        builtin: Builtin,
        immediates: &[u32],
        operands: usize,
    ) -> Value {
        let mut arguments: Vec<Value> = immediates
            .iter()
            .map(|immediate| self.word(*immediate))
            .collect();
        arguments.extend(self.pop_canonical(operands));
        self.builtin(builtin, &arguments)
    }

    fn table_builtin(&mut self, builtin: Builtin, immediates: &[u32]) {
        let count = self.stack[self.stack.len() - 1];
        let failed = self.builtin_on_stack(builtin, immediates, 3);
        self.trap_if(failed, TrapCode::TableOutOfBounds);
        self.charge_for(count, POINTER.bytes());
    }

    fn push_table_size(&mut self, table: u32, size: Value) {
        let size = self.resize(
            size,
            index_type(self.env.module.tables[table as usize].ty.is_64),
        );
        self.push(size);
    }

    fn table_field(&mut self, table: u32, offset: usize) -> Value {
        let header = self.context_field(POINTER, self.env.layout.table(table));
        let flags = Region::Tables.trusted(self.builder.func);
        self.ins().load(POINTER, flags, header, offset as i32)
    }

    /// The address of an entry, after the check of its index.
    pub(super) fn table_entry(&mut self, table: u32, index: Value) -> (MemFlagsData, Value) {
        let index = self.hide(index);
        let index = self.widen(index);
        let length = self.table_field(table, offset_of!(TableHeader, length));
        let outside = self
            .ins()
            .icmp(IntCC::UnsignedGreaterThanOrEqual, index, length);
        self.trap_if(outside, TrapCode::TableOutOfBounds);
        let index = self.zero_if(outside, index);
        let entries = self.table_field(table, offset_of!(TableHeader, entries));
        let offset = self.ins().ishl_imm_u(index, 3);
        (
            Region::Tables.trusted(self.builder.func),
            self.ins().iadd(entries, offset),
        )
    }
}
