use std::arch::asm;
use std::hint::black_box;
use std::mem::zeroed;

use windows_sys::Win32::Foundation::{EXCEPTION_STACK_OVERFLOW, GetHandleInformation};
use windows_sys::Win32::System::Diagnostics::Debug::{
    AddVectoredExceptionHandler, EXCEPTION_CONTINUE_SEARCH, EXCEPTION_POINTERS,
};
use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEM_DECOMMIT, MEM_FREE, MEMORY_BASIC_INFORMATION, PAGE_GUARD, PAGE_READWRITE,
    VirtualAlloc, VirtualFree, VirtualQuery,
};
use windows_sys::Win32::System::ProcessStatus::{K32GetProcessMemoryInfo, PROCESS_MEMORY_COUNTERS};
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetCurrentThreadStackLimits, TerminateProcess,
};

/// The pages from `address` on that are all in one state.
pub fn region(address: usize) -> Option<MEMORY_BASIC_INFORMATION> {
    // SAFETY: a zeroed record is valid, and the call takes any address.
    unsafe {
        let mut region = zeroed();
        (VirtualQuery(address as _, &mut region, size_of_val(&region)) != 0).then_some(region)
    }
}

fn regions() -> impl Iterator<Item = MEMORY_BASIC_INFORMATION> {
    let all = std::iter::successors(region(0), |it| {
        region(it.BaseAddress.addr() + it.RegionSize)
    });
    all.filter(|it| it.State != MEM_FREE)
}

/// What a field of Linux's `/proc/self/status` would say, in bytes.
pub fn bytes(field: &str) -> u64 {
    let mut counters = PROCESS_MEMORY_COUNTERS::default();
    let size = size_of_val(&counters) as u32;
    // SAFETY: it gets the record's own size.
    unsafe { K32GetProcessMemoryInfo(GetCurrentProcess(), &mut counters, size) };
    let bytes = match field {
        "VmRSS" => counters.WorkingSetSize,
        "VmHWM" => counters.PeakWorkingSetSize,
        "VmSize" => regions().map(|it| it.RegionSize).sum(),
        _ => 0,
    };
    assert_ne!(bytes, 0, "Windows does not tell {field}");
    bytes as u64
}

/// A line for each.
pub fn mappings() -> String {
    String::from_iter(regions().map(|it| format!("{:?}\n", it.BaseAddress)))
}

/// The lowest free handle is used first. Wine does not keep `GetProcessHandleCount`.
pub fn descriptors() -> usize {
    // SAFETY: it only asks, about any number.
    let is_open = |handle: &usize| unsafe { GetHandleInformation(*handle as _, &mut 0) != 0 };
    (4..2048).step_by(4).filter(is_open).count()
}

/// Wine commits a whole stack at once. This leaves it as Windows would: only reserved, below one
/// guard page that moves down as it is touched. Returns that page.
pub fn decommit_the_unused_stack() -> usize {
    const PAGE: usize = 4096;
    let (mut low, mut high) = (0, 0);
    let guard = (black_box(&raw const low).addr() & !(PAGE - 1)) - 4 * PAGE;
    // SAFETY: these calls need less than the pages that are left above the guard.
    unsafe {
        GetCurrentThreadStackLimits(&mut low, &mut high);
        assert_ne!(VirtualFree(low as _, guard + PAGE - low, MEM_DECOMMIT), 0);
        VirtualAlloc(guard as _, PAGE, MEM_COMMIT, PAGE_READWRITE | PAGE_GUARD);
        // The thread's `StackLimit`, from which Rust's own probes start.
        asm!("mov gs:[0x10], {}", in(reg) guard + PAGE);
    }
    guard
}

/// Wine's search for a frame's handler needs more stack than an overflow leaves, so this ends the
/// process as Windows would, once Rust's vectored handler has spoken.
pub fn leave_no_crash_report() {
    unsafe extern "system" fn end(exception: *mut EXCEPTION_POINTERS) -> i32 {
        // SAFETY: the system passes a valid record.
        unsafe {
            let code = (*(*exception).ExceptionRecord).ExceptionCode;
            if code == EXCEPTION_STACK_OVERFLOW {
                TerminateProcess(GetCurrentProcess(), code as u32);
            }
        }
        EXCEPTION_CONTINUE_SEARCH
    }
    // SAFETY: `end` has the form of a vectored handler.
    unsafe { AddVectoredExceptionHandler(0, Some(end)) };
}
