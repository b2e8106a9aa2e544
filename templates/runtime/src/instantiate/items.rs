//! Links the imports that are not host functions.

use std::rc::Rc;
use std::sync::Arc;

use super::parts::{Parts, missing, refusal};
use crate::abi::ExternType;
use crate::abi::context::{FuncRef, ImportedFunc};
use crate::abi::info::Import;
use crate::memory::LinearMemory;
use crate::{Error, Extern, Global, Imports, Memory, SharedMemory, Table, Trap};

pub(crate) type LinkItem =
    fn(&mut Parts<'_>, &'static Import<'static>, &Imports) -> Result<bool, Error>;

/// Links what was given for `import`, or creates it. Returns false for a function of the host's.
pub(crate) fn link_item(
    parts: &mut Parts<'_>,
    import: &'static Import<'static>,
    imports: &Imports,
) -> Result<bool, Error> {
    let given = [&parts.created, imports]
        .into_iter()
        .find_map(|set| set.get(import.module, import.name));
    let item = match (given, &import.ty) {
        (Some(item), ty) => {
            (item.check(parts.store, ty)).map_err(|reason| refusal(import, reason))?;
            item.clone()
        }
        (None, ExternType::Func(_)) => return Ok(false),
        (None, _) if imports.create_none => return Err(missing(import)),
        (None, _) => {
            let item = parts.create(import)?;
            parts.remember(import, item)
        }
    };
    parts.add(import, item)?;
    let unguarded = |memory: &Arc<LinearMemory>| memory.ty().can_be_guarded() && !memory.guarded;
    if parts.module.info.guarded && parts.memories.last().is_some_and(unguarded) {
        let reason =
            "the memory has no guard pages; declare this module with `bounds = \"explicit\"` too";
        return Err(refusal(import, reason.into()));
    }
    Ok(true)
}

impl Parts<'_> {
    fn create(&mut self, import: &Import<'static>) -> Result<Extern, Error> {
        Ok(match &import.ty {
            // SAFETY: the memory was just created for this store.
            ExternType::Memory(ty) => unsafe { self.create_memory(*ty, 0)?.item(self.store) },
            ExternType::Table(ty) if ty.element.nullable => {
                // SAFETY: the table was just created for this store.
                unsafe { self.create_table(*ty)?.handle(self.store) }.into()
            }
            ExternType::Tag(ty) => self.create_tag(ty)?.into(),
            _ => return Err(missing(import)),
        })
    }

    fn remember(&mut self, import: &Import<'_>, item: Extern) -> Extern {
        self.created =
            std::mem::take(&mut self.created).with(import.module, import.name, item.clone());
        item
    }

    fn add(&mut self, import: &'static Import<'static>, item: Extern) -> Result<(), Trap> {
        match (item, &import.ty) {
            (Extern::Func(func), ExternType::Func(ty)) => {
                let FuncRef { code, context, .. } = *func.reference(self.store)?;
                let func = ImportedFunc {
                    host: None,
                    code,
                    context,
                };
                self.funcs.push((func, ty));
            }
            (Extern::Value(value), ExternType::Global(ty)) => {
                let global = Global::create(self.store, *ty, &value)?;
                self.remember(import, global.into());
                self.globals.push(global);
            }
            (Extern::Global(global), _) => self.globals.push(global),
            (Extern::Tag(tag), _) => self.tags.push(tag),
            (Extern::Table(table), _) => self.add_table(table)?,
            (Extern::SharedMemory(SharedMemory(memory)), _) => self.memories.push(memory),
            (memory, _) => self.add_memory(memory.try_into()?)?,
        }
        Ok(())
    }

    fn add_memory(&mut self, memory: Memory) -> Result<(), Trap> {
        let wanted = memory.0.pointer(self.store)?;
        let memories = self.store.memories.borrow();
        let found = memories.iter().rfind(|it| Arc::as_ptr(it) == wanted);
        (self.memories).push(found.expect("the store owns it").clone());
        Ok(())
    }

    fn add_table(&mut self, table: Table) -> Result<(), Trap> {
        let wanted = table.0.pointer(self.store)?;
        let tables = self.store.tables.borrow();
        let found = tables.iter().rfind(|it| Rc::as_ptr(it) == wanted);
        self.tables.push(found.expect("the store owns it").clone());
        Ok(())
    }
}
