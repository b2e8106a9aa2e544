//! Tables.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use crate::abi::context::TableHeader;
use crate::abi::{TableType, TrapCode, ValType};
use crate::hint::{Hint, Refusal};
use crate::limits::Allowance;
use crate::store::{Handle, StoreData};
use crate::{Address, AsStore, Error, Trap, TrapKind, Val};

#[repr(C)]
pub(crate) struct TableData {
    /// First, so that compiled code reads it through a pointer to the table.
    header: Cell<TableHeader>,
    /// Compiled code writes these through `header`, never while they are borrowed.
    pub entries: RefCell<Vec<u64>>,
    ty: TableType,
    maximum: u64,
    allowance: Allowance,
    /// Of the latest attempt to grow, until a trap has mentioned it.
    pub refusal: Cell<Option<Refusal>>,
}

impl TableData {
    pub fn create(
        store: &StoreData,
        ty: TableType,
        fill: u64,
        allowance: Allowance,
    ) -> Result<Rc<Self>, Error> {
        let addressable = if ty.is_64 { u64::MAX } else { u32::MAX.into() };
        let limit = store.limits.table_entries;
        let table = Rc::new(Self {
            header: Cell::new(TableHeader {
                entries: std::ptr::null_mut(),
                length: 0,
            }),
            entries: RefCell::default(),
            ty,
            maximum: ty.maximum.unwrap_or(u64::MAX).min(addressable),
            allowance,
            refusal: Cell::new(None),
        });
        table.try_grow(ty.minimum, fill).ok_or_else(|| {
            Error::Allocation(format!(
                "cannot create a table of {} entries; `Limits::table_entries` is {limit} for all of an instance's tables",
                ty.minimum
            ))
        })?;
        store.tables.borrow_mut().push(table.clone());
        Ok(table)
    }

    /// # Safety
    /// It must have been created for `store`.
    pub unsafe fn handle(self: &Rc<Self>, store: &StoreData) -> Table {
        // SAFETY: a store keeps its tables.
        Table(unsafe { Handle::new(store, Rc::as_ptr(self)) })
    }

    /// Its type, with the current size as the minimum.
    pub fn ty(&self) -> TableType {
        TableType {
            minimum: self.header.get().length,
            ..self.ty
        }
    }

    pub fn grow(&self, count: u64, fill: u64) -> Result<u64, Refusal> {
        let grown = self
            .try_grow(count, fill)
            .ok_or_else(|| (self.allowance).refusal(self.header.get().length, count, self.maximum));
        if count > 0 {
            self.refusal.set(grown.err());
        }
        grown
    }

    fn try_grow(&self, count: u64, fill: u64) -> Option<u64> {
        let mut entries = self.entries.borrow_mut();
        let old = entries.len() as u64;
        let new = old.checked_add(count).filter(|new| *new <= self.maximum)?;
        let reserve = || entries.try_reserve(count as usize).is_ok();
        self.allowance.spend(count, reserve)?;
        entries.resize(new as usize, fill);
        self.header.set(TableHeader {
            entries: entries.as_mut_ptr(),
            length: new,
        });
        Some(old)
    }

    pub fn range(&self, start: u64, count: u64) -> Result<Range<usize>, TrapCode> {
        within(start, count, self.header.get().length as usize).ok_or(TrapCode::TableOutOfBounds)
    }
}

/// `start..start + count`, if that lies inside `0..length`.
pub(crate) fn within(start: u64, count: u64, length: usize) -> Option<Range<usize>> {
    let end = start
        .checked_add(count)
        .filter(|end| *end <= length as u64)?;
    Some(start as usize..end as usize)
}

/// A table in a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Table(pub(crate) Handle<TableData>);

