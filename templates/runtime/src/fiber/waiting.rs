//! Awaiting a future from code that is not `async`, by suspending the fiber that it runs on.

use std::pin::pin;
use std::ptr::NonNull;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use super::Fiber;
use crate::store::StoreData;
use crate::{Trap, TrapKind};

/// Polls the future and says whether it is done. Without a waker it drops the future.
type Step<'a> = &'a mut dyn FnMut(Option<&Waker>) -> bool;

/// Gives the output of the future that `make` returns. If the call is interrupted or dropped
/// first, so is that future.
#[inline]
pub(crate) fn wait_for<F: Future + Send>(
    store: &StoreData,
    make: impl FnOnce() -> F,
) -> Result<F::Output, Trap> {
    // It outlasts the future, whose destructor is the host's code too.
    let taken = Taken::from(store);
    let (mut make, mut future, mut output) = (Some(make), pin!(None), None);
    drive(&taken, &mut |waker| {
        if let Some(waker) = waker {
            if let Some(make) = make.take() {
                future.set(Some(make()));
            }
            let started = future.as_mut().as_pin_mut().expect("it is not done");
            match started.poll(&mut Context::from_waker(waker)) {
                Poll::Ready(value) => output = Some(value),
                Poll::Pending => return false,
            }
        }
        future.set(None);
        true
    })?;
    Ok(output.expect("it is done"))
}

/// The fiber, out of the reach of any call that the host's code makes.
pub(crate) struct Taken<'a>(&'a StoreData, Option<NonNull<Fiber>>);

impl<'a> From<&'a StoreData> for Taken<'a> {
    #[inline]
    fn from(store: &'a StoreData) -> Self {
        Self(store, store.fibers.suspendable.take())
    }
}

impl Drop for Taken<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.fibers.suspendable.set(self.1);
    }
}

/// Keeps the host's code, with its thread-locals, out of the frames that may change threads.
#[inline(never)]
fn take_step(step: Step<'_>, waker: Option<&Waker>) -> bool {
    step(waker)
}

#[inline]
fn drive(&Taken(store, fiber): &Taken<'_>, step: Step<'_>) -> Result<(), Trap> {
    // SAFETY: this code runs on that fiber.
    let Some(fiber) = fiber.map(|it| unsafe { it.as_ref() }) else {
        return without_a_fiber(store, step);
    };
    match take_step(step, Some(fiber.waker()?)) {
        true => Ok(()),
        false => until_done(store, fiber, step),
    }
}

#[inline(never)]
fn until_done(store: &StoreData, fiber: &Fiber, step: Step<'_>) -> Result<(), Trap> {
    let outcome = loop {
        if fiber.waker().is_ok_and(|it| is_interrupted(store, it)) {
            break Err(TrapKind::Interrupted);
        }
        fiber.suspend();
        match fiber.waker() {
            Ok(waker) if take_step(step, Some(waker)) => break Ok(()),
            Ok(_) => {}
            Err(cancelled) => break Err(cancelled),
        }
    };
    end(store, step, outcome)
}

/// If it is not, an interruption will wake `waker`.
fn is_interrupted(store: &StoreData, waker: &Waker) -> bool {
    store.interrupt.get().is_some_and(|interrupt| {
        interrupt.set_waker(Some(waker));
        interrupt.deliver(store)
    })
}

fn end(store: &StoreData, step: Step<'_>, outcome: Result<(), TrapKind>) -> Result<(), Trap> {
    store.interrupt.get().inspect(|it| it.set_waker(None));
    outcome.map_err(|kind| {
        take_step(step, None);
        kind.into()
    })
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

#[cold]
fn without_a_fiber(store: &StoreData, step: Step<'_>) -> Result<(), Trap> {
    let waker = &Waker::from(Arc::new(Unpark(thread::current())));
    while !step(Some(waker)) {
        if !store.fibers.may_block.get() {
            return Err(Trap::host(
                "an import has to wait, in a call that is not async; \
                 use the instance's own method, or `Func::call_async`",
            ));
        } else if is_interrupted(store, waker) {
            return end(store, step, Err(TrapKind::Interrupted));
        }
        thread::park();
    }
    end(store, step, Ok(()))
}
