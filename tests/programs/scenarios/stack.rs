//! Running out of stack is a trap, wherever the guest runs.

use std::hint::black_box;
use std::mem::zeroed;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;

use runtime::raw::Access;
use runtime::{Global, Limits, TrapKind, Val};

use crate::guest::{self, Guest, Host, Instance};
use crate::process::on_stack_of;

const SMALL: usize = 128 << 10;
const OVERFLOW: Result<i32, TrapKind> = Err(TrapKind::StackOverflow);

/// How deep the guest `faults` gets.
fn depth(guest: &mut Instance) -> i32 {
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

fn through_new_instances() -> Host {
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

/// Runs `coroutine` on `stack`, and returns how many bytes of that it used.
fn on_coroutine(stack: &mut [u8], coroutine: extern "C" fn()) -> usize {
    const UNTOUCHED: u8 = 0xa5;
    stack.fill(UNTOUCHED);
    // SAFETY: the contexts and the stack outlive the coroutine, which returns here.
    unsafe {
        let [mut caller, mut callee]: [libc::ucontext_t; 2] = zeroed();
        libc::getcontext(&mut callee);
        callee.uc_stack.ss_sp = stack.as_mut_ptr().cast();
        callee.uc_stack.ss_size = stack.len();
        callee.uc_link = &raw mut caller;
        libc::makecontext(&mut callee, coroutine, 0);
        libc::swapcontext(&raw mut caller, &callee);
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
