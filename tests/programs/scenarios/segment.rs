//! Guests borrow `gs` on x86-64, and the host never finds it changed.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use runtime::raw::Access;
use runtime::{Trap, TrapKind};

use crate::guest::{self, Guest, Host, Instance};
use crate::process;

/// That of x86-64, where alone these scenarios run.
const ARCH_PRCTL: libc::c_long = 158;

static HIDES_INSTRUCTIONS: AtomicBool = AtomicBool::new(false);

/// Stands in for the C library's, to play a kernel that does not allow `wrgsbase`.
#[cfg(all(target_arch = "x86_64", target_env = "gnu"))]
#[unsafe(no_mangle)]
extern "C" fn getauxval(kind: libc::c_ulong) -> libc::c_ulong {
    unsafe extern "C" {
        safe fn __getauxval(kind: libc::c_ulong) -> libc::c_ulong;
    }
    match kind == libc::AT_HWCAP2 && HIDES_INSTRUCTIONS.load(Relaxed) {
        true => 0,
        false => __getauxval(kind),
    }
}

fn base() -> usize {
    let mut base = 0usize;
    // SAFETY: `ARCH_GET_GS` writes one word.
    let status = unsafe { libc::syscall(ARCH_PRCTL, 0x1004, &raw mut base) };
    assert_eq!(status, 0);
    base
}

thread_local!(static OWN: std::cell::Cell<usize> = const { std::cell::Cell::new(0) });

fn set_base(base: usize) {
    // SAFETY: nothing else in this program uses `gs`.
    assert_eq!(unsafe { libc::syscall(ARCH_PRCTL, 0x1001, base) }, 0);
    OWN.set(base);
}

fn checked<T>(result: T) -> T {
    assert_eq!(base(), OWN.get());
    result
}

/// Its `sum` of the first bytes is four times `byte`.
fn summing(byte: u8, host: Host) -> Instance {
    let mut instance = guest::with_host("summing", host);
    instance.memory_mut(0).write(0, &[byte; 4]).unwrap();
    instance
}

/// Without this, the other checks would also pass if no guest used it.
fn a_signal_finds_the_guests() {
    static SEEN: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn look(_: libc::c_int) {
        SEEN.fetch_max(base(), Relaxed);
    }
    let tick = |microseconds| {
        let time = libc::timeval {
            tv_sec: 0,
            tv_usec: microseconds,
        };
        let timer = libc::itimerval {
            it_interval: time,
            it_value: time,
        };
        // SAFETY: the handler only makes a system call and writes an atomic.
        unsafe {
            libc::signal(libc::SIGVTALRM, look as *const () as usize);
            libc::setitimer(libc::ITIMER_VIRTUAL, &timer, std::ptr::null_mut());
        }
    };
    let mut instance = summing(1, Host(|_, _| Ok(0)));
    tick(1000);
    while SEEN.load(Relaxed) == 0 {
        assert_eq!(checked(instance.outcome("repeat", 1 << 16)), Ok(1 << 17));
    }
    tick(0);
    let memory = instance.memory(0).unshared().unwrap();
    assert_eq!(
        SEEN.load(Relaxed),
        memory.slice(0, 4).unwrap().as_ptr().addr()
    );
}

fn every_way_out_restores_it() {
    let mut plain = summing(1, Host(|_, _| checked(Ok(100))));
    assert_eq!(checked(plain.outcome("sum", 0)), Ok(4));
    assert_eq!(checked(plain.outcome("around_host", 0)), Ok(108));
    assert_eq!(
        checked(plain.outcome("sum", 65534)),
        Err(TrapKind::MemoryOutOfBounds)
    );
    assert!(
        checked(plain.invoke("throw", 0))
            .unwrap_err()
            .exception()
            .is_some()
    );

    let mut again = summing(2, Host(|own, _| checked(own.invoke("sum", 0))));
    assert_eq!(checked(again.outcome("around_host", 0)), Ok(24));
    let other = Host(|_, _| checked(summing(10, Host(|_, _| Ok(0))).invoke("sum", 0)));
    assert_eq!(checked(summing(3, other).outcome("around_host", 0)), Ok(64));
    let mut throwing = summing(4, Host(|own, _| checked(own.invoke("throw", 0))));
    assert_eq!(checked(throwing.outcome("catch_host", 0)), Ok(16));
    let mut failing = summing(5, Host(|_, _| checked(Err(Trap::host("refused")))));
    checked(failing.invoke("around_host", 0)).unwrap_err();
    let mut panicking = summing(6, Host(|_, _| std::panic::resume_unwind(Box::new(()))));
    checked(catch_unwind(AssertUnwindSafe(|| {
        panicking.invoke("around_host", 0)
    })))
    .unwrap_err();

    let changes_it = Host(|_, _| {
        set_base(OWN.get() + 64);
        Ok(0)
    });
    assert_eq!(
        checked(summing(7, changes_it).outcome("around_host", 0)),
        Ok(56)
    );
}

pub fn the_hosts_survives() {
    a_signal_finds_the_guests();
    every_way_out_restores_it();
    let mut moved = summing(9, Host(|_, _| Ok(0)));
    assert_eq!(moved.outcome("sum", 0), Ok(36));
    let moved = std::sync::Mutex::new(moved);
    process::on_eight_threads(|| {
        let own = 0u8;
        set_base((&raw const own).addr());
        for _ in 0..20 {
            every_way_out_restores_it();
            assert_eq!(checked(moved.lock().unwrap().outcome("sum", 0)), Ok(36));
        }
    });
}

pub fn system_calls_do_as_well() {
    HIDES_INSTRUCTIONS.store(true, Relaxed);
    the_hosts_survives();
}
