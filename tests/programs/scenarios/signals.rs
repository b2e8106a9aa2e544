//! The runtime lives beside other users of signals.

use std::mem::zeroed;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicUsize, Ordering};

use libc::{SIGBUS, SIGFPE, SIGILL, SIGSEGV, c_int, c_void, siginfo_t};

use crate::faults::{every_trap_leaves_the_instance_usable, touch};
use crate::guest::{self, Guest, Host};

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

pub fn handlers() -> [usize; 4] {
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
