//! Links a module, lays out its context and initialises it, in the specification's order.

use std::cell::Cell;
use std::ptr::{null, null_mut};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use crate::abi::context::{
    BUILTINS, Builtins, FuncRef, HostFn, INSTANCE, ImportedFunc, STACK_LIMIT,
};
use crate::abi::info::Import;
use crate::abi::{ExternType, FuncType, MemoryType, TrapCode};
use crate::exception::TagData;
use crate::global::{read_bits, write_bits};
use crate::instance::{Constants, InstanceData};
use crate::limits::Allowance;
use crate::memory::{Image, LinearMemory};
use crate::module::Loaded;
use crate::store::StoreData;
use crate::table::TableData;
use crate::{
    Bounds, Error, Extern, Global, Imports, Memory, SharedMemory, Table, Tag, Trap, TrapKind,
    builtins, call,
};

/// Gives the host's implementation of a function import, by its number among the functions.
pub type HostFns<'a> = &'a dyn Fn(usize) -> Option<HostFn>;

/// # Safety
/// The caller must have exclusive use of `store`, in which no guest is running. Each of
/// `host_fns` must have its import's type, and accept `host` until the store is dropped.
pub(crate) unsafe fn instantiate(
    store: &StoreData,
    module: &'static Loaded,
    host: *mut (),
    host_fns: HostFns<'_>,
    imports: &Imports,
) -> Result<*const InstanceData, Error> {
    store.admit(module)?;
    let mut parts = Parts::new(store, module);
    for import in &module.info.imports {
        parts.link(import, imports, host_fns)?;
    }
    let instance = Rc::new(parts.assemble(host)?);
    write_context(&instance, &parts.funcs);
    if let Some(interrupt) = store.interrupt.get() {
        interrupt.watch(&instance);
    }
    // The store keeps it even if the rest fails: an imported table may point into it by then.
    store.instances.borrow_mut().push(instance.clone());
    copy_segments(&instance, parts.first_memory_is_new)
        .map_err(|code| Trap::from(TrapKind::of(code)))?;
    if let Some(start) = module.info.start {
        // SAFETY: a start function takes and returns nothing, and the caller lends the store.
        unsafe { call::enter(store, &*instance.reference(start), null_mut())? };
    }
    Ok(Rc::as_ptr(&instance))
}

/// An instance's index spaces, while they are being filled.
struct Parts<'a> {
    store: &'a StoreData,
    module: &'static Loaded,
    funcs: Vec<(ImportedFunc, &'static FuncType)>,
    memories: Vec<Arc<LinearMemory>>,
    tables: Vec<Rc<TableData>>,
    globals: Vec<Global>,
    tags: Vec<Tag>,
    /// What was created for imports, so that a name imported twice gives one item.
    created: Imports,
    first_memory_is_new: bool,
    memory_bytes: Allowance,
    table_entries: Allowance,
}

impl<'a> Parts<'a> {
    fn new(store: &'a StoreData, module: &'static Loaded) -> Self {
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

    fn link(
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
    fn assemble(&mut self, host: *mut ()) -> Result<InstanceData, Error> {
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

fn write_context(instance: &Rc<InstanceData>, funcs: &[(ImportedFunc, &FuncType)]) {
    let (store, module) = (instance.store(), instance.module);
    let layout = &module.layout;
    // SAFETY: the layout was made for these index spaces, and the context has its size.
    unsafe {
        instance
            .field::<*const Builtins>(BUILTINS)
            .write(&raw const builtins::TABLE.0);
        instance
            .field::<*const InstanceData>(INSTANCE)
            .write(Rc::as_ptr(instance));
        instance
            .field::<AtomicUsize>(STACK_LIMIT)
            .write(store.stack_limit.get().into());
        instance
            .field::<usize>(layout.counters)
            .write(module.counters);
        for (memory, index) in instance.memories.iter().zip(0..) {
            instance
                .field::<*mut u8>(layout.memory(index))
                .write(memory.base);
        }
        for (table, index) in instance.tables.iter().zip(0..) {
            instance
                .field::<*const TableData>(layout.table(index))
                .write(Rc::as_ptr(table));
        }
        for (tag, index) in instance.tags.iter().zip(0..) {
            let identity = tag.0.pointer(store).expect("linking has checked the store");
            instance
                .field::<*const TagData>(layout.tag(index))
                .write(identity);
        }
        for ((func, _), index) in funcs.iter().zip(0..) {
            instance
                .field::<ImportedFunc>(layout.imported_func(index))
                .write(*func);
        }
        let references = module
            .info
            .references
            .iter()
            .zip(module.variant.references.get());
        for ((ty, code), index) in references.zip(0..) {
            let signature = module.signatures[*ty as usize]
                .as_ref()
                .expect("a reference has an entry");
            instance.reference(index).write(FuncRef {
                code: *code,
                context: instance.context,
                type_id: module.info.types[*ty as usize].id.bits,
                signature: std::ptr::from_ref(signature).cast(),
            });
        }
    }
}

fn copy_segments(instance: &InstanceData, first_memory_is_new: bool) -> Result<(), TrapCode> {
    let (module, constants) = (instance.module, instance.constants());
    for (index, segment) in module.info.elements.iter().enumerate() {
        if let Some(place) = &segment.active {
            let to = constants.evaluate(&place.offset) as u64;
            instance.init_table(
                place.target as usize,
                index,
                to,
                0,
                segment.contents.len() as u64,
            )?;
            instance.dropped_elements[index].set(true);
        }
    }
    let image = first_memory_is_new.then(|| {
        module
            .image
            .get_or_init(|| Image::new(&module.info, &instance.memories[0]))
    });
    // SAFETY: the memory is new, so nothing refers to its bytes.
    let mapped = image
        .and_then(Option::as_ref)
        .is_some_and(|image| unsafe { image.map(&instance.memories[0]) });
    for (index, segment) in module.info.data.iter().enumerate() {
        if let Some(place) = &segment.active {
            if !mapped || place.target != 0 {
                let to = constants.evaluate(&place.offset) as u64;
                instance.init_memory(
                    place.target as usize,
                    index,
                    to,
                    0,
                    segment.contents.len() as u64,
                )?;
            }
            instance.dropped_data[index].set(true);
        }
    }
    Ok(())
}
