//! The guest's end of one call: its memory, its allocator and its handles.

use std::cell::Cell;

use runtime::Plain;
use runtime::raw::{self, Access, Borrowed, Typed, Watch};

use crate::convention::{MOST_BYTES, Shape, Site};
use crate::tables::Tables;
use crate::{Result, Violation, require};

/// Lists may overlap, so a few bytes could stand for any amount. One call's may add up to the size
/// of the memory and this much more.
const OVERLAP_BYTES: u64 = 64 << 20;

pub struct Guest<'a> {
    pub(crate) instance: Borrowed<'a, ()>,
    pub(crate) site: Site,
    lifted_bytes: u64,
    has_scope: bool,
}

impl<'a> Guest<'a> {
    #[inline(always)]
    pub fn new(instance: &'a mut impl Access, site: u64) -> Self {
        Self {
            instance: raw::without_host(instance),
            site: Site::from_bits(site),
            lifted_bytes: 0,
            has_scope: false,
        }
    }

    pub fn watch(&self) -> Watch<'_> {
        Watch::new(&self.instance)
    }

    #[inline(always)]
    fn memory(&self) -> usize {
        self.site.memory.into()
    }

    /// The address of room for `count` values. The export has checked that it is sound.
    #[inline(always)]
    pub(crate) fn allocate(&mut self, shape: Shape, count: usize) -> Result<u32> {
        let size = (count as u64).saturating_mul(shape.size as u64);
        require(size <= u32::MAX.into(), Violation::TooLarge)?;
        let (export, args) = (self.site.allocate as usize, [shape.align as u64, size]);
        Ok(raw::call_words(&mut self.instance, export, &args)? as u32)
    }

    /// Checks `count` values that the guest gives, before the host makes room for them.
    #[inline(always)]
    pub(crate) fn admit(&mut self, address: u32, shape: Shape, count: u32) -> Result<u64> {
        let size = u64::from(count) * shape.size as u64;
        let memory = self.instance.memory(self.memory()).len() as u64;
        require(address as usize % shape.align == 0, Violation::Unaligned)?;
        require(u64::from(address) + size <= memory, Violation::OutOfBounds)?;
        self.lifted_bytes += size;
        let is_modest = size <= MOST_BYTES && self.lifted_bytes <= memory + OVERLAP_BYTES;
        require(is_modest, Violation::TooLarge).map(|()| size)
    }

    #[inline(always)]
    pub(crate) fn source(&mut self, at: u32, shape: Shape, count: u32) -> Result<&'a [Cell<u8>]> {
        let size = self.admit(at, shape, count)?;
        self.cells(at, size, raw::Intent::Read)
    }

    #[inline(always)]
    pub(crate) fn target(&mut self, at: u32, shape: Shape, count: usize) -> Result<&'a [Cell<u8>]> {
        require(at as usize % shape.align == 0, Violation::Unaligned)?;
        self.cells(at, (count * shape.size) as u64, raw::Intent::Write)
    }

    #[inline(always)]
    fn cells(&mut self, address: u32, size: u64, intent: raw::Intent) -> Result<&'a [Cell<u8>]> {
        let start = raw::locate(&self.instance, self.memory(), address.into(), size, intent);
        let start = start.ok_or(Violation::OutOfBounds)?;
        // SAFETY: the range lies in an unshared memory, which neither moves nor shrinks while the
        // instance is borrowed. Every slice of it that this crate makes ends before a cell is used.
        Ok(unsafe { std::slice::from_raw_parts(start.cast(), size as usize) })
    }

    #[inline(always)]
    pub(crate) fn bytes(&mut self, address: u32, shape: Shape, count: u32) -> Result<&[u8]> {
        let size = self.admit(address, shape, count)?;
        self.instance.unshared(self.memory()).slice(address, size)
    }

    #[inline]
    pub(crate) fn read<T: Plain>(&mut self, address: u32, count: u32) -> Result<Vec<T>> {
        self.admit(address, Shape::scalar(size_of::<T>()), count)?;
        self.instance.memory(self.memory()).read_vec(address, count)
    }

    #[inline(always)]
    pub(crate) fn write<T: Plain>(&mut self, address: u32, values: &[T]) -> Result {
        let memory = self.memory();
        self.instance.memory_mut(memory).write(address, values)
    }

    pub(crate) fn tables(&mut self) -> &mut Tables {
        let limit = raw::table_limit(&self.instance);
        let tables = self.instance.extension::<Tables>();
        tables.limit = limit;
        tables
    }

    /// The tables, with a scope open for what this call lends.
    pub(crate) fn lending(&mut self) -> &mut Tables {
        if !std::mem::replace(&mut self.has_scope, true) {
            self.tables().open_scope();
        }
        self.tables()
    }

    #[inline(always)]
    pub(crate) fn end_lending(&mut self) -> Result {
        match std::mem::take(&mut self.has_scope) {
            true => self.tables().close_scope(),
            false => Ok(()),
        }
    }
}
