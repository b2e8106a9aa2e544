//! A worker is a program that holds one workload on one engine. Its last argument is the seed of
//! its input. It runs the workload once, and again for each byte on its standard input, and
//! answers every run with a line: the thread's CPU time in nanoseconds, then the checksum.

use std::io::Read;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

/// How many calls across the boundary one run makes.
pub const CALLS: i32 = 1_000_000;
/// How many instances one run creates and drops.
pub const INSTANCES: i32 = 200;

/// How many calls with [`points`] one run makes.
pub const LIST_CALLS: i32 = 2_000;

/// A component's 1,000 records, in the type that its binding has for them.
pub fn points<T>(point: impl Fn(i32, i32, u16, bool) -> T) -> Vec<T> {
    let seed = seed();
    Vec::from_iter((0..1000).map(|i| point(i, i ^ seed, i as u16, i % 3 == 0)))
}

pub fn seed() -> i32 {
    let seed = std::env::args().next_back().unwrap_or_default();
    seed.parse().expect("the last argument must be the seed")
}

/// Answers until standard input is closed. Only `run` is timed.
pub fn serve<T>(
    mut state: T,
    mut run: impl FnMut(&mut T),
    mut checksum: impl FnMut(&mut T) -> i64,
) {
    let mut requests = std::io::stdin().lock().bytes();
    loop {
        let start = thread_time();
        run(&mut state);
        let time = thread_time() - start;
        println!("{} {}", time.as_nanos(), checksum(&mut state) as u64);
        if !matches!(requests.next(), Some(Ok(_))) {
            return;
        }
    }
}

/// Serves a workload whose loop is on the host: a fold of `call` over `0..count`.
pub fn serve_calls(count: i32, mut call: impl FnMut(i32, i32) -> i32) {
    let seed = seed();
    serve(
        0,
        |sum| *sum = (0..count).fold(seed, &mut call),
        |sum| i64::from(*sum),
    );
}

/// The same with [`CALLS`] calls, all in one task.
pub fn serve_async_calls(mut call: impl AsyncFnMut(i32, i32) -> i32) {
    serve_calls(1, |mut sum, _| {
        block_on(async {
            for i in 0..CALLS {
                sum = call(sum, i).await;
            }
            sum
        })
    });
}

/// An executor that costs nothing: it polls until the future is ready.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    let mut future = std::pin::pin!(future);
    loop {
        if let Poll::Ready(value) = future
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop()))
        {
            return value;
        }
    }
}

pub fn pend_once() -> impl Future<Output = ()> {
    let mut has_pended = false;
    std::future::poll_fn(
        move |context| match std::mem::replace(&mut has_pended, true) {
            true => Poll::Ready(()),
            false => {
                context.waker().wake_by_ref();
                Poll::Pending
            }
        },
    )
}

fn thread_time() -> Duration {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `time` is valid for the write.
    let status = unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    assert_eq!(status, 0, "cannot read the thread's CPU time");
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
