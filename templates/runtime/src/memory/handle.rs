//! Memories as things to create, import and export.

use std::sync::Arc;

use super::{LinearMemory, MemoryMut, MemoryRef, Shared};
use crate::abi::MemoryType;
use crate::limits::Allowance;
use crate::store::{Handle, StoreData};
use crate::{Address, AsStore, Error, Extern, Limits, Trap};

/// How the modules that import a memory catch an access outside it: their `bounds` key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Bounds {
    /// Reserves over 4 GiB of address space, and suits every module.
    #[default]
    Guard,
    /// Reserves only the memory's limit, and suits modules with `bounds = "explicit"`.
    Explicit,
}

impl LinearMemory {
    /// # Safety
    /// If it is unshared, `store` must have adopted it.
    pub unsafe fn item(self: &Arc<Self>, store: &StoreData) -> Extern {
        match self.is_shared() {
            true => SharedMemory(self.clone()).into(),
            // SAFETY: a store keeps the memories that it has adopted.
            false => Memory(unsafe { Handle::new(store, Arc::as_ptr(self)) }).into(),
        }
    }
}

/// An unshared memory in a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Memory(pub(crate) Handle<LinearMemory>);

impl Memory {
    /// Creates a memory for instances to import.
    ///
    /// # Errors
    /// If it is too large, or `ty` is shared or not valid.
    pub fn new(store: &mut impl AsStore, ty: MemoryType, bounds: Bounds) -> Result<Self, Error> {
        if ty.shared {
            return Err(Error::Unsupported(
                "a shared memory is made by `SharedMemory::new`".into(),
            ));
        }
        let store = store.as_store();
        let allowance = Allowance::new(store.limits.memory_bytes);
        Ok(Self::adopt(
            store,
            Arc::new(LinearMemory::new(ty, bounds, allowance, 0)?),
        ))
    }

    pub(crate) fn adopt(store: &StoreData, memory: Arc<LinearMemory>) -> Self {
        // SAFETY: the store keeps the memory from the next line on.
        let handle = unsafe { Handle::new(store, Arc::as_ptr(&memory)) };
        store.memories.borrow_mut().push(memory);
        Self(handle)
    }

    /// A view for reading it.
    ///
    /// # Errors
    /// If it belongs to another store.
    pub fn view(self, store: &impl AsStore) -> Result<MemoryRef<'_>, Trap> {
        // SAFETY: the memory is unshared, and the view borrows its store.
        Ok(unsafe { MemoryRef::new(self.0.get(store.as_store())?) })
    }

    /// A view for changing it.
    ///
    /// # Errors
    /// If it belongs to another store.
    pub fn view_mut(self, store: &mut impl AsStore) -> Result<MemoryMut<'_>, Trap> {
        // SAFETY: the memory is unshared, and the view borrows its store exclusively.
        Ok(unsafe { MemoryMut::new(self.0.get(store.as_store())?) })
    }
}

/// A memory that instances on several threads use together. Clones name the same memory.
#[derive(Clone)]
pub struct SharedMemory(pub(crate) Arc<LinearMemory>);

impl SharedMemory {
    /// Creates a memory for instances to import. It is shared whatever `ty` says.
    ///
    /// # Errors
    /// If it is too large, or `ty` is not valid.
    pub fn new(ty: MemoryType, bounds: Bounds, limits: Limits) -> Result<Self, Error> {
        let ty = MemoryType { shared: true, ..ty };
        let allowance = Allowance::new(limits.memory_bytes);
        Ok(Self(LinearMemory::new(ty, bounds, allowance, 0)?.share()))
    }

    /// A view that copies in and out. Other threads may be writing, so it has no slices.
    pub fn view(&self) -> MemoryMut<'_, Shared> {
        // SAFETY: such a view reaches a shared memory only through atomic accesses.
        unsafe { MemoryMut::new(&self.0) }
    }

    /// Wakes up to `count` guests that wait on `address`, and returns how many it woke.
    pub fn notify(&self, address: impl Address, count: u32) -> u32 {
        self.0.notify(address.to_u64(), count)
    }
}

impl std::fmt::Debug for SharedMemory {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("SharedMemory").field(&self.0.ty()).finish()
    }
}
