//! Running out of stack is a trap on a stack that the host has made itself.

use std::arch::asm;
use std::sync::Mutex;

use runtime::{Limits, TrapKind};

use crate::guest::{self, Guest, Host, Instance};
use crate::process::on_stack_of;
use crate::stack::{OVERFLOW, SMALL, depth, through_new_instances};

/// Runs `coroutine` on `stack`, and returns how many bytes of that it used.
fn on_coroutine(stack: &mut [u8], coroutine: extern "C" fn()) -> usize {
    const UNTOUCHED: u8 = 0xa5;
    stack.fill(UNTOUCHED);
    let top = stack.as_mut_ptr_range().end.map_addr(|end| end & !15);
    // SAFETY: the stack outlives the call, which preserves the register that holds our own.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!(
            "xchg rsp, r12", "call {}", "mov rsp, r12",
            in(reg) coroutine, inout("r12") top => _, clobber_abi("C"),
        );
        #[cfg(target_arch = "aarch64")]
        asm!(
            "mov x20, sp", "mov sp, {}", "blr {}", "mov sp, x20",
            in(reg) top, in(reg) coroutine, out("x20") _, clobber_abi("C"),
        );
    }
    stack.iter().skip_while(|byte| **byte == UNTOUCHED).count()
}

pub fn recursion_traps_on_a_coroutine() {
    extern "C" fn coroutine() {
        assert!(depth(&mut guest::new("faults")) > 500);
        let mut guest =
            guest::with_host("calls", Host(|context, _| context.invoke("call_host", 0)));
        let trap = guest.invoke("call_host", 0).unwrap_err();
        assert_eq!(trap.kind(), TrapKind::StackOverflow);
        assert!(trap.to_string().contains("with_stack_bounds"), "{trap}");
    }
    let used = on_coroutine(&mut vec![0; 1 << 20], coroutine);
    assert!(
        (100 << 10..160 << 10).contains(&used),
        "it used {used} bytes"
    );
}

pub fn a_coroutine_with_stated_bounds_is_used_fully() {
    static KEPT: Mutex<Option<Instance>> = Mutex::new(None);
    extern "C" fn recurse() {
        let mut kept = KEPT.lock().unwrap();
        depth(kept.get_or_insert_with(|| guest::new("faults")));
    }
    extern "C" fn recurse_within_a_limit() {
        let limits = Limits::new().stack_bytes(1 << 20);
        let mut guest = guest::with_limits("faults", limits).unwrap();
        let trap = guest.invoke("recurse", 0).unwrap_err();
        assert_eq!(trap.to_string(), "stack overflow");
    }
    extern "C" fn recurse_through_new_instances() {
        let mut guest = guest::with_host("calls", through_new_instances());
        assert_eq!(guest.outcome("call_host", 0), OVERFLOW);
    }
    fn stated<R>(stack: &mut [u8], job: impl FnOnce(&mut [u8]) -> R) -> R {
        let bounds = stack.as_ptr_range();
        // SAFETY: each job only runs a coroutine on all of this stack.
        unsafe { Limits::with_stack_bounds(bounds.start.addr()..bounds.end.addr(), || job(stack)) }
    }
    #[track_caller]
    fn assert_near(used: usize, kibibytes: usize) {
        assert!(
            (used >> 10).abs_diff(kibibytes) < 32,
            "it used {used} bytes"
        );
    }

    let stack = &mut vec![0; 4 << 20][..];
    stated(stack, |stack| {
        assert_near(on_coroutine(stack, recurse), 4096 - 256);
        assert_near(on_coroutine(stack, recurse_within_a_limit), 1024);
        stated(stack, |_| ());
        let used = on_stack_of(1 << 20, || on_coroutine(stack, recurse));
        assert_near(used, 4096 - 256);
        // The instance must not go on believing the larger one.
        let used = stated(&mut stack[3 << 20..], |part| on_coroutine(part, recurse));
        assert_near(used, 1024 - 256);
    });
    assert_near(on_coroutine(stack, recurse), 128);

    let small = &mut stack[..SMALL];
    let used = stated(small, |it| on_coroutine(it, recurse_through_new_instances));
    assert_near(used, 64);

    // One that is cut from the thread's own stack has live frames below it.
    let carved = &mut [0; 1 << 20][..];
    assert_near(stated(carved, |it| on_coroutine(it, recurse)), 1024 - 256);
    assert!(depth(&mut guest::new("faults")) > 10_000);
}
