//! The runtime claims only its guests' faults.

use std::hint::black_box;

use runtime::TrapKind;
use runtime::raw::Access;

use crate::guest::{self, FAULTS, Guest, Host};
use crate::process;

pub fn touch(page: *const u8) -> u8 {
    eprintln!("about to fault");
    // SAFETY: the page is mapped, and either a handler opens it or the process ends here.
    unsafe { page.read_volatile() }
}

pub fn every_trap_leaves_the_instance_usable() {
    let mut guest = guest::new("faults");
    for (name, argument, kind) in FAULTS {
        assert_eq!(guest.outcome(name, argument), Err(kind), "{name}");
        assert_eq!(guest.outcome("divide", i32::MIN), Ok(1));
    }
    assert_eq!(guest.outcome("recurse", 0), Err(TrapKind::StackOverflow));
    assert_eq!(guest.outcome("divide", i32::MIN), Ok(1));
}

pub fn a_hosts_fault_in_a_guard_is_no_trap() {
    let host = Host(|context, _| {
        let memory = context.memory(0).unshared().unwrap();
        Ok(touch(memory.slice(0, memory.len())?.as_ptr_range().end).into())
    });
    guest::with_host("calls", host)
        .invoke("call_host", 0)
        .unwrap();
}

pub fn a_second_runtime_coexists() {
    fn trap_in_second_runtime() -> i32 {
        use second_runtime::raw::{Access, Module, Owned, Recipe};
        use second_runtime::{Func, Imports, Limits};
        // SAFETY: it is a compiled library that is never unloaded, and imports nothing.
        let mut guest = unsafe {
            let recipe = Recipe {
                module: Box::leak(Box::new(Module::new("second", guest::library("faults")))),
                host_fns: &|_| None,
                initialize: |_| Ok(()),
            };
            Owned::new(&recipe, (), Imports::new(), Limits::new(), None).unwrap()
        };
        for (name, argument, kind) in FAULTS {
            let func = Func::try_from(guest.export(name).unwrap()).unwrap();
            let trap = func.call::<i32, i32>(&mut guest, argument).unwrap_err();
            assert_eq!(format!("{:?}", trap.kind()), format!("{kind:?}"));
        }
        0
    }
    every_trap_leaves_the_instance_usable();
    #[cfg(unix)]
    let first = crate::signals::handlers();
    trap_in_second_runtime();
    #[cfg(unix)]
    assert_ne!(
        crate::signals::handlers(),
        first,
        "each copy has a handler of its own"
    );
    process::on_eight_threads(|| {
        let mut guest = guest::with_host("calls", Host(|_, _| Ok(trap_in_second_runtime())));
        assert_eq!(guest.outcome("nest", 1), Err(TrapKind::DivisionByZero));
        every_trap_leaves_the_instance_usable();
    });
}

fn overflow(depth: i32) -> i32 {
    fn descend(depth: i32) -> i32 {
        match black_box(depth) {
            i32::MAX => 0,
            _ => black_box(descend(depth + 1)),
        }
    }
    // Only then does Wine keep the room that Rust has asked for to print its message.
    #[cfg(windows)]
    process::decommit_the_unused_stack();
    descend(depth)
}

pub fn rust_reports_its_own_overflow() {
    let run = || {
        every_trap_leaves_the_instance_usable();
        overflow(0);
    };
    match cfg!(target_env = "musl") {
        // There Rust does not know where the first thread's stack ends.
        true => process::on_stack_of(1 << 20, run),
        false => run(),
    }
}

pub fn rust_reports_an_overflow_in_a_host_function() {
    let mut guest = guest::with_host("calls", Host(|_, depth| Ok(overflow(depth))));
    process::on_stack_of(1 << 20, || guest.outcome("call_host", 0)).unwrap();
}
