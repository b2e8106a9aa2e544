//! Globals.

use std::cell::Cell;
use std::rc::Rc;

use crate::abi::{GlobalType, RefType, ValType};
use crate::store::{Handle, StoreData};
use crate::value::top;
use crate::{AsStore, Trap, TrapKind, Val};

/// A global in a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Global {
    /// 16 bytes for a vector, and 8 for anything else.
    storage: Handle<u8>,
    ty: GlobalType,
}

impl Global {
    /// Creates a global for instances to import.
    ///
    /// # Errors
    /// If `value` has another type or belongs to another store.
    pub fn new(
        store: &mut impl AsStore,
        ty: GlobalType,
        value: impl Into<Val>,
    ) -> Result<Self, Trap> {
        Self::create(store.as_store(), ty, &value.into())
    }

    pub(crate) fn create(store: &StoreData, ty: GlobalType, value: &Val) -> Result<Self, Trap> {
        let cell = Rc::new(Cell::new(value.encode(ty.content, store)?));
        let storage = cell.as_ptr().cast();
        store.kept.borrow_mut().push(cell);
        // SAFETY: the store now keeps the cell, which holds a value of this type.
        Ok(unsafe { Self::define(store, storage, ty) })
    }

    /// Introduces new storage to the store.
    ///
    /// # Safety
    /// As for [`Self::from_raw`].
    pub(crate) unsafe fn define(store: &StoreData, storage: *mut u8, ty: GlobalType) -> Self {
        if top(ty.content) == ValType::Ref(RefType::EXN) {
            store.exceptions.borrow_mut().globals.push(storage.cast());
        }
        // SAFETY: the caller's promise.
        unsafe { Self::from_raw(store, storage, ty) }
    }

    /// # Safety
    /// `storage` must hold a value of this type, and be writable, until `store` is dropped.
    pub(crate) unsafe fn from_raw(store: &StoreData, storage: *mut u8, ty: GlobalType) -> Self {
        Self {
            // SAFETY: the caller's promise.
            storage: unsafe { Handle::new(store, storage) },
            ty,
        }
    }

    pub(crate) fn storage(self, store: &StoreData) -> Result<*mut u8, Trap> {
        self.storage.pointer(store).map(<*const u8>::cast_mut)
    }

    /// The global's type.
    pub fn ty(self) -> GlobalType {
        self.ty
    }

    /// Its value.
    ///
    /// # Errors
    /// If it belongs to another store.
    pub fn get(self, store: &impl AsStore) -> Result<Val, Trap> {
        let store = store.as_store();
        // SAFETY: the storage holds a value of the global's type.
        Ok(unsafe { Val::read(self.storage(store)?, self.ty.content, store) })
    }

    /// Changes its value.
    ///
    /// # Errors
    /// If it is constant, if `value` has another type, or if either belongs to another store.
    pub fn set(self, store: &mut impl AsStore, value: impl Into<Val>) -> Result<(), Trap> {
        if !self.ty.mutable {
            return Err(TrapKind::TypeMismatch.into());
        }
        let store = store.as_store();
        let bits = value.into().encode(self.ty.content, store)?;
        // SAFETY: the storage is for this type, and the store is borrowed exclusively.
        unsafe { write_bits(self.storage(store)?, self.ty.content, bits) };
        Ok(())
    }
}

/// # Safety
/// `storage` must be that of a global of type `ty`.
pub(crate) unsafe fn write_bits(storage: *mut u8, ty: ValType, bits: u128) {
    // SAFETY: the caller's promise gives the storage's size.
    unsafe {
        match ty {
            ValType::V128 => storage.cast::<u128>().write(bits),
            _ => storage.cast::<u64>().write(bits as u64),
        }
    }
}

/// # Safety
/// `storage` must be that of a global of type `ty`.
pub(crate) unsafe fn read_bits(storage: *const u8, ty: ValType) -> u128 {
    // SAFETY: the caller's promise gives the storage's size.
    unsafe {
        match ty {
            ValType::V128 => storage.cast::<u128>().read(),
            _ => storage.cast::<u64>().read().into(),
        }
    }
}
