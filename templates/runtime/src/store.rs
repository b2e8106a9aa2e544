//! The owner of instances and of everything that they share.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use crate::abi::{FuncType, TypeId};
use crate::call::{Activation, Failure, LastEntry, Refused};
use crate::exception_heap::ExceptionHeap;
use crate::instance::InstanceData;
use crate::interrupt::Interrupter;
use crate::memory::LinearMemory;
use crate::module::{Code, Loaded};
use crate::stack::Stated;
use crate::table::TableData;
use crate::unwind::Thrower;
use crate::{Error, InterruptHandle, Limits, Trap, TrapKind, sys};

/// Holds instances that are linked to each other, and frees them together.
///
/// Handles such as [`Func`](crate::Func) and [`Memory`](crate::Memory) are only names for things
/// in a store, and each use checks that it is given the right one.
pub struct Store {
    data: ManuallyDrop<Rc<StoreData>>,
    /// Dropped after the instances, which point to its hosts.
    /// It is a [`Linking`], erased so that a program with only private stores does not link it.
    linking: Option<Box<dyn Any>>,
}

/// What a private store does without.
#[derive(Default)]
struct Linking {
    hosts: Vec<Rc<dyn Any + Send>>,
    types: BTreeMap<TypeId, &'static FuncType>,
}

// SAFETY: no `Rc` in a store is ever cloned out of it, its pointers lead only into itself, and
// its hosts are `Send`. A private store's owner answers for its own host.
unsafe impl Send for Store {}

impl Store {
    /// An empty store with the default [`Limits`].
    pub fn new() -> Self {
        Self::with_limits(Limits::new())
    }

    /// An empty store.
    pub fn with_limits(limits: Limits) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let id = StoreId(NEXT_ID.fetch_add(1, Ordering::Relaxed));
        let mut data = StoreData::default();
        (data.id, data.limits) = (id, limits);
        Self {
            data: ManuallyDrop::new(Rc::new(data)),
            linking: None,
        }
    }

    /// A handle with which another thread stops this store's guests. Only modules declared with
    /// `interruptible = true` are sure to notice.
    pub fn interrupt_handle(&self) -> InterruptHandle {
        self.data.interrupt_handle()
    }

    /// Stops the running call at `deadline`, and every later one until the deadline is changed.
    ///
    /// # Errors
    /// If the process's one timer thread cannot be started.
    pub fn set_deadline(&mut self, deadline: Option<Instant>) -> Result<(), Error> {
        self.interrupt_handle().set_deadline(deadline)
    }

    /// Keeps `host` until the store is dropped.
    pub(crate) fn adopt<H: Send + 'static>(&mut self, host: H) -> *mut H {
        let host = Rc::new(std::cell::UnsafeCell::new(host));
        let pointer = host.get();
        Linking::of(&mut self.linking).hosts.push(host);
        pointer
    }

    /// Prepares the store to run a module's code beside that of others.
    pub(crate) fn join(&mut self, module: &'static Loaded) -> Result<(), Error> {
        if self.data.has(module) {
            return Ok(());
        }
        // The compiler has checked each module alone, so the first one skips this.
        if let [first, others @ ..] = &self.data.modules.borrow()[..] {
            #[cfg(feature = "async")]
            require_same_kind(first, module)?;
            let types = &mut Linking::of(&mut self.linking).types;
            let unlisted = if others.is_empty() {
                &first.info.types[..]
            } else {
                &[]
            };
            for entry in unlisted.iter().chain(&module.info.types) {
                if **types.entry(entry.id).or_insert(&entry.ty) != entry.ty {
                    return Err(Error::Unsupported(format!(
                        "`{}` cannot join this store: its type {} has the id of another",
                        module.name, entry.ty
                    )));
                }
            }
        }
        self.data.add(module);
        Ok(())
    }
}

/// Any guest of a store may call any other, and only `async` ones are built to be suspended.
#[cfg(feature = "async")]
fn require_same_kind(first: &Loaded, module: &Loaded) -> Result<(), Error> {
    let key = if first.info.is_async != module.info.is_async {
        "async"
    } else if first.info.is_async && first.info.interruptible != module.info.interruptible {
        "interruptible"
    } else {
        return Ok(());
    };
    Err(Error::Unsupported(format!(
        "`{}` cannot join the store of `{}`: declare both with `{key} = true`, or neither",
        module.name, first.name
    )))
}

impl Linking {
    fn of(erased: &mut Option<Box<dyn Any>>) -> &mut Self {
        let linking = erased.get_or_insert_with(|| Box::<Self>::default());
        linking.downcast_mut().expect("nothing else is put there")
    }
}

/// Written out, because every crate that drops a store would get its own copy of derived code.
impl Drop for Store {
    #[inline(never)]
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        unsafe { ManuallyDrop::drop(&mut self.data) }
    }
}

impl Default for Store {
    fn default() -> Self {
        Self::new()
    }
}

impl std::fmt::Debug for Store {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Store")
            .field("id", &self.data.id.0)
            .finish_non_exhaustive()
    }
}

/// Gives access to a store: a [`Store`], an instance, or a host function's context.
///
/// # Safety
/// A shared borrow of the implementer must keep the store alive and its guests from running,
/// and an exclusive borrow must exclude every other use of the store.
pub unsafe trait AsStore {
    #[doc(hidden)]
    fn as_store(&self) -> &StoreData;
}

