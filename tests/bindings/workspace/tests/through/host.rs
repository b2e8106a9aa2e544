use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use hosted::{Context, Instance, Trap, TrapKind};

use crate::{Outcome, kind};

type Visit = fn(&mut Context<'_, Host>, i32) -> Result<i32, Trap>;

struct Host {
    lines: Vec<String>,
    tickets: i32,
    visit: Visit,
    alive: Arc<()>,
}

impl hosted::Env for Host {
    fn log(cx: &mut Context<'_, Self>, address: i32, len: i32) -> Result<(), Trap> {
        let (host, memory) = cx.host_and_memory();
        host.lines.push(memory.read_string(address, len)?);
        Ok(())
    }

    fn visit(cx: &mut Context<'_, Self>, value: i32) -> Result<i32, Trap> {
        (cx.host().visit)(cx, value)
    }

    fn swap(_: &mut Context<'_, Self>, a: i64, b: f32) -> Result<(f32, i64), Trap> {
        Ok((b, a))
    }
}

impl hosted::XImports for Host {
    fn ticket(cx: &mut Context<'_, Self>) -> Result<i32, Trap> {
        cx.host_mut().tickets += 1;
        Ok(cx.host().tickets)
    }

    fn y_z(_: &mut Context<'_, Self>) -> Result<i32, Trap> {
        Ok(500)
    }
}

impl hosted::XY for Host {
    fn z(_: &mut Context<'_, Self>) -> Result<i32, Trap> {
        Ok(600)
    }

    fn twice_to_i32(_: &mut Context<'_, Self>) -> Result<i32, Trap> {
        Ok(32)
    }

    fn twice_to_i64(_: &mut Context<'_, Self>) -> Result<i64, Trap> {
        Ok(64)
    }
}

fn host(visit: Visit) -> Host {
    Host {
        lines: Vec::new(),
        tickets: 0,
        visit,
        alive: Arc::default(),
    }
}

fn instance(visit: Visit) -> Instance<Host> {
    Instance::new(host(visit)).unwrap()
}

#[test]
fn a_host_function_has_its_state_and_the_memory() -> Outcome {
    let mut instance = instance(|_, value| Ok(value));
    instance.greet()?;
    assert_eq!(
        kind(instance.log_past_the_end()),
        TrapKind::MemoryOutOfBounds
    );
    assert_eq!(instance.swapped()?, (0.5, -2));
    instance.reset()?;
    instance.greet()?;
    assert_eq!(instance.into_host().lines, ["from the guest"; 2]);
    Ok(())
}

#[test]
fn an_import_that_is_listed_twice_is_one_method() -> Outcome {
    let mut instance = instance(|_, value| Ok(value));
    assert_eq!(
        (instance.both()?, instance.apart()?, instance.next_ticket()?),
        (12, 100, 3)
    );
    Ok(())
}

#[test]
fn an_import_with_two_types_is_two_methods() -> Outcome {
    assert_eq!(instance(|_, value| Ok(value)).twice()?, (32, 64));
    Ok(())
}

#[test]
fn an_error_reaches_the_caller_with_its_type() -> Outcome {
    let mut instance = instance(|_, value| u8::try_from(value).map(i32::from).map_err(Trap::host));
    let trap = instance.enter(256).unwrap_err();
    assert_eq!(trap.kind(), TrapKind::Host);
    assert!(trap.downcast_ref::<std::num::TryFromIntError>().is_some());
    assert_eq!(instance.enter(255)?, 256);
    Ok(())
}

#[test]
fn a_host_function_calls_back_in() -> Outcome {
    let mut instance = instance(|cx, depth| {
        cx.greet()?;
        if depth == 0 {
            Ok(0)
        } else {
            cx.enter(depth - 1)
        }
    });
    assert_eq!(instance.enter(20)?, 21);
    assert_eq!(instance.host().lines.len(), 21);
    assert_eq!(kind(instance.enter(i32::MAX)), TrapKind::StackOverflow);
    assert_eq!(instance.enter(0)?, 1);
    Ok(())
}

#[test]
fn a_trap_unwinds_only_to_the_innermost_entry() -> Outcome {
    let mut instance = instance(|cx, value| {
        assert_eq!(kind(cx.crash()), TrapKind::Unreachable);
        Ok(value)
    });
    assert_eq!(instance.enter(1)?, 2);
    Ok(())
}

#[test]
fn the_guest_sees_memory_that_a_host_function_grew() -> Outcome {
    let mut instance = instance(|cx, value| {
        let address = cx.memory_mut().grow(1)? << 16;
        cx.memory_mut().store(address, value)?;
        Ok(address as i32)
    });
    assert_eq!(
        (instance.load_visited(7)?, instance.load_visited(8)?),
        (7, 8)
    );
    Ok(())
}

#[test]
fn a_panic_reaches_the_caller_through_nested_calls() -> Outcome {
    let mut instance = instance(|cx, depth| match depth {
        0 => std::panic::panic_any(42_u8),
        1.. => cx.enter(depth - 1),
        _ => Ok(depth),
    });
    let payload = catch_unwind(AssertUnwindSafe(|| instance.enter(3))).unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&42_u8));
    assert_eq!(instance.enter(-5)?, -4);
    Ok(())
}

#[test]
fn a_host_function_may_use_another_instance() -> Outcome {
    let mut instance =
        instance(|_, value| basics::Instance::new().unwrap().divide_signed(8, value));
    assert_eq!(instance.enter(2)?, 5);
    assert_eq!(kind(instance.enter(0)), TrapKind::DivisionByZero);
    Ok(())
}

#[test]
fn replacing_the_context_does_not_disturb_the_call() -> Outcome {
    let mut instance = instance(|cx, value| {
        let other = Box::leak(Box::new(instance(|_, value| Ok(value))));
        let mut own = std::mem::replace(cx, other.as_context());
        own.memory_mut().store(0, value)?;
        cx.memory_mut().store(0, -1)?;
        Ok(0)
    });
    assert_eq!(instance.load_visited(7)?, 7);
    Ok(())
}

#[test]
fn the_host_lives_exactly_as_long_as_its_instance_or_store() -> Outcome {
    let owned = instance(|_, value| Ok(value));
    let alive = Arc::downgrade(&owned.host().alive);
    assert_eq!(
        std::thread::spawn(move || owned.host().tickets)
            .join()
            .unwrap(),
        0
    );
    assert_eq!(alive.strong_count(), 0);

    let mut store = hosted::Store::new();
    let linked = Instance::builder()
        .host(host(|_, value| Ok(value)))
        .build_in(&mut store)?;
    let alive = Arc::downgrade(&linked.context(&mut store)?.host().alive);
    assert_eq!(alive.strong_count(), 1);
    drop(store);
    assert_eq!(alive.strong_count(), 0);
    Ok(())
}
