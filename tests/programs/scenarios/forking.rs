//! A child keeps every promise that its parent made.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use runtime::raw::Access;
use runtime::{Error, InterruptHandle, TrapKind};

use crate::guest::{self, Declared, Guest, Host, Instance};
use crate::process;

const STOPPED: Result<i32, TrapKind> = Err(TrapKind::Interrupted);

/// A child does not inherit its parent's alarm.
fn fork() -> i32 {
    // SAFETY: glibc keeps its own functions usable in a child.
    let child = unsafe { libc::fork() };
    process::start_the_clock();
    child
}

fn exit(succeeded: bool) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit((!succeeded).into()) }
}

#[track_caller]
fn wait_for(child: i32) {
    let mut status = 0;
    // SAFETY: `status` is writable.
    assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child);
    assert_eq!(status, 0);
}

#[track_caller]
pub fn in_child(job: impl FnOnce()) {
    match fork() {
        0 => exit(catch_unwind(AssertUnwindSafe(job)).is_ok()),
        child => wait_for(child),
    }
}

fn stop_in(guest: &impl Access, millis: u64) -> Result<(), Error> {
    let deadline = Instant::now() + Duration::from_millis(millis);
    guest.interrupt_handle().set_deadline(Some(deadline))
}

fn is_stopped_in_time(guest: &mut Instance) {
    stop_in(guest, 1).unwrap();
    assert_eq!(guest.outcome("spin", 0), STOPPED);
}

pub fn deadlines_hold_in_a_child() {
    let (mut guest, mut patient) = (guest::new("endless"), guest::new("endless"));
    stop_in(&patient, 3_600_000).unwrap();
    is_stopped_in_time(&mut guest);
    guest.interrupt_handle().set_deadline(None).unwrap();
    assert_eq!(guest.outcome("call_host", 1), Ok(1));

    stop_in(&guest, 200).unwrap();
    in_child(|| {
        // One that goes on to `exec` may need to stay single-threaded.
        assert_eq!(process::threads(), 1);
        assert_eq!(guest.outcome("spin", 0), STOPPED);
        assert_eq!(patient.outcome("call_host", 1), Ok(1));
    });
    stop_in(&guest, 200).unwrap();
    in_child(|| {
        InterruptHandle::scope(&mut Declared(guest.borrow()), |_, _| ());
        assert_eq!(guest.outcome("spin", 0), STOPPED);
    });
    in_child(|| {
        is_stopped_in_time(&mut guest::new("endless"));
        in_child(|| is_stopped_in_time(&mut patient));
    });
    assert_eq!(guest.outcome("spin", 0), STOPPED);
}

pub fn a_call_that_forks_keeps_its_deadline() {
    let parent = std::process::id();
    let host = Host(|context, _| {
        stop_in(context, 100).unwrap();
        match fork() {
            0 => {}
            child => wait_for(child),
        }
        Ok(0)
    });
    let outcome = guest::with_host("endless", host).outcome("call_host_and_spin", 0);
    if std::process::id() != parent {
        exit(outcome == STOPPED);
    }
    assert_eq!(outcome, STOPPED);
}

pub fn a_child_without_threads_stops_at_once() {
    let mut guest = guest::new("endless");
    assert_eq!(guest.outcome("call_host", 1), Ok(1));
    stop_in(&guest, 3_600_000).unwrap();
    in_child(|| {
        // No new stack fits, and the first of these takes the one that the parent's timer had.
        let idle = || thread::Builder::new().spawn(|| thread::sleep(Duration::MAX));
        extern "C" fn sleep(_: *mut libc::c_void) -> *mut libc::c_void {
            thread::sleep(Duration::MAX);
            std::ptr::null_mut()
        }
        let (mut thread, nothing) = (std::mem::MaybeUninit::uninit(), std::ptr::null_mut());
        // SAFETY: `thread` is writable, and the function reads nothing.
        unsafe { libc::pthread_create(thread.as_mut_ptr(), std::ptr::null(), sleep, nothing) };
        process::limit(libc::RLIMIT_AS as _, 0);
        assert!(idle().is_err());
        assert_eq!(guest.outcome("spin", 0), STOPPED);
        assert!(matches!(stop_in(&guest, 1000), Err(Error::Allocation(_))));
    });
}

pub fn no_lock_stays_held() {
    let (mut own, _first) = (guest::new("endless"), guest::new("image"));
    let (handle, done) = (own.interrupt_handle(), AtomicBool::new(false));
    thread::scope(|scope| {
        // Made here, since the scenarios' own table of modules has a lock that no fork waits for.
        let mut other = guest::new("endless");
        let done = &done;
        scope.spawn(move || {
            while !done.load(Ordering::Relaxed) {
                handle.interrupt();
                stop_in(&other, 1).unwrap();
                _ = other.outcome("call_host", 1);
            }
        });
        let children = catch_unwind(AssertUnwindSafe(|| {
            for _ in 0..100 {
                in_child(|| {
                    guest::reset(&mut own, "endless").unwrap();
                    is_stopped_in_time(&mut own);
                    assert_eq!(guest::new("image").outcome("load", 100), Ok(b'0'.into()));
                });
            }
        }));
        done.store(true, Ordering::Relaxed);
        children.unwrap();
    });
}

pub fn a_daemon_closes_files_and_resets_signals() {
    assert_eq!(guest::new("image").outcome("load", 100), Ok(b'0'.into()));
    in_child(|| {
        for descriptor in 3..32 {
            // SAFETY: the runtime is the only owner of any of them, and must cope.
            unsafe { libc::close(descriptor) };
        }
        let own = [(); 29].map(|()| File::open("/proc/self/exe").unwrap());
        for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE] {
            // SAFETY: the default action is always allowed.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
        let mut guest = guest::new("image");
        assert_eq!(guest.outcome("load", 100), Ok(b'0'.into()));
        assert_eq!(guest.outcome("load", -1), Err(TrapKind::MemoryOutOfBounds));
        assert!(own.iter().all(|file| file.metadata().is_ok()));
    });
}
