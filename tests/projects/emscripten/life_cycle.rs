use checked::wasi::Capture;
use checked::{ExitStatus, Instance, Trap, TrapKind, Wasi};

use crate::Result;

/// Both of its output streams lead to the capture.
fn guest(args: &[&str]) -> (Instance, Capture) {
    let output = Capture::new();
    let wasi = Wasi::builder()
        .args(args)
        .stdout(&output)
        .stderr(&output)
        .build();
    (Instance::new(wasi.unwrap()).unwrap(), output)
}

fn status(ended: std::result::Result<(), Trap>) -> i32 {
    let trap = ended.unwrap_err();
    trap.downcast_ref::<ExitStatus>().unwrap().code()
}

#[test]
fn the_stack_has_its_limits_before_the_constructors_run() -> Result {
    let (mut guest, _) = guest(&[]);
    for _ in 0..2 {
        assert_eq!(guest.emscripten_stack_alloc(8192 - 16 - 1024)?, 1024);
        let overflow = guest.emscripten_stack_alloc(1).unwrap_err();
        assert_eq!(overflow.kind(), TrapKind::StackOverflow);
        guest.reset()?;
    }
    assert_eq!(checked64::Instance::new()?.room(), 8192 - 1024);
    Ok(())
}

#[test]
fn an_overflow_that_nothing_checked_is_found_at_exit() -> Result {
    let (mut guest, output) = guest(&[]);
    guest.memory_mut().store(1028, 0)?;
    assert_eq!(guest.exit(0).unwrap_err().kind(), TrapKind::StackOverflow);
    assert_eq!(output.text(), "");
    Ok(())
}

#[test]
fn exit_runs_the_handlers_and_then_flushes() {
    let (mut guest, output) = guest(&[]);
    assert_eq!(status(guest.exit(7)), 7);
    assert_eq!(output.take(), b"handlers\nflushed\n");

    guest.set_again(9);
    assert_eq!(status(guest.exit(7)), 9);
    assert_eq!(output.take(), b"handlers\nhandlers\nflushed\n");
}

#[test]
fn main_gets_the_arguments_and_its_result_is_the_status() -> Result {
    let (mut named, output) = guest(&["tool", "", "größe"]);
    assert_eq!(named.run()?.code(), 3);
    assert_eq!(
        output.take(),
        "tool\n\ngröße\nhandlers\nflushed\n".as_bytes()
    );
    named.name(100, 4)?;
    named.complain(100, 4)?;
    assert_eq!(output.take(), b"too\0\n");

    let (mut unnamed, output) = guest(&[]);
    assert_eq!(unnamed.run()?.code(), 1);
    assert_eq!(output.text(), "program\nhandlers\nflushed\n");
    Ok(())
}

#[test]
fn a_module_that_is_kept_alive_runs_no_handlers_unless_it_is_forced_to() -> Result {
    let (mut guest, output) = guest(&["a", "b", "c", "d"]);
    guest.push()?;
    assert_eq!((guest.is_alive()?, status(guest.exit(1))), (1, 1));
    guest.pop()?;
    assert_eq!(guest.is_alive()?, 0);
    assert!(guest.run()?.success());
    assert_eq!((guest.is_alive()?, output.text().as_str()), (1, ""));
    assert_eq!(status(guest.force_exit(2)), 2);
    assert_eq!(output.text(), "handlers\nflushed\n");
    Ok(())
}

#[test]
fn a_debug_build_catches_what_the_host_throws_for_it() -> Result {
    assert_eq!(throwing::Instance::new(())?.catch(512)?, 512);
    Ok(())
}
