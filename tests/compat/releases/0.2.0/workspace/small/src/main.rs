//! The run that the stored profiles were made from.

use std::task::{Context, Poll, Waker};

mod host;

fn at_once<T>(future: impl Future<Output = T>) -> T {
    match std::pin::pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(output) => output,
        Poll::Pending => panic!("it waits"),
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let host = host::Host::default;
    assert_eq!(tuned::Instance::new(host())?.count(999)?, 0);
    assert_eq!(shop::Instance::new(host())?.count(999)?, 0);
    let mut described = at_once(described::Instance::new(host()))?;
    assert_eq!(at_once(described.count(999))?, 0);
    Ok(())
}
