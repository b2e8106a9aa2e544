use std::panic::{catch_unwind, AssertUnwindSafe};

use hosted::{Context, Exception, ExternRef, HostImports, Instance, Trap, TrapKind, Val, V128};

use crate::Outcome;

/// Neither `Send` nor `'static`.
struct Host<'a> {
    lines: &'a std::cell::RefCell<Vec<String>>,
}

fn quadruple<H>(cx: &mut Context<'_, H>, value: i32) -> Result<i32, Trap> {
    let twice = cx.double(value)?;
    cx.double(twice)
}

impl hosted::Env for Host<'_> {
    fn log(cx: &mut Context<'_, Self>, address: i32, len: i32) -> Result<(), Trap> {
        let (host, memory) = cx.host_and_memory();
        host.lines
            .borrow_mut()
            .push(memory.read_string(address, len)?);
        Ok(())
    }

    fn div_mod(_: &mut Context<Self>, a: i32, b: i32) -> Result<(i32, i32), Trap> {
        Ok((a / b, a % b))
    }

    fn f_i32_to_i64(_: &mut Context<'_, Self>, value: i32) -> Result<i64, Trap> {
        Ok(i64::from(value) + 1)
    }

    fn f_i64_to_i32(_: &mut Context<'_, Self>, value: i64) -> Result<i32, Trap> {
        Ok(value as i32 * 2)
    }

    fn act(cx: &mut Context<'_, Self>, how: i32) -> Result<i32, Trap> {
        match how {
            0 => quadruple(cx, 3),
            1 => Err(Exception::new(cx, cx.failure(), vec![Val::I32(7)])?.into()),
            2 => Err(Trap::host(std::fmt::Error)),
            3 => Err(Trap::host("refused")),
            4 => Err(TrapKind::OutOfMemory)?,
            _ => std::panic::resume_unwind(Box::new(how)),
        }
    }
}

impl hosted::AImports for Host<'_> {
    fn type_(
        _: &mut Context<'_, Self>,
        key: Option<ExternRef>,
        by: V128,
    ) -> Result<Option<ExternRef>, Trap> {
        Ok(key.map(|key| ExternRef::new(key.key() + by.0 as u32)))
    }
}

impl hosted::StoreImports for Host<'_> {
    fn get(cx: &mut Context<'_, Self>) -> Result<f32, Trap> {
        Ok(cx.host().lines.borrow().len() as f32)
    }
}

macro_rules! pings {
    ($($module:ident),*) => {$(
        impl hosted::$module for Host<'_> {
            fn ping(_: &mut Context<'_, Self>) -> Result<(), Trap> {
                Ok(())
            }
        }
    )*};
}
pings!(SnapshotImports, Interruptible, GotFunc);

impl hosted::WasiUnstable for Host<'_> {
    fn sched_yield(_: &mut Context<'_, Self>) -> Result<i32, Trap> {
        Ok(99)
    }
}

fn create<H: HostImports>(host: H) -> Result<Instance<H>, hosted::Error> {
    Instance::new(host)
}

#[test]
fn imports_reach_the_host() -> Outcome {
    let lines = &Default::default();
    let mut instance = create(Host { lines })?;
    instance.greet()?;
    assert_eq!(
        instance.use_all(Some(ExternRef::new(1)))?,
        (3, 1, 42, Some(ExternRef::new(2)), 1.0, 99)
    );
    assert_eq!(quadruple(&mut instance.as_context(), 1)?, 4);
    instance.host_mut().lines.borrow_mut().push("more".into());
    assert_eq!(*instance.into_host().lines.borrow(), ["hello", "more"]);
    Ok(())
}

#[test]
fn a_host_calls_back_throws_fails_and_panics() -> Outcome {
    let lines = &Default::default();
    let builder: hosted::Builder = Instance::builder();
    let builder: hosted::Builder<Host<'_>> = builder.host(Host { lines });
    let mut instance = builder.build()?;
    assert_eq!((instance.try_to(0)?, instance.try_to(1)?), (12, 7));
    let trap = instance.try_to(2).unwrap_err();
    assert_eq!(
        (trap.kind(), trap.downcast_ref()),
        (TrapKind::Host, Some(&std::fmt::Error))
    );
    assert_eq!(instance.try_to(3).unwrap_err().to_string(), "refused");
    assert_eq!(
        instance.try_to(4).unwrap_err().kind(),
        TrapKind::OutOfMemory
    );
    let panic = catch_unwind(AssertUnwindSafe(|| instance.try_to(5))).unwrap_err();
    assert_eq!((panic.downcast_ref(), instance.double(1)?), (Some(&5), 2));
    Ok(())
}
