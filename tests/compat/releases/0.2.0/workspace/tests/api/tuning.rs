use tuned::*;

use crate::host::Host;
use crate::{Outcome, kind};

#[test]
fn overrides_stand_in() -> Outcome {
    let mut tuned = Instance::new(Host::default())?;
    assert_eq!((tuned.square(2)?, tuned.original_square(2)?), (9, 4));
    assert_eq!(tuned.both(3)?, 116);
    Ok(())
}

#[test]
fn the_second_level_of_builtins_runs_main() -> Outcome {
    let mut tuned = Instance::new(Host::default())?;
    assert_eq!((tuned.run_()?, tuned.run()?.code()), (4, 3));
    Ok(())
}

#[test]
fn a_snapshot_holds_the_state() -> Outcome {
    let mut tuned = Instance::new(Host::default())?;
    assert_eq!((tuned.level(), tuned.memory().load::<u64>(0)?), (5, 0));
    tuned.set_level(6);
    let saved: Snapshot = tuned.take_snapshot()?;
    tuned.set_level(7);
    let clone: Result<Instance<Host>, Error> = tuned.try_clone();
    let () = tuned.restore_snapshot(&saved)?;
    let built = Instance::builder()
        .host(Host::default())
        .build_from(&saved)?;
    assert_eq!([clone?.level(), tuned.level(), built.level()], [7, 6, 6]);
    Ok(())
}

#[test]
fn fuel_counts_the_same_instructions() -> Outcome {
    let mut tuned = Instance::builder()
        .host(Host::default())
        .fuel(100_000)
        .build()?;
    assert_eq!(
        (tuned.count(2000)?, tuned.fuel()),
        (2, 100_000_u64 - 2000 * 10 - 2 * 6 - 1)
    );
    let () = tuned.set_fuel(10);
    assert_eq!((kind(tuned.spin()), tuned.fuel()), (TrapKind::OutOfFuel, 0));
    Ok(())
}

#[test]
fn a_scope_cancels_one_job() -> Outcome {
    let mut tuned = Instance::new(Host::default())?;
    let late = InterruptHandle::scope(&mut tuned, |tuned, cancel: InterruptHandle| {
        cancel.interrupt();
        assert_eq!(kind(tuned.spin()), TrapKind::Interrupted);
        cancel
    });
    late.interrupt();
    assert_eq!(
        InterruptHandle::scope(&mut tuned.as_context(), |cx, _| cx.run_())?,
        4
    );
    InterruptHandle::scope(&mut Store::new(), |_, cancel| cancel.set_deadline(None))?;
    Ok(())
}

#[test]
fn signatures_need_no_header() -> Outcome {
    let mut tuned = Instance::new(Host::default())?;
    let mut calls = 0;
    let step = |_: &mut Context<'_, Host>, value: i32| {
        calls += 1;
        Ok(value * 3)
    };
    assert_eq!((tuned.twice(step, 1)?, calls), (9, 2));
    let step: FnPtr<i32, i32> = Closures::keep(&mut tuned, |_, value: i32| Ok(-value));
    assert_eq!(tuned.apply(step, 1)?, tuned.apply_raw(step.index(), 1)?);
    assert_eq!(tuned.peek(Ptr::<u16>::new(18))?, Ok(()));
    assert_eq!(tuned.peek(Ptr::new(20))?, Err(ErrorCode(9)));
    assert_eq!(tuned.noted()?, 64 + 4);
    Ok(())
}
