use std::time::{Duration, Instant};

use basics::{Error, Imports, InterruptHandle, Limits, Store, TrapKind, Val};

use crate::{Outcome, kind};

#[test]
fn limits_bound_growth_and_outlast_a_reset() -> Outcome {
    // The module starts with two memories of a page, and tables of three and two entries.
    let limits = Limits::new().memory_bytes(3 << 16).table_entries(5);
    let mut instance = basics::Instance::builder().limits(limits).build()?;
    instance.reset()?;
    assert_eq!((instance.grow(1)?, instance.grow(1)?), (1, -1));
    let grown = instance.table_mut().grow(1, Val::Func(None));
    assert_eq!(kind(grown), TrapKind::OutOfMemory);

    let refused = basics::Instance::builder()
        .limits(limits.memory_bytes(100))
        .build();
    assert!(matches!(refused, Err(Error::Allocation(_))));
    Ok(())
}

#[test]
fn limits_that_a_store_would_ignore_are_refused() {
    let builder = basics::Instance::builder().limits(Limits::new());
    let error = builder.build_in(&mut Store::new()).unwrap_err();
    assert!(error.to_string().contains("Store::with_limits"), "{error}");
}

fn spinner(at_start: bool) -> spin::Builder {
    let imports = Imports::new().with("env", "spin_at_start", Val::I32(at_start.into()));
    spin::Instance::builder().imports(imports)
}

fn soon() -> Instant {
    Instant::now() + Duration::from_millis(20)
}

#[test]
fn a_handle_stops_a_call_from_another_thread() -> Outcome {
    let mut instance = spinner(false).build()?;
    let handle = instance.interrupt_handle();
    instance.reset()?;
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_millis(20));
        handle.interrupt();
    });
    assert_eq!(kind(instance.spin()), TrapKind::Interrupted);
    assert_eq!(instance.one()?, 1);
    Ok(())
}

#[test]
fn a_late_request_stops_no_later_job() -> Outcome {
    let mut instance = spinner(false).build()?;
    instance.interrupt_handle().interrupt();
    instance.reset()?;
    assert_eq!(instance.one()?, 1);

    let late = InterruptHandle::scope(&mut instance, |instance, cancel| {
        let late = cancel.clone();
        std::thread::spawn(move || cancel.interrupt());
        assert_eq!(kind(instance.spin()), TrapKind::Interrupted);
        late
    });
    late.interrupt();
    assert_eq!(instance.one()?, 1);
    Ok(())
}

#[test]
fn a_deadline_holds_until_it_is_changed() -> Outcome {
    let mut instance = spinner(false).build()?;
    instance.set_deadline(Some(soon()))?;
    assert_eq!(kind(instance.spin()), TrapKind::Interrupted);
    assert_eq!(kind(instance.one()), TrapKind::Interrupted);
    instance.set_deadline(None)?;
    assert_eq!(instance.one()?, 1);
    Ok(())
}

#[test]
fn a_deadline_stops_a_start_function() {
    let made = spinner(true).deadline(soon()).build();
    assert!(matches!(made, Err(Error::Trap(trap)) if trap.kind() == TrapKind::Interrupted));
}

struct Stopper;

impl zone::App for Stopper {
    fn stop(cx: &mut zone::Context<'_, Self>) -> Result<(), zone::Trap> {
        cx.interrupt_handle().interrupt();
        Ok(())
    }
}

impl zone::Env for Stopper {}

#[test]
fn a_stop_waits_for_an_allocation_by_a_built_in_import() -> Outcome {
    let mut instance = zone::Instance::new(Stopper)?;
    instance.interrupt_handle();
    assert_eq!(kind(instance.set_zone()), TrapKind::Interrupted);
    assert_eq!(instance.allocated(), 1);
    Ok(())
}

#[test]
fn a_built_in_import_runs_no_guest_code_after_a_stop() -> Outcome {
    let mut instance = zone::Instance::new(Stopper)?;
    assert_eq!(kind(instance.try_to_spin()), TrapKind::Interrupted);
    assert_eq!(instance.restored(), 0);
    Ok(())
}
