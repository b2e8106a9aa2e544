//! What the runtime's routines take on trust from their callers. They check the rest themselves.

use super::Rules;
use super::calls::WRONG_ARGUMENT;
use super::memories::OUTSIDE_MEMORY;
use super::references::is_subtype;
use crate::abi::HeapType;
use crate::abi::context::Builtin::{self, *};
use crate::compiler::ir::{Stub, Symbol};
use crate::compiler::verify::contract::{Contract, Place};
use crate::compiler::verify::flow::{Block, Node, Value};
use crate::compiler::verify::sandbox::Field;
use crate::compiler::verify::values::{Atom, Extent, Linear};
use crate::compiler::verify::{Proof, require};

#[rustfmt::skip]
const ALL: [Builtin; Builtin::COUNT] = [
    Memmove, Memset, SlowCopy, SlowFill, MemoryGrow, MemoryInit, CheckHalfTable, DataDrop, TableGrow,
    TableFill, TableCopy, TableInit, ElemDrop, Wait, Notify, Closure, Raise, Throw, Rethrow,
];

impl Rules<'_> {
    /// For a call of the routine at this offset in their table.
    pub(super) fn builtin(&mut self, call: u32, offset: i128) -> Proof<Contract> {
        let builtin = ALL.into_iter().find(|it| *it as i128 * 8 == offset);
        let builtin = builtin.ok_or(WRONG_ARGUMENT)?;
        let (module, convention) = (self.sandbox.module, self.sandbox.convention);
        let block = self.site_of(call).block;
        let given: [Value; 6] = std::array::from_fn(|position| self.c_argument(call, position));
        let has_instance = self.is_atom(given[0], Atom::Field(Field::Instance));
        require(
            has_instance || matches!(builtin, Memmove | Memset),
            WRONG_ARGUMENT,
        )?;
        let index = |this: &mut Self, position: usize, count: usize| {
            let known = this.values.known(given[position], 64, block);
            let known = known.filter(|index| (0..count as i128).contains(index));
            known.map(|index| index as usize).ok_or(WRONG_ARGUMENT)
        };
        let element = |this: &mut Self, position| {
            let table = index(this, position, module.tables.len())?;
            let is_held = !this.sandbox.constant_tables.contains_key(&(table as u32));
            require(is_held, WRONG_ARGUMENT).map(|()| module.tables[table].ty.element.heap)
        };
        let mut contract = Contract::c();
        let mut takes = |position: usize, heap: HeapType| {
            (contract.params).push((Place::Register(convention.c_arguments[position]), heap))
        };
        match builtin {
            Memmove | Memset | SlowCopy | SlowFill => {
                let given = &given[usize::from(matches!(builtin, SlowCopy | SlowFill))..];
                let addresses = if matches!(builtin, Memmove | SlowCopy) {
                    2
                } else {
                    1
                };
                (given[..addresses].iter()).try_for_each(|it| self.span(call, *it, given[2]))?;
            }
            MemoryGrow | MemoryInit | CheckHalfTable => {
                index(self, 1, module.memories.len())?;
            }
            DataDrop | ElemDrop => {}
            TableGrow => takes(2, element(self, 1)?),
            TableFill => takes(3, element(self, 1)?),
            TableCopy => require(
                is_subtype(element(self, 2)?, element(self, 1)?),
                WRONG_ARGUMENT,
            )?,
            TableInit => {
                let (heap, segment) = (element(self, 1)?, index(self, 2, module.elements.len())?);
                let mut held = self.sandbox.segments[segment].iter();
                require(held.all(|it| is_subtype(*it, heap)), WRONG_ARGUMENT)?;
            }
            Wait | Notify => {
                let memory = index(self, 1, module.memories.len())? as u32;
                let bytes = if builtin == Wait {
                    index(self, 3, 9)?
                } else {
                    4
                };
                require(bytes == 4 || bytes == 8, WRONG_ARGUMENT)?;
                let (offset, bytes) = (self.values.form(given[2]), Linear::number(bytes as i128));
                self.require_in_memory(memory, &offset, &bytes, false, block)?;
            }
            Closure => {
                let ty = &module.types[index(self, 2, module.types.len())?].ty;
                let slots =
                    Contract::with_slots(convention.c_arguments[1], &ty.params, &ty.results);
                // The runtime vouches for no reference that a closure gives.
                require(slots.results.is_empty(), WRONG_ARGUMENT)?;
                return Ok(slots);
            }
            Raise | Throw | Rethrow => {
                let passed_on = match (builtin, self.symbol()) {
                    (Raise, Symbol::Stub(Stub::Raise(_))) => 0,
                    (Rethrow, Symbol::Stub(Stub::Rethrow)) => 1,
                    (Throw, Symbol::Stub(Stub::Throw)) => 2,
                    _ => return Err(WRONG_ARGUMENT),
                };
                let frame = self.values.form(given[1]);
                let mut pairs = given[2..2 + passed_on].iter().zip(convention.arguments);
                let is_faithful = self.in_frame(&frame) == self.site_of(call).frame_pointer
                    && pairs.all(|(value, register)| self.is_initial(*value, *register));
                require(is_faithful, WRONG_ARGUMENT)?;
            }
        }
        Ok(contract)
    }

    /// The runtime must not fault, so these bytes must lie in a memory itself.
    fn span(&mut self, call: u32, address: Value, count: Value) -> Proof {
        let (block, address) = (self.site_of(call).block, self.values.form(address));
        let (base, offset) = self.values.split(&address).ok_or(OUTSIDE_MEMORY)?;
        let memory = self.values.memory_at(base).ok_or(OUTSIDE_MEMORY)?;
        let is_64 = self.sandbox.module.memories[memory as usize].is_64;
        if is_64 && self.has_checked_end(memory, &offset, count, block, 2) {
            return Ok(());
        }
        let count = self.values.unsigned(count, 64);
        self.require_in_memory(memory, &offset, &count, false, block)
    }

    /// Whether the wrapped sum lies between the start and the length, and so has not wrapped. The
    /// count may have gone through so many `masks` since, each of which can only make it zero.
    fn has_checked_end(
        &mut self,
        memory: u32,
        offset: &Linear,
        count: Value,
        at: Block,
        masks: u32,
    ) -> bool {
        if let (Node::Select(_, _, [zero, inner]), 1..) = (self.node(count), masks) {
            let is_mask = |this: &mut Self, [zero, inner]: [Value; 2]| {
                this.node(zero) == Node::Constant(0)
                    && this.has_checked_end(memory, offset, inner, at, masks - 1)
            };
            if is_mask(self, [zero, inner]) || is_mask(self, [inner, zero]) {
                return true;
            }
        }
        let values = &mut self.values;
        let Some(sum) = offset.add(1, &values.form(count)) else {
            return false;
        };
        let sum = values.sealed(sum);
        let [start, end] = [offset.clone(), sum].map(|it| values.low(64, it));
        let length = values.intern(Atom::Length(Extent::Memory(memory)));
        values.at_most(&start, &end, at) && values.at_most(&end, &length, at)
    }
}
