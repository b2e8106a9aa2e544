//! Resolves a module's imports, and creates what it defines.

use super::HostFns;
use std::cell::Cell;
use std::ptr::{null, null_mut};
use std::rc::Rc;
use std::sync::Arc;

use crate::abi::context::{FuncRef, ImportedFunc};
use crate::abi::info::Import;
use crate::abi::{ExternType, FuncType, MemoryType};
use crate::global::{read_bits, write_bits};
use crate::instance::{Constants, InstanceData};
use crate::limits::Allowance;
use crate::memory::LinearMemory;
use crate::module::Loaded;
use crate::store::StoreData;
use crate::table::TableData;
use crate::{Bounds, Error, Extern, Global, Imports, Memory, SharedMemory, Table, Tag, Trap};

/// An instance's index spaces, while they are being filled.
pub(super) struct Parts<'a> {
    store: &'a StoreData,
    module: &'static Loaded,
    pub funcs: Vec<(ImportedFunc, &'static FuncType)>,
    memories: Vec<Arc<LinearMemory>>,
    tables: Vec<Rc<TableData>>,
    globals: Vec<Global>,
    tags: Vec<Tag>,
    /// What was created for imports, so that a name imported twice gives one item.
    created: Imports,
    pub first_memory_is_new: bool,
    memory_bytes: Allowance,
    table_entries: Allowance,
}

impl<'a> Parts<'a> {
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
        let store = self.store;
        let refuse = |reason| Error::Import {
            module: import.module,
            name: import.name,
            reason,
        };
        let missing = || {
            refuse(format!(
                "nothing was given for this {}; pass it in `Imports`",
                import.ty
            ))
        };
        let given = [&self.created, imports]
            .into_iter()
            .find_map(|set| set.get(import.module, import.name));
        let item = match (given.cloned(), &import.ty) {
            (Some(item), ty) => item.check(store, ty).map(|()| item).map_err(refuse)?,
            (None, ExternType::Func(ty)) => {
                let host = Some(host_fns(self.funcs.len()).ok_or_else(missing)?);
                self.funcs.push((
                    ImportedFunc {
                        host,
                        code: null(),
                        context: null_mut(),
                    },
                    ty,
                ));
                return Ok(());
            }
            (None, _) if imports.create_none => return Err(missing()),
            (None, ExternType::Memory(ty)) => {
                let item = self.create_memory(*ty, 0)?;
                self.remember(import, item)
            }
            (None, ExternType::Table(ty)) if ty.element.nullable => {
                let table = TableData::create(store, *ty, 0, self.table_entries.clone())?;
                self.remember(import, table.into())
            }
            (None, ExternType::Tag(ty)) => {
                self.remember(import, Tag::create(store, ty.clone()).into())
            }
            (None, _) => return Err(missing()),
        };
        match (item, &import.ty) {
            (Extern::Func(func), ExternType::Func(ty)) => {
                let FuncRef { code, context, .. } = *func.reference(store)?;
                self.funcs.push((
                    ImportedFunc {
                        host: None,
                        code,
                        context,
                    },
                    ty,
                ));
            }
            (Extern::Value(value), ExternType::Global(ty)) => {
                let global = Global::create(store, *ty, &value)?;
                self.remember(import, global.into());
                self.globals.push(global);
            }
            (Extern::Global(global), _) => self.globals.push(global),
            (Extern::Tag(tag), _) => self.tags.push(tag),
            (Extern::Table(table), _) => self.add_table(table)?,
            (memory, _) => self.add_memory(memory)?,
        }
        let unguarded =
            |memory: &Arc<LinearMemory>| memory.ty().can_be_guarded() && !memory.guarded;
        if self.module.info.guarded && self.memories.last().is_some_and(unguarded) {
            return Err(refuse("the memory has no guard pages; declare this module with `bounds = \"explicit\"` too".into()));
        }
        Ok(())
    }

    fn remember(&mut self, import: &Import<'_>, item: Extern) -> Extern {
        self.created =
            std::mem::take(&mut self.created).with(import.module, import.name, item.clone());
        item
    }

    fn create_memory(&mut self, ty: MemoryType, context_bytes: usize) -> Result<Extern, Error> {
        let bounds = if self.module.info.guarded {
            Bounds::Guard
        } else {
            Bounds::Explicit
        };
        let memory = Arc::new(LinearMemory::new(
            ty,
            bounds,
            self.memory_bytes.clone(),
            context_bytes,
        )?);
        self.first_memory_is_new |= self.memories.is_empty();
        Ok(if ty.shared {
            SharedMemory(memory).into()
        } else {
            Memory::adopt(self.store, memory).into()
        })
    }

    fn add_memory(&mut self, item: Extern) -> Result<(), Trap> {
        let memory = match item {
            Extern::SharedMemory(memory) => memory.0,
            other => {
                let wanted = Memory::try_from(other)?.0.pointer(self.store)?;
                let memories = self.store.memories.borrow();
                memories
                    .iter()
                    .rfind(|memory| Arc::as_ptr(memory) == wanted)
                    .expect("the store owns it")
                    .clone()
            }
        };
        self.memories.push(memory);
        Ok(())
    }

    fn add_table(&mut self, table: Table) -> Result<(), Trap> {
        let wanted = table.0.pointer(self.store)?;
        let tables = self.store.tables.borrow();
        self.tables.push(
            tables
                .iter()
                .rfind(|table| Rc::as_ptr(table) == wanted)
                .expect("the store owns it")
                .clone(),
        );
        Ok(())
    }

    /// Creates what the module defines.
    pub fn assemble(&mut self, host: *mut ()) -> Result<InstanceData, Error> {
        let (store, module) = (self.store, self.module);
        let (info, layout) = (&module.info, &module.layout);
        for ty in &info.memories {
            let holds_context = layout.holds_memory && self.memories.is_empty();
            let memory = self.create_memory(*ty, if holds_context { layout.size } else { 0 })?;
            self.add_memory(memory)?;
        }
        // Tables are filled last, once nothing can fail that would free the context they name.
        let first_table = self.tables.len();
        for table in &info.tables {
            self.add_table(TableData::create(
                store,
                table.ty,
                0,
                self.table_entries.clone(),
            )?)?;
        }
        self.tags.extend(
            info.tags
                .iter()
                .map(|ty| Tag::create(store, info.types[*ty as usize].ty.clone())),
        );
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
            exported: &module.exported,
            context,
            _context_storage: storage,
            host,
            extension: Default::default(),
            dropped_buffers: Default::default(),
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
