//! The state of one instance.

use std::any::Any;
use std::cell::{Cell, OnceCell, UnsafeCell};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use crate::abi::context::{FuncRef, STACK_LIMIT, SegmentLink};
use crate::abi::info::{ConstOp, Element, Item, evaluate};
use crate::abi::{FuncType, TrapCode};
use crate::buffer::Dropped;
use crate::global::read_bits;
use crate::memory::LinearMemory;
use crate::module::{Callable, Loaded};
use crate::store::StoreData;
use crate::table::{TableData, within};
use crate::{Extern, Func, Global, Tag};

pub(crate) struct InstanceData {
    pub store: *const StoreData,
    pub module: &'static Loaded,
    /// The module's, one load nearer for a call.
    pub exported: &'static [Option<Callable>],
    pub context: *mut u8,
    /// In the context.
    pub segment_link: *mut SegmentLink,
    /// Holds the context of an instance that has no memory of its own to put it under.
    pub _context_storage: Vec<u128>,
    /// The binding's host value.
    pub host: *mut (),
    /// What a crate of built-in imports keeps for this instance.
    pub extensions: UnsafeCell<Vec<Box<dyn Any + Send>>>,
    pub keeper: OnceCell<crate::raw::Keeper>,
    pub closures: OnceCell<Box<dyn crate::closures::Dispatch>>,
    pub dropped_buffers: OnceCell<Dropped>,
    #[cfg(feature = "fuel")]
    pub tank: crate::fuel::Tank,
    pub imported_funcs: Vec<&'static FuncType>,
    pub memories: Vec<Arc<LinearMemory>>,
    pub tables: Vec<Rc<TableData>>,
    pub globals: Vec<Global>,
    pub tags: Vec<Tag>,
    pub dropped_data: Vec<Cell<bool>>,
    pub dropped_elements: Vec<Cell<bool>>,
}

impl InstanceData {
    #[inline]
    pub fn store(&self) -> &StoreData {
        // SAFETY: the store owns its instances and does not move.
        unsafe { &*self.store }
    }

    /// A field of the context, by its offset in the module's layout.
    #[inline]
    pub fn field<T>(&self, offset: i32) -> *mut T {
        self.context.wrapping_offset(offset as isize).cast()
    }

    pub fn stack_limit(&self) -> &AtomicUsize {
        // SAFETY: every context has this field, and lives as long as its instance.
        unsafe { &*self.field(STACK_LIMIT) }
    }

    pub fn reference(&self, index: u32) -> *mut FuncRef {
        self.field(self.module.layout.reference(index))
    }

    /// The type of the export at `position`, which is a function.
    pub fn export_type(&self, position: usize) -> &'static FuncType {
        let info = self.module.info;
        let Item::Func(index) = info.exports[position].item else {
            unreachable!("the binding calls only functions")
        };
        &info.types[info.references[index as usize] as usize].ty
    }

    pub fn item(&self, item: Item) -> Extern {
        let store = self.store();
        match item {
            // SAFETY: the reference lies in this instance's context.
            Item::Func(index) => unsafe { Func::from_raw(store, self.reference(index)) }.into(),
            // SAFETY: an instance has only its store's tables.
            Item::Table(index) => unsafe { self.tables[index as usize].handle(store) }.into(),
            // SAFETY: an instance's unshared memories are its store's.
            Item::Memory(index) => unsafe { self.memories[index as usize].item(store) },
            Item::Global(index) => self.globals[index as usize].into(),
            Item::Tag(index) => self.tags[index as usize].into(),
        }
    }

    pub fn init_memory(
        &self,
        memory: usize,
        segment: usize,
        to: u64,
        from: u64,
        length: u64,
    ) -> Result<(), TrapCode> {
        let dropped = self.dropped_data[segment].get();
        let bytes = if dropped {
            &[]
        } else {
            self.module.info.data[segment].contents
        };
        let from = within(from, length, bytes.len()).ok_or(TrapCode::MemoryOutOfBounds)?;
        // SAFETY: the guest is running or being set up, so the host holds no slice of the memory.
        unsafe { self.memories[memory].write(to, &bytes[from]) }
    }

    pub fn init_table(
        &self,
        table: usize,
        segment: usize,
        to: u64,
        from: u64,
        count: u64,
    ) -> Result<(), TrapCode> {
        let dropped = self.dropped_elements[segment].get();
        let elements = if dropped {
            &[]
        } else {
            &self.module.info.elements[segment].contents[..]
        };
        let from = within(from, count, elements.len()).ok_or(TrapCode::TableOutOfBounds)?;
        let table = &self.tables[table];
        let to = table.range(to, count)?;
        let constants = self.constants();
        for (entry, element) in table.entries.borrow_mut()[to]
            .iter_mut()
            .zip(&elements[from])
        {
            *entry = constants.element(*element) as u64;
        }
        Ok(())
    }

    pub fn constants(&self) -> Constants<'_> {
        Constants {
            store: self.store(),
            module: self.module,
            context: self.context,
            globals: &self.globals,
        }
    }
}

/// Evaluates constant expressions, also for an instance that is still being put together.
pub(crate) struct Constants<'a> {
    pub store: &'a StoreData,
    pub module: &'static Loaded,
    pub context: *mut u8,
    pub globals: &'a [Global],
}

impl Constants<'_> {
    pub fn element(&self, element: Element) -> u128 {
        match element {
            Element::Null => 0,
            Element::Func(index) => {
                let reference = self
                    .context
                    .wrapping_offset(self.module.layout.reference(index) as isize);
                reference.expose_provenance() as u128
            }
            Element::Global(index) => {
                let global = self.globals[index as usize];
                let storage = global
                    .storage(self.store)
                    .expect("linking has checked the store");
                // SAFETY: this is that global's storage.
                unsafe { read_bits(storage, global.ty().content) }
            }
        }
    }

    pub fn evaluate(&self, ops: &[ConstOp]) -> u128 {
        evaluate(ops, |element| Some(self.element(element))).expect("the expression was validated")
    }
}
