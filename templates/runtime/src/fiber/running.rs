//! The future of a call: it switches to the fiber when it is polled, and ends the call when it is
//! dropped.
//!
//! Its parts are built where they stay. Moving one that has just been written stalls the CPU, and
//! a few such moves cost more than the switch.

use std::cell::Cell;
use std::marker::PhantomPinned;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::ptr::NonNull;
use std::task::{Context, Poll, Waker};

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, Yielder};

use super::stacks::Stack;
use super::{Fiber, start_slice};
use crate::Trap;
use crate::call::{self, Activation};
use crate::raw::Lent;

/// Runs `job` on a fiber of the store's. The future is `Send` when `job` and its result are.
///
/// # Safety
/// As for [`Lent::run`].
#[inline(always)]
pub(crate) unsafe fn run<R, E: From<Trap>>(
    store: Lent,
    job: impl FnOnce() -> Result<R, E>,
) -> impl Future<Output = Result<R, E>> {
    Call {
        switch: Switch {
            store,
            started: None,
            _is_pointed_to: PhantomPinned,
        },
        work: Work {
            job: Cell::new(Some(job)),
            outcome: Cell::new(None),
        },
    }
}

struct Call<J, T> {
    /// It is dropped first, since that lets the work end.
    switch: Switch,
    work: Work<J, T>,
}

struct Work<J, T> {
    job: Cell<Option<J>>,
    outcome: Cell<Option<T>>,
}

trait Body {
    fn run(&self);
}

impl<J: FnOnce() -> T, T> Body for Work<J, T> {
    fn run(&self) {
        self.outcome.set(self.job.take().map(|job| job()));
    }
}

impl<J: FnOnce() -> Result<R, E>, R, E: From<Trap>> Future for Call<J, Result<R, E>> {
    type Output = Result<R, E>;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        // SAFETY: neither field is moved.
        let Self { switch, work } = unsafe { self.get_unchecked_mut() };
        if switch.started.is_none() {
            // SAFETY: both are pinned, and `work` outlasts the switch.
            unsafe { switch.start(work) }?;
        }
        match switch.resume(Some(context.waker())) {
            true => Poll::Ready(
                work.outcome
                    .take()
                    .expect("it is not polled once it is done"),
            ),
            false => Poll::Pending,
        }
    }
}

struct Switch {
    store: Lent,
    /// From the first poll until the fiber has ended.
    started: Option<Started>,
    _is_pointed_to: PhantomPinned,
}

struct Started {
    fiber: Fiber,
    /// From a `Box`. The coroutine borrows its pages.
    stack: NonNull<Stack>,
    coroutine: Option<Coroutine<(), (), (), &'static mut DefaultStack>>,
    /// What the store knows of the call, while that is suspended.
    activation: Option<NonNull<Activation>>,
    is_suspendable: bool,
    stack_limit: usize,
}

// SAFETY: a store is `Send`, the future around this holds the job, and whatever else lies on a
// suspended fiber is bound to no thread.
unsafe impl Send for Switch {}

impl Switch {
    /// # Safety
    /// It must be resumed next. Neither it nor `body` may move or go until it has been dropped.
    #[inline(never)]
    unsafe fn start(&mut self, body: &dyn Body) -> Result<(), Trap> {
        // SAFETY: the future holds the borrow of the store.
        let store = unsafe { self.store.get() };
        let stack = NonNull::from(Box::leak(Stack::take(store)?));
        // SAFETY: nothing else has it until `resume` gives it back.
        let Stack { pages, addresses } = unsafe { &mut *stack.as_ptr() };
        let started = self.started.insert(Started {
            fiber: Fiber::new(store, addresses.clone()),
            stack,
            coroutine: None,
            activation: store.activation.get(),
            is_suspendable: true,
            stack_limit: store.stack_limit.get(),
        });
        let fiber = &started.fiber;
        let start = move |yielder: &Yielder<(), ()>, ()| {
            fiber.yielder.set(Some(yielder.into()));
            fiber.note_resumption();
            // The panic is resumed on the far side of the switch, so nothing observes it here.
            if let Err(panic) = catch_unwind(AssertUnwindSafe(|| body.run())) {
                fiber.panic.set(Some(panic));
            }
        };
        // SAFETY: only this value resumes it, and the caller keeps all that `start` borrows.
        started.coroutine = Some(unsafe { Coroutine::with_stack_unchecked(pages, start) });
        Ok(())
    }

    /// Returns whether the call has ended. Without a waker it is cancelled, and is sure to.
    #[inline(never)]
    fn resume(&mut self, waker: Option<&Waker>) -> bool {
        // SAFETY: the future holds the borrow of the store.
        let store = unsafe { self.store.get() };
        let started = self.started.as_mut().expect("it has started");
        let (fiber, fibers) = (&started.fiber, &store.fibers);
        let coroutine = started.coroutine.as_mut().expect("it has started");
        fiber.waker.set(waker.map(NonNull::from));
        fiber.thread.set(call::this_thread());
        // Neither can fail to do what matters: guests leave room for a signal handler, and the
        // timer's thread has been started with the instance.
        _ = call::prepare_thread(store);
        _ = start_slice(store);

        let own = Some(NonNull::from(fiber));
        let activation = store.activation.replace(started.activation);
        let suspendable = (fibers.suspendable).replace(own.filter(|_| started.is_suspendable));
        let innermost = fibers.innermost.replace(own);
        let stack_limit = store.stack_limit.get();
        call::set_stack_limit(store, started.stack_limit);
        let on_this_thread = call::with_thread_stack(|it| it.fiber.replace(own));

        let has_ended = coroutine.resume(()).as_return().is_some();

        call::with_thread_stack(|it| it.fiber.set(on_this_thread));
        started.activation = store.activation.replace(activation);
        started.is_suspendable = fibers.suspendable.replace(suspendable).is_some();
        fibers.innermost.set(innermost);
        started.stack_limit = store.stack_limit.get();
        if activation.is_some() {
            call::set_stack_limit(store, stack_limit);
        }

        if has_ended {
            let (stack, panic) = (started.stack, fiber.panic.take());
            self.started = None;
            // SAFETY: it came from a `Box`, and the coroutine is gone.
            unsafe { Box::from_raw(stack.as_ptr()) }.give_back();
            if let Some(panic) = panic.filter(|_| waker.is_some() || !std::thread::panicking()) {
                resume_unwind(panic);
            }
        }
        has_ended
    }
}

/// The call ends as by an interruption, so every frame of Rust's on the fiber returns in turn.
impl Drop for Switch {
    #[inline]
    fn drop(&mut self) {
        if self.started.is_some() && !self.resume(None) {
            unreachable!("a cancelled fiber is never suspended");
        }
    }
}
