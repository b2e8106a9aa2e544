//! Another thread, or the clock, can stop whatever an interruptible guest does.

use std::thread;
use std::time::{Duration, Instant};

use runtime::raw::{Access, Sibling};
use runtime::{Error, InterruptHandle, SharedMemory, TrapKind};

use crate::guest::{self, Declared, Guest, Host, Instance, Setup};

const STOPPED: Result<i32, TrapKind> = Err(TrapKind::Interrupted);

/// Interrupts the call once it has set byte 0.
fn stop_once_running(guest: &mut Instance, name: &str) {
    let (memory, handle) = (
        guest.item_named::<SharedMemory>("memory"),
        guest.interrupt_handle(),
    );
    memory.view().store(0, 0u8).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| {
            while memory.view().load::<u8>(0).unwrap() == 0 {
                thread::sleep(Duration::from_millis(1));
            }
            handle.interrupt();
        });
        assert_eq!(guest.outcome(name, 0), STOPPED, "{name}");
    });
    assert_eq!(guest.outcome("call_host", 4), Ok(4), "after {name}");
}

pub fn a_handle_stops_every_endless_call() {
    let mut guest = guest::new("endless");
    let loops = [
        "spin",
        "switch",
        "overshoot",
        "short_loops",
        "throw",
        "catch",
        "wait",
    ];
    for name in loops
        .into_iter()
        .chain(["tail_call", "indirect_tail_call", "fan_out"])
    {
        stop_once_running(&mut guest, name);
    }
    // A handle reaches a guest that a host function called, and outlasts a reset.
    *guest.host_mut() = Host(|context, value| match value {
        0 => context.invoke("spin", 0),
        _ => Ok(value),
    });
    let handle = guest.interrupt_handle();
    guest::reset(&mut guest, "endless").unwrap();
    stop_once_running(&mut guest, "call_host");
    handle.interrupt();
    assert_eq!(guest.outcome("spin", 0), STOPPED);
    drop(guest);
    handle.interrupt();
}

/// Each would write 4 GiB from the bottom up.
pub fn a_handle_stops_a_bulk_operation_midway() {
    for name in ["fill", "copy"] {
        let mut guest = guest::new("endless");
        let mut memory = guest.memory_mut(0);
        memory.grow(65535).unwrap();
        memory.store(0x10000, 1u8).unwrap();
        memory.store(0xfffe_0000u32, 9u8).unwrap();
        stop_once_running(&mut guest, name);
        assert_eq!(guest.memory(0).load::<u8>(0xfffe_0000u32).unwrap(), 9);
    }
}

pub fn a_deadline_holds_until_it_is_changed() {
    let after = |millis| Instant::now() + Duration::from_millis(millis);
    let (mut guest, mut patient) = (guest::new("endless"), guest::new("endless"));
    let (handle, far) = (guest.interrupt_handle(), Some(after(3_600_000)));
    patient.interrupt_handle().set_deadline(far).unwrap();
    for (name, next) in [("spin", None), ("wait", far)] {
        let deadline = after(30);
        handle.set_deadline(Some(deadline)).unwrap();
        assert_eq!(guest.outcome(name, 0), STOPPED);
        assert!(Instant::now() >= deadline);
        assert_eq!(guest.outcome("identity", 1), STOPPED);
        handle.set_deadline(next).unwrap();
        assert_eq!(guest.outcome("call_host", 1), Ok(1));
    }
    assert_eq!(patient.outcome("call_host", 1), Ok(1));

    let setup = Setup {
        deadline: Some(after(30)),
        ..Setup::default()
    };
    let Err(Error::Trap(trap)) = setup.create("endless_start") else {
        panic!("the start function must be stopped");
    };
    assert_eq!(trap.kind(), TrapKind::Interrupted);
}

pub fn a_request_is_used_up_once() {
    let mut guest = guest::new("endless");
    let handle = guest.interrupt_handle();
    handle.interrupt();
    handle.interrupt();
    assert_eq!(guest.outcome("identity", 1), STOPPED);
    assert_eq!(guest.outcome("call_host", 1), Ok(1));
    // Wherever it falls between the start of a call and its loop, a request is not lost.
    for _ in 0..300 {
        thread::scope(|scope| {
            scope.spawn(|| handle.interrupt());
            assert_eq!(guest.outcome("wait", 0), STOPPED);
        });
    }
    assert_eq!(guest.outcome("call_host", 1), Ok(1));
}

