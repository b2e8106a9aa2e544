//! An instance alone in a store of its own.

use std::cell::UnsafeCell;
use std::ptr::NonNull;
use std::rc::Rc;

use super::{Access, Deadline, InstancePointer, Module, Recipe, Settings, StoreData, data};
use crate::instance::InstanceData;
use crate::snapshot::{Copier, Snapshot};
use crate::{AsStore, Error, Imports, Limits, Store};

pub struct Owned<H> {
    /// It dangles until [`Self::fill`], before which only this module has the value.
    instance: NonNull<InstanceData>,
    store: Store,
    /// Never cloned. It is an `Rc` so that moving it leaves the instance's pointer valid.
    host: Rc<UnsafeCell<H>>,
    module: &'static Module,
    imports: Imports,
}

// SAFETY: a store is `Send`, and nothing outside this value shares the host.
unsafe impl<H: Send> Send for Owned<H> {}

// SAFETY: it is the only owner of its store.
unsafe impl<H> AsStore for Owned<H> {
    #[inline]
    fn as_store(&self) -> &StoreData {
        self.store.as_store()
    }
}

// SAFETY: the instance was made in this store with this host.
unsafe impl<H> Access for Owned<H> {
    type Host = H;

    #[inline]
    fn pointer(&self) -> InstancePointer {
        InstancePointer(self.instance)
    }
}

/// How an instance comes to be: with its module's initial state, or with a snapshot's.
pub(super) trait Making<H> {
    /// # Safety
    /// As for [`Recipe::make`].
    unsafe fn make(
        self,
        recipe: &Recipe<'_, H>,
        store: &mut Store,
        host: *mut H,
        imports: &Imports,
    ) -> Result<NonNull<InstanceData>, Error>;
}

pub(super) struct Anew;

impl<H> Making<H> for Anew {
    #[inline]
    unsafe fn make(
        self,
        recipe: &Recipe<'_, H>,
        store: &mut Store,
        host: *mut H,
        imports: &Imports,
    ) -> Result<NonNull<InstanceData>, Error> {
        // SAFETY: the caller's promise.
        unsafe { recipe.make(store, host, imports) }
    }
}

impl<H> Making<H> for &Snapshot {
    unsafe fn make(
        self,
        recipe: &Recipe<'_, H>,
        store: &mut Store,
        host: *mut H,
        imports: &Imports,
    ) -> Result<NonNull<InstanceData>, Error> {
        let (store, module) = (store.as_store(), recipe.module.load()?);
        // SAFETY: the caller's promise; `store` is borrowed exclusively.
        unsafe { self.instantiate(store, module, host.cast(), recipe.host_fns, imports) }
    }
}

impl Settings {
    #[inline]
    pub(super) fn vacancy<H>(self, module: &'static Module, host: H) -> Result<Owned<H>, Error> {
        let host = Rc::new(UnsafeCell::new(host));
        let mut store = Store::with_limits(self.limits.unwrap_or_default());
        #[cfg(feature = "fuel")]
        store.as_store().pace.set(self.pace);
        if let Some(deadline) = self.deadline {
            deadline.apply(&mut store)?;
        }
        Ok(Owned {
            instance: NonNull::dangling(),
            store,
            host,
            module,
            imports: self.imports,
        })
    }

    /// A deadline already holds while the module initialises itself.
    ///
    /// # Safety
    /// Each of the recipe's host functions must have its import's type and expect an `H`.
    pub unsafe fn own<H>(self, recipe: &Recipe<'_, H>, host: H) -> Result<Owned<H>, Error> {
        let mut owned = self.vacancy(recipe.module, host)?;
        // SAFETY: the caller's promise.
        unsafe { owned.fill(recipe, Anew) }.map(|()| owned)
    }

    /// # Safety
    /// As for [`Self::own`].
    pub unsafe fn own_from<H>(
        self,
        snapshot: &Snapshot,
        recipe: &Recipe<'_, H>,
        host: H,
    ) -> Result<Owned<H>, Error> {
        let mut owned = self.vacancy(recipe.module, host)?;
        // SAFETY: the caller's promise.
        unsafe { owned.fill(recipe, snapshot) }.map(|()| owned)
    }
}

impl<H> Owned<H> {
    /// # Safety
    /// As for [`Settings::own`].
    pub unsafe fn new(
        recipe: &Recipe<'_, H>,
        host: H,
        imports: Imports,
        limits: Limits,
        deadline: Option<Deadline>,
    ) -> Result<Self, Error> {
        let mut settings = Settings::default();
        (settings.imports, settings.limits, settings.deadline) = (imports, Some(limits), deadline);
        // SAFETY: the caller's promise.
        unsafe { settings.own(recipe, host) }
    }

