//! Where loads and stores may go.

use super::Rules;
use crate::abi::context::Builtins;
use crate::compiler::ir::TableEntry;
use crate::compiler::verify::contract::{bytes_of, heap_of};
use crate::compiler::verify::flow::{AREA, Access, Block, Node};
use crate::compiler::verify::op::{Binary, Resize};
use crate::compiler::verify::sandbox::Field;
use crate::compiler::verify::values::{Atom, Base, Extent, Linear, Site};
use crate::compiler::verify::{Proof, require};
use crate::target::Arch;

/// No system maps the addresses below this, so a masked address leads nowhere.
const NULL_PAGE: i128 = 4096;

const OUTSIDE_TABLE: &str = "an access may lie outside its table";
const NO_FIELD: &str = "an access lies outside the fields that code may read or write";
const UNKNOWN: &str = "an address has no known base";

impl Rules<'_> {
    pub(super) fn access(&mut self, position: u32, instruction: u32) -> Proof {
        let access = self.values.trace.accesses[position as usize];
        let guess = self
            .guesses
            .frame_accesses
            .get(&(instruction, access.number));
        let guess = guess.copied();
        if guess.is_none() && self.is_plainly_guarded(access) {
            self.values.trace.accesses[position as usize].is_data = true;
            return Ok(());
        }
        let address = self.values.address(position).ok_or(UNKNOWN)?;
        match (self.in_frame(&address), guess) {
            (None, None) => {
                let site = self.values.site(&address);
                let is_data =
                    matches!(site, Site::Within(base, _) if self.values.memory_at(base).is_some());
                self.values.trace.accesses[position as usize].is_data = is_data;
                self.reach(site, &address, access, 2)
            }
            (Some(found), None) => {
                (self.guesses.frame_accesses).insert((instruction, access.number), found);
                Ok(())
            }
            (found, _) => require(found == guess, UNKNOWN),
        }
    }

    /// The offset in the frame that an address has, if any.
    pub(super) fn in_frame(&self, address: &Linear) -> Option<i64> {
        let (base, offset) = self.values.split(address)?;
        match (base, offset.as_number()? as i64) {
            (Base::Frame, offset @ ..AREA) => Some(offset),
            (Base::Area, offset @ 0..AREA) => Some(AREA + offset),
            _ => None,
        }
    }

    /// Nearly every access: a base, an index of few bits and a small offset. It needs no forms.
    fn is_plainly_guarded(&mut self, access: Access) -> bool {
        let (base, index) = match (self.node(access.base), access.index) {
            _ if access.offset < 0 => return false,
            (Node::Binary(Binary::Add, base, index), None) => (base, Some(index)),
            (_, index) => (access.base, index),
        };
        let index = index.map(|index| self.values.trace.names.resolve(index));
        let bits =
            match index.map(|index| (self.node(index), self.values.trace.names.is_narrow(index))) {
                None => 0,
                Some((Node::Resize(Resize::Zero, bits, _), _)) => bits,
                Some((_, true)) => 32,
                _ => return false,
            };
        let memory = match self.is_own_context(base) {
            true => self.values.memory_at(Base::Context),
            false => {
                let form = self.values.form(base);
                let base = self
                    .values
                    .split(&form)
                    .filter(|it| it.1 == Linear::number(0));
                base.and_then(|(base, _)| self.values.memory_at(base))
            }
        };
        let Some(memory) = memory else { return false };
        let beyond = access.offset as u64 + u64::from(access.bytes);
        let end = (1u128 << (bits + access.shift)) + u128::from(beyond);
        let is_guarded = (self.sandbox.guarded_bytes(memory)).is_some_and(|it| end <= it.into());
        // On aarch64, an exclusive store that fails need not fault.
        let must_fault = access.stored.is_none() || self.sandbox.cpu.arch() == Arch::X86_64;
        // Had it ended past the memory's largest size, it would have faulted.
        let largest = self.sandbox.module.memories[memory as usize].maximum_bytes();
        if let Some(index) = index.filter(|_| is_guarded && must_fault && largest >> 32 == 0) {
            let most = largest.saturating_sub(beyond);
            (self.values).note_access(index, access.shift, most, access.block);
        }
        is_guarded
    }

    /// `masks` is how many conditional moves of the whole address are looked into.
    fn reach(&mut self, site: Site, address: &Linear, access: Access, masks: u32) -> Proof {
        let (bytes, block) = (i128::from(access.bytes), access.block);
        let read_only = |size: i128| require(access.stored.is_none() && bytes <= size, NO_FIELD);
        let (base, mut offset) = match site {
            Site::Field(Field::Global(global)) => return self.global(global, access),
            Site::Field(Field::Fuel) => return require(bytes <= 8, NO_FIELD),
            Site::Field(_) | Site::Length(_) | Site::Reserved(_) | Site::Entries(_) => {
                return read_only(8);
            }
            Site::HalfTables(size) => return require(bytes <= size, NO_FIELD),
            Site::Within(base, offset) => (base, offset),
            Site::Behind(pointer, offset) => {
                let direct = self.through_pointer(pointer, offset, access);
                let is_masked = direct.is_err() && masks > 0;
                let Some(cases) = is_masked.then(|| self.values.cases(pointer)).flatten() else {
                    return direct;
                };
                return cases.into_iter().try_for_each(|(arm, fact)| {
                    let address = self.values.spelled(&arm.plus(offset));
                    let before = self.values.assume(fact);
                    let result =
                        self.reach(self.values.site(&address), &address, access, masks - 1);
                    self.values.retract(before);
                    result
                });
            }
            Site::Unknown => {
                let is_null = |it| (0..=NULL_PAGE - bytes).contains(&it);
                return require(
                    masks < 2 && address.as_number().is_some_and(is_null),
                    UNKNOWN,
                );
            }
        };
        if let Some(memory) = self.values.memory_at(base) {
            return self.require_in_memory(memory, &offset, &Linear::number(bytes), true, block);
        }
        let size = match base {
            Base::Global(global) if offset.as_number() == Some(0) => {
                return self.global(global, access);
            }
            Base::Entries(table, epoch) => return self.entry(table, epoch, &offset, access),
            Base::Counters => {
                // There is one for each byte of the module.
                let counters = self.sandbox.module.bytes.len();
                let size = Linear::number(8 * counters as i128);
                return require(self.is_within(&offset, bytes, &size, block), NO_FIELD);
            }
            Base::Builtins => size_of::<Builtins>(),
            Base::Code(activation) => {
                let activation = &self.values.trace.activations[activation as usize];
                activation.subject.code.bytes.len()
            }
            // What such a load gives is taken for a number.
            Base::Frame => {
                offset = offset.plus(-access.stack_pointer);
                access.stack_pointer.min(0).unsigned_abs() as usize
            }
            Base::ConstantTable(table) => return self.constant(table, offset, access),
            _ => return Err(NO_FIELD),
        };
        read_only(bytes)?;
        let size = Linear::number(size as i128);
        require(self.is_within(&offset, bytes, &size, block), OUTSIDE_TABLE)
    }

    fn is_within(&mut self, offset: &Linear, bytes: i128, size: &Linear, block: Block) -> bool {
        let start = self.values.low(64, offset.clone());
        self.values.at_most(&start.plus(bytes), size, block)
    }

    fn global(&mut self, global: u32, access: Access) -> Proof {
        let ty = self.sandbox.module.globals[global as usize].ty;
        require(i64::from(access.bytes) <= bytes_of(ty.content), NO_FIELD)?;
        let Some(stored) = access.stored else {
            return Ok(());
        };
        require(ty.mutable, NO_FIELD)?;
        heap_of(ty.content).map_or(Ok(()), |heap| {
            require(access.bytes == 8, NO_FIELD)?;
            self.require_reference(stored, heap, access.block)
        })
    }

    fn constant(&mut self, table: u32, offset: Linear, access: Access) -> Proof {
        const SIZE: i128 = TableEntry::SIZE as i128;
        let table = self.sandbox.constant_tables.get(&table).ok_or(UNKNOWN)?;
        let within = offset.constant.rem_euclid(SIZE);
        let is_field = access.stored.is_none() && within + i128::from(access.bytes) <= SIZE;
        let index = self.values.index(&offset.plus(-within), SIZE as i64);
        let index = index.filter(|_| is_field).ok_or(OUTSIDE_TABLE)?;
        let last = Linear::number(table.runs.len() as i128 - 1);
        require(
            self.values.at_most(&index, &last, access.block),
            OUTSIDE_TABLE,
        )
    }

    fn entry(&mut self, table: u32, epoch: u32, offset: &Linear, access: Access) -> Proof {
        let is_fresh = self.values.trace.names.resolve(access.epoch) == epoch;
        require(is_fresh, "a call may have moved a table")?;
        let index = self.values.index(offset, 8).filter(|_| access.bytes == 8);
        let index = index.ok_or(OUTSIDE_TABLE)?;
        let length = self.values.intern(Atom::Length(Extent::Table(table)));
        let is_inside = self.values.at_most(&index.plus(1), &length, access.block);
        require(is_inside, OUTSIDE_TABLE)?;
        let heap = self.sandbox.module.tables[table as usize].ty.element.heap;
        (access.stored).map_or(Ok(()), |it| self.require_reference(it, heap, access.block))
    }
}
