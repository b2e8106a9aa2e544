use unwinding::{Abort, Instance, TrapKind};

use crate::Result;

// The module's function pointers.
const DOUBLE: i32 = 1;
const JUMP: i32 = 2;
const FAULT: i32 = 3;
const NEST: i32 = 4;
const RAISE: i32 = 5;
const AGAIN: i32 = 6;
const SHIFT: i32 = 7;

#[test]
fn longjmp_returns_to_the_nearest_invoke() -> Result {
    let mut guest = Instance::new()?;
    assert_eq!((guest.invoke_ii(DOUBLE, 21)?, guest.threw()), (42, 0));
    assert_eq!(
        (guest.invoke_ii(JUMP, 0)?, guest.threw(), guest.stack()),
        (0, 1, 4096)
    );
    assert_eq!(guest.invoke_ii(NEST, JUMP)?, 100);
    assert!(
        guest
            .longjmp()
            .unwrap_err()
            .to_string()
            .contains("no `setjmp`")
    );
    Ok(())
}

#[test]
fn a_trap_passes_every_invoke() -> Result {
    let mut guest = Instance::new()?;
    let mut kind = |callee, argument| guest.invoke_ii(callee, argument).unwrap_err().kind();
    assert_eq!(kind(NEST, FAULT), TrapKind::Unreachable);
    assert_eq!(kind(NEST, NEST), TrapKind::StackOverflow);
    assert_eq!(kind(0, 0), TrapKind::UninitializedElement);
    assert_eq!(kind(-1, 0), TrapKind::TableOutOfBounds);
    assert_eq!(kind(SHIFT, 0), TrapKind::TypeMismatch);
    assert_eq!((guest.threw(), guest.stack()), (0, 4096));
    Ok(())
}

#[test]
fn an_i64_passes_in_halves() -> Result {
    let mut guest = Instance::new()?;
    assert_eq!(
        (guest.invoke_jj(SHIFT, 0x1000_0002, 3)?, guest.second()),
        (0x20, 0x31)
    );
    Ok(())
}

#[test]
fn an_exception_is_caught_rethrown_and_released() -> Result {
    let mut guest = Instance::new()?;
    guest.invoke_ii(RAISE, 20)?;
    assert_eq!((guest.threw(), guest.uncaught()?), (1, 1));
    assert_eq!((guest.find_catch(30, 10)?, guest.second()), (512, 10));
    assert_eq!((guest.begin_catch(512)?, guest.uncaught()?), (520, 0));

    guest.invoke_ii(AGAIN, 0)?;
    assert_eq!((guest.find_catch(20, 10)?, guest.second()), (512, 20));
    guest.end_catch()?;
    assert_eq!((guest.references(), guest.uncaught()?), (1, 1));
    assert_eq!(guest.begin_catch(512)?, 512);
    guest.end_catch()?;
    assert_eq!(
        (guest.references(), guest.uncaught()?, guest.threw()),
        (0, 0, 0)
    );
    Ok(())
}

#[test]
fn an_uncaught_exception_is_an_abort_that_reset_forgets() -> Result {
    let mut guest = Instance::new()?;
    let trap = guest.call_indirect::<i32, i32>(RAISE, 20).unwrap_err();
    assert!(trap.downcast_ref::<Abort>().is_some());
    assert_eq!(guest.uncaught()?, 1);
    guest.reset()?;
    assert_eq!(guest.uncaught()?, 0);
    Ok(())
}
