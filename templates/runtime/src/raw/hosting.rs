//! What a host that stands in for an operating system needs: waits that notice an interruption,
//! and instances for new threads.

use std::any::Any;
use std::marker::PhantomData;
use std::time::{Duration, Instant};

use super::{Access, Borrowed, Keeper, Linked, data};
use crate::abi::ExternType;
use crate::abi::context::ImportedFunc;
use crate::instantiate::instantiate;
use crate::interrupt::Group;
use crate::store::{Handle, StoreData};
use crate::{AsStore, Error, Imports, MemoryMut, Shared, SharedMemory, Store, Trap, TrapKind};

/// Lets a host function that waits find out that its caller must stop.
#[derive(Clone, Copy, Default)]
pub struct Watch<'a>(Option<&'a StoreData>);

impl<'a> Watch<'a> {
    pub fn new(store: &'a impl AsStore) -> Self {
        Self::of(store.as_store())
    }

    fn of(store: &'a StoreData) -> Self {
        Self(Some(store))
    }

    /// Whether anything can interrupt or suspend the call, so that a wait must not simply block.
    pub fn is_armed(self) -> bool {
        #[cfg(feature = "async")]
        if self.can_suspend() {
            return true;
        }
        self.0.is_some_and(|store| store.interrupt.get().is_some())
    }

    /// Notes what the guest writes to its standard error, for a trap that may follow.
    pub fn overhear(self, bytes: &[u8]) {
        self.0
            .inspect(|store| crate::last_words::overhear(store, bytes));
    }

    pub fn check(self) -> Result<(), Trap> {
        let stops = |store: &StoreData| store.interrupt.get().is_some_and(|it| it.deliver(store));
        match self.0.is_some_and(stops) {
            true => Err(TrapKind::Interrupted.into()),
            false => Ok(()),
        }
    }

    /// Whether the call is `async`, so that it must wait through [`Self::wait_for`].
    #[cfg(feature = "async")]
    pub fn can_suspend(self) -> bool {
        (self.0).is_some_and(|store| store.fibers.suspendable().is_some())
    }

    /// Only if [`Self::can_suspend`]. The caller must hold nothing that is bound to its thread.
    #[cfg(feature = "async")]
    pub fn wait_for<F: Future + Send>(self, future: F) -> Result<F::Output, Trap> {
        crate::fiber::wait_for(self.0.expect("the call can be suspended"), || future)
    }

    /// Waits until `end`, unless the call is stopped first.
    #[inline]
    pub fn sleep(self, end: Instant) -> Result<(), Trap> {
        /// How late an interruption may be noticed.
        const GLANCE: Duration = Duration::from_millis(10);
        #[cfg(feature = "async")]
        if self.can_suspend() {
            return (self.wait_for(crate::interrupt::Sleep::until(end))?).map_err(Trap::host);
        }
        loop {
            self.check()?;
            match end.checked_duration_since(Instant::now()) {
                Some(left) if self.is_armed() => std::thread::sleep(left.min(GLANCE)),
                Some(left) => std::thread::sleep(left),
                None => return Ok(()),
            }
        }
    }
}

/// The host, the memory with the given index and the store's watch, all at once.
#[inline]
pub fn parts<A: Access>(
    access: &mut A,
    memory: Option<usize>,
) -> (&A::Host, Option<MemoryMut<'_, Shared>>, Watch<'_>) {
    let data = data(access);
    // SAFETY: the view borrows the store exclusively, and neither the host nor a watch can reach
    // a memory.
    let memory = memory.map(|index| unsafe { MemoryMut::new(&data.memories[index]) });
    (access.host(), memory, Watch::of(data.store()))
}

/// The instance's state of type `T`, the memory with the given index and its keeper, all at once.
#[inline]
pub fn extension_parts<T: Default + Send + 'static>(
    access: &mut impl Access,
    memory: Option<usize>,
) -> (&mut T, Option<MemoryMut<'_, Shared>>, &Keeper) {
    let data = data(access);
    // SAFETY: the results borrow the store exclusively, and none of them leads to another.
    let (states, memory) = unsafe {
        let memory = memory.map(|index| MemoryMut::new(&data.memories[index]));
        (&mut *data.extensions.get(), memory)
    };
    let place = states.iter().position(|it| it.is::<T>());
    let place = place.unwrap_or_else(|| add_state::<T>(states));
    let state = states[place].downcast_mut().expect("it has this type");
    (state, memory, data.keeper())
}

/// A hash map starts from a thread-local, which a frame that may change threads must not touch.
#[cold]
#[inline(never)]
fn add_state<T: Default + Send + 'static>(states: &mut Vec<Box<dyn Any + Send>>) -> usize {
    states.push(Box::<T>::default());
    states.len() - 1
}

/// The store's `Limits::memory_bytes`.
pub fn memory_limit(store: &impl AsStore) -> u64 {
    store.as_store().limits.memory_bytes
}

/// The same trap, with what the guest said about it as its message.
pub fn explained(trap: Trap, error: impl std::error::Error + Send + Sync + 'static) -> Trap {
    trap.with_error(Box::new(error))
}

/// Another instance of a module in a store of its own, with the same limits, host functions and
/// shared memories. It is interrupted when the first of its family is interrupted or dropped.
pub struct Sibling<H> {
    store: Store,
    instance: Linked<H>,
    group: Group,
}

impl<H: Send + 'static> Sibling<H> {
    /// Runs the module's start function, but not its constructors.
    pub fn new(of: &mut impl Access<Host = H>, host: H) -> Result<Self, Error> {
        let original = data(of);
        let module = original.module;
        let wanted = module.info.imports.iter();
        let memories = wanted.filter(|import| matches!(import.ty, ExternType::Memory(_)));
        let shared: Vec<_> = (memories.zip(&original.memories))
            .filter(|(_, memory)| memory.is_shared())
            .collect();
        if shared.is_empty() {
            return Err(Error::Unsupported(
                "a module needs to import a shared memory to have threads".into(),
            ));
        }
        let imports = shared.iter().fold(Imports::new(), |all, (import, memory)| {
            all.with(import.module, import.name, SharedMemory((*memory).clone()))
        });
        let host_fns = |index: usize| {
            let offset = module.layout.imported_func(index as u32);
            // SAFETY: the original's context has this field for each imported function.
            crate::sys::host_function(unsafe { original.field::<ImportedFunc>(offset).read() })
        };
        let mut store = Store::with_limits(original.store().limits);
        #[cfg(feature = "fuel")]
        store.as_store().pace.set(crate::fuel::Pace {
            fuel: Some(original.split_fuel()),
            ..Default::default()
        });
        #[cfg(feature = "async")]
        store.as_store().fibers.may_block.set(true);
        let group = Group::enlist(original.store(), store.as_store());
        let host = store.adopt(host).cast();
        // SAFETY: the store is new, and keeps both the host and the instance. The host functions
        // are those of an instance of the same module whose host is an `H` too.
        let instance = unsafe {
            let instance = instantiate(store.as_store(), module, host, &host_fns, &imports)?;
            Handle::new(store.as_store(), instance)
        };
        let instance = Linked {
            instance,
            _host: PhantomData,
        };
        Ok(Self {
            store,
            instance,
            group,
        })
    }

    pub fn borrow(&mut self) -> Borrowed<'_, H> {
        let borrowed = self.instance.borrow(&mut self.store);
        borrowed.expect("the instance was made in this store")
    }

    pub fn group(&self) -> Group {
        self.group.clone()
    }

    /// How much stack its guest may use.
    pub fn stack_bytes(&self) -> usize {
        self.store.as_store().limits.stack_bytes
    }
}
