//! Links a module's host functions, and creates what it defines.

use super::HostFns;
use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use crate::abi::context::ImportedFunc;
use crate::abi::info::Import;
use crate::abi::{ExternType, FuncType, MemoryType, TableType};
use crate::global::{read_bits, write_bits};
use crate::instance::{Constants, InstanceData};
use crate::limits::Allowance;
use crate::memory::LinearMemory;
use crate::module::Loaded;
use crate::services::required;
use crate::store::StoreData;
use crate::table::TableData;
use crate::{Bounds, Error, Global, Imports, Memory, Tag};

/// An instance's index spaces, while they are being filled.
pub(crate) struct Parts<'a> {
    pub store: &'a StoreData,
    pub module: &'static Loaded,
    pub funcs: Vec<(ImportedFunc, &'static FuncType)>,
    pub memories: Vec<Arc<LinearMemory>>,
    pub tables: Vec<Rc<TableData>>,
    pub globals: Vec<Global>,
    pub tags: Vec<Tag>,
    /// What was created for imports, so that a name imported twice gives one item.
    pub created: Imports,
    pub first_memory_is_new: bool,
    memory_bytes: Allowance,
    table_entries: Allowance,
}

impl<'a> Parts<'a> {
    #[inline]
    pub fn new(store: &'a StoreData, module: &'static Loaded) -> Self {
        Self {
            store,
            module,
            funcs: Vec::new(),
            memories: Vec::new(),
            tables: Vec::new(),
            globals: Vec::new(),
            tags: Vec::new(),
            created: Imports::new(),
            first_memory_is_new: false,
            memory_bytes: Allowance::new(store.limits.memory_bytes),
            table_entries: Allowance::new(store.limits.table_entries),
        }
    }

    pub fn link(
        &mut self,
        import: &'static Import<'static>,
        imports: &Imports,
        host_fns: HostFns<'_>,
    ) -> Result<(), Error> {
        if let Some(link_item) = imports.link_item.or(self.module.services.link_item) {
            if link_item(self, import, imports)? {
                return Ok(());
            }
        }
        let ExternType::Func(ty) = &import.ty else {
            return required(None);
        };
        let function = host_fns(self.funcs.len()).ok_or_else(|| missing(import))?;
        self.funcs.push((crate::sys::host_import(function), ty));
        Ok(())
    }

    pub fn create_memory(
        &mut self,
        ty: MemoryType,
        context_bytes: usize,
    ) -> Result<Arc<LinearMemory>, Error> {
        let bounds = if self.module.info.guarded {
            Bounds::Guard
        } else {
            Bounds::Explicit
        };
        let memory = LinearMemory::new(ty, bounds, self.memory_bytes.clone(), context_bytes)?;
        self.first_memory_is_new |= self.memories.is_empty();
        if ty.shared {
            return Ok(required(self.module.services.share_memory)?(memory));
        }
        let memory = Arc::new(memory);
        Memory::adopt(self.store, memory.clone());
        Ok(memory)
    }

    pub fn create_table(&self, ty: TableType) -> Result<Rc<TableData>, Error> {
        TableData::create(self.store, ty, 0, self.table_entries.clone())
    }

    pub fn create_tag(&self, ty: &FuncType) -> Result<Tag, Error> {
        Ok(required(self.module.services.create_tag)?(self.store, ty))
    }

    /// Creates what the module defines.
    pub fn assemble(&mut self, host: *mut ()) -> Result<InstanceData, Error> {
        let (store, module) = (self.store, self.module);
        let (info, layout) = (module.info, &module.layout);
        for ty in &info.memories {
            let holds_context = layout.holds_memory && self.memories.is_empty();
            let memory = self.create_memory(*ty, if holds_context { layout.size } else { 0 })?;
            self.memories.push(memory);
        }
        // Tables are filled last, once nothing can fail that would free the context they name.
        let first_table = self.tables.len();
        for table in &info.tables {
            self.tables.push(self.create_table(table.ty)?);
        }
        for ty in &info.tags {
            self.tags
                .push(self.create_tag(&info.types[*ty as usize].ty)?);
        }
        let mut storage = vec![
            0u128;
            if layout.holds_memory {
                0
            } else {
                layout.size.div_ceil(16)
            }
        ];
        let context = match layout.holds_memory {
            true => self.memories[0].base,
            false => storage.as_mut_ptr().wrapping_add(storage.len()).cast(),
        };
        for (index, offset) in layout.globals.iter().enumerate() {
            let slot = context.wrapping_offset(*offset as isize);
            let defined = (index + info.globals.len()).checked_sub(layout.globals.len());
            // SAFETY: the layout gives this global room at `slot`, in a context that lives as
            // long as the store. An import's storage is that of a global of a matching type.
            unsafe {
                match defined.map(|index| &info.globals[index]) {
                    Some(global) => {
                        let constants = Constants {
                            store,
                            module,
                            context,
                            globals: &self.globals,
                        };
                        write_bits(slot, global.ty.content, constants.evaluate(&global.value));
                        self.globals.push(Global::define(store, slot, global.ty));
                    }
                    None => {
                        let (ty, source) = (
                            self.globals[index].ty(),
                            self.globals[index].storage(store)?,
                        );
                        match ty.mutable {
                            true => slot.cast::<*mut u8>().write(source),
                            false => write_bits(slot, ty.content, read_bits(source, ty.content)),
                        }
                    }
                }
            }
        }
        let constants = Constants {
            store,
            module,
            context,
            globals: &self.globals,
        };
        for (table, definition) in self.tables[first_table..].iter().zip(&info.tables) {
            table
                .entries
                .borrow_mut()
                .fill(constants.element(definition.fill) as u64);
        }
        Ok(InstanceData {
            store,
            module,
            exported: module.exported,
            context,
            segment_link: context.wrapping_offset(layout.segment as isize).cast(),
            _context_storage: storage,
            host,
            extensions: Default::default(),
            keeper: Default::default(),
            closures: Default::default(),
            dropped_buffers: Default::default(),
            #[cfg(feature = "fuel")]
            tank: Default::default(),
            imported_funcs: self.funcs.iter().map(|(_, ty)| *ty).collect(),
            memories: std::mem::take(&mut self.memories),
            tables: std::mem::take(&mut self.tables),
            globals: std::mem::take(&mut self.globals),
            tags: std::mem::take(&mut self.tags),
            dropped_data: vec![Cell::new(false); info.data.len()],
            dropped_elements: vec![Cell::new(false); info.elements.len()],
        })
    }
}

pub(super) fn refusal(import: &Import<'static>, reason: String) -> Error {
    Error::Import {
        module: import.module,
        name: import.name,
        reason,
    }
}

pub(super) fn missing(import: &Import<'static>) -> Error {
    let ty = &import.ty;
    refusal(
        import,
        format!("nothing was given for this {ty}; pass it in `Imports`"),
    )
}
