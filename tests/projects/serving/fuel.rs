//! The figures follow from `plugin.wat` by the rules in docs/fuel.md, so they hold on every target.

use metered::{Context, Error, Instance, Trap, TrapKind};

use crate::Result;

/// Counts its calls, and answers with the fuel that it sees.
#[derive(Default)]
struct Host(u32);

impl metered::Host for Host {
    fn ask(cx: &mut Context<'_, Self>, refill: i32) -> std::result::Result<i32, Trap> {
        cx.host_mut().0 += 1;
        let seen = cx.fuel();
        cx.set_fuel(seen + refill as u64);
        Ok(seen as i32)
    }
}

fn guest(fuel: u64) -> Instance<Host> {
    let mut guest = Instance::new(Host::default()).unwrap();
    guest.set_fuel(fuel);
    guest
}

#[test]
fn a_call_needs_exactly_its_instructions() {
    type Call = fn(&mut Instance<Host>) -> std::result::Result<(), Trap>;
    let calls: [(u64, Call); 6] = [
        (3, |it| it.add(1, 2).map(drop)),
        (4, |it| it.relay(0).map(drop)),
        (1000 * 60 + 10, |it| it.mix(1000).map(drop)),
        (10 * 7, |it| it.churn(10)),
        (4 + 6400 / 64, |it| it.fill(6400)),
        (107 + 9 + 4, |it| it.shout(&mut [b'a', 0]).map(drop)),
    ];
    for (needed, call) in calls {
        let mut guest = guest(1 << 20);
        call(&mut guest).unwrap();
        assert_eq!((1 << 20) - guest.fuel(), needed);
        guest.set_fuel(needed);
        call(&mut guest).unwrap();
        guest.set_fuel(needed - 1);
        assert_eq!(call(&mut guest).unwrap_err().kind(), TrapKind::OutOfFuel);
        assert_eq!(guest.fuel(), 0);
    }
}

#[test]
fn no_import_is_called_past_the_budget_and_the_host_may_refill() -> Result {
    let mut guest = guest(4 * 10 + 1);
    assert_eq!(guest.chatter(0).unwrap_err().to_string(), "out of fuel");
    assert_eq!(guest.host().0, 10);
    guest.set_fuel(2);
    assert_eq!((guest.relay(50)?, guest.fuel()), (1, 48));
    Ok(())
}

#[test]
fn recursion_runs_out_and_a_trap_keeps_the_count_of_its_last_call() {
    let mut guest = guest(1000);
    assert_eq!(guest.dive(0).unwrap_err().kind(), TrapKind::OutOfFuel);
    guest.set_fuel(1000);
    assert_eq!(
        guest.crash(0).unwrap_err().kind(),
        TrapKind::MemoryOutOfBounds
    );
    assert_eq!(guest.fuel(), 1000 - 4);
}

#[test]
fn the_allocator_is_never_cut_short() -> Result {
    let mut guest = guest(0);
    for fuel in 0..120 {
        guest.set_fuel(fuel);
        assert_eq!(
            guest.shout(&mut [b'a', 0]).unwrap_err().kind(),
            TrapKind::OutOfFuel
        );
    }
    guest.set_fuel(1000);
    guest.shout(&mut [b'a', 0])?;
    assert_eq!(guest.live(), 0);
    Ok(())
}

#[test]
fn a_builder_bounds_the_constructors_and_a_reset_gives_the_latest_budget() -> Result {
    let starved = Instance::builder().fuel(1).build().unwrap_err();
    assert!(matches!(starved, Error::Trap(it) if it.kind() == TrapKind::OutOfFuel));
    assert_eq!(Instance::new(())?.fuel(), u64::MAX - 2);
    let mut guest = Instance::builder().fuel(10).build()?;
    assert!(guest.spin().is_err());
    guest.reset()?;
    assert_eq!(guest.fuel(), 8);
    let snapshot = guest.take_snapshot()?;
    guest.set_fuel(1);
    assert!(guest.spin().is_err());
    guest.reset()?;
    assert_eq!((guest.fuel(), guest.try_clone()?.fuel()), (1, 1));
    guest.restore_snapshot(&snapshot)?;
    assert_eq!(guest.fuel(), 1);
    Ok(())
}
