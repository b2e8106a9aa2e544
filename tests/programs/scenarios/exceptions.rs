//! Exceptions are reclaimed, and cross to and from the host.

use std::panic::{self, AssertUnwindSafe};

use runtime::{Exception, Tag, Trap, TrapKind, Val, ValType};

use crate::guest::{self, Guest, Host};
use crate::process;

pub fn ten_million_throws_take_constant_memory() {
    const THROWS: i64 = 10_000_000;
    let mut guest = guest::new("throws");
    guest.invoke("churn", 10_000).unwrap();
    let before = process::bytes("VmHWM");
    let sum = (THROWS * (THROWS + 1) / 2) as i32;
    assert_eq!(guest.outcome("churn", THROWS as i32), Ok(sum));
    for value in 0..100_000 {
        assert_eq!(guest.outcome("throw", value), Err(TrapKind::Exception));
    }
    let grown = process::bytes("VmHWM").saturating_sub(before);
    assert!(grown < 1 << 20, "the peak grew by {grown} bytes");
}

pub fn live_ones_survive_collection() {
    assert_eq!(guest::new("throws").outcome("keep", 50_000), Ok(4321));
}

pub fn hoarding_them_is_a_trap() {
    let mut guest = guest::new("throws");
    assert_eq!(guest.outcome("hoard", 0), Err(TrapKind::OutOfMemory));
    assert!(process::bytes("VmHWM") < 512 << 20);
    assert_eq!(guest.outcome("keep", 1000), Ok(4321));
}

pub fn a_host_throws_fails_and_panics() {
    let uncaught = guest::new("throws").invoke("throw", 9).unwrap_err();
    assert_eq!(uncaught.exception().unwrap().values(), [Val::I32(9)]);

    let host = Host(|context, choice| match choice {
        0 => {
            let tag = Tag::new(context, &[ValType::I64]);
            Err(Exception::new(context, tag, vec![Val::I64(3)])?.into())
        }
        1 => Err(Trap::host("refused")),
        2 => panic::resume_unwind(Box::new(17u8)),
        3 => guest::new("throws").invoke("throw", 0),
        4 => context.invoke("call_host", 0),
        _ => Ok(choice),
    });
    let mut guest = guest::with_host("calls", host);
    assert_eq!(guest.outcome("call_host", 0), Err(TrapKind::Exception));
    assert_eq!(guest.outcome("catch_host", 0), Ok(-1));
    assert_eq!(guest.outcome("catch_host", 4), Ok(-1));
    // `catch_all` stops neither an error, nor a panic, nor an exception of another store.
    assert_eq!(guest.outcome("catch_host", 1), Err(TrapKind::Host));
    let panicked = panic::catch_unwind(AssertUnwindSafe(|| guest.outcome("catch_host", 2)));
    assert_eq!(panicked.unwrap_err().downcast_ref(), Some(&17u8));
    assert_eq!(guest.outcome("catch_host", 3), Err(TrapKind::Exception));
    assert_eq!(guest.outcome("catch_host", 5), Ok(5));
}
