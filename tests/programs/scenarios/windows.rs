//! The runtime keeps to Windows's conventions, and lives beside other users of its exceptions.

use std::arch::asm;
use std::ffi::c_void;
use std::ops::Range;
use std::ptr::{null, null_mut};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use runtime::TrapKind;
use windows_sys::Win32::System::Diagnostics::Debug::{
    AddVectoredExceptionHandler, EXCEPTION_CONTINUE_EXECUTION, EXCEPTION_CONTINUE_SEARCH,
    EXCEPTION_POINTERS, RaiseException, RtlCaptureStackBackTrace,
};
use windows_sys::Win32::System::Memory::{MEM_COMMIT, MEM_RESERVE, PAGE_READWRITE, VirtualAlloc};
use windows_sys::Win32::System::Threading::{
    ConvertThreadToFiber, CreateFiberEx, DeleteFiber, SwitchToFiber,
};

use crate::faults::{every_trap_leaves_the_instance_usable, touch};
use crate::guest::{self, FAULTS, Guest, Host, Instance};
use crate::process::{decommit_the_unused_stack, on_stack_of, region};
use crate::stack::{OVERFLOW, depth};
use crate::unloading::work;

const OWN_CODE: u32 = 0x2000_0001;
static CAUGHT: AtomicUsize = AtomicUsize::new(0);

/// Deals with what `raise_two` raises.
unsafe extern "system" fn count(exception: *mut EXCEPTION_POINTERS) -> i32 {
    CAUGHT.fetch_add(1, Ordering::Relaxed);
    // SAFETY: the system passes a valid record, and only reserved pages fault here.
    unsafe {
        let record = &*(*exception).ExceptionRecord;
        match record.ExceptionCode as u32 {
            OWN_CODE => {}
            0xc000_0005 => {
                let page = record.ExceptionInformation[1] as _;
                VirtualAlloc(page, 1, MEM_COMMIT, PAGE_READWRITE);
            }
            _ => return EXCEPTION_CONTINUE_SEARCH,
        }
    }
    EXCEPTION_CONTINUE_EXECUTION
}

fn start_counting(is_first: bool) {
    // SAFETY: `count` has the form of a vectored handler.
    assert!(!unsafe { AddVectoredExceptionHandler(is_first.into(), Some(count)) }.is_null());
}

fn raise_two() -> i32 {
    // SAFETY: `count` lets the thread go on, and a new reservation disturbs nothing.
    unsafe {
        RaiseException(OWN_CODE, 0, 0, null());
        touch(VirtualAlloc(null(), 1, MEM_RESERVE, PAGE_READWRITE).cast()).into()
    }
}

pub fn other_exceptions_reach_the_next_handler() {
    start_counting(false);
    every_trap_leaves_the_instance_usable();
    assert_eq!(CAUGHT.load(Ordering::Relaxed), 0);
    raise_two();
    assert_eq!(CAUGHT.load(Ordering::Relaxed), 2);
    let mut guest = guest::with_host("calls", Host(|_, _| Ok(raise_two())));
    assert_eq!(guest.outcome("call_host", 0), Ok(0));
    assert_eq!(CAUGHT.load(Ordering::Relaxed), 4);
    every_trap_leaves_the_instance_usable();
}

pub fn explicit_bounds_raise_no_exception() {
    every_trap_leaves_the_instance_usable();
    start_counting(true);
    every_trap_leaves_the_instance_usable();
    assert_eq!(CAUGHT.load(Ordering::Relaxed), 0);
}

pub fn the_handler_survives_unloading() {
    start_counting(false);
    for round in 1..=3 {
        let trapped = work("faults", c"load", -1, 0);
        assert_eq!(trapped, -(TrapKind::MemoryOutOfBounds as i32));
        raise_two();
        assert_eq!(CAUGHT.load(Ordering::Relaxed), 2 * round);
    }
}

/// Guests change `rsi`, `rdi` and every vector register, which a function here must preserve.
pub fn the_hosts_registers_survive() {
    extern "C" fn call_guests() {
        every_trap_leaves_the_instance_usable();
        assert_eq!(guest::new("large_frames").outcome("recurse", 0), OVERFLOW);
        assert_eq!(guest::new("throws").outcome("keep", 100), Ok(4321));
        assert_eq!(guest::new("calls").outcome("call_host", 3), Ok(3));
    }
    let (mut words, mut floats) = ([1, 2, 3, 4, 5, 6u64], [6., 7., 10., 14., 15f64]);
    let before = (words, floats);
    // SAFETY: it is a call by this system's convention, with its shadow space.
    unsafe {
        asm!(
            "sub rsp, 32", "call {}", "add rsp, 32",
            sym call_guests,
            inout("rsi") words[0], inout("rdi") words[1], inout("r12") words[2],
            inout("r13") words[3], inout("r14") words[4], inout("r15") words[5],
            inout("xmm6") floats[0], inout("xmm7") floats[1], inout("xmm10") floats[2],
            inout("xmm14") floats[3], inout("xmm15") floats[4],
            clobber_abi("C"),
        );
    }
    assert_eq!((words, floats), before);
}

