use overridden::{Context, Instance, Trap, TrapKind};

use crate::{Outcome, kind};

#[derive(Default)]
struct Host {
    factorials: u32,
}

impl overridden::Env for Host {}

impl overridden::Overrides for Host {
    fn begin(cx: &mut Context<'_, Self>) -> Result<(), Trap> {
        cx.original_begin()?;
        cx.original_begin()
    }

    fn square(cx: &mut Context<'_, Self>, side: i32) -> Result<i32, Trap> {
        Ok(cx.original_square(side)? + 1000)
    }

    fn factorial(cx: &mut Context<'_, Self>, n: i64) -> Result<i64, Trap> {
        cx.host_mut().factorials += 1;
        cx.original_factorial(n)
    }

    fn sum(cx: &mut Context<'_, Self>, address: i32, len: i32) -> Result<i32, Trap> {
        let bytes = cx.memory().slice(address, len)?;
        Ok(bytes.iter().map(|&byte| i32::from(byte)).sum())
    }
}

#[test]
fn every_way_to_a_function_leads_to_its_override() -> Outcome {
    let mut instance = Instance::new(Host::default())?;
    assert_eq!(instance.started(), 2);
    assert_eq!(
        instance.every_way(3)?,
        (1009, 1009, 1009, 1009, 1009, 1009, 1009, -1)
    );
    assert_eq!(
        (instance.square(3)?, instance.original_square(3)?),
        (1009, 9)
    );
    assert_eq!(
        (instance.five_factorial()?, instance.host().factorials),
        (120, 6)
    );
    Ok(())
}

#[test]
fn an_override_borrows_a_memory_that_is_not_exported() -> Outcome {
    let mut instance = Instance::new(Host::default())?;
    assert_eq!(instance.sum_of_data(3)?, 6);
    assert_eq!(
        kind(instance.sum_of_data(1 << 16)),
        TrapKind::MemoryOutOfBounds
    );
    Ok(())
}

#[test]
fn a_backtrace_has_the_numbers_of_the_file() -> Outcome {
    let expected = not_overridden::Instance::new(())?
        .sum_of_data(0)
        .unwrap_err();
    let trap = Instance::new(Host::default())?
        .original_sum(0, 0)
        .unwrap_err();
    let [expected, found] = [expected, trap].map(|trap| {
        let frame = &trap.backtrace()[0];
        (frame.function, frame.name, frame.offset)
    });
    assert_eq!((found, found.1), (expected, Some("sum")));
    Ok(())
}
