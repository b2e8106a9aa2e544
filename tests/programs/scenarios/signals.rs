//! The runtime claims only its guests' faults, and lives beside other users of signals.

use std::hint::black_box;
use std::mem::zeroed;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicUsize, Ordering};

use libc::{SIGBUS, SIGFPE, SIGILL, SIGSEGV, c_int, c_void, siginfo_t};
use runtime::TrapKind;
use runtime::raw::Access;

use crate::guest::{self, FAULTS, Guest, Host};
use crate::process;

const SIGNALS: [c_int; 4] = [SIGSEGV, SIGBUS, SIGILL, SIGFPE];
static CAUGHT: AtomicUsize = AtomicUsize::new(0);

type Handler = extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

fn install(signal: c_int, handler: Handler, flags: c_int) {
    // SAFETY: a zeroed `sigaction` is valid, and the handler has the form that `SA_SIGINFO` asks.
    unsafe {
        let mut action: libc::sigaction = zeroed();
        action.sa_sigaction = handler as usize;
        action.sa_flags = libc::SA_SIGINFO | flags;
        assert_eq!(libc::sigaction(signal, &action, null_mut()), 0);
    }
}

fn handlers() -> [usize; 4] {
    // SAFETY: a zeroed `sigaction` is valid, and this only asks.
    SIGNALS.map(|signal| unsafe {
        let mut action: libc::sigaction = zeroed();
        libc::sigaction(signal, null(), &mut action);
        action.sa_sigaction
    })
}

fn closed_page() -> *const u8 {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: a mapping at an address of the system's choice disturbs nothing.
    unsafe { libc::mmap(null_mut(), 1, libc::PROT_NONE, flags, -1, 0) }.cast()
}

fn touch(page: *const u8) -> u8 {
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

pub fn explicit_bounds_use_none() {
    let before = handlers();
    // SAFETY: a zeroed set is valid. A fault whose signal is blocked ends the process.
    unsafe {
        let mut set = zeroed();
        for signal in SIGNALS {
            libc::sigaddset(&mut set, signal);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &set, null_mut());
    }
    every_trap_leaves_the_instance_usable();
    assert_eq!(handlers(), before);
}

pub fn others_reach_the_previous_handler() {
    extern "C" fn open_page(_: c_int, info: *mut siginfo_t, _: *mut c_void) {
        CAUGHT.fetch_add(1, Ordering::Relaxed);
        // SAFETY: the system passes a valid `siginfo_t`, and only closed pages fault here.
        unsafe {
            if (*info).si_code > 0 {
                libc::mprotect((*info).si_addr(), 1, libc::PROT_READ);
            }
        }
    }
    fn raise_each() -> i32 {
        for signal in SIGNALS {
            // SAFETY: `raise` has no preconditions.
            unsafe { libc::raise(signal) };
        }
        touch(closed_page()).into()
    }
    for signal in SIGNALS {
        install(signal, open_page, 0);
    }
    every_trap_leaves_the_instance_usable();
    assert_eq!(CAUGHT.load(Ordering::Relaxed), 0);
    raise_each();
    assert_eq!(CAUGHT.load(Ordering::Relaxed), 5);
    let mut guest = guest::with_host("calls", Host(|_, _| Ok(raise_each())));
    assert_eq!(guest.outcome("call_host", 0), Ok(0));
    assert_eq!(CAUGHT.load(Ordering::Relaxed), 10);
    every_trap_leaves_the_instance_usable();
}

/// As a crash reporter does, it returns so that the fault repeats and ends the process.
pub fn a_one_shot_handler_runs_once() {
    extern "C" fn report(_: c_int, _: *mut siginfo_t, _: *mut c_void) {
        if CAUGHT.fetch_add(1, Ordering::Relaxed) > 0 {
            std::process::abort();
        }
    }
    install(SIGSEGV, report, libc::SA_RESETHAND);
    every_trap_leaves_the_instance_usable();
    touch(closed_page());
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

pub fn a_foreign_thread_gets_an_alternate_stack() {
    fn has_alternate_stack() -> bool {
        // SAFETY: a zeroed `stack_t` is valid, and this only asks.
        unsafe {
            let mut stack: libc::stack_t = zeroed();
            libc::sigaltstack(null(), &mut stack);
            stack.ss_flags & libc::SS_DISABLE == 0
        }
    }
    extern "C" fn run(_: *mut c_void) -> *mut c_void {
        assert!(!has_alternate_stack());
        every_trap_leaves_the_instance_usable();
        assert!(has_alternate_stack());
        null_mut()
    }
    // SAFETY: `run` needs no argument, and the thread is joined once.
    unsafe {
        let mut thread = zeroed();
        assert_eq!(
            libc::pthread_create(&mut thread, null(), run, null_mut()),
            0
        );
        assert_eq!(libc::pthread_join(thread, null_mut()), 0);
    }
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
    let first = handlers();
    trap_in_second_runtime();
    assert_ne!(handlers(), first, "each copy has a handler of its own");
    process::on_eight_threads(|| {
        let mut guest = guest::with_host("calls", Host(|_, _| Ok(trap_in_second_runtime())));
        assert_eq!(guest.outcome("nest", 1), Err(TrapKind::DivisionByZero));
        every_trap_leaves_the_instance_usable();
    });
}

fn overflow(depth: i32) -> i32 {
    match black_box(depth) {
        i32::MAX => 0,
        _ => black_box(overflow(depth + 1)),
    }
}

pub fn rust_reports_its_own_overflow() {
    every_trap_leaves_the_instance_usable();
    overflow(0);
}

pub fn rust_reports_an_overflow_in_a_host_function() {
    let mut guest = guest::with_host("calls", Host(|_, depth| Ok(overflow(depth))));
    process::on_stack_of(1 << 20, || guest.outcome("call_host", 0)).unwrap();
}
