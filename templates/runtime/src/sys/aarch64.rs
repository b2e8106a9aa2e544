//! Registers and jumps on aarch64.

use std::arch::{asm, is_aarch64_feature_detected};

use crate::abi::Cpu;
use crate::abi::code::Entry;
use crate::abi::context::Slot;

pub(crate) fn cpu_has(cpu: Cpu) -> bool {
    match cpu {
        Cpu::Armv8 => true,
        Cpu::Armv8Dot => {
            is_aarch64_feature_detected!("dotprod") && is_aarch64_feature_detected!("lse")
        }
        Cpu::X86_64 | Cpu::X86_64V3 => false,
    }
}

/// Where a trap continues, and the registers that inline assembly may not give up.
#[repr(C)]
pub(crate) struct Resume {
    pub stack: usize,
    address: usize,
    x29: usize,
    x19: usize,
}

#[inline(always)]
pub(crate) fn stack_pointer() -> usize {
    let stack;
    // SAFETY: it only reads a register.
    unsafe { asm!("mov {}, sp", out(reg) stack, options(nomem, nostack, preserves_flags)) };
    stack
}

/// Reads a word that Rust may consider uninitialised.
///
/// # Safety
/// The word must be mapped.
pub(crate) unsafe fn read_word(address: usize) -> u64 {
    let word;
    // SAFETY: the caller's promise.
    unsafe {
        asm!("ldr {}, [{}]", out(reg) word, in(reg) address, options(readonly, nostack, preserves_flags))
    };
    word
}

/// Calls `entry`, and returns whether it came back through [`resume`].
///
/// # Safety
/// `point` must be writable, and the call itself sound.
#[inline(always)]
pub(crate) unsafe fn enter(
    point: *mut Resume,
    entry: Entry,
    code: *const u8,
    context: *mut u8,
    slots: *mut Slot,
) -> bool {
    let resumed: usize;
    // SAFETY: both ways back restore sp, x29 and x19, and all other registers are given up.
    unsafe {
        asm!(
            "mov x9, sp",
            "adr x10, 2f",
            "stp x9, x10, [x3]",
            "stp x29, x19, [x3, 16]",
            "blr x4",
            "mov x0, 0",
            "2:",
            inout("x0") code => resumed, in("x1") context, in("x2") slots, in("x3") point, in("x4") entry,
            out("x20") _, out("x21") _, out("x22") _, out("x23") _, out("x24") _,
            out("x25") _, out("x26") _, out("x27") _, out("x28") _,
            clobber_abi("C"),
        );
    }
    resumed != 0
}

/// # Safety
/// `point` must be that of a running [`enter`], with nothing to drop in the frames below it.
pub(crate) unsafe fn resume(point: *const Resume) -> ! {
    // SAFETY: the caller's promise.
    unsafe {
        asm!(
            "ldp x9, x30, [x3]",
            "ldp x29, x19, [x3, 16]",
            "mov sp, x9",
            "ret",
            in("x3") point, in("x0") 1usize, options(noreturn),
        )
    }
}

/// Jumps to an exception handler, which expects no register but its payload.
///
/// # Safety
/// It must be the handler of a running call, with nothing to drop in the frames below it.
pub(crate) unsafe fn land(address: usize, frame: usize, stack: usize, payload: usize) -> ! {
    // SAFETY: the caller's promise.
    unsafe {
        asm!(
            "mov x29, x2",
            "mov sp, x3",
            "br x4",
            in("x4") address, in("x2") frame, in("x3") stack, in("x0") payload, options(noreturn),
        )
    }
}

/// # Safety
/// An instruction must start at `address`.
pub(super) unsafe fn is_trap_instruction(address: usize) -> bool {
    // SAFETY: the caller's promise.
    let instruction = unsafe { (address as *const u32).read() };
    // `udf` is all zeros but for its operand.
    instruction >> 16 == 0
}