    /// # Safety
    /// As for [`Settings::own`].
    #[inline]
    pub(super) unsafe fn fill(
        &mut self,
        recipe: &Recipe<'_, H>,
        how: impl Making<H>,
    ) -> Result<(), Error> {
        // SAFETY: the caller's promise; the host outlives the store.
        let made = unsafe { how.make(recipe, &mut self.store, self.host.get(), &self.imports) };
        made.map(|made| self.instance = made)
    }

    /// Starts over in a new store with the same host, imports, limits and interrupt handles.
    /// A request to interrupt does not carry over. After an error the instance is as it was.
    ///
    /// # Safety
    /// As for [`Settings::own`].
    pub unsafe fn reset(&mut self, recipe: &Recipe<'_, H>) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { self.start_over(self.next_store(), recipe, Anew) }
    }

    /// [`Self::reset`], to the state that `snapshot` holds.
    ///
    /// # Safety
    /// As for [`Settings::own`].
    pub unsafe fn restore(
        &mut self,
        snapshot: &Snapshot,
        recipe: &Recipe<'_, H>,
    ) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { self.start_over(self.next_store(), recipe, snapshot) }
    }

    #[inline]
    pub(super) fn next_store(&self) -> Store {
        let (old, store) = (self.as_store(), Store::with_limits(self.as_store().limits));
        #[cfg(feature = "fuel")]
        store.as_store().pace.set(old.pace.get());
        if let Some(interrupt) = old.interrupt.get() {
            interrupt.withdraw_request();
            interrupt.extend_to(store.as_store());
        }
        // The new store's calls may overwrite the old one's stack limits, and may then panic.
        old.stack_limit.set(0);
        old.last_entry.forget();
        store
    }

    /// # Safety
    /// As for [`Settings::own`].
    #[inline]
    unsafe fn start_over(
        &mut self,
        mut next: Store,
        recipe: &Recipe<'_, H>,
        how: impl Making<H>,
    ) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe {
            let made = self.make_in(&mut next, recipe, how)?;
            self.move_to(next, made);
        }
        Ok(())
    }

    /// # Safety
    /// As for [`Settings::own`].
    #[inline]
    pub(super) unsafe fn make_in(
        &mut self,
        next: &mut Store,
        recipe: &Recipe<'_, H>,
        how: impl Making<H>,
    ) -> Result<InstancePointer, Error> {
        assert!(
            std::ptr::eq(recipe.module, self.module),
            "an instance keeps its module"
        );
        // SAFETY: as in `fill`. The old instance cannot run meanwhile.
        unsafe { how.make(recipe, next, self.host.get(), &self.imports) }.map(InstancePointer)
    }

    /// # Safety
    /// [`Self::make_in`] must have made the instance in that store.
    #[inline]
    pub(super) unsafe fn move_to(&mut self, next: Store, made: InstancePointer) {
        #[cfg(feature = "fuel")]
        // SAFETY: `next` keeps it.
        unsafe { made.0.as_ref() }.fill_like(data(self));
        (self.instance, self.store) = (made.0, next);
        // The old instance's threads could make one until just now.
        if let Some(interrupt) = self.as_store().interrupt.get() {
            interrupt.withdraw_request();
        }
    }

    pub fn take_snapshot(&self, copiers: &'static [Copier]) -> Result<Snapshot, Error> {
        // SAFETY: the store is borrowed, and this is its only instance.
        unsafe { Snapshot::take(data(self), copiers) }
    }

    /// # Safety
    /// As for [`Settings::own`].
    pub unsafe fn try_clone(
        &self,
        copiers: &'static [Copier],
        recipe: &Recipe<'_, H>,
    ) -> Result<Self, Error>
    where
        H: Clone,
    {
        // SAFETY: as in `take_snapshot`.
        let snapshot = unsafe { Snapshot::take_for_cloning(data(self), copiers)? };
        let settings = Settings {
            imports: self.imports.clone(),
            limits: Some(self.as_store().limits),
            deadline: None,
            #[cfg(feature = "fuel")]
            pace: self.as_store().pace.get(),
        };
        // SAFETY: the caller's promise.
        let clone = unsafe { settings.own_from(&snapshot, recipe, self.host().clone())? };
        #[cfg(feature = "fuel")]
        data(&clone).fill_like(data(self));
        Ok(clone)
    }

    pub fn into_host(self) -> H {
        drop(self.store);
        Rc::into_inner(self.host)
            .expect("the host is never shared")
            .into_inner()
    }
}
