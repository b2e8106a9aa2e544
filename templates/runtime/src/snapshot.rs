//! The state of an instance between two calls, kept so that instances can start from it.

use std::any::Any;
use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::{Arc, Mutex};

use crate::abi::context::FuncRef;
use crate::abi::{RefType, ValType};
use crate::global::{read_bits, write_bits};
use crate::hint::Hint;
use crate::instance::InstanceData;
use crate::instantiate::{HostFns, assemble};
use crate::memory::{FrozenMemory, LinearMemory};
use crate::module::Loaded;
use crate::raw::{Birth, Keeper};
use crate::store::StoreData;
use crate::sys::lock;
use crate::value::top;
use crate::{Error, Global, Imports};

/// The memories, tables and globals that an instance had at one moment.
///
/// Any instance of the same module can be restored to it or built from it, on any thread. Clones
/// share it. It holds nothing of the host's, and so no open files.
#[derive(Clone)]
pub struct Snapshot(Arc<Contents>);

struct Contents {
    module: &'static Loaded,
    memories: Vec<Arc<FrozenMemory>>,
    /// Here and in `globals`, a function is its distance below the context.
    tables: Vec<Vec<u64>>,
    globals: Vec<u128>,
    dropped_data: Vec<bool>,
    dropped_elements: Vec<bool>,
    states: Mutex<Vec<State>>,
    copiers: &'static [Copier],
    handles: Vec<Birth>,
}

/// What a crate of built-in imports keeps for an instance.
type State = Box<dyn Any + Send>;

/// Copies the states of one such crate. A binding names these only where it takes a snapshot, so
/// that other programs do not link them.
pub type Copier = fn(&dyn Any) -> Option<State>;

/// The [`Copier`] of one type.
pub fn copy_state<T: Clone + Send + 'static>(state: &dyn Any) -> Option<State> {
    Some(Box::new(state.downcast_ref::<T>()?.clone()))
}

/// The memories of an instance's latest clone, which the next shares if they still hold.
struct Cloned(Vec<Arc<FrozenMemory>>);

fn copy_all(states: &[State], copiers: &[Copier]) -> Result<Vec<State>, Error> {
    let copy = |state: &State| copiers.iter().find_map(|copier| copier(&**state));
    let copies = states.iter().filter(|it| !it.is::<Cloned>()).map(copy);
    (copies.collect::<Option<_>>()).ok_or_else(|| refusal("the state of its built-in imports"))
}

fn refusal(what: &str) -> Error {
    Error::Unsupported(format!("a snapshot of the instance cannot hold {what}"))
}

impl Snapshot {
    /// # Safety
    /// The instance must be alone in its store, which must be borrowed.
    pub(crate) unsafe fn take(
        instance: &InstanceData,
        copiers: &'static [Copier],
    ) -> Result<Self, Error> {
        // SAFETY: only an exclusive borrow of the store lends a state out.
        let states = unsafe { &*instance.extensions.get() };
        let cloned = states.iter().find_map(|it| it.downcast_ref::<Cloned>());
        let freeze = |(index, memory): (usize, &Arc<LinearMemory>)| {
            if memory.is_shared() {
                return Err(refusal(
                    "a shared memory, which other threads may be changing",
                ));
            }
            // SAFETY: nothing changes an unshared memory while its store is borrowed.
            let bytes = unsafe { std::slice::from_raw_parts(memory.base, memory.len()) };
            match cloned.map(|it| &it.0[index]).filter(|it| it.equals(bytes)) {
                Some(same) => Ok(same.clone()),
                None => FrozenMemory::new(bytes).map(Arc::new),
            }
        };
        let tables = instance.tables.iter().map(|table| {
            let (ty, entries) = (ValType::Ref(table.ty().element), table.entries.borrow());
            let entry = |it: &u64| Ok(detach(instance, ty, (*it).into())? as u64);
            entries.iter().map(entry).collect::<Result<_, Error>>()
        });
        let globals = instance.globals.iter().map(|it| value_of(instance, *it));
        let memories = instance.memories.iter().enumerate().map(freeze);
        Ok(Self(Arc::new(Contents {
            module: instance.module,
            tables: tables.collect::<Result<_, _>>()?,
            globals: globals.collect::<Result<_, _>>()?,
            memories: memories.collect::<Result<_, _>>()?,
            dropped_data: instance.dropped_data.iter().map(Cell::get).collect(),
            dropped_elements: instance.dropped_elements.iter().map(Cell::get).collect(),
            states: copy_all(states, copiers)?.into(),
            copiers,
            handles: instance.keeper.get().map_or(Vec::new(), Keeper::legacy),
        })))
    }

