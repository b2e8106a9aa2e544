//! Finds the destination of a call through a table that never changes.

use std::ops::Range;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value, types};

use super::calls::Target;
use super::function::Translator;
use crate::abi::TrapCode;
use crate::compiler::ir::TableEntry;
use crate::compiler::ir::{POINTER, Region, Symbol};

impl Translator<'_> {
    pub(super) fn look_up_constant(
        &mut self,
        table: u32,
        entries: &[Option<u32>],
        index: Value,
        ty: u32,
    ) -> Target {
        let module = self.env.module;
        let position = module.type_positions[ty as usize];
        let known = self
            .known(index)
            .and_then(|index| *entries.get(usize::try_from(index).ok()?)?);
        if let Some(function) =
            known.filter(|function| module.functions[*function as usize] == position)
        {
            self.tally.knows_table_entry = true;
            return Target::Function(function);
        }
        let index = self.hide(index);
        let callees = self.env.plan.callees.get(&(table, position));
        self.tally.devirtualized_calls += u64::from(callees.is_some());
        let only = callees.and_then(|callees| callees.only);
        let checked_entry = match callees.and_then(|callees| callees.run.as_ref()) {
            Some(run) => {
                let fits = self.is_within(index, run);
                self.reject_unless(fits, |this| this.tagged_entry(table, index).1);
                only.is_none().then(|| {
                    let index = self.zero_unless(fits, index);
                    let index = self.widen(index);
                    self.entry_address(table, index)
                })
            }
            None => {
                let (entry, tag) = self.tagged_entry(table, index);
                let wanted = i64::from(TableEntry::type_tag(Some(position)));
                let fits = self.ins().icmp_imm_u(IntCC::Equal, tag, wanted);
                self.reject_unless(fits, |_| tag);
                Some(entry)
            }
        };
        if let Some(function) = only {
            return Target::Function(function);
        }
        let entry = checked_entry.expect("there are several callees");
        let flags = Region::constant_once_checked();
        Target::Code {
            ty,
            code: self.ins().load(POINTER, flags, entry, 0),
            context: self.context,
        }
    }

    fn is_within(&mut self, index: Value, run: &Range<u32>) -> Value {
        if run.len() == 1 {
            return (self.ins()).icmp_imm_u(IntCC::Equal, index, i64::from(run.start));
        }
        let start = self.constant(self.type_of(index), run.start.into());
        let past_start = self.ins().isub(index, start);
        (self.ins()).icmp_imm_u(IntCC::UnsignedLessThan, past_start, run.len() as i64)
    }

    /// An entry's address and its type's tag, after the check of its index.
    fn tagged_entry(&mut self, table: u32, index: Value) -> (Value, Value) {
        let length = self.env.plan.constant_tables[&table].len() as i64;
        let index = self.widen(index);
        let outside = (self.ins()).icmp_imm_u(IntCC::UnsignedGreaterThanOrEqual, index, length);
        self.trap_if(outside, TrapCode::TableOutOfBounds);
        let index = self.zero_if(outside, index);
        let entry = self.entry_address(table, index);
        let flags = Region::constant_once_checked();
        let tag = self.ins().load(types::I32, flags, entry, TableEntry::TYPE);
        (entry, tag)
    }

    fn entry_address(&mut self, table: u32, index: Value) -> Value {
        let data = *self
            .table_addresses
            .entry(table)
            .or_insert_with(|| Symbol::Table(table).import_data(self.builder.func));
        let start = self.ins().symbol_value(POINTER, data);
        // Scaled by 8 twice over, which an address mode can do once.
        let doubled = self.ins().iadd(index, index);
        let offset = self.ins().ishl_imm_u(doubled, 3);
        self.ins().iadd(start, offset)
    }

    /// Goes on only if the entry `fits`. Otherwise its `tag` tells which trap it is.
    fn reject_unless(&mut self, fits: Value, tag: impl FnOnce(&mut Self) -> Value) {
        let (next, wrong) = (self.builder.create_block(), self.builder.create_block());
        self.ins().brif(fits, next, &[], wrong, &[]);
        self.builder.set_cold_block(wrong);
        self.continue_in(wrong);
        let tag = tag(self);
        self.trap_unless(tag, TrapCode::UninitializedElement);
        self.trap(TrapCode::IndirectCallTypeMismatch);
        self.continue_in(next);
    }
}
