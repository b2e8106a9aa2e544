//! Running out of stack is a trap, wherever the guest runs.

use std::hint::black_box;
use std::panic::{self, AssertUnwindSafe};

use runtime::raw::Access;
use runtime::{Global, Limits, TrapKind, Val};

use crate::guest::{self, Guest, Host, Instance};
use crate::process::on_stack_of;

pub const SMALL: usize = 128 << 10;
pub const OVERFLOW: Result<i32, TrapKind> = Err(TrapKind::StackOverflow);

/// How deep the guest `faults` gets.
pub fn depth(guest: &mut Instance) -> i32 {
    assert_eq!(guest.outcome("recurse", 0), OVERFLOW);
    let depth: Val = guest.item_named::<Global>("depth").get(guest).unwrap();
    depth.try_into().unwrap()
}

pub fn recursion_traps_on_any_thread() {
    // The same instances move from thread to thread.
    let (mut guest, mut large) = (guest::new("faults"), guest::new("large_frames"));
    for bytes in [32 << 20, SMALL, 1 << 20, 32 << 10] {
        on_stack_of(bytes, || {
            assert!(depth(&mut guest) > 500 || bytes < SMALL);
            assert_eq!(large.outcome("recurse", 0), OVERFLOW);
        });
        assert!(depth(&mut guest) > 10_000);
    }
}

pub fn through_new_instances() -> Host {
    Host(|_, _| guest::with_host("calls", through_new_instances()).invoke("call_host", 0))
}

pub fn recursion_traps_through_the_host() {
    let back_in = Host(|context, _| context.invoke("call_host", 0));
    // Each level survives its callee's overflow and then overflows by itself.
    let persistent = Host(|context, level| match level {
        0..3 => context
            .invoke("call_host", level + 1)
            .or_else(|_| context.invoke("descend", 3)),
        3 => context.invoke("descend", 4),
        _ => Ok(0),
    });
    for (host, bytes) in [
        (back_in, SMALL),
        (back_in, 1 << 20),
        (persistent, SMALL),
        (persistent, 1 << 20),
        // A larger stack would take hundreds of instances, and qemu spends megabytes on each.
        (through_new_instances(), SMALL),
    ] {
        let run = || guest::with_host("calls", host).outcome("call_host", 0);
        assert_eq!(on_stack_of(bytes, run), OVERFLOW);
    }
}

pub fn host_functions_have_room() {
    let host = Host(|_, level| {
        black_box(&mut std::mem::MaybeUninit::<[u8; 56 << 10]>::uninit());
        Ok(level)
    });
    let mut guest = guest::with_host("calls", host);
    on_stack_of(SMALL, || {
        assert_eq!(guest.outcome("call_host", 3), Ok(3));
        assert_eq!(guest.outcome("descend", 0), OVERFLOW);
    });
}

pub fn the_limit_bounds_the_depth() {
    let [shallow, deep] = [16 << 10, 160 << 10].map(|bytes| {
        depth(&mut guest::with_limits("faults", Limits::new().stack_bytes(bytes)).unwrap())
    });
    // No frame is smaller than a return address and a frame pointer.
    assert!((100..=1024).contains(&shallow), "{shallow}");
    assert!(
        (9 * shallow..=10_240).contains(&deep),
        "{shallow} and {deep}"
    );
}

pub fn tail_calls_take_none() {
    let mut guest = guest::with_limits("faults", Limits::new().stack_bytes(8 << 10)).unwrap();
    assert_eq!(guest.outcome("count_down", 5_000_000), Ok(7));
}

pub fn a_reset_that_panics_leaves_the_limit_right() {
    let mut guest = guest::new("starts");
    // Through this, the old store and the new one share their stack limits.
    guest.interrupt_handle();
    assert_eq!(guest.outcome("recurse", 0), OVERFLOW);
    *guest.host_mut() = Host(|_, _| panic::resume_unwind(Box::new(())));
    on_stack_of(SMALL, || {
        panic::catch_unwind(AssertUnwindSafe(|| guest::reset(&mut guest, "starts"))).unwrap_err();
    });
    assert_eq!(guest.outcome("recurse", 0), OVERFLOW);
}
