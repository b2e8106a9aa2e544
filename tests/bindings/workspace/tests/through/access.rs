use basics::{ExternRef, Instance, TrapKind, V128};

use crate::{Outcome, kind};

#[test]
fn initialisation_runs_once_and_in_order() -> Outcome {
    assert_eq!(Instance::new()?.steps(), 123);
    Ok(())
}

#[test]
fn every_type_crosses_both_ways() -> Outcome {
    let (object, vector) = (Some(ExternRef::new(0)), V128(1 << 100 | 5));
    let reversed = Instance::new()?.reverse(-1, i64::MIN, 0.5, -2.5, vector, object)?;
    assert_eq!(reversed, (object, vector, -2.5, 0.5, i64::MIN, -1));
    Ok(())
}

#[test]
fn a_function_may_have_more_values_than_the_runtime_has_tuples() -> Outcome {
    let all = Instance::new()?.rotate(
        0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, -19,
    )?;
    assert_eq!((all.0, all.1, all.17, all.19), (-19, 0, 16, 18));
    Ok(())
}

#[test]
fn a_trap_leaves_the_instance_usable() -> Outcome {
    let mut instance = Instance::new()?;
    assert_eq!(kind(instance.divide_signed(1, 0)), TrapKind::DivisionByZero);
    assert_eq!(kind(instance.peek(1 << 16)), TrapKind::MemoryOutOfBounds);
    assert_eq!(kind(instance.recurse()), TrapKind::StackOverflow);
    assert_eq!(instance.divide_signed(-9, 3)?, -3);
    Ok(())
}

#[test]
fn memories_are_read_written_and_grown() -> Outcome {
    let mut instance = Instance::new()?;
    assert_eq!(instance.memory().str(16, 5)?, "hello");
    assert_eq!(instance.memory().read_c_string(16)?.as_c_str(), c"hello");
    instance.memory_mut().store(1, 0x0403_u16)?;
    instance.scratch_mut().write(1, b"x")?;
    assert_eq!(
        (instance.peek(2)?, instance.peek_scratch(1)?),
        (4, b'x'.into())
    );
    assert_eq!(instance.scratch().read_vec::<u8>(0, 3)?, b"\0x\0");

    assert_eq!(instance.memory_mut().grow(1)?, 1);
    assert_eq!((instance.peek(1 << 16)?, instance.grow(2)?), (0, 2));
    assert_eq!(instance.memory().pages(), 4);
    assert_eq!(kind(instance.memory_mut().grow(1)), TrapKind::OutOfMemory);
    Ok(())
}

#[test]
fn memory_helpers_check_their_bounds() -> Outcome {
    let mut instance = Instance::new()?;
    let last = (1 << 16) - 1;
    instance.memory_mut().store(last, 0xff_u8)?;
    let outside = TrapKind::MemoryOutOfBounds;
    assert_eq!(kind(instance.memory_mut().write(last, b"ab")), outside);
    assert_eq!(kind(instance.memory_mut().slice_mut(-1, 2)), outside);
    let memory = instance.memory();
    assert_eq!(
        memory.load::<u8>(last)?,
        0xff,
        "a refused write changes nothing"
    );
    assert_eq!(kind(memory.load::<u16>(last)), outside);
    assert_eq!(kind(memory.slice(1, u64::MAX)), outside);
    assert_eq!(kind(memory.read_vec::<u64>(0, 1_u64 << 61)), outside);
    assert_eq!(kind(memory.read_c_string(last)), outside);
    assert_eq!(kind(memory.read_string(last, 1)), TrapKind::InvalidUtf8);
    Ok(())
}

#[test]
fn globals_are_typed() -> Outcome {
    let mut instance = Instance::new()?;
    assert_eq!((instance.version(), instance.scale()), (7, 1.5));
    instance.set_scale(4.0);
    assert_eq!(instance.scaled(2.0)?, 8.0);
    let double = instance.table().func(1)?;
    instance.set_callback(Some(double))?;
    assert_eq!(instance.callback(), Some(double));
    Ok(())
}

#[test]
fn table_entries_are_called_with_a_checked_type() -> Outcome {
    let mut instance = Instance::new()?;
    assert_eq!(instance.call_indirect::<i32, i32>(1, 21)?, 42);
    assert_eq!(
        kind(instance.call_indirect::<i64, i32>(1, 21)),
        TrapKind::TypeMismatch
    );
    assert_eq!(
        kind(instance.call_indirect::<i32, i32>(0, 21)),
        TrapKind::UninitializedElement
    );
    assert_eq!(
        kind(instance.call_indirect::<i32, i32>(3, 21)),
        TrapKind::TableOutOfBounds
    );

    instance.objects_mut().set(1, Some(ExternRef::new(9)))?;
    assert_eq!(instance.object(1)?.map(ExternRef::key), Some(9));
    assert_eq!(
        kind(instance.table_mut().set(0, Some(ExternRef::new(9)))),
        TrapKind::TypeMismatch
    );
    Ok(())
}

#[test]
fn a_typed_reference_is_checked_on_the_way_in() -> Outcome {
    let mut instance = Instance::new()?;
    let double = instance.table().func(1)?;
    let other = instance.export("scaled").unwrap().try_into()?;
    assert_eq!(instance.apply(Some(double), 4)?, 8);
    assert_eq!(kind(instance.apply(Some(other), 4)), TrapKind::TypeMismatch);
    assert_eq!(kind(instance.apply(None, 4)), TrapKind::TypeMismatch);
    assert_eq!(
        kind(Instance::new()?.apply(Some(double), 4)),
        TrapKind::ForeignHandle
    );
    Ok(())
}

#[test]
fn reset_starts_over_and_disowns_old_handles() -> Outcome {
    let mut instance = Instance::new()?;
    let (double, memory) = (instance.table().func(1)?, instance.memory_handle());
    instance.memory_mut().write(16, b"j")?;
    instance.grow(1)?;
    instance.set_steps(0);
    instance.reset()?;
    assert_eq!(instance.memory().str(16, 5)?, "hello");
    assert_eq!((instance.memory().pages(), instance.steps()), (1, 123));
    assert_eq!(
        kind(instance.set_callback(Some(double))),
        TrapKind::ForeignHandle
    );
    assert!(memory.view(&instance).is_err());
    Ok(())
}

#[test]
fn instances_can_be_swapped_and_sent() -> Outcome {
    let (mut a, mut b) = (Instance::new()?, Instance::new()?);
    a.memory_mut().store(0, 1_u8)?;
    assert_eq!(a.peek(0)?, 1);
    std::mem::swap(&mut a, &mut b);
    drop(a);
    let elsewhere = std::thread::spawn(move || (b.peek(0).unwrap(), kind(b.recurse())));
    assert_eq!(elsewhere.join().unwrap(), (1, TrapKind::StackOverflow));
    Ok(())
}
