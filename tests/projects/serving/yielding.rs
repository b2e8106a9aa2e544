//! A long call lets other tasks run, and goes on as if it had not.

use std::time::{Duration, Instant};

use plugin::{Builder, Instance, Trap, TrapKind};
use threaded::Wasi;

use crate::Result;
use crate::host::*;
use crate::polling::{counting, hopping, interleaved, pend_once, poll_once, run};

const NEVER_BY_TIME: Duration = Duration::from_secs(3600);

fn build(settings: impl FnOnce(Builder) -> Builder) -> Instance<Host> {
    run(settings(Instance::builder()).host(Host::default()).build()).unwrap()
}

fn by_fuel(fuel: u64) -> Instance<Host> {
    build(|it| it.yield_interval(NEVER_BY_TIME).yield_after_fuel(fuel))
}

fn keeps_yielding(call: impl Future) {
    let mut call = Box::pin(call);
    (0..10).for_each(|_| assert!(poll_once(call.as_mut()).is_pending()));
}

#[test]
fn every_kind_of_endless_call_yields() {
    keeps_yielding(plugin().spin());
    keeps_yielding(plugin().chatter(AT_ONCE));
    keeps_yielding(plugin().flood());
    keeps_yielding(plugin().churn(-1));
    keeps_yielding(by_fuel(1000).spin());
}

#[test]
fn a_deadline_still_ends_it() -> Result {
    let mut guest = plugin();
    for floods in [false, true] {
        guest.set_deadline(Some(Instant::now() + Duration::from_millis(30)))?;
        let outcome = match floods {
            true => hopping(guest.flood()).0,
            false => hopping(guest.spin()).0,
        };
        assert_eq!(outcome.unwrap_err().kind(), TrapKind::Interrupted);
    }
    Ok(())
}

#[test]
fn fuel_sets_the_number_of_yields_and_still_runs_out() {
    let mut guest = by_fuel(600);
    guest.set_fuel(60_000);
    let (outcome, yields) = counting(guest.spin());
    assert_eq!(outcome.unwrap_err().kind(), TrapKind::OutOfFuel);
    // Each share ends with the turn that overdraws it.
    assert_eq!((yields, guest.turns()), (60_000 / 606, 100 + 10_001));
}

#[test]
fn registers_and_memory_survive_other_threads_and_other_guests() -> Result {
    let expected = |turns| plain::Instance::new(()).unwrap().mix(turns).unwrap();
    let (sum, yields) = hopping(by_fuel(5000).mix(10_000));
    assert!(sum? == expected(10_000) && yields > 100);

    let (mut a, mut b) = (by_fuel(100), by_fuel(170));
    let (a, b) = interleaved(a.mix(5000), b.mix(4000));
    assert_eq!((a?, b?), (expected(5000), expected(4000)));

    let mut guest = build(|it| it.yield_interval(Duration::from_micros(200)));
    let (sum, yields) = hopping(guest.mix(5_000_000));
    assert!(sum? == expected(5_000_000) && yields > 0);
    Ok(())
}

#[derive(Clone, Default)]
pub struct Threads(Wasi);

impl AsRef<Wasi> for Threads {
    fn as_ref(&self) -> &Wasi {
        &self.0
    }
}

impl threaded::Host for Threads {
    async fn ask(cx: &mut threaded::Context<'_, Self>, _: i32) -> std::result::Result<i32, Trap> {
        pend_once().await;
        Ok((cx.fuel() >> 40) as i32)
    }
}

#[test]
fn a_guests_thread_waits_for_its_imports_and_takes_half_of_the_fuel() -> Result {
    let mut guest = run(threaded::Instance::new(Threads::default()))?;
    guest.set_fuel(85 << 40);
    assert_eq!((run(guest.delegate(0))?, guest.fuel() >> 40), (42, 42));
    Ok(())
}

#[test]
fn the_end_of_a_slice_does_not_end_an_atomic_wait() -> Result {
    let mut guest = run(threaded::Instance::new(Threads::default()))?;
    assert_eq!(run(guest.nap(20))?, 40);
    Ok(())
}
