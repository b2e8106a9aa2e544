use emcc::{Abort, Context, ExitStatus, Instance, Trap, TrapKind, Wasi};

use crate::{kind, Outcome};

#[derive(Default)]
struct Host(Wasi);

impl AsRef<Wasi> for Host {
    fn as_ref(&self) -> &Wasi {
        &self.0
    }
}

impl emcc::Env for Host {
    fn cxa_allocate_exception(_: &mut Context<'_, Self>, size: i32) -> Result<i32, Trap> {
        Ok(-size)
    }

    fn mmap_js(
        _: &mut Context<'_, Self>,
        _: i32,
        _: i32,
        _: i32,
        _: i32,
        _: i32,
        last: i32,
    ) -> Result<i32, Trap> {
        Ok(last)
    }

    /// In place of the built-in one.
    fn emscripten_date_now(_: &mut Context<'_, Self>) -> Result<f64, Trap> {
        Ok(0.5)
    }
}

#[test]
fn built_in_imports_work_beside_the_hosts() -> Outcome {
    let mut instance = Instance::new(Host::default())?;
    assert_eq!((instance.own_imports()?, instance.now()?), ((-4, 6), 0.5));
    assert_eq!(
        (instance.reserve(2 << 16)?, instance.reserve(17 << 16)?),
        (1, 0)
    );
    assert_eq!(instance.jump()?, 1);
    let folder = instance.folder()?;
    assert_eq!(instance.memory().read_c_string(folder)?.as_c_str(), c"/");

    let trap = instance.check().unwrap_err();
    let abort: &Abort = trap.downcast_ref().unwrap();
    assert!(abort.to_string().contains("x > 0"));
    Ok(())
}

#[test]
fn the_life_cycles_exports_have_methods() -> Outcome {
    let mut instance = Instance::new(Host::default())?;
    instance.emscripten_stack_init()?;
    assert_eq!(
        (
            instance.main(2, 0)?,
            instance.fflush(0)?,
            instance.stack_save()?
        ),
        (2, 0, 0)
    );
    instance.funcs_on_exit()?;
    let trap = instance.quit(3).unwrap_err();
    assert_eq!(
        trap.downcast_ref::<ExitStatus>()
            .map(|status| status.code()),
        Some(3)
    );
    Ok(())
}

struct Answering;

impl minified::Env for Answering {}

impl minified::BImports for Answering {
    fn answer(_: &mut minified::Context<'_, Self>) -> Result<i32, Trap> {
        Ok(42)
    }
}

#[test]
fn a_minified_module_is_renamed() -> Outcome {
    let mut instance: minified::Instance = minified::Instance::new(())?;
    assert_eq!(
        (instance.memory().load::<u8>(0)?, instance.reserve(2 << 16)?),
        (9, 1)
    );
    assert_eq!(kind(instance.ask()), TrapKind::Host);
    assert!(instance.export("d").is_some() && instance.export("g").is_none());
    assert_eq!(minified::Instance::new(Answering)?.ask()?, 42);
    Ok(())
}
