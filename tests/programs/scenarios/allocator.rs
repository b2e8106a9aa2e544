//! No stop tears a guest's heap while the binding is in its allocator, or leaks what it allocated.

use std::cell::Cell;
use std::marker::PhantomData;
use std::time::{Duration, Instant};

use runtime::raw::{Access, Heap, Typed};
use runtime::{Global, Limits, Trap, TrapKind};

use crate::guest::{self, Context, Guest, Host, Instance, PAGE};
use crate::process;

const GUEST: &str = "endless_heap";
const STOPPED: Result<i32, TrapKind> = Err(TrapKind::Interrupted);

/// What the guest tells its host, and what the host may answer.
const IN_MALLOC: i32 = 1;
const IN_FREE: i32 = 2;
const FINISH: i32 = 1000;
const SPIN: i32 = -1;
const WAIT: i32 = -2;

fn heap_of(guest: &impl Access) -> Heap<i32> {
    let position = |name| guest.export_names().position(|export| export == name);
    Heap {
        memory: 0,
        alloc: position("malloc"),
        free: position("free"),
        stack_pointer: None,
        word: PhantomData,
    }
}

/// As a method with a signature does. `consume` is given a copy of `bytes`; others are lent one.
fn call_with(guest: &mut impl Access, export: &str, bytes: &[u8]) -> Result<i32, Trap> {
    let heap = heap_of(guest);
    let mut call = heap.call(guest.borrow());
    let copy = match export {
        "consume" => call.give(Some(bytes))?,
        _ => call.lend(Some(bytes))?,
    };
    let result = call.enter().invoke(export, copy.address)?;
    call.finish().map(|()| result)
}

fn outcome(guest: &mut impl Access, export: &str) -> Result<i32, TrapKind> {
    call_with(guest, export, b"x").map_err(|trap| trap.kind())
}

/// How many of the allocator's calls stopped halfway, and how many blocks are allocated.
fn torn_and_live(guest: &Instance) -> [i32; 2] {
    let value = |name| guest.item_named::<Global>(name).get(guest).unwrap();
    ["halfway", "live"].map(|name| value(name).try_into().unwrap())
}

