use basics::*;

use crate::{kind, Outcome};

type Method = fn(&mut Instance) -> Result<i32, Trap>;

#[test]
fn values_keep_their_types() -> Outcome {
    let mut instance: Instance<()> = Instance::new()?;
    let () = instance.nothing()?;
    let numbers: (V128, f64, f32, i64, i32) = instance.numbers(1, 2, 3.0, 4.0, V128(5))?;
    assert_eq!(numbers, (V128(5), 4.0, 3.0, 2, 1));

    let divide: Func = instance.export("divide").unwrap().try_into()?;
    let (key, caught) = (ExternRef::new(9), instance.capture()?);
    let back: (Option<Func>, Option<ExternRef>, Option<ExnRef>) =
        instance.references(Some(divide), Some(key), caught.clone())?;
    assert_eq!(back, (Some(divide), Some(key), caught));
    assert_eq!((key.key(), instance.apply(Some(divide))?), (9_u32, 4));
    let other = Func::try_from(instance.export("nothing").unwrap())?;
    assert_eq!(kind(instance.apply(Some(other))), TrapKind::TypeMismatch);
    Ok(())
}

#[test]
fn names_keep_their_spelling() -> Outcome {
    let respelled: [Method; 15] = [
        Instance::zstd_compress_bound,
        Instance::type_,
        Instance::reset_,
        Instance::clone_,
        Instance::n_9lives,
        Instance::unnamed,
        Instance::twin,
        Instance::_twin,
        Instance::a_b,
        Instance::a_b_ab628b,
        Instance::gr_e,
        Instance::take_snapshot_,
        Instance::set_fuel_,
        Instance::set_deadline_,
        Instance::pkg_api_calc_1_0_0_add,
    ];
    let free: [Method; 17] = [
        Instance::run,
        Instance::main,
        Instance::exit,
        Instance::call,
        Instance::cancel,
        Instance::interrupt,
        Instance::scope,
        Instance::limits,
        Instance::stack,
        Instance::store,
        Instance::snapshot,
        Instance::flush,
        Instance::close,
        Instance::init,
        Instance::context,
        Instance::raw,
        Instance::is_poisoned,
    ];
    let mut instance = Instance::new()?;
    for (methods, result) in [(&respelled[..], 1), (&free, 2)] {
        for method in methods {
            assert_eq!(method(&mut instance)?, result);
        }
    }
    let exports: Vec<(&'static str, Extern)> = instance.exports();
    assert_eq!(exports[0].0, "memory");
    assert!(instance.export("a-b").is_some() && instance.export("type_").is_none());
    Ok(())
}

#[test]
fn globals_are_read_set_and_reset() -> Outcome {
    let mut instance = Instance::new()?;
    let () = instance.set_counter(instance.counter() + 1);
    assert_eq!((instance.counter(), instance.pi()), (6_i64, 3.0_f32));
    let divide = instance.table().func(0)?;
    let () = instance.set_callback(Some(divide))?;
    assert_eq!(instance.callback(), Some(divide));

    let counter: Global = instance.export("counter").unwrap().try_into()?;
    assert_eq!(counter.ty(), GlobalType::mutable(ValType::I64));
    counter.set(&mut instance, 8_i64)?;
    assert_eq!(counter.get(&instance)?, Val::I64(8));
    assert_eq!(kind(counter.set(&mut instance, 8)), TrapKind::TypeMismatch);

    let reset: Result<(), Error> = instance.reset();
    reset?;
    assert_eq!(instance.counter(), 5);
    assert_eq!(kind(counter.get(&instance)), TrapKind::ForeignHandle);
    let () = instance.into_host();
    Ok(())
}

#[test]
fn tables_hold_references() -> Outcome {
    let mut instance = Instance::new()?;
    assert_eq!(instance.call_indirect::<(i32, i32), i32>(0, (6, 3))?, 2);
    let inferred: i32 = instance.call_indirect(0_usize, (9, 3))?;
    assert_eq!(inferred, 3);
    assert_eq!(
        kind(instance.call_indirect::<(), ()>(0, ())),
        TrapKind::TypeMismatch
    );
    assert_eq!(
        kind(instance.table().func(1)),
        TrapKind::UninitializedElement
    );
    assert_eq!(kind(instance.table().get(2)), TrapKind::TableOutOfBounds);

    let view: TableRef<'_> = instance.table();
    let (table, divide): (Table, Func) = (view.handle(), view.func(0)?);
    assert_eq!(view.ty(), TableType::new(RefType::FUNC, 2, Some(8)));
    let mut view: TableMut<'_> = instance.table_mut();
    view.set(1, Some(divide))?;
    assert_eq!(
        (view.grow(1, Val::Func(None))?, view.size()),
        (2_u64, 3_u64)
    );
    assert_eq!(kind(view.grow(9, Val::Func(None))), TrapKind::OutOfMemory);
    table.view_mut(&mut instance)?.set(0, Val::Func(None))?;
    assert_eq!(table.view(&instance)?.get(1)?, Val::Func(Some(divide)));

    instance.handles_mut().set(0, Some(ExternRef::new(0)))?;
    assert_eq!(
        instance.handles().get(0)?,
        Val::Extern(Some(ExternRef::new(0)))
    );

    let ty: &'static FuncType = divide.ty(&instance)?;
    assert_eq!(
        (&ty.params, &ty.results),
        (&vec![ValType::I32; 2], &vec![ValType::I32])
    );
    assert_eq!(divide.call::<_, i32>(&mut instance, (8, 4))?, 2);
    let results: Vec<Val> = divide.call_dynamic(&mut instance, &[8.into(), Val::I32(1)])?;
    assert_eq!(results, [Val::I32(8)]);
    Ok(())
}

#[test]
fn traps_have_a_kind_and_a_backtrace() -> Outcome {
    let mut instance = Instance::new()?;
    assert_eq!(kind(instance.abort()), TrapKind::Unreachable);
    assert_eq!(kind(instance.load(-1)), TrapKind::MemoryOutOfBounds);
    assert_eq!(
        kind(instance.divide(i32::MIN, -1)),
        TrapKind::IntegerOverflow
    );
    assert_eq!(kind(instance.apply(None)), TrapKind::NullReference);
    assert_eq!(kind(instance.recurse()), TrapKind::StackOverflow);

    let trap = instance.divide(1, 0).unwrap_err();
    assert_eq!(trap.kind(), TrapKind::DivisionByZero);
    let frames: Vec<Frame> = trap.backtrace();
    let Frame {
        module,
        function,
        name,
        offset,
        ..
    } = frames[0].clone();
    let fields: (&'static str, u32, Option<&'static str>, u32) = (module, function, name, offset);
    assert_eq!(
        fields,
        ("basics", 0, Some("divide"), OFFSET_OF_THE_DIVISION)
    );
    assert!(format!("{trap:#}").contains(&frames[0].to_string()));
    Ok(())
}

/// From the start of the module's binary.
const OFFSET_OF_THE_DIVISION: u32 = 623;

#[test]
fn exceptions_reach_the_host() -> Outcome {
    let mut instance = Instance::new()?;
    let tag: Tag = instance.oops();
    assert_eq!(tag.params(&instance)?, [ValType::I32, ValType::F64]);
    let trap = instance.throw().unwrap_err();
    let thrown: &Exception = trap.exception().unwrap();
    assert_eq!((trap.kind(), thrown.tag()), (TrapKind::Exception, tag));
    assert_eq!(thrown.values(), [Val::I32(7), Val::F64(0.5)]);
    assert_eq!(&instance.capture()?.unwrap().exception(&instance)?, thrown);
    assert_eq!(
        kind(Exception::new(&instance, tag, vec![])),
        TrapKind::TypeMismatch
    );
    Ok(())
}
