//! Another thread, or the clock, can stop whatever an interruptible guest does.

use std::thread;
use std::time::{Duration, Instant};

use runtime::raw::Access;
use runtime::{Error, SharedMemory, TrapKind};

use crate::guest::{self, Guest, Host, Instance, Setup};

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
