use command::wasi::Capture;
use command::{Trap, TrapKind, Wasi};

use crate::Outcome;

#[test]
fn a_minified_module_needs_no_host() -> Outcome {
    let mut instance = minified::Instance::new(())?;
    assert_eq!(instance.constructed()?, 1);
    assert_eq!((instance.memory().pages(), instance.table().size()), (1, 5));
    assert_eq!(instance.reserve(3 << 16)?, 1);
    assert!(instance.memory().pages() >= 3);
    assert_eq!(instance.reserve(9 << 16)?, 0);
    assert!(instance.export("g").is_some() && instance.export("j").is_none());

    let trap = instance.ask().unwrap_err();
    assert_eq!(trap.kind(), TrapKind::Host);
    assert_eq!(
        trap.to_string(),
        "the module called the import `answer` (`a.b`), which the host does not implement"
    );
    Ok(())
}

struct Partial;

impl minified::Env for Partial {
    fn answer(_: &mut minified::Context<'_, Self>) -> Result<i32, Trap> {
        Ok(42)
    }

    fn emscripten_resize_heap(_: &mut minified::Context<'_, Self>, _: i32) -> Result<i32, Trap> {
        Ok(-7)
    }
}

#[test]
fn a_host_overrides_only_what_it_wants() -> Outcome {
    let mut instance = minified::Instance::new(Partial)?;
    assert_eq!((instance.ask()?, instance.reserve(0)?), (42, -7));
    assert!(
        instance
            .complain()
            .unwrap_err()
            .to_string()
            .contains("`a.c`")
    );
    Ok(())
}

#[test]
fn the_host_may_pass_the_imported_memory() -> Outcome {
    use minified::{Bounds, Imports, Memory, MemoryType, Store};
    let mut store = Store::new();
    let memory = Memory::new(&mut store, MemoryType::new(2, Some(8)), Bounds::Guard)?;
    let builder = minified::Instance::builder().imports(Imports::new().with("a", "d", memory));
    builder
        .build_in(&mut store)?
        .context(&mut store)?
        .reserve(8 << 16)?;
    assert_eq!(memory.view(&store)?.pages(), 8);
    Ok(())
}

#[derive(Clone)]
struct Both(Wasi);

impl AsRef<Wasi> for Both {
    fn as_ref(&self) -> &Wasi {
        &self.0
    }
}

impl command::App for Both {
    fn status(_: &mut command::Context<'_, Self>) -> Result<i32, Trap> {
        Ok(3)
    }
}

#[test]
fn a_command_mixes_wasi_threads_and_the_hosts_own_imports() -> Outcome {
    let output = Capture::new();
    let wasi = Wasi::builder().stdout(&output).build()?;
    let mut instance = command::Instance::new(Both(wasi))?;
    assert_eq!(instance.run()?.code(), 3);
    assert_eq!(output.take(), b"hi\n");
    // What it writes to its standard error explains the trap that follows.
    let trap = instance.give_up().unwrap_err();
    assert_eq!(trap.to_string(), "the module reached `unreachable`: hi");
    Ok(())
}
