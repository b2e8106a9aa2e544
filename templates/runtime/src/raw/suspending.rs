//! What the binding of an `async` module is built from.

use std::ptr::NonNull;

use super::owned::Anew;
use super::{Borrowed, Linked, Owned, Recipe, Settings, Slot, Slots, slots};
use crate::fiber::{self, Question};
use crate::instance::InstanceData;
use crate::store::StoreData;
use crate::{AsStore, Error, Func, Store, Trap, Values, call};

/// A store, for code that has passed its borrow of it on to a closure.
#[derive(Clone, Copy)]
pub struct Lent(NonNull<StoreData>);

// SAFETY: it is followed only beside such a borrow.
unsafe impl Send for Lent {}

impl Lent {
    #[inline]
    pub fn of(store: &impl AsStore) -> Self {
        Self(store.as_store().into())
    }

    /// # Safety
    /// The store must stay alive for `'a`, and in the caller's exclusive use.
    #[inline]
    pub(crate) unsafe fn get<'a>(self) -> &'a StoreData {
        // SAFETY: the caller's promise.
        unsafe { self.0.as_ref() }
    }

    /// Runs `job` on a fiber, which the store's guests and imports may suspend.
    ///
    /// # Safety
    /// `job` must borrow the store exclusively, whose modules must be `async`. While it is in a
    /// call of that store, it may hold nothing that is bound to its thread but what it has captured.
    #[inline]
    pub unsafe fn run<R, E: From<Trap>>(
        self,
        job: impl FnOnce() -> Result<R, E>,
    ) -> impl Future<Output = Result<R, E>> {
        // SAFETY: the caller's promise.
        unsafe { fiber::run(self, job) }
    }

    /// Awaits a host function.
    ///
    /// # Safety
    /// The caller must be an import of one of the store's guests.
    #[inline]
    pub unsafe fn wait_for<T, F: Future<Output = Result<T, Trap>> + Send>(
        self,
        host: impl FnOnce() -> F,
    ) -> Result<T, Trap> {
        // SAFETY: an import has exclusive use of its store.
        fiber::wait_for(unsafe { self.get() }, host)?
    }

    /// The same, or `None` if that function is the trait's default. The caller then runs the
    /// built-in itself, with none of the host's frames in between, so that it may be suspended.
    ///
    /// # Safety
    /// As for [`Self::wait_for`].
    #[inline]
    pub unsafe fn wait_unless_default<T, F: Future<Output = Result<T, Trap>> + Send>(
        self,
        import: u32,
        host: impl FnOnce() -> F,
    ) -> Result<Option<T>, Trap> {
        // SAFETY: an import has exclusive use of its store.
        let store = unsafe { self.get() };
        fiber::wait_for(store, || {
            store.fibers.question.set(Some(Question::Asked(import)));
            let future = host();
            let answer = store.fibers.question.take();
            async move {
                match answer == Some(Question::AnsweredByDefault(import)) {
                    true => Ok(None),
                    false => future.await.map(Some),
                }
            }
        })?
    }
}

/// The body of a trait's method that has a built-in. If the host calls it, the built-in runs at once.
#[inline]
pub fn by_default<C: AsStore, T: Send, B: FnOnce(&mut C) -> Result<T, Trap>>(
    context: &mut C,
    import: u32,
    builtin: B,
) -> impl Future<Output = Result<T, Trap>> + Send + use<C, T, B> {
    let question = &context.as_store().fibers.question;
    let outcome = if question.get() == Some(Question::Asked(import)) {
        question.set(Some(Question::AnsweredByDefault(import)));
        None
    } else {
        Some(builtin(context))
    };
    async { outcome.expect("who asks does not await the answer") }
}

/// Tells a closure its type.
#[inline]
pub fn job<R, F: FnOnce() -> Result<R, Trap>>(job: F) -> F {
    job
}