pub fn the_stack_is_touched_page_by_page() {
    for name in ["faults", "large_frames", "huge_frames"] {
        let mut guest = guest::new(name);
        on_stack_of(4 << 20, || {
            let far_below = decommit_the_unused_stack() - (256 << 10);
            assert_eq!(region(far_below).unwrap().State, MEM_RESERVE);
            assert_eq!(guest.outcome("recurse", 0), OVERFLOW);
            assert_eq!(region(far_below).unwrap().State, MEM_COMMIT);
        });
    }
}

pub fn guests_run_on_fibers() {
    unsafe extern "system" fn fiber(thread: *mut c_void) {
        let mut guest = guest::new("faults");
        assert!(depth(&mut guest) > 500);
        for (name, argument, kind) in FAULTS {
            assert_eq!(guest.outcome(name, argument), Err(kind));
        }
        drop(guest);
        CAUGHT.fetch_add(1, Ordering::Relaxed);
        // SAFETY: the thread is waiting for this fiber.
        unsafe { SwitchToFiber(thread) };
    }
    // SAFETY: each fiber is deleted once it has switched back, owning nothing.
    unsafe {
        let thread = ConvertThreadToFiber(null());
        // The second may get some of the first's addresses.
        for bytes in [8 << 20, 256 << 10] {
            let fiber = CreateFiberEx(0, bytes, 0, Some(fiber), thread);
            SwitchToFiber(fiber);
            DeleteFiber(fiber);
        }
    }
    assert_eq!(CAUGHT.load(Ordering::Relaxed), 2);
}

/// Runs `coroutine` on `stack` and tells the system, as libraries for coroutines do without making
/// the thread a fiber. Returns how many bytes of it were used.
fn on_coroutine(stack: &mut [u8], coroutine: extern "C" fn()) -> usize {
    const UNTOUCHED: u8 = 0xa5;
    stack.fill(UNTOUCHED);
    let Range { start, end } = stack.as_mut_ptr_range();
    // SAFETY: the stack outlives the call, which preserves the registers that describe our own.
    unsafe {
        asm!(
            "xchg gs:[0x8], r12", "xchg gs:[0x10], r13", "xchg gs:[0x1478], r14", "xchg rsp, r15",
            "call {}",
            "mov rsp, r15", "mov gs:[0x8], r12", "mov gs:[0x10], r13", "mov gs:[0x1478], r14",
            in(reg) coroutine, inout("r12") end => _, inout("r13") start => _,
            inout("r14") start => _, inout("r15") (end.addr() & !15) - 32 => _, clobber_abi("C"),
        );
    }
    stack.iter().skip_while(|byte| **byte == UNTOUCHED).count()
}

/// The thread's first call is on one, and each later one starts at the same address.
pub fn a_coroutine_is_not_taken_for_its_thread() {
    static KEPT: Mutex<Option<Instance>> = Mutex::new(None);
    extern "C" fn recurse() {
        let mut kept = KEPT.lock().unwrap();
        for _ in 0..3 {
            depth(kept.get_or_insert_with(|| guest::new("faults")));
        }
    }
    let stack = &mut vec![0; 4 << 20][..];
    for kibibytes in [4096, 1024, 2048] {
        let used = on_coroutine(&mut stack[(4096 - kibibytes) << 10..], recurse) >> 10;
        assert!(used.abs_diff(kibibytes - 256) < 32, "{used} of {kibibytes}");
    }
    assert!(depth(&mut guest::new("faults")) > 10_000);
}

pub fn the_system_unwinds_through_guests() {
    /// A letter for each frame: this program's, a guest's, or the system's.
    fn owners() -> String {
        let mut frames = [null_mut(); 60];
        // SAFETY: there is room for that many.
        let count = unsafe { RtlCaptureStackBackTrace(0, 60, frames.as_mut_ptr(), null_mut()) };
        let image = |address: *const ()| region(address.addr()).unwrap().AllocationBase;
        let owner = |frame: &*mut c_void| match image(frame.cast()) {
            it if it == image(owners as *const ()) => 'h',
            it if it == image(guest::library("calls")) => 'g',
            _ => 's',
        };
        frames[..count.into()].iter().map(owner).collect()
    }
    let host = Host(|_, _| {
        // The import, the three functions and the entry, and then all the way to the thread's start.
        let owners = owners();
        assert!(
            owners.contains("hgggggh") && owners.ends_with("hss"),
            "{owners}"
        );
        Ok(1)
    });
    guest::with_host("calls", host).invoke("nest", 1).unwrap();
}
