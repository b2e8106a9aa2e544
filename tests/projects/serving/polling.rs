//! Executors that show how often a future is polled, and where.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

pub fn poll_once<F: Future>(future: Pin<&mut F>) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(Waker::noop()))
}

/// Also gives the number of suspensions.
fn drive<T>(mut poll: impl FnMut(&Waker) -> Poll<T>) -> (T, usize) {
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    let outcomes = (0..).map(|suspensions| {
        if suspensions > 0 {
            thread::park();
        }
        poll(&waker).map(|output| (output, suspensions))
    });
    let mut ready = outcomes.filter_map(|it| match it {
        Poll::Ready(found) => Some(found),
        Poll::Pending => None,
    });
    ready.next().unwrap()
}

pub fn counting<F: Future>(future: F) -> (F::Output, usize) {
    let mut future = pin!(future);
    drive(|waker| future.as_mut().poll(&mut Context::from_waker(waker)))
}

pub fn run<F: Future>(future: F) -> F::Output {
    counting(future).0
}

/// Each poll has a thread of its own, which has ended before the next.
pub fn hopping<F: Future<Output: Send> + Send>(future: F) -> (F::Output, usize) {
    let mut future = pin!(future);
    drive(|waker| {
        let poll = || future.as_mut().poll(&mut Context::from_waker(waker));
        let outcome = thread::scope(|scope| scope.spawn(poll).join());
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Polls both in turn on this thread, until both are done.
pub fn interleaved<A: Future, B: Future>(a: A, b: B) -> (A::Output, B::Output) {
    run(async { tokio::join!(a, b) })
}

pub async fn pend_once() {
    let mut has_pended = false;
    std::future::poll_fn(|context| {
        context.waker().wake_by_ref();
        match std::mem::replace(&mut has_pended, true) {
            true => Poll::Ready(()),
            false => Poll::Pending,
        }
    })
    .await;
}