/// The body of an `async` method: it runs the block, which moves `$instance`, on a fiber.
/// Whoever uses it vouches for the block as [`Lent::run`] asks.
#[doc(hidden)]
#[macro_export]
macro_rules! __on_fiber {
    ($instance:expr => $($body:tt)*) => {{
        let store = $crate::raw::Lent::of(&*$instance);
        let job = $crate::raw::job(move || { $($body)* });
        // SAFETY: the block is a binding's own, and holds the exclusive borrow of the instance.
        unsafe { store.run(job) }.await
    }};
}

/// Awaits a call of the host's method. Whoever uses it vouches that it is in an import of `$store`'s.
#[doc(hidden)]
#[macro_export]
macro_rules! __wait_for {
    ($store:ident, $call:expr) => {
        // SAFETY: the user's promise.
        unsafe { $store.wait_for(|| $call) }
    };
    ($store:ident, $call:expr, unless_default $import:literal) => {
        // SAFETY: the user's promise.
        unsafe { $store.wait_unless_default($import, || $call) }
    };
}

/// [`host_call`](super::host_call) for an import that may come back on another thread.
///
/// # Safety
/// As for that.
#[inline]
pub unsafe fn suspending_host_call<H>(
    instance: *const (),
    slots: *mut Slot,
    import: u32,
    body: impl FnOnce(Borrowed<'_, H>, &mut Slots<'_>) -> Result<(), Trap>,
) -> u32 {
    // SAFETY: compiled code passes its own instance.
    let data = unsafe { &*instance.cast::<InstanceData>() };
    let store = data.store();
    call::leave_by(store, call::set_running_afresh, || {
        // SAFETY: the caller's promise.
        unsafe { slots::answer(data, slots, import, body)? };
        let fiber = store.fibers.suspendable();
        Ok(fiber.map_or(Ok(()), |it| it.take_turn(store))?)
    })
}

impl Func {
    /// [`Self::call`] for a function of a module that is declared with `async = true`.
    ///
    /// # Errors
    /// If it traps, has another type or belongs to another store.
    pub async fn call_async<Params: Values, Results: Values>(
        self,
        store: &mut impl AsStore,
        params: Params,
    ) -> Result<Results, Trap> {
        match store.as_store().fibers.is_async.get() {
            true => crate::__on_fiber!(store => self.call(store, params)),
            false => self.call(store, params),
        }
    }
}

/// Each takes a function that gives the recipe, since that is not `Send`.
impl Settings {
    /// # Safety
    /// As for [`Self::own`], of an `async` module.
    pub async unsafe fn own_async<'a, H>(
        self,
        recipe: impl Fn() -> Recipe<'a, H>,
        host: H,
    ) -> Result<Owned<H>, Error> {
        let mut owned = self.vacancy(recipe().module, host)?;
        let store = Lent::of(&owned);
        // SAFETY: the caller's promise, and the job is the runtime's and the binding's own.
        unsafe { store.run(|| owned.fill(&recipe(), Anew)) }.await?;
        Ok(owned)
    }

    /// # Safety
    /// As for [`Self::link`], of an `async` module.
    pub async unsafe fn link_async<'a, H: Send + 'static>(
        self,
        recipe: impl Fn() -> Recipe<'a, H>,
        host: H,
        store: &mut Store,
    ) -> Result<Linked<H>, Error> {
        // SAFETY: as in `own_async`. Nothing runs unless the store's other modules are `async` too.
        unsafe { Lent::of(store).run(|| self.link(&recipe(), host, store)) }.await
    }
}

impl<H> Owned<H> {
    /// # Safety
    /// As for [`Self::reset`], of an `async` module.
    pub async unsafe fn reset_async<'a>(
        &mut self,
        recipe: impl Fn() -> Recipe<'a, H>,
    ) -> Result<(), Error> {
        let mut next = self.next_store();
        let store = Lent::of(&next);
        // SAFETY: as in `own_async`.
        unsafe {
            let made = store
                .run(|| self.make_in(&mut next, &recipe(), Anew))
                .await?;
            self.move_to(next, made);
        }
        Ok(())
    }
}
