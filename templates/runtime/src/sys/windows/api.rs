//! The part of `kernel32` that the runtime uses. It is declared here so that Windows adds nothing
//! to the lockfile of a workspace.

use std::ffi::c_void;

pub type Handle = *mut c_void;

pub const MEM_COMMIT: u32 = 0x1000;
pub const MEM_RESERVE: u32 = 0x2000;
pub const MEM_DECOMMIT: u32 = 0x4000;
pub const MEM_RELEASE: u32 = 0x8000;
pub const PAGE_NOACCESS: u32 = 1;
pub const PAGE_READWRITE: u32 = 4;
pub const FILE_MAP_WRITE: u32 = 2;

pub const GET_MODULE_HANDLE_EX_FLAG_PIN: u32 = 1;
pub const GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS: u32 = 4;

pub const EXCEPTION_ACCESS_VIOLATION: u32 = 0xc000_0005;
pub const EXCEPTION_ILLEGAL_INSTRUCTION: u32 = 0xc000_001d;
pub const EXCEPTION_INT_DIVIDE_BY_ZERO: u32 = 0xc000_0094;
pub const EXCEPTION_INT_OVERFLOW: u32 = 0xc000_0095;
pub const EXCEPTION_CONTINUE_EXECUTION: i32 = -1;
pub const EXCEPTION_CONTINUE_SEARCH: i32 = 0;

#[repr(C)]
pub struct ExceptionPointers {
    pub record: *const ExceptionRecord,
    pub context: *mut Context,
}

/// The start of an `EXCEPTION_RECORD`.
#[repr(C)]
pub struct ExceptionRecord {
    pub code: u32,
    _flags: u32,
    _nested: *const Self,
    _instruction: usize,
    _parameter_count: u32,
    /// For an access violation, the kind of access and its address.
    pub parameters: [usize; 2],
}

/// The start of a `CONTEXT`.
#[repr(C)]
pub struct Context {
    _control_and_debugging: [usize; 15],
    _rax: usize,
    pub rcx: usize,
    pub rdx: usize,
    _rbx: usize,
    pub rsp: usize,
    pub rbp: usize,
    _rsi_and_rdi: [usize; 2],
    pub r8: usize,
    _r9_to_r15: [usize; 7],
    pub rip: usize,
}

#[link(name = "kernel32")]
unsafe extern "system" {
    pub fn VirtualAlloc(at: *mut u8, length: usize, how: u32, protection: u32) -> *mut u8;
    pub fn VirtualFree(at: *mut u8, length: usize, how: u32) -> i32;
    pub fn CreateFileMappingW(
        file: Handle,
        security: *const c_void,
        protection: u32,
        length_high: u32,
        length_low: u32,
        name: *const u16,
    ) -> Handle;
    pub fn MapViewOfFile(
        mapping: Handle,
        access: u32,
        offset_high: u32,
        offset_low: u32,
        length: usize,
    ) -> *mut u8;
    pub fn GetModuleHandleExW(flags: u32, name: *const u16, module: *mut Handle) -> i32;
    pub fn GetCurrentThreadStackLimits(low: *mut usize, high: *mut usize);
    pub fn AddVectoredExceptionHandler(
        is_first: u32,
        handler: unsafe extern "system" fn(*const ExceptionPointers) -> i32,
    ) -> Handle;
}
