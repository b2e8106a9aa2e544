//! What an address points to, and what a load from there gives.

use std::mem::offset_of;

use super::{Atom, AtomId, Base, Extent, Linear, Values};
use crate::abi::context::{MEMORY_HALF_TABLES, MEMORY_LENGTH, MEMORY_RESERVED, TableHeader};
use crate::compiler::ir::TableEntry;
use crate::compiler::verify::flow::{Node, Value};
use crate::compiler::verify::sandbox::Field;

pub enum Site {
    Field(Field),
    Length(Extent),
    Reserved(u32),
    /// With the bytes of that word from here on.
    HalfTables(i128),
    /// The word of a table's header that points to its entries.
    Entries(u32),
    /// This far from a base.
    Within(Base, Linear),
    /// This far from an atom that is no base.
    Behind(AtomId, i128),
    Unknown,
}

impl Values<'_> {
    /// Of the access at this position.
    pub fn address(&mut self, access: u32) -> Option<Linear> {
        let access = self.trace.accesses[access as usize];
        let mut address = self.form(access.base).plus(access.offset);
        if let Some(index) = access.index {
            address = address.add(1 << access.shift, &self.form(index))?;
        }
        Some(address)
    }

    /// The base in an address, and the rest. Any second base counts as a number like any other.
    pub fn split(&self, address: &Linear) -> Option<(Base, Linear)> {
        address
            .terms
            .iter()
            .find_map(|term| match self.atom(term.0) {
                Atom::Base(base) if term.1 == 1 => Some((*base, address.without(term.0))),
                _ => None,
            })
    }

    pub fn memory_at(&self, base: Base) -> Option<u32> {
        match base {
            Base::Context if self.sandbox.env.layout.holds_memory => Some(0),
            Base::Memory(memory) => Some(memory),
            _ => None,
        }
    }

    pub fn site(&self, address: &Linear) -> Site {
        let Some((base, offset)) = self.split(address) else {
            let behind = address.clone().wrapped(64).as_offset();
            return behind.map_or(Site::Unknown, |(atom, offset)| Site::Behind(atom, offset));
        };
        let Some(number) = offset.as_number().map(|it| i128::from(it as i64)) else {
            return Site::Within(base, offset);
        };
        let is = |offset: i32| number == offset.into();
        let into_flags = number - i128::from(MEMORY_HALF_TABLES);
        match (base, self.memory_at(base), self.sandbox.field(number)) {
            (Base::Context, _, Some(field)) => Site::Field(field),
            (_, Some(memory), _) if is(MEMORY_LENGTH) => Site::Length(Extent::Memory(memory)),
            (_, Some(memory), _) if is(MEMORY_RESERVED) => Site::Reserved(memory),
            (_, Some(_), _) if (0..8).contains(&into_flags) => Site::HalfTables(8 - into_flags),
            (Base::TableHeader(table), ..) if is(offset_of!(TableHeader, length) as i32) => {
                Site::Length(Extent::Table(table))
            }
            (Base::TableHeader(table), ..) if is(offset_of!(TableHeader, entries) as i32) => {
                Site::Entries(table)
            }
            _ => Site::Within(base, Linear::number(number)),
        }
    }

    /// Whether the access is allowed is for the rules to say.
    pub(super) fn loaded(&mut self, position: u32, value: Value) -> Option<Linear> {
        let access = self.trace.accesses[position as usize];
        let address = (!access.is_data).then(|| self.address(position))??;
        let atom = match self.site(&address) {
            Site::Within(Base::ConstantTable(table), offset) => {
                // Two loads from one entry may have worked out its address in different ways.
                let size = TableEntry::SIZE as i64;
                let within = offset.constant.rem_euclid(size.into());
                let start = self.index(&offset.plus(-within), size)?.times(size)?;
                Atom::Constant(table, start.plus(within), access.bytes)
            }
            _ if access.bytes != 8 => return None,
            Site::Field(Field::StackLimit | Field::Global(_) | Field::YieldBelow | Field::Fuel) => {
                return None;
            }
            Site::Field(Field::Builtins) => Atom::Base(Base::Builtins),
            Site::Field(Field::Counters) => Atom::Base(Base::Counters),
            Site::Field(Field::Memory(memory)) => Atom::Base(Base::Memory(memory)),
            Site::Field(Field::Table(table)) => Atom::Base(Base::TableHeader(table)),
            Site::Field(Field::GlobalAddress(global)) => Atom::Base(Base::Global(global)),
            Site::Field(field) => Atom::Field(field),
            Site::Length(extent) => Atom::Measured(extent, value),
            Site::Reserved(memory) if self.sandbox.guarded_bytes(memory).is_some() => {
                Atom::Reserved(memory)
            }
            Site::Entries(table) => {
                Atom::Base(Base::Entries(table, self.trace.names.resolve(access.epoch)))
            }
            Site::Within(Base::Builtins, offset) => Atom::Builtin(offset.as_number()?),
            _ => return None,
        };
        Some(self.intern(atom))
    }

    /// If the form is a whole word that was loaded, from where.
    pub fn origin(&mut self, form: &Linear) -> Option<(u32, Site)> {
        let &Atom::Opaque(value) = self.as_atom(form)? else {
            return None;
        };
        let Node::Loaded(access) = self.trace.names.node(value) else {
            return None;
        };
        (self.trace.accesses[access as usize].bytes == 8).then_some(())?;
        let address = self.address(access)?;
        Some((access, self.site(&address)))
    }
}
