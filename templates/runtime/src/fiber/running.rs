//! The future of a call: it switches to the fiber when it is polled, and ends the call when it is
//! dropped.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::ptr::NonNull;
use std::task::{Context, Poll, Waker};

use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::stacks::Stack;
use super::{Fiber, start_slice};
use crate::Trap;
use crate::call::{self, Activation};
use crate::raw::Lent;
use crate::store::StoreData;

/// Runs `job` on a fiber of the store's. The future is `Send` when `job` and its result are.
///
/// # Safety
/// As for [`Lent::run`].
#[inline]
pub(crate) async unsafe fn run<R, E: From<Trap>>(
    store: Lent,
    job: impl FnOnce() -> Result<R, E>,
) -> Result<R, E> {
    let (mut job, mut outcome, mut fiber) = (Some(job), None, None);
    let mut body = || outcome = job.take().map(|job| job());
    // SAFETY: the caller's promise.
    let running = unsafe { Running::new(store.get(), &mut fiber, &mut body) }?;
    running.await;
    outcome.expect("the fiber has ended")
}

type Panic = Box<dyn Any + Send>;

/// What a store knows of the call that is under way.
#[derive(Clone, Copy)]
struct View {
    activation: Option<NonNull<Activation>>,
    suspendable: Option<NonNull<Fiber>>,
    innermost: Option<NonNull<Fiber>>,
}

impl View {
    #[inline]
    fn swap_into(self, store: &StoreData) -> Self {
        Self {
            activation: store.activation.replace(self.activation),
            suspendable: store.fibers.suspendable.replace(self.suspendable),
            innermost: store.fibers.innermost.replace(self.innermost),
        }
    }
}

struct Running<'a> {
    store: &'a StoreData,
    fiber: &'a Fiber,
    /// Until it has ended.
    coroutine: Option<Coroutine<(), (), Option<Panic>>>,
    inside: View,
    stack_limit: usize,
}

// SAFETY: a store is `Send`, the future around this one holds the job, and whatever else lies on a
// suspended fiber is bound to no thread.
unsafe impl Send for Running<'_> {}

impl<'a> Running<'a> {
    /// # Safety
    /// As for [`Lent::run`]. It must be polled before it is dropped.
    #[inline]
    unsafe fn new(
        store: &'a StoreData,
        room: &'a mut Option<Fiber>,
        body: &'a mut dyn FnMut(),
    ) -> Result<Self, Trap> {
        let stack = Stack::take(store)?;
        let fiber = &*room.insert(Fiber::new(store, stack.addresses()));
        let start = move |yielder: &Yielder<(), ()>, ()| {
            fiber.yielder.set(Some(yielder.into()));
            fiber.note_resumption();
            // The panic is resumed on the far side of the switch, so nothing observes it here.
            catch_unwind(AssertUnwindSafe(body)).err()
        };
        Ok(Self {
            store,
            fiber,
            // SAFETY: only this value resumes it, and this borrows all that `start` does.
            coroutine: Some(unsafe { Coroutine::with_stack_unchecked(stack.pages, start) }),
            inside: View {
                activation: store.activation.get(),
                suspendable: Some(fiber.into()),
                innermost: Some(fiber.into()),
            },
            stack_limit: store.stack_limit.get(),
        })
    }

    /// Without a waker the call is cancelled, and is sure to end.
    #[inline(never)]
    fn resume(&mut self, waker: Option<&Waker>) -> Poll<Option<Panic>> {
        let (store, fiber) = (self.store, self.fiber);
        let coroutine = self.coroutine.as_mut().expect("it has not ended");
        fiber.waker.set(waker.map(NonNull::from));
        fiber.thread.set(call::this_thread());
        // Neither can fail to do what matters: guests leave room for a signal handler, and the
        // timer's thread has been started with the instance.
        _ = call::prepare_thread(store);
        _ = start_slice(store);

        let (outside, outer_limit) = (self.inside.swap_into(store), store.stack_limit.get());
        call::set_stack_limit(store, self.stack_limit);
        let stack = Some(fiber.stack.clone().into());
        let outer_stack = call::with_thread_stack(|it| it.fiber.replace(stack));
        let outcome = coroutine.resume(());
        call::with_thread_stack(|it| it.fiber.set(outer_stack));
        (self.inside, self.stack_limit) = (outside.swap_into(store), store.stack_limit.get());
        if outside.activation.is_some() {
            call::set_stack_limit(store, outer_limit);
        }

        let CoroutineResult::Return(panic) = outcome else {
            return Poll::Pending;
        };
        if let Some(ended) = self.coroutine.take() {
            let (pages, bytes) = (ended.into_stack(), fiber.stack.len());
            Stack { pages, bytes }.give_back();
        }
        Poll::Ready(panic)
    }
}

impl Future for Running<'_> {
    type Output = ();

    #[inline]
    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        let ended = self.resume(Some(context.waker()));
        ended.map(|panic| panic.map_or((), |panic| resume_unwind(panic)))
    }
}

/// The call ends as by an interruption, so every frame of Rust's on the fiber returns in turn.
impl Drop for Running<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.coroutine.is_some() {
            match self.resume(None) {
                Poll::Ready(Some(panic)) if !std::thread::panicking() => resume_unwind(panic),
                Poll::Ready(_) => {}
                Poll::Pending => unreachable!("a cancelled fiber is never suspended"),
            }
        }
    }
}
