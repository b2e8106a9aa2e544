//! What keeps each generated method to a line or two.

use super::{Access, Borrowed, Deadline, Item, Linked, Recipe, data};
use crate::func::MAX_VALUES;
use crate::{
    Error, Extern, Global, Imports, Limits, MemoryMut, MemoryRef, Store, Table, TableMut, TableRef,
    Tag, Trap, Val, Value, Values,
};

const FITS: &str = "a binding knows its module's types";

/// Reaches an instance's items by index. Each panics if the item has another kind or type.
pub trait Typed: Access {
    /// Calls the export at `position` in the interface.
    ///
    /// # Safety
    /// It must be a function from `P` to `R`.
    #[inline]
    unsafe fn call_values<P: Values, R: Values>(
        &mut self,
        position: usize,
        params: P,
    ) -> Result<R, Trap> {
        // SAFETY: the caller's promise, and no `Values` needs more room.
        unsafe {
            self.call::<MAX_VALUES, R>(position, |slots| params.set(slots), |slots| R::get(slots))
        }
    }

    fn exports(&self) -> Vec<(&'static str, Extern)> {
        let names = self.export_names().enumerate();
        names
            .map(|(position, name)| (name, self.export_at(position)))
            .collect()
    }

    fn handle<T: TryFrom<Extern, Error = Trap>>(&self, item: Item) -> T {
        self.item(item).try_into().expect(FITS)
    }

    #[inline]
    fn unshared(&self, index: usize) -> MemoryRef<'_> {
        self.memory(index).unshared().expect(FITS)
    }

    #[inline]
    fn unshared_mut(&mut self, index: usize) -> MemoryMut<'_> {
        self.host_and_unshared(index).1
    }

    #[inline]
    fn host_and_unshared(&mut self, index: usize) -> (&mut Self::Host, MemoryMut<'_>) {
        let (host, memory) = self.host_and_memory(index);
        (host, memory.unshared().expect(FITS))
    }

    fn table(&self, index: u32) -> TableRef<'_> {
        self.handle::<Table>(Item::Table(index))
            .view(self)
            .expect(FITS)
    }

    fn table_mut(&mut self, index: u32) -> TableMut<'_> {
        self.handle::<Table>(Item::Table(index))
            .view_mut(self)
            .expect(FITS)
    }

    fn tag(&self, index: u32) -> Tag {
        self.handle(Item::Tag(index))
    }

    fn global<T: Value>(&self, index: u32) -> T {
        global(self, index)
            .get(self)
            .and_then(T::try_from)
            .expect(FITS)
    }

    fn set_global(&mut self, index: u32, value: impl Into<Val>) -> Result<(), Trap> {
        global(self, index).set(self, value)
    }

    fn set_number(&mut self, index: u32, value: impl Into<Val>) {
        self.set_global(index, value).expect(FITS);
    }
}

impl<A: Access> Typed for A {}

pub(super) fn global(instance: &impl Access, index: u32) -> Global {
    data(instance).globals[index as usize]
}

/// Calls the exports at these positions, which take and return nothing.
pub fn call_each<H>(instance: &mut Borrowed<'_, H>, positions: &[usize]) -> Result<(), Trap> {
    positions.iter().try_for_each(|position| {
        crate::Func::try_from(instance.export_at(*position))?.call(instance, ())
    })
}

#[cold]
pub fn missing_import(title: &str) -> Trap {
    Trap::host(format!(
        "the module called the import {title}, which the host does not implement"
    ))
}

/// What a binding's builder collects.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub imports: Imports,
    pub limits: Option<Limits>,
    pub deadline: Option<Deadline>,
    #[cfg(feature = "fuel")]
    pub pace: crate::fuel::Pace,
}

impl Settings {
    /// # Safety
    /// As for [`Self::own`].
    pub unsafe fn link<H: Send + 'static>(
        self,
        recipe: &Recipe<'_, H>,
        host: H,
        store: &mut Store,
    ) -> Result<Linked<H>, Error> {
        // Ignoring them would leave a guest unbounded that its host believes bounded.
        if self.limits.is_some() || self.deadline.is_some() {
            return Err(Error::Unsupported(
                "an instance in a store has the store's limits and deadline; \
                 use `Store::with_limits` and `Store::set_deadline`"
                    .into(),
            ));
        }
        #[cfg(feature = "fuel")]
        {
            let (mut pace, known) = (self.pace, &crate::AsStore::as_store(store).pace);
            pace.yield_interval = pace.yield_interval.or(known.get().yield_interval);
            known.set(pace);
        }
        // SAFETY: the caller's promise.
        unsafe { Linked::new(recipe, store, host, &self.imports) }
    }
}

/// Defines a function that gives the [`HostFn`](super::HostFn) of each listed import.
///
/// A row is the import's number, the Rust function, and the slots of its parameters and results.
/// Whoever puts the function in a [`Recipe`] vouches that each row has its import's type.
#[doc(hidden)]
#[macro_export]
macro_rules! host_fns {
    (
        pub fn $name:ident<$host:ident: $bound:ident>($wrap:path) by $call:ident;
        $($import:literal => $function:expr, [$($param:tt)*] -> $results:tt;)*
    ) => {
        pub fn $name<$host: $bound>(import: usize) -> Option<$crate::raw::HostFn> {
            match import {
                $($import => {
                    unsafe extern "C" fn entry<$host: $bound>(
                        instance: *const (),
                        slots: *mut $crate::raw::Slot,
                        import: u32,
                    ) -> u32 {
                        // SAFETY: the recipe vouches for the host's type and for the function's.
                        unsafe {
                            $crate::raw::$call::<$host>(instance, slots, import, |raw, _slots| {
                                let results = $function(&mut $wrap(raw), $(_slots.get($param)),*)?;
                                $crate::host_fns!(@set _slots results $results)
                            })
                        }
                    }
                    Some(entry::<$host>)
                })*
                _ => None,
            }
        }
    };
    (@set $slots:ident $results:ident []) => { Ok($results) };
    (@set $slots:ident $results:ident [0]) => { $slots.set(0, $results) };
    (@set $slots:ident $results:ident [$($at:tt)*]) => {{
        $($slots.set($at, $results.$at)?;)*
        Ok(())
    }};
}
