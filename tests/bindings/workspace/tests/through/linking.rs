use provider::{Error, Extern, Imports, Store, Trap, TrapKind, Val};

use crate::{Outcome, kind};

fn provider(store: &mut Store) -> (provider::Linked, Imports) {
    let provider = provider::Instance::builder().build_in(store).unwrap();
    let exports = provider.context(store).unwrap().exports();
    let imports = Imports::new().with_all("lib", exports);
    (provider, imports.with("config", "base", Val::I32(40)))
}

fn link(store: &mut Store, imports: Imports) -> Result<consumer::Linked, Error> {
    consumer::Instance::builder()
        .imports(imports)
        .link_in(store)
}

#[test]
fn every_kind_of_export_can_be_an_import() -> Outcome {
    let mut store = Store::new();
    let (provider, imports) = provider(&mut store);
    let consumer = link(&mut store, imports)?;

    let mut consumer = consumer.context(&mut store)?;
    assert_eq!(
        (consumer.store_square(9)?, consumer.store_square(-3)?),
        (0, -3)
    );
    assert_eq!((consumer.calls(), consumer.base()), (2, 40));
    consumer.set_calls(10);
    let tag = consumer.negative();

    let mut provider = provider.context(&mut consumer)?;
    assert_eq!(provider.memory().load::<i32>(40)?, 81);
    assert_eq!(provider.call_entry(1)?, 10);
    assert_eq!(provider.negative(), tag);
    Ok(())
}

#[test]
fn an_import_that_does_not_fit_is_named() -> Outcome {
    let mut store = Store::new();
    let (provider, imports) = provider(&mut store);
    let provider = provider.context(&mut store)?;
    let (memory, tag) = (provider.memory_handle().into(), provider.negative().into());
    let other_function = provider.export("call_entry").unwrap();
    let basics = basics::Instance::builder()
        .build_in(&mut store)?
        .context(&mut store)?;
    let (scaled, constant) = (
        basics.export("scaled").unwrap(),
        basics.export("VERSION").unwrap(),
    );
    let foreign: Extern = provider::Instance::new()?.memory_handle().into();

    for (name, item, reason) in [
        (
            "square",
            scaled,
            "it needs func(i32) -> i32, but was given func(f64) -> f64",
        ),
        (
            "calls",
            constant,
            "it needs global mut i32, but was given global i32",
        ),
        (
            "table",
            memory,
            "it needs table 2.. of funcref, but was given memory 1.. pages",
        ),
        (
            "square",
            tag,
            "it needs func(i32) -> i32, but was given tag(i32)",
        ),
        ("memory", foreign, "the handle belongs to another store"),
    ] {
        let error = link(&mut store, imports.clone().with("lib", name, item)).unwrap_err();
        assert_eq!(
            error.to_string(),
            format!("cannot link the import \"lib\" {name:?}: {reason}")
        );
    }
    link(&mut store, imports.with("lib", "square", other_function))?;
    Ok(())
}

#[test]
fn without_a_host_a_missing_function_is_an_error() {
    let error = link(&mut Store::new(), Imports::new()).unwrap_err();
    assert!(
        matches!(error, Error::Import { name: "square", .. }),
        "{error}"
    );
}

#[test]
fn handles_are_checked_against_their_store() -> Outcome {
    let mut store = Store::new();
    let (provider, _) = provider(&mut store);
    let function: provider::Func = provider
        .context(&mut store)?
        .export("square")
        .unwrap()
        .try_into()?;
    assert_eq!(function.call::<i32, i32>(&mut store, 3)?, 9);
    drop(store);
    let mut other = Store::new();
    assert_eq!(kind(provider.context(&mut other)), TrapKind::ForeignHandle);
    assert_eq!(
        kind(function.call::<i32, i32>(&mut other, 3)),
        TrapKind::ForeignHandle
    );
    Ok(())
}

struct Relay(provider::Linked);

impl consumer::Lib for Relay {
    fn square(cx: &mut consumer::Context<'_, Self>, value: i32) -> Result<i32, Trap> {
        Ok(cx.host().0.context(cx)?.square(value)? + 1)
    }
}

#[test]
fn a_host_function_calls_another_instance_of_its_store() -> Outcome {
    let mut store = Store::new();
    let (provider, _) = provider(&mut store);
    let mut exports = provider.context(&mut store)?.exports();
    exports.retain(|(name, _)| *name != "square");
    let imports = Imports::new()
        .with_all("lib", exports)
        .with("config", "base", Val::I32(0));
    let consumer = consumer::Instance::builder()
        .host(Relay(provider))
        .imports(imports)
        .build_in(&mut store)?;

    let moved = std::thread::spawn(move || {
        let mut consumer = consumer.context(&mut store)?;
        let results = (consumer.store_square(4)?, consumer.store_square(-4)?);
        Ok::<_, Trap>((results, consumer.memory().load::<i32>(0)?))
    });
    assert_eq!(moved.join().unwrap()?, ((0, -4), 17));
    Ok(())
}