// SAFETY: a `Store` is the only owner of its data.
unsafe impl AsStore for Store {
    fn as_store(&self) -> &StoreData {
        &self.data
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct StoreId(u64);

/// Guests and host functions re-enter, so everything here is reached by shared reference.
/// Items sit in an `Rc` for a stable address that moving their list does not invalidate.
#[doc(hidden)]
#[derive(Default)]
pub struct StoreData {
    pub(crate) id: StoreId,
    pub(crate) limits: Limits,
    /// The innermost call from the host.
    pub(crate) activation: Cell<Option<NonNull<Activation>>>,
    /// What every context's `stack_limit` holds unless an interruption is pending.
    pub(crate) stack_limit: Cell<usize>,
    pub(crate) stack_slack: Cell<usize>,
    pub(crate) raises_signals: Cell<bool>,
    pub(crate) last_entry: LastEntry,
    pub(crate) segment: sys::Segment,
    #[cfg(feature = "async")]
    pub(crate) fibers: crate::fiber::Fibers,
    /// For the next instance, and for every call.
    #[cfg(feature = "fuel")]
    pub(crate) pace: Cell<crate::fuel::Pace>,
    pub(crate) failure: Cell<Option<Failure>>,
    pub(crate) interrupt: OnceCell<Interrupter>,
    /// How many requests to interrupt its calls have used up.
    pub(crate) requests_used: Cell<u64>,
    /// Whether an interruption has stopped an allocator halfway.
    pub(crate) is_torn: Cell<bool>,
    pub(crate) refused: Cell<Option<Refused>>,
    /// The end of what its guests have written to their standard error in this call.
    pub(crate) overheard: RefCell<Vec<u8>>,
    /// Set once there can be any.
    pub(crate) take_last_words: Cell<Option<crate::last_words::Take>>,
    /// The one that the store was last called on, which saves looking it up.
    pub(crate) stated_stack: RefCell<Option<Arc<Stated>>>,
    /// Set with the first tag.
    pub(crate) thrower: Cell<Option<Thrower>>,
    pub(crate) exceptions: RefCell<ExceptionHeap>,
    /// Changes only while no guest runs.
    modules: RefCell<Vec<&'static Loaded>>,
    pub(crate) instances: RefCell<Vec<Rc<InstanceData>>>,
    pub(crate) memories: RefCell<Vec<Arc<LinearMemory>>>,
    pub(crate) tables: RefCell<Vec<Rc<TableData>>>,
    /// Tags and the host's globals, which only have to stay alive.
    pub(crate) kept: RefCell<Vec<Rc<dyn Any>>>,
}

impl StoreData {
    pub(crate) fn code_at(&self, address: usize) -> Option<Code> {
        self.modules
            .borrow()
            .iter()
            .find_map(|module| module.code_at(address))
    }

    /// Prepares the store to run its first module, or one that [`Store::join`] has let in.
    pub(crate) fn admit(&self, module: &'static Loaded) {
        if !self.has(module) {
            assert!(
                self.modules.borrow().is_empty(),
                "a second module must join"
            );
            self.add(module);
        }
    }

    fn has(&self, module: &Loaded) -> bool {
        (self.modules.borrow().iter()).any(|known| std::ptr::eq(*known, module))
    }

    fn add(&self, module: &'static Loaded) {
        if let Some(take) = module.services.take_last_words {
            self.take_last_words.set(Some(take));
        }
        self.modules.borrow_mut().push(module);
        self.last_entry.forget();
        self.stack_slack
            .set(self.stack_slack.get().max(module.variant.stack_slack));
        if module.info.guarded && !self.raises_signals.replace(true) {
            sys::reinstall_handlers();
        }
    }

    pub(crate) fn write_stack_limits(&self, limit: usize) {
        for instance in self.instances.borrow().iter() {
            instance.stack_limit().store(limit, Ordering::Relaxed);
        }
    }

    pub(crate) fn interrupt_handle(&self) -> InterruptHandle {
        (self.interrupt.get_or_init(|| Interrupter::new(self))).handle()
    }
}

impl Drop for StoreData {
    fn drop(&mut self) {
        if let Some(interrupt) = self.interrupt.get() {
            interrupt.retire(self);
        }
    }
}

/// The address of something that lives as long as the store with this id.
pub(crate) struct Handle<T> {
    store: StoreId,
    target: *const T,
}

// SAFETY: the pointer is followed only by whoever holds the store.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for Handle<T> {}

impl<T> Handle<T> {
    /// # Safety
    /// `target` must stay valid until `store` is dropped.
    pub unsafe fn new(store: &StoreData, target: *const T) -> Self {
        Self {
            store: store.id,
            target,
        }
    }

    pub fn pointer(self, store: &StoreData) -> Result<*const T, Trap> {
        if self.store == store.id {
            Ok(self.target)
        } else {
            Err(TrapKind::ForeignHandle.into())
        }
    }

    pub fn get(self, store: &StoreData) -> Result<&T, Trap> {
        // SAFETY: ids are never reused, so this is the store that keeps the target valid.
        self.pointer(store).map(|target| unsafe { &*target })
    }
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T> PartialEq for Handle<T> {
    fn eq(&self, other: &Self) -> bool {
        (self.store, self.target) == (other.store, other.target)
    }
}

impl<T> Eq for Handle<T> {}

impl<T> std::fmt::Debug for Handle<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:p} in store {}", self.target, self.store.0)
    }
}
