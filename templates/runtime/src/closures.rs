//! Rust closures that a guest calls through function pointers.
//!
//! A closure's pointer is a number beyond every table, which `call_indirect` hands to the runtime.
//! So no guest can copy or overwrite an entry, and the number means nothing once it is withdrawn.
//! A guest may guess a live one, and then calls it with its own type or traps.

use std::cell::{RefCell, RefMut};
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::ops::Range;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::abi::FuncType;
use crate::abi::context::{FIRST_CLOSURE, Slot};
use crate::func::List;
use crate::instance::InstanceData;
use crate::raw::c::{FunctionPointer, Scalars};
use crate::raw::{Access, Borrowed, Slots, data};
use crate::{Trap, TrapKind, call};

/// C libraries use small negative numbers as special function pointers.
const POINTERS: Range<u64> = FIRST_CLOSURE as u64..0xffff_0000;

/// Is given the instance, the type that the guest calls it with, and slots that fit that type.
type Closure<'a> = dyn Fn(&InstanceData, &FuncType, &mut Slots<'_>) -> Result<(), Trap> + 'a;

/// An instance's closures. The map is never borrowed while one runs or is dropped.
#[derive(Default)]
struct Registry(RefCell<BTreeMap<u32, Rc<Closure<'static>>>>);

/// Hides the [`Registry`] from a program that has no closures, which then does not link it.
pub(crate) trait Dispatch {
    fn registry(&self) -> &RefCell<BTreeMap<u32, Rc<Closure<'static>>>>;

    fn find(&self, pointer: u64) -> Option<Rc<Closure<'static>>> {
        let pointer = pointer.try_into().ok()?;
        self.registry().borrow().get(&pointer).cloned()
    }
}

impl Dispatch for Registry {
    fn registry(&self) -> &RefCell<BTreeMap<u32, Rc<Closure<'static>>>> {
        &self.0
    }
}

/// [`Builtin::Closure`](crate::abi::context::Builtin::Closure).
pub(crate) unsafe extern "C" fn enter(
    instance: &InstanceData,
    slots: *mut Slot,
    position: usize,
    pointer: u64,
) -> u64 {
    let status = call::leave(instance.store(), || {
        #[cfg(feature = "async")]
        let _fiber = crate::fiber::Taken::from(instance.store());
        let closure = instance.closures.get().and_then(|it| it.find(pointer));
        let closure = closure.ok_or(TrapKind::UnknownClosure)?;
        let ty = &instance.module.info.types[position].ty;
        closure(instance, ty, &mut Slots::new(instance.store(), slots))
    });
    status.into()
}

/// # Safety
/// The instance's host must be an `H`, and the closure be withdrawn while it is still valid. Until
/// then the instance must stay on this thread, unless the closure is `Send`.
unsafe fn register<H, F: FunctionPointer>(
    instance: &InstanceData,
    function: impl Fn(Borrowed<'_, H>, F::Params) -> Result<F::Result, Trap>,
) -> u32 {
    type Wasm<T> = <T as Scalars>::Wasm;
    let closure = move |instance: &InstanceData, ty: &FuncType, slots: &mut Slots<'_>| {
        if ty.params != Wasm::<F::Params>::TYPES || ty.results != Wasm::<F::Result>::TYPES {
            return Err(TrapKind::IndirectCallTypeMismatch.into());
        }
        // SAFETY: the slots fit the type that was just compared. The guest's call to the host
        // lends the store, and the caller of `register` vouches for the host's type.
        unsafe {
            let params = Scalars::from_wasm(List::get(slots));
            let result = function(Borrowed::of(instance), params)?;
            result.to_wasm().set(slots)
        }
    };
    let closure: Rc<Closure<'_>> = Rc::new(closure);
    // SAFETY: only the lifetime changes, and the caller withdraws the closure in time.
    let closure = unsafe { std::mem::transmute::<Rc<Closure<'_>>, Rc<Closure<'static>>>(closure) };

    // One count for the process, so that no pointer comes back after a reset or from a snapshot.
    static ISSUED: AtomicU64 = AtomicU64::new(0);
    let registry = instance.closures.get_or_init(|| Box::<Registry>::default());
    let mut closures = registry.registry().borrow_mut();
    let pointer = loop {
        let issued = ISSUED.fetch_add(1, Ordering::Relaxed);
        let pointer = (POINTERS.start + issued % (POINTERS.end - POINTERS.start)) as u32;
        if !closures.contains_key(&pointer) {
            break pointer;
        }
    };
    closures.insert(pointer, closure);
    pointer
}

