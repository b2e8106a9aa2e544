//! What generated crates are built from. No promise is made about anything here.
//!
//! A glob import of a binding brings the macros in too, so a new one starts with two underscores.

mod allocator;
pub mod c;
mod copying;
mod heap;
mod hosting;
mod owned;
mod resource;
mod slots;
#[cfg(feature = "async")]
mod suspending;
mod typed;
mod words;

use std::marker::PhantomData;
use std::ptr::NonNull;

pub use self::allocator::in_allocator;
pub use self::copying::Owner;
pub use self::heap::{Heap, Word};
pub use self::hosting::{Sibling, Watch, explained, extension_parts, memory_limit, parts};
pub use self::owned::Owned;
pub(crate) use self::resource::Birth;
pub use self::resource::{Cleanup, Handle, Keeper, Resource};
pub use self::slots::{Slots, host_call};
#[cfg(feature = "async")]
pub use self::suspending::{Lent, by_default, job, suspending_host_call};
pub use self::typed::{Settings, Typed, call_each, missing_import};
pub use self::words::{Intent, call_words, locate, table_limit, without_host};
pub use crate::abi::Cpu;
pub use crate::abi::code::Library;
pub use crate::abi::context::{HostFn, Slot};
pub use crate::abi::info::Item;
pub use crate::instantiate::HostFns;
pub use crate::interrupt::{Deadline, Group, Interruptible};
pub use crate::module::Module;
pub use crate::services::Services;
pub use crate::snapshot::{Copier, copy_state};
pub use crate::store::StoreData;

use crate::instance::InstanceData;
use crate::instantiate::instantiate;
use crate::{
    AsStore, Error, Extern, Imports, InterruptHandle, MemoryMut, MemoryRef, Shared, Store, Trap,
    call, store,
};

/// An instance whose host is an `H`, with exclusive use of its store for `'a`.
pub struct Borrowed<'a, H> {
    instance: NonNull<InstanceData>,
    _borrow: PhantomData<(&'a mut Store, *mut H)>,
}

// SAFETY: only an exclusive borrow of the store, or a guest's call to the host, makes one.
unsafe impl<H> AsStore for Borrowed<'_, H> {
    #[inline]
    fn as_store(&self) -> &StoreData {
        self.data().store()
    }
}

/// What an [`Owned`] and a [`Borrowed`] instance have in common.
///
/// # Safety
/// As for [`AsStore`]; and `pointer` must give a live instance of that store with such a host.
pub unsafe trait Access: AsStore + Sized {
    type Host;

    fn pointer(&self) -> InstancePointer;