    /// # Safety
    /// As for [`Self::take`].
    pub(crate) unsafe fn take_for_cloning(
        instance: &InstanceData,
        copiers: &'static [Copier],
    ) -> Result<Self, Error> {
        // SAFETY: the caller's promise. Only an exclusive borrow of the store lends a state out,
        // and no other thread can share this borrow.
        let (snapshot, states) = unsafe {
            (
                Self::take(instance, copiers)?,
                &mut *instance.extensions.get(),
            )
        };
        states.retain(|it| !it.is::<Cloned>());
        states.push(Box::new(Cloned(snapshot.0.memories.clone())));
        Ok(snapshot)
    }

    /// Runs none of the module's code.
    ///
    /// # Safety
    /// As for [`instantiate`](crate::instantiate::instantiate), in a store that is new and that is
    /// dropped if this fails.
    pub(crate) unsafe fn instantiate(
        &self,
        store: &StoreData,
        module: &'static Loaded,
        host: *mut (),
        host_fns: HostFns<'_>,
        imports: &Imports,
    ) -> Result<NonNull<InstanceData>, Error> {
        let saved = &*self.0;
        let unfit = |why: String| Error::Unsupported(format!("cannot restore the snapshot: {why}"));
        if !std::ptr::eq(saved.module, module) {
            let (its, ours) = (saved.module.name, module.name);
            return Err(unfit(format!("it is of `{its}`, and not of `{ours}`")));
        }
        // SAFETY: the caller's promise.
        let (instance, _) = unsafe { assemble(store, module, host, host_fns, imports)? };
        for (memory, frozen) in instance.memories.iter().zip(&saved.memories) {
            // SAFETY: it is as unshared as the snapshot's, and so has been made for this instance.
            unsafe { frozen.thaw_into(memory)? };
        }
        for (table, entries) in instance.tables.iter().zip(&saved.tables) {
            let (ty, missing) = (table.ty(), entries.len() as u64 - table.ty().minimum);
            table.grow(missing, 0).map_err(|refusal| {
                Error::Allocation(format!(
                    "cannot restore the snapshot: {}",
                    Hint::Table(refusal)
                ))
            })?;
            for (entry, bits) in table.entries.borrow_mut().iter_mut().zip(entries) {
                *entry = attach(&instance, ValType::Ref(ty.element), (*bits).into()) as u64;
            }
        }
        for (global, bits) in instance.globals.iter().zip(&saved.globals) {
            let ty = global.ty();
            if ty.mutable {
                let bits = attach(&instance, ty.content, *bits);
                // SAFETY: the same global of the same module had this value.
                unsafe { write_bits(global.storage(store)?, ty.content, bits) };
            } else if value_of(&instance, *global)? != *bits {
                return Err(unfit(
                    "its instance imported a constant with another value".into(),
                ));
            }
        }
        let flags = (instance.dropped_data.iter().zip(&saved.dropped_data)).chain(
            instance
                .dropped_elements
                .iter()
                .zip(&saved.dropped_elements),
        );
        flags.for_each(|(flag, was_set)| flag.set(*was_set));
        // SAFETY: nothing has had the chance to borrow a state.
        unsafe { *instance.extensions.get() = copy_all(&lock(&saved.states), saved.copiers)? };
        if !saved.handles.is_empty() {
            (instance.keeper).get_or_init(|| Keeper::inheriting(store.id, saved.handles.clone()));
        }
        Ok(NonNull::from(&*instance))
    }
}

fn value_of(instance: &InstanceData, global: Global) -> Result<u128, Error> {
    let (storage, ty) = (global.storage(instance.store())?, global.ty().content);
    // SAFETY: this is that global's storage.
    detach(instance, ty, unsafe { read_bits(storage, ty) })
}

/// The form of a value that holds for any instance of the module.
fn detach(instance: &InstanceData, ty: ValType, bits: u128) -> Result<u128, Error> {
    match top(ty) {
        _ if bits == 0 => Ok(0),
        ValType::Ref(RefType::EXN) => Err(refusal("an exception in a global or a table")),
        ValType::Ref(RefType::FUNC) => {
            let own = instance.module.info.references.len() * size_of::<FuncRef>();
            match (bits as usize).wrapping_sub(instance.reference(0).addr()) < own {
                true => Ok((instance.context.addr() - bits as usize) as u128),
                false => Err(refusal("a function that is not the module's own")),
            }
        }
        _ => Ok(bits),
    }
}

#[inline]
fn attach(instance: &InstanceData, ty: ValType, bits: u128) -> u128 {
    match top(ty) == ValType::Ref(RefType::FUNC) && bits != 0 {
        true => (instance.context.wrapping_sub(bits as usize)).expose_provenance() as u128,
        false => bits,
    }
}

impl std::fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = f.debug_struct("Snapshot");
        fields.field("module", &self.0.module.name);
        fields.finish_non_exhaustive()
    }
}
