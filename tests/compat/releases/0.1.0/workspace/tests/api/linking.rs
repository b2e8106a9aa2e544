use linked::*;

use crate::{kind, Outcome};

fn base() -> Imports {
    Imports::default().with("env", "__memory_base", Val::I32(16))
}

struct Subtracting;

impl Lib for Subtracting {
    fn divide(_: &mut Context<'_, Self>, a: i32, b: i32) -> Result<i32, Trap> {
        Ok(a - b)
    }
}

fn size(memory: Memory, store: &impl AsStore) -> Result<usize, Trap> {
    memory.view(store).map(|view| view.len())
}

#[test]
fn instances_share_a_store() -> Outcome {
    let mut store = Store::default();
    let library: basics::Linked = basics::Instance::builder().build_in(&mut store)?;
    let imports = base().with_all("lib", library.context(&mut store)?.exports());
    let user: Linked<()> = Instance::builder()
        .imports(imports.clone())
        .link_in(&mut store)?;
    let mut context: Context<'_, ()> = user.context(&mut store)?;
    assert_eq!(context.halve_byte()?, i32::from(b'h' / 2));
    assert_eq!((context.memory_base(), context.table().size()), (16, 2));
    context.set_counter(context.counter() * 2);
    let tag = context.fail().unwrap_err().exception().unwrap().tag();
    assert_eq!(tag, context.oops());
    assert_eq!(library.context(&mut context)?.counter(), 12);

    assert_eq!(
        kind(user.context(&mut Store::new())),
        TrapKind::ForeignHandle
    );
    let foreign = Instance::builder()
        .imports(imports)
        .link_in(&mut Store::new());
    assert!(matches!(foreign, Err(Error::Import { .. })));
    Ok(())
}

#[test]
fn the_host_makes_items() -> Outcome {
    let mut store = Store::with_limits(Limits::new());
    let memory = Memory::new(&mut store, MemoryType::new(2, None), Bounds::default())?;
    let table = Table::new(
        &mut store,
        TableType::new(RefType::FUNC, 1, None),
        Val::Func(None),
    )?;
    let counter = Global::new(&mut store, GlobalType::mutable(ValType::I64), 1_i64)?;
    let base = Global::new(&mut store, GlobalType::constant(ValType::I32), 0)?;
    let tag = Tag::new(&mut store, &[ValType::I32, ValType::F64]);
    let imports = Imports::new()
        .with("env", "__memory_base", base)
        .with("lib", "memory", memory)
        .with("lib", "table", Extern::Table(table))
        .with_all("lib", [("counter", counter.into()), ("oops", tag.into())])
        .create_none();
    let user = Instance::builder()
        .host(Subtracting)
        .imports(imports)
        .build_in(&mut store)?;
    assert_eq!(user.context(&mut store)?.halve_byte()?, -2);
    assert_eq!(i64::try_from(counter.get(&store)?)?, 2);
    assert_eq!(
        size(memory, &store)?,
        size(memory, &user.context(&mut store)?)?
    );
    Ok(())
}

#[test]
fn what_is_left_out_is_created_or_named() -> Outcome {
    let imports = base().with("lib", "counter", Val::I64(0));
    let builder = || Instance::builder().host(Subtracting);
    assert_eq!(
        builder().imports(imports.clone()).build()?.memory().pages(),
        1
    );
    match builder().imports(imports.create_none()).build() {
        Err(Error::Import {
            module,
            name,
            reason,
            ..
        }) => {
            let fields: (&'static str, &'static str, String) = (module, name, reason);
            assert_eq!((fields.0, fields.1), ("lib", "memory"));
        }
        other => panic!("{other:?}"),
    }
    Ok(())
}