impl Table {
    /// Creates a table for instances to import, with `fill` in every entry.
    ///
    /// # Errors
    /// If it is too large, or `fill` does not fit it.
    pub fn new(
        store: &mut impl AsStore,
        ty: TableType,
        fill: impl Into<Val>,
    ) -> Result<Self, Error> {
        let store = store.as_store();
        let table = TableData::create(
            store,
            ty,
            fill.into().encode(ValType::Ref(ty.element), store)? as u64,
            Allowance::new(store.limits.table_entries),
        )?;
        // SAFETY: it was just created for this store.
        Ok(unsafe { table.handle(store) })
    }

    /// A view for reading it.
    ///
    /// # Errors
    /// If it belongs to another store.
    pub fn view(self, store: &impl AsStore) -> Result<TableRef<'_>, Trap> {
        let store = store.as_store();
        Ok(TableRef {
            store,
            table: self.0.get(store)?,
        })
    }

    /// A view for changing it.
    ///
    /// # Errors
    /// If it belongs to another store.
    pub fn view_mut(self, store: &mut impl AsStore) -> Result<TableMut<'_>, Trap> {
        self.view(store).map(TableMut)
    }
}

/// Reads a table.
pub struct TableRef<'a> {
    store: &'a StoreData,
    table: &'a TableData,
}

impl TableRef<'_> {
    /// The table's handle, for other instances to import.
    pub fn handle(&self) -> Table {
        // SAFETY: the store owns the table.
        Table(unsafe { Handle::new(self.store, self.table) })
    }

    /// Its type, with the current size as the minimum.
    pub fn ty(&self) -> TableType {
        self.table.ty()
    }

    /// The number of entries.
    pub fn size(&self) -> u64 {
        self.ty().minimum
    }

    /// One entry.
    ///
    /// # Errors
    /// If `index` is out of bounds.
    pub fn get(&self, index: impl Address) -> Result<Val, Trap> {
        let entry = self.table.entries.borrow()[self.position(index)?];
        let ty = ValType::Ref(self.table.ty.element);
        // SAFETY: every entry has the table's type and belongs to its store.
        Ok(unsafe { Val::read((&raw const entry).cast(), ty, self.store) })
    }

    /// The function in one entry, as a guest's function pointer names it.
    ///
    /// # Errors
    /// If `index` is out of bounds, or the entry is null or no function.
    pub fn func(&self, index: impl Address) -> Result<crate::Func, Trap> {
        Option::try_from(self.get(index)?)?.ok_or_else(|| TrapKind::UninitializedElement.into())
    }

    fn position(&self, index: impl Address) -> Result<usize, Trap> {
        Ok(self
            .table
            .range(index.to_u64(), 1)
            .map_err(TrapKind::of)?
            .start)
    }

    fn encode(&self, value: Val) -> Result<u64, Trap> {
        Ok(value.encode(ValType::Ref(self.table.ty.element), self.store)? as u64)
    }
}

/// Reads and changes a table.
pub struct TableMut<'a>(TableRef<'a>);

impl TableMut<'_> {
    /// Changes one entry.
    ///
    /// # Errors
    /// If `index` is out of bounds, or `value` does not fit the table.
    pub fn set(&mut self, index: impl Address, value: impl Into<Val>) -> Result<(), Trap> {
        let (position, entry) = (self.position(index)?, self.encode(value.into())?);
        self.table.entries.borrow_mut()[position] = entry;
        Ok(())
    }

    /// Adds `count` entries that hold `fill`, and returns the old size.
    ///
    /// # Errors
    /// If the table cannot grow that far, or `fill` does not fit it.
    pub fn grow(&mut self, count: u64, fill: impl Into<Val>) -> Result<u64, Trap> {
        let fill = self.encode(fill.into())?;
        self.table.grow(count, fill).map_err(|refusal| {
            Trap::from(TrapKind::OutOfMemory).with_hint(Some(Hint::Table(refusal)))
        })
    }
}

impl<'a> std::ops::Deref for TableMut<'a> {
    type Target = TableRef<'a>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