pub fn a_reset_forgets_a_request() {
    // The first has a start function, which the request must not stop either.
    for (name, export) in [("starts", "count"), ("endless", "call_host")] {
        let mut guest = guest::new(name);
        let handle = guest.interrupt_handle();
        handle.interrupt();
        guest::reset(&mut guest, name).unwrap();
        assert_eq!(guest.outcome(export, 1), Ok(1));
        handle.interrupt();
        assert_eq!(guest.outcome(export, 1), STOPPED);
    }
    let mut guest = guest::new("endless");
    let handle = guest.interrupt_handle();
    handle.set_deadline(Some(Instant::now())).unwrap();
    guest::reset(&mut guest, "endless").unwrap();
    assert_eq!(guest.outcome("identity", 1), STOPPED);
}

pub fn a_reset_leaves_the_old_threads_behind() {
    let mut guest = guest::new("counter");
    let mut thread = Sibling::new(&mut guest, Setup::default().host).unwrap();
    thread.group().interrupt();
    assert_eq!(guest.outcome("count", 1), STOPPED);
    assert_eq!(thread.borrow().outcome("count", 1), STOPPED);
    assert!(!thread.group().was_reset());

    guest::reset(&mut guest, "counter").unwrap();
    assert_eq!(thread.borrow().outcome("count", 1), STOPPED);
    thread.group().interrupt();
    assert_eq!(guest.outcome("count", 1), Ok(0));
    assert!(thread.group().was_reset());
}

pub fn a_scope_stops_only_its_own_calls() {
    let after = |millis| Some(Instant::now() + Duration::from_millis(millis));
    let mut guest = Declared(guest::new("endless"));
    let old = InterruptHandle::scope(&mut guest, |Declared(guest), cancel| {
        assert_eq!(guest.outcome("call_host", 1), Ok(1));
        thread::scope(|scope| {
            scope.spawn(|| cancel.interrupt());
            assert_eq!(guest.outcome("spin", 0), STOPPED);
        });
        assert_eq!(guest.outcome("call_host", 1), STOPPED);
        cancel
    });
    InterruptHandle::scope(&mut guest, |Declared(guest), unused| {
        old.interrupt();
        old.set_deadline(after(0)).unwrap();
        assert_eq!(guest.outcome("call_host", 1), Ok(1));
        unused.interrupt();
    });
    assert_eq!(guest.0.outcome("call_host", 1), Ok(1));

    InterruptHandle::scope(&mut guest, |Declared(guest), own| {
        own.set_deadline(after(5)).unwrap();
        assert_eq!(guest.outcome("wait", 0), STOPPED);
    });
    InterruptHandle::scope(&mut guest, |_, own| own.set_deadline(after(5)).unwrap());
    thread::sleep(Duration::from_millis(20));
    assert_eq!(guest.0.outcome("call_host", 1), Ok(1));

    // A scope lifts neither the store's deadline nor a request for it.
    let whole = guest.0.interrupt_handle();
    whole.set_deadline(after(5)).unwrap();
    InterruptHandle::scope(&mut guest, |Declared(guest), own| {
        own.set_deadline(None).unwrap();
        assert_eq!(guest.outcome("spin", 0), STOPPED);
    });
    assert_eq!(guest.0.outcome("spin", 0), STOPPED);
    whole.set_deadline(None).unwrap();
    InterruptHandle::scope(&mut guest, |_, _| whole.interrupt());
    assert_eq!(guest.0.outcome("spin", 0), STOPPED);
}

pub fn a_scope_in_a_host_function_spares_its_caller() {
    let host = Host(|context, value| {
        InterruptHandle::scope(&mut Declared(context.borrow()), |inner, cancel| {
            cancel.interrupt();
            assert_eq!(inner.0.outcome("spin", 0), STOPPED);
        });
        Ok(value)
    });
    let mut guest = guest::with_host("endless", host);
    assert_eq!(guest.outcome("keep_calling_host", 5), Ok(0));
}

/// A host that blocks a signal, to wait for it, would die if another thread took it.
#[cfg(unix)]
pub fn the_timer_takes_no_signal() {
    let mut guest = guest::new("endless");
    let soon = Instant::now() + Duration::from_millis(20);
    guest.interrupt_handle().set_deadline(Some(soon)).unwrap();
    assert_eq!(guest.outcome("spin", 0), STOPPED);
    // SAFETY: a zeroed set is empty, and each call gets valid pointers.
    unsafe {
        let (mut set, mut taken) = (std::mem::zeroed(), 0);
        libc::sigaddset(&mut set, libc::SIGTERM);
        libc::pthread_sigmask(libc::SIG_BLOCK, &set, std::ptr::null_mut());
        libc::kill(libc::getpid(), libc::SIGTERM);
        libc::sigwait(&set, &mut taken);
        assert_eq!(taken, libc::SIGTERM);
    }
}