type Stop = fn(&Context<'_>);

const REQUEST: Stop = |context| context.interrupt_handle().interrupt();
const DEADLINE: Stop = |context| {
    let handle = context.interrupt_handle();
    handle.set_deadline(Some(Instant::now())).unwrap();
};

/// An instance whose allocator is stopped once, `when` it is halfway, and `then` goes on.
fn stopped(stop: Stop, when: i32, then: i32) -> Instance {
    thread_local!(static PLAN: Cell<Option<(Stop, i32, i32)>> = const { Cell::new(None) });
    PLAN.set(Some((stop, when, then)));
    let host = Host(|context, step| match PLAN.get() {
        Some((stop, when, then)) if when == step => {
            PLAN.set(None);
            stop(context);
            Ok(then)
        }
        _ => Ok(FINISH),
    });
    let guest = guest::with_host(GUEST, host);
    guest.interrupt_handle();
    guest
}

fn is_whole_after_the_next_call(guest: &mut Instance) {
    guest.interrupt_handle().set_deadline(None).unwrap();
    assert_eq!(outcome(guest, "call_host"), Ok(FINISH));
    assert_eq!(torn_and_live(guest), [0, 0]);
}

pub fn a_stop_waits_for_it() {
    for stop in [REQUEST, DEADLINE] {
        let mut guest = stopped(stop, IN_MALLOC, FINISH);
        assert_eq!(outcome(&mut guest, "call_host"), STOPPED);
        is_whole_after_the_next_call(&mut guest);

        // Here the call is as good as over, so the stop falls on the next.
        let mut guest = stopped(stop, IN_FREE, FINISH);
        assert_eq!(outcome(&mut guest, "call_host"), Ok(FINISH));
        assert_eq!(outcome(&mut guest, "call_host"), STOPPED);
        is_whole_after_the_next_call(&mut guest);

        let mut guest = stopped(stop, IN_MALLOC, FINISH);
        let heap = heap_of(&guest);
        let buffer = heap.buffer_zeroed(&mut guest, 1).unwrap();
        let refused = heap.free_buffer(&mut guest, buffer).unwrap_err();
        assert_eq!(refused.kind(), TrapKind::Interrupted);
        is_whole_after_the_next_call(&mut guest);
    }
}

pub fn a_stop_leaks_no_copy() {
    for stop in [REQUEST, DEADLINE] {
        let mut guest = stopped(stop, IN_MALLOC, FINISH);
        assert_eq!(outcome(&mut guest, "consume"), STOPPED);
        is_whole_after_the_next_call(&mut guest);
    }
    // Once the export has been entered the copy is the guest's, whatever calls fail inside it.
    let host = Host(|context, step| match step {
        IN_FREE => {
            REQUEST(context);
            context.invoke("call_host", 0)
        }
        _ => Ok(FINISH),
    });
    let mut guest = guest::with_host(GUEST, host);
    assert_eq!(outcome(&mut guest, "consume"), STOPPED);
    assert_eq!(torn_and_live(&guest), [1, 1]);
}

pub fn a_request_during_the_clean_up_is_kept() {
    let mut guest = stopped(REQUEST, IN_FREE, FINISH);
    let heap = heap_of(&guest);
    let mut call = heap.call(guest.borrow());
    for _ in 0..2 {
        call.lend(Some("x")).unwrap();
    }
    assert_eq!(call.enter().outcome("abort", 0), Err(TrapKind::Unreachable));
    drop(call);
    assert_eq!(guest.outcome("call_host", 0), STOPPED);
    is_whole_after_the_next_call(&mut guest);
}

pub fn an_endless_one_is_cut_and_reported() {
    for (stop, when, then) in [(REQUEST, IN_MALLOC, SPIN), (DEADLINE, IN_FREE, WAIT)] {
        let mut guest = stopped(stop, when, then);
        let trap = call_with(&mut guest, "call_host", b"x").unwrap_err();
        assert_eq!(trap.kind(), TrapKind::Interrupted);
        assert!(
            trap.to_string().contains("did not return in time"),
            "{trap}"
        );
        for _ in 0..2 {
            assert_eq!(outcome(&mut guest, "call_host"), Err(TrapKind::TornHeap));
            assert_eq!(guest.outcome("call_host", 0), Err(TrapKind::TornHeap));
            guest.interrupt_handle().set_deadline(None).unwrap();
        }
        guest::reset(&mut guest, GUEST).unwrap();
        is_whole_after_the_next_call(&mut guest);
    }
}

pub fn a_request_bounds_the_clean_up_too() {
    let polite = Host(|context, step| match step {
        IN_MALLOC | IN_FREE => Ok(FINISH),
        _ => {
            REQUEST(context);
            context.invoke("call_host", 0)
        }
    });
    let mut guest = guest::with_host(GUEST, polite);
    assert_eq!(outcome(&mut guest, "call_host"), STOPPED);
    assert_eq!(torn_and_live(&guest), [0, 0]);
    assert_eq!(guest.outcome("call_host", IN_FREE), Ok(FINISH));

    *guest.host_mut() = Host(|context, step| {
        if step == IN_FREE {
            return Ok(SPIN);
        }
        REQUEST(context);
        Ok(FINISH)
    });
    assert_eq!(outcome(&mut guest, "call_host"), STOPPED);
    assert_eq!(guest.outcome("call_host", 0), Err(TrapKind::TornHeap));
}

pub fn it_is_not_entered_without_stack() {
    // Each level allocates, and the allocator needs more stack than the export.
    let host = Host(|context, step| match step {
        IN_MALLOC | IN_FREE => context.invoke("call_host", 0),
        0 => Ok(FINISH),
        _ => call_with(context, "call_host", b"x"),
    });
    for bytes in (64 << 10..66 << 10).step_by(64) {
        let mut guest = guest::with_limits(GUEST, Limits::new().stack_bytes(bytes)).unwrap();
        *guest.host_mut() = host;
        assert_eq!(guest.outcome("call_host", 9), Err(TrapKind::StackOverflow));
        *guest.host_mut() = Host(|_, _| Ok(FINISH));
        is_whole_after_the_next_call(&mut guest);
    }
}

/// `DEADLINE_CALLS` sets the number of calls.
pub fn wasi_libcs_survives_random_deadlines() {
    const MEMORY_BYTES: u64 = 16 * PAGE;
    let calls = std::env::var("DEADLINE_CALLS").map_or(30_000, |it| it.parse().unwrap());
    let limits = Limits::new().memory_bytes(MEMORY_BYTES);
    let mut guest = guest::with_limits("endless_libc", limits).unwrap();
    let (heap, handle) = (heap_of(&guest), guest.interrupt_handle());
    // A leaked block or a torn list would make the largest free block smaller.
    let size_and_room = |guest: &mut Instance| {
        let room = guest.invoke("largest", MEMORY_BYTES as i32).unwrap();
        (guest.unshared(0).len(), room)
    };
    let before = size_and_room(&mut guest);
    assert!(before.1 > 512 << 10, "{before:?}");

    let mut seed = 1u64;
    let mut below = |end: u64| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1);
        (seed >> 33) % end
    };
    let (mut kept, mut stops) = ([const { None }; 32], 0);
    for call in 0..calls {
        if call % 10_000 == 0 {
            process::start_the_clock();
        }
        let deadline = Instant::now() + Duration::from_nanos(below(30_001));
        handle.set_deadline(Some(deadline)).unwrap();
        // The timer is late by some tens of microseconds. These calls are still going on by then.
        let mut round = || {
            let length = below(2000) as u32;
            let mut bytes = vec![3; 4 + length as usize];
            bytes[..4].copy_from_slice(&length.to_le_bytes());
            assert_eq!(call_with(&mut guest, "sum", &bytes)?, 3 * length as i32);
            kept[below(32) as usize] = Some(heap.buffer_from(&mut guest, &bytes)?);
            Ok(())
        };
        let ended: Result<(), Trap> = (0..ROUNDS).try_for_each(|_| round());
        if let Err(trap) = ended {
            assert_eq!(trap.kind(), TrapKind::Interrupted, "{trap}");
            stops += 1;
        }
    }
    handle.set_deadline(None).unwrap();
    drop(kept);
    call_with(&mut guest, "sum", &[0; 4]).unwrap();
    let after = size_and_room(&mut guest);
    println!(
        "{stops} of {calls} were stopped; memory and largest block: {before:?}, then {after:?}"
    );
    assert_eq!(after, before);
    assert!(stops > 0);
}

/// Of copying in, calling, freeing and replacing a buffer, under each deadline.
const ROUNDS: usize = 64;
