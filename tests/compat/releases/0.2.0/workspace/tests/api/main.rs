//! Uses all that this release has added to the generated API, as its users may have.

#![forbid(unsafe_code)]

mod components;
mod glue;
#[path = "../../small/src/host.rs"]
mod host;
mod serving;
mod sources;
mod tuning;
mod types;

use std::task::{Context, Poll, Waker};

type Outcome = Result<(), Box<dyn std::error::Error + Send + Sync>>;

#[track_caller]
fn kind<T>(result: Result<T, tuned::Trap>) -> tuned::TrapKind {
    result.map(drop).unwrap_err().kind()
}

fn run<T>(future: impl Future<Output = T> + Send) -> T {
    let mut future = std::pin::pin!(future);
    loop {
        let poll = future
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop()));
        if let Poll::Ready(output) = poll {
            return output;
        }
    }
}
