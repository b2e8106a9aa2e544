use throwing::{Context, Exception, Instance, Trap, TrapKind, Val};

use crate::{Outcome, kind};

struct Host;

impl throwing::Env for Host {
    fn act(cx: &mut Context<'_, Self>, what: i32) -> Result<(), Trap> {
        match what {
            0 => Ok(()),
            1 => cx.fail(5),
            2 => Err(Trap::host("no exception")),
            _ => Err(Exception::new(cx, cx.refusal(), vec![what.into()])?.into()),
        }
    }
}

#[test]
fn an_uncaught_exception_gives_its_tag_and_values() -> Outcome {
    let mut instance = Instance::new(Host)?;
    for trap in [
        instance.fail(5).unwrap_err(),
        instance.unguarded(1).unwrap_err(),
    ] {
        let exception = trap.exception().unwrap();
        assert_eq!(exception.tag(), instance.failure());
        assert_eq!(exception.values(), [Val::I32(5), Val::F64(0.5)]);
        assert_eq!(trap.to_string(), "uncaught exception [I32(5), F64(0.5)]");
    }
    assert_ne!(instance.failure(), Instance::new(Host)?.failure());
    Ok(())
}

#[test]
fn the_guest_catches_what_the_host_throws_or_passes_on() -> Outcome {
    let mut instance = Instance::new(Host)?;
    assert_eq!(
        [
            instance.guarded(0)?,
            instance.guarded(77)?,
            instance.guarded(1)?
        ],
        [0, 77, -1]
    );
    assert_eq!(
        kind(instance.guarded(2)),
        TrapKind::Host,
        "`catch_all` catches no trap"
    );
    let trap = instance.unguarded(8).unwrap_err();
    assert_eq!(trap.exception().unwrap().tag(), instance.refusal());
    Ok(())
}

#[test]
fn an_exception_must_fit_its_tag() -> Outcome {
    let instance = Instance::new(Host)?;
    let made = Exception::new(&instance, instance.refusal(), vec![Val::I64(1)]);
    assert_eq!(kind(made), TrapKind::TypeMismatch);
    Ok(())
}