    #[inline]
    fn borrow(&mut self) -> Borrowed<'_, Self::Host> {
        Borrowed {
            instance: self.pointer().0,
            _borrow: PhantomData,
        }
    }

    #[inline]
    fn host(&self) -> &Self::Host {
        // SAFETY: the host is only ever reached through a borrow of the store, such as this one.
        unsafe { &*data(self).host.cast() }
    }

    #[inline]
    fn host_mut(&mut self) -> &mut Self::Host {
        // SAFETY: as in `host`, and the borrow is exclusive.
        unsafe { &mut *data(self).host.cast() }
    }

    /// The state of a family of built-in imports, which starts anew with each instance.
    fn extension<T: Default + Send + 'static>(&mut self) -> &mut T {
        extension_parts(self, None).0
    }

    /// The host together with a memory, for moving bytes between them.
    #[inline]
    fn host_and_memory(&mut self, index: usize) -> (&mut Self::Host, MemoryMut<'_, Shared>) {
        let data = data(self);
        // SAFETY: as in `host_mut`; the view borrows the store for as long, and a memory does
        // not overlap the host.
        unsafe {
            (
                &mut *data.host.cast(),
                MemoryMut::new(&data.memories[index]),
            )
        }
    }

    /// A memory by its index. `unshared` on the view gives slices.
    #[inline]
    fn memory(&self, index: usize) -> MemoryRef<'_, Shared> {
        // SAFETY: the view borrows the store.
        unsafe { MemoryRef::new(&data(self).memories[index]) }
    }

    #[inline]
    fn memory_mut(&mut self, index: usize) -> MemoryMut<'_, Shared> {
        self.host_and_memory(index).1
    }

    /// An imported or exported table, memory, global or tag by its index.
    fn item(&self, item: Item) -> Extern {
        assert!(
            !matches!(item, Item::Func(_)),
            "functions are reached as exports"
        );
        data(self).item(item)
    }

    /// An export by its position in the interface.
    fn export_at(&self, position: usize) -> Extern {
        data(self).item(data(self).module.info.exports[position].item)
    }

    fn export(&self, name: &str) -> Option<Extern> {
        let position = data(self)
            .module
            .info
            .exports
            .iter()
            .position(|export| export.name == name);
        position.map(|position| self.export_at(position))
    }

    fn export_names(&self) -> impl Iterator<Item = &'static str> {
        data(self)
            .module
            .info
            .exports
            .iter()
            .map(|export| export.name)
    }

    fn interrupt_handle(&self) -> InterruptHandle {
        self.as_store().interrupt_handle()
    }

    #[cfg(feature = "fuel")]
    fn fuel(&self) -> u64 {
        data(self).fuel()
    }

    #[cfg(feature = "fuel")]
    fn set_fuel(&mut self, fuel: u64) {
        data(self).set_fuel(fuel);
    }

    /// Calls the export at `position` in the interface.
    ///
    /// # Safety
    /// It must be a function with at most `N` parameters and at most `N` results. `params` must
    /// set every parameter, and `results` get only results, each with its type.
    #[inline]
    unsafe fn call<const N: usize, R>(
        &mut self,
        position: usize,
        params: impl FnOnce(&mut Slots<'_>) -> Result<(), Trap>,
        results: impl FnOnce(&Slots<'_>) -> R,
    ) -> Result<R, Trap> {
        let (data, mut room) = (data(self), [Slot::uninit(); N]);
        // SAFETY: the caller vouches for the export and its types, and lends the store.
        unsafe {
            let callable = data.exported.get_unchecked(position).unwrap_unchecked();
            let mut slots = Slots::new(data.store(), room.as_mut_ptr());
            params(&mut slots)?;
            slots.check(|| &data.export_type(position).params)?;
            call::enter_code(data.store(), callable, data.context, slots.start())?;
            Ok(results(&slots))
        }
    }
}

#[derive(Clone, Copy)]
pub struct InstancePointer(NonNull<InstanceData>);

// SAFETY: it is followed only by whoever holds the store.
unsafe impl Send for InstancePointer {}

#[inline]
pub(crate) fn data(access: &impl Access) -> &InstanceData {
    // SAFETY: `Access` promises a live instance.
    unsafe { access.pointer().0.as_ref() }
}

impl<H> Borrowed<'_, H> {
    /// # Safety
    /// The instance's host must be an `H`, and its guest be waiting for the host.
    pub(crate) unsafe fn of(instance: &InstanceData) -> Self {
        Self {
            instance: instance.into(),
            _borrow: PhantomData,
        }
    }

    #[inline]
    fn data(&self) -> &InstanceData {
        data(self)
    }
}

// SAFETY: every way to make one names a live instance and its host's type.
unsafe impl<H> Access for Borrowed<'_, H> {
    type Host = H;

    #[inline]
    fn pointer(&self) -> InstancePointer {
        InstancePointer(self.instance)
    }
}

/// What a binding knows about its module.
pub struct Recipe<'a, H> {
    pub module: &'static Module,
    pub host_fns: HostFns<'a>,
    /// Runs after the start function, to call the module's constructors.
    pub initialize: fn(&mut Borrowed<'_, H>) -> Result<(), Trap>,
}

impl<H> Recipe<'_, H> {
    /// # Safety
    /// As for [`instantiate`], with `host` an `H`.
    unsafe fn make(
        &self,
        store: &mut Store,
        host: *mut H,
        imports: &Imports,
    ) -> Result<NonNull<InstanceData>, Error> {
        // SAFETY: the caller's promise; `store` is borrowed exclusively.
        let instance = unsafe {
            instantiate(
                store.as_store(),
                self.module.load()?,
                host.cast(),
                self.host_fns,
                imports,
            )?
        };
        let instance = NonNull::new(instance.cast_mut()).expect("instances have addresses");
        (self.initialize)(&mut Borrowed {
            instance,
            _borrow: PhantomData,
        })?;
        Ok(instance)
    }
}

/// The handle of an instance in an explicit store.
pub struct Linked<H> {
    instance: store::Handle<InstanceData>,
    _host: PhantomData<fn(H) -> H>,
}

impl<H> Clone for Linked<H> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<H> Copy for Linked<H> {}

impl<H: Send + 'static> Linked<H> {
    /// # Safety
    /// As for [`Settings::own`].
    pub unsafe fn new(
        recipe: &Recipe<'_, H>,
        store: &mut Store,
        host: H,
        imports: &Imports,
    ) -> Result<Self, Error> {
        store.join(recipe.module.load()?)?;
        let host = store.adopt(host);
        // SAFETY: the caller's promise; the store keeps both the host and the instance.
        let instance = unsafe {
            let instance = recipe.make(store, host, imports)?;
            store::Handle::new(store.as_store(), instance.as_ptr())
        };
        Ok(Self {
            instance,
            _host: PhantomData,
        })
    }

    pub fn borrow(self, store: &mut impl AsStore) -> Result<Borrowed<'_, H>, Trap> {
        Ok(Borrowed {
            instance: self.instance.get(store.as_store())?.into(),
            _borrow: PhantomData,
        })
    }
}
