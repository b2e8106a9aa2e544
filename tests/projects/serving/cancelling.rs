//! Dropping a call, forgetting it, and interrupting it while it waits.

use std::pin::pin;
use std::time::{Duration, Instant};

use plugin::TrapKind;

use crate::Result;
use crate::host::*;
use crate::polling::{hopping, poll_once, run};

/// Polls it until it has surely reached what it waits for.
fn begin<F: Future>(future: F) -> std::pin::Pin<Box<F>> {
    let mut future = Box::pin(future);
    (0..20).for_each(|_| assert!(poll_once(future.as_mut()).is_pending()));
    future
}

#[test]
fn dropping_a_call_drops_the_hosts_futures_and_ends_nothing_else() -> Result {
    let mut guest = plugin();
    let futures = guest.host().futures.clone();
    for depth in 0..3 {
        let call = begin(guest.catch(depth * NESTED + NEVER));
        assert_eq!(Host::futures_alive(&futures), depth as usize + 1);
        std::thread::scope(|scope| drop(scope.spawn(|| drop(call))));
        assert_eq!(Host::futures_alive(&futures), 0);
        assert_eq!(run(guest.relay(LATER))?, LATER + 1);
    }
    drop(begin(guest.spin()));
    assert!(guest.turns() > 100);
    hopping(guest.reset()).0?;
    assert_eq!((guest.turns(), run(guest.add(1, 2))?), (100, 3));
    Ok(())
}

#[test]
fn a_dropped_call_leaks_no_copy() -> Result {
    let mut guest = plugin();
    let mut text = [b'a', NEVER as u8];
    drop(begin(guest.shout(&mut text)));
    text[1] = LATER as u8;
    assert_eq!(hopping(guest.shout(&mut text)).0?, LATER);
    assert_eq!((text[0], guest.live()), (b'A', 0));
    Ok(())
}

#[test]
fn an_inner_call_may_be_dropped_or_forgotten() -> Result {
    let mut guest = plugin();
    for what in [DROP_INNER, FORGET_INNER] {
        assert_eq!(hopping(guest.relay(NESTED + what)).0?, what + 2);
        // The outer guest goes on with its own stack's limit.
        let trap = hopping(guest.dive(what)).0.unwrap_err();
        assert_eq!(trap.kind(), TrapKind::StackOverflow);
        assert_eq!(hopping(guest.hold(what)).0?, 77);
    }
    Ok(())
}

#[test]
fn a_forgotten_call_leaves_the_instance_usable() -> Result {
    let mut guest = plugin();
    std::mem::forget(begin(guest.relay(NESTED + NEVER)));
    std::mem::forget(begin(guest.spin()));
    assert_eq!(run(guest.relay(LATER))?, LATER + 1);
    assert_eq!(
        guest.table().func(0)?.call::<_, i32>(&mut guest, (1, 2))?,
        3
    );
    assert_eq!(
        run(guest.dive(LATER)).unwrap_err().kind(),
        TrapKind::StackOverflow
    );
    Ok(run(guest.reset())?)
}

#[test]
fn a_call_that_was_never_polled_does_nothing() {
    let mut guest = plugin();
    drop(guest.relay(AT_ONCE));
    assert_eq!(guest.host().asked, 0);
    _ = poll_once(pin!(guest.relay(NEVER)));
}

#[test]
fn a_deadline_or_a_handle_ends_a_wait() -> Result {
    let mut guest = plugin();
    let futures = guest.host().futures.clone();
    guest.set_deadline(Some(Instant::now() + Duration::from_millis(30)))?;
    let trap = run(guest.relay(NESTED + NEVER)).unwrap_err();
    assert_eq!(
        (trap.kind(), Host::futures_alive(&futures)),
        (TrapKind::Interrupted, 0)
    );
    guest.set_deadline(None)?;

    let handle = guest.interrupt_handle();
    let call = begin(guest.relay(NEVER));
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_millis(20));
        handle.interrupt();
    });
    assert_eq!(run(call).unwrap_err().kind(), TrapKind::Interrupted);
    assert_eq!(run(guest.relay(LATER))?, LATER + 1);
    Ok(())
}