fn withdraw(instance: &InstanceData, pointer: u32) -> Option<Rc<Closure<'static>>> {
    let registry = instance.closures.get()?.registry();
    registry.borrow_mut().remove(&pointer)
}

/// A closure that must not be called while it is running.
pub fn exclusive<T>(closure: &RefCell<T>) -> Result<RefMut<'_, T>, Trap> {
    (closure.try_borrow_mut()).map_err(|_| TrapKind::ClosureReentered.into())
}

/// Gives the instance a closure until [`release`], or until the instance is dropped or reset.
pub fn keep<A: Access, F: FunctionPointer>(
    instance: &mut A,
    function: impl Fn(Borrowed<'_, A::Host>, F::Params) -> Result<F::Result, Trap> + Send + 'static,
) -> F {
    // SAFETY: that is its host's type, and the closure borrows nothing and is `Send`.
    F::at(unsafe { register::<A::Host, F>(data(instance), function) })
}

/// Returns whether the instance had a closure behind that pointer.
pub fn release(instance: &mut impl Access, pointer: u32) -> bool {
    withdraw(data(instance), pointer).is_some()
}

type Added = (u32, Option<Rc<Closure<'static>>>);

/// The closures of one [`Scope::run`], which may borrow for `'env`.
pub struct Scope<'env, H> {
    instance: *const InstanceData,
    /// With each closure, which is then never dropped if the scope is leaked with an `async` call.
    added: RefCell<Vec<Added>>,
    /// Neither may shrink.
    _invariant: PhantomData<(*mut &'env (), *mut H)>,
}

impl<'env, H> Scope<'env, H> {
    /// `body` only borrows the instance, so it can neither reset it nor send it to another
    /// thread; and it only borrows the scope, so it cannot keep that from being dropped.
    pub fn run<R>(
        mut instance: Borrowed<'_, H>,
        body: impl FnOnce(Borrowed<'_, H>, &Self) -> R,
    ) -> R {
        let scope = Self {
            instance: data(&instance),
            added: RefCell::default(),
            _invariant: PhantomData,
        };
        body(instance.borrow(), &scope)
    }

    fn instance(&self) -> &InstanceData {
        // SAFETY: `run` borrows the instance for as long as the scope exists.
        unsafe { &*self.instance }
    }

    /// Gives the instance a closure until the scope ends.
    pub fn add<F: FunctionPointer>(
        &self,
        function: impl Fn(Borrowed<'_, H>, F::Params) -> Result<F::Result, Trap> + 'env,
    ) -> F {
        #[cfg(feature = "async")]
        let function = {
            let home = crate::fiber::Home::here(self.instance().store());
            move |instance: Borrowed<'_, H>, params| match home.is_here(data(&instance).store()) {
                true => function(instance, params),
                false => Err(TrapKind::UnknownClosure.into()),
            }
        };
        // SAFETY: `run` was given an instance with such a host, and keeps it on this thread. It
        // drops the scope, which withdraws the closure, before `'env` ends. An `async`
        // instance may escape both, and then the closure is not called.
        let pointer = unsafe { register::<H, F>(self.instance(), function) };
        let closures = self.instance().closures.get();
        let closure = closures.and_then(|it| it.find(pointer.into()));
        self.added.borrow_mut().push((pointer, closure));
        F::at(pointer)
    }
}

impl<H> Drop for Scope<'_, H> {
    fn drop(&mut self) {
        // All are withdrawn before the first is dropped, which may panic.
        let added = self.added.take();
        (added.iter()).for_each(|(pointer, _)| drop(withdraw(self.instance(), *pointer)));
    }
}
