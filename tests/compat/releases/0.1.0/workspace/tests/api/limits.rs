use std::time::{Duration, Instant};

use spin::{Error, Instance, InterruptHandle, Limits, Store, TrapKind};

use crate::{kind, Outcome};

const SMALL: Limits = Limits::new()
    .memory_bytes(3 << 16)
    .table_entries(3)
    .stack_bytes(64 << 10);

fn soon() -> Instant {
    Instant::now() + Duration::from_millis(5)
}

#[test]
fn limits_bound_an_instance() -> Outcome {
    let mut instance = basics::Instance::builder().limits(SMALL).build()?;
    instance.reset()?;
    assert_eq!((instance.grow(1)?, instance.grow(1)?), (1, -1));
    assert_eq!(kind(instance.recurse()), TrapKind::StackOverflow);
    let builder = Instance::builder().limits(SMALL.memory_bytes(1_u64));
    assert!(matches!(builder.clone().build(), Err(Error::Allocation(_))));
    assert!(matches!(
        builder.build_in(&mut Store::new()),
        Err(Error::Unsupported(_))
    ));
    assert_eq!(Limits::default(), Limits::new());
    Ok(())
}

#[test]
fn a_request_stops_one_call() -> Outcome {
    let mut instance = Instance::new()?;
    let handle: InterruptHandle = instance.interrupt_handle();
    instance.reset()?;
    let () = handle.interrupt();
    assert_eq!(kind(instance.one()), TrapKind::Interrupted);
    std::thread::spawn(move || handle.clone().interrupt());
    assert_eq!(kind(instance.forever()), TrapKind::Interrupted);
    assert_eq!(instance.one()?, 1);
    Ok(())
}

#[test]
fn a_deadline_holds_until_it_is_changed() -> Outcome {
    let mut instance = Instance::builder().deadline(soon()).build()?;
    assert_eq!(kind(instance.forever()), TrapKind::Interrupted);
    assert_eq!(kind(instance.one()), TrapKind::Interrupted);
    let lifted: Result<(), Error> = instance.set_deadline(None);
    lifted?;
    assert_eq!(instance.one()?, 1);

    let mut store = Store::new();
    let linked = Instance::builder().build_in(&mut store)?;
    store.set_deadline(Some(soon()))?;
    assert_eq!(
        kind(linked.context(&mut store)?.forever()),
        TrapKind::Interrupted
    );
    store.interrupt_handle().set_deadline(None)?;
    assert_eq!(linked.context(&mut store)?.one()?, 1);
    Ok(())
}
