//! Links a module, lays out its context and initialises it, in the specification's order.

mod items;
mod parts;

pub(crate) use self::items::{LinkItem, link_item};
use self::parts::Parts;
use std::ptr::null_mut;
use std::rc::Rc;
use std::sync::atomic::AtomicUsize;

use crate::abi::context::{
    BUILTINS, Builtins, FuncRef, HostFn, INSTANCE, ImportedFunc, STACK_LIMIT,
};
use crate::abi::{FuncType, TrapCode};
use crate::exception::TagData;
use crate::instance::InstanceData;
use crate::memory::Image;
use crate::module::Loaded;
use crate::store::StoreData;
use crate::table::TableData;
use crate::{Error, Imports, Trap, TrapKind, call, sys};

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
    // SAFETY: the caller's promise.
    let (instance, first_memory_is_new) =
        unsafe { assemble(store, module, host, host_fns, imports)? };
    copy_segments(&instance, first_memory_is_new).map_err(|code| Trap::from(TrapKind::of(code)))?;
    if let Some(start) = module.info.start {
        // SAFETY: a start function takes and returns nothing, and the caller lends the store.
        unsafe { call::enter(store, &*instance.reference(start), null_mut())? };
    }
    Ok(Rc::as_ptr(&instance))
}

/// An instance that has had no segment copied and no code run, and whether its first memory is new.
///
/// # Safety
/// As for [`instantiate`].
#[inline]
pub(crate) unsafe fn assemble(
    store: &StoreData,
    module: &'static Loaded,
    host: *mut (),
    host_fns: HostFns<'_>,
    imports: &Imports,
) -> Result<(Rc<InstanceData>, bool), Error> {
    store.admit(module);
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
    #[cfg(feature = "fuel")]
    instance.fill_first_time(store.pace.get());
    #[cfg(feature = "async")]
    if module.info.is_async {
        crate::fiber::admit(&instance)?;
    }
    Ok((instance, parts.first_memory_is_new))
}

fn write_context(instance: &Rc<InstanceData>, funcs: &[(ImportedFunc, &FuncType)]) {
    let (store, module) = (instance.store(), instance.module);
    let layout = &module.layout;
    // SAFETY: the layout was made for these index spaces, and the context has its size.
    unsafe {
        instance
            .field::<*const Builtins>(BUILTINS)
            .write(sys::builtins());
        instance
            .field::<*const InstanceData>(INSTANCE)
            .write(Rc::as_ptr(instance));
        instance
            .field::<AtomicUsize>(STACK_LIMIT)
            .write(store.stack_limit.get().into());
        instance
            .field::<usize>(layout.counters)
            .write(module.counters);
        instance.segment_link.write(sys::Segment::link());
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
        let (signatures, types) = (module.signatures, &module.info.types[..]);
        for ((ty, code), index) in references.zip(0..) {
            let signature = signatures[*ty as usize]
                .as_ref()
                .expect("a reference has an entry");
            instance.reference(index).write(FuncRef {
                code: *code,
                context: instance.context,
                type_id: types[*ty as usize].id.bits,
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
    let image = first_memory_is_new.then(|| Image::of(module.info, &instance.memories[0]));
    // SAFETY: the memory is new, so nothing refers to its bytes.
    let mapped = image
        .flatten()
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
