//! Registers and jumps on x86-64.

use std::arch::{asm, is_x86_feature_detected};

use crate::abi::Cpu;
use crate::abi::code::Entry;
use crate::abi::context::Slot;

pub(crate) fn cpu_has(cpu: Cpu) -> bool {
    match cpu {
        Cpu::X86_64 => true,
        Cpu::X86_64V3 => {
            is_x86_feature_detected!("avx2")
                && is_x86_feature_detected!("bmi1")
                && is_x86_feature_detected!("bmi2")
                && is_x86_feature_detected!("f16c")
                && is_x86_feature_detected!("fma")
                && is_x86_feature_detected!("lzcnt")
                && is_x86_feature_detected!("popcnt")
                && is_x86_feature_detected!("sse4.2")
        }
        Cpu::Armv8 | Cpu::Armv8Dot => false,
    }
}

/// Where a trap continues, and the registers that inline assembly may not give up.
#[repr(C)]
pub(crate) struct Resume {
    pub stack: usize,
    address: usize,
    rbp: usize,
    rbx: usize,
}

#[inline(always)]
pub(crate) fn stack_pointer() -> usize {
    let stack;
    // SAFETY: it only reads a register.
    unsafe { asm!("mov {}, rsp", out(reg) stack, options(nomem, nostack, preserves_flags)) };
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
        asm!("mov {}, [{}]", out(reg) word, in(reg) address, options(readonly, nostack, preserves_flags))
    };
    word
}

/// Calls `entry`, and returns whether it came back through [`resume`]. Compiled code follows
/// System V's convention on Windows too, so there Rust saves the further registers that it owes.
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
    // SAFETY: both ways back restore rsp, rbp and rbx, and all other registers are given up.
    unsafe {
        asm!(
            "lea rax, [rip + 2f]",
            "mov [rcx], rsp",
            "mov [rcx + 8], rax",
            "mov [rcx + 16], rbp",
            "mov [rcx + 24], rbx",
            "call r8",
            "xor eax, eax",
            "2:",
            in("rdi") code, in("rsi") context, in("rdx") slots, in("rcx") point, in("r8") entry,
            out("rax") resumed, out("r12") _, out("r13") _, out("r14") _, out("r15") _,
            clobber_abi("sysv64"),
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
            "mov rdx, [rcx + 8]",
            "mov rbp, [rcx + 16]",
            "mov rbx, [rcx + 24]",
            "mov rsp, [rcx]",
            "jmp rdx",
            in("rcx") point, in("rax") 1usize, options(noreturn),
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
            "mov rbp, rsi",
            "mov rsp, rdi",
            "jmp rcx",
            in("rcx") address, in("rsi") frame, in("rdi") stack, in("rax") payload, options(noreturn),
        )
    }
}

/// # Safety
/// An instruction must start at `address`.
pub(super) unsafe fn is_trap_instruction(address: usize) -> bool {
    const UD2: [u8; 2] = [0x0f, 0x0b];
    // SAFETY: the caller's promise; one that starts like this has a second byte.
    (0..2).all(|at| unsafe { ((address + at) as *const u8).read() } == UD2[at])
}
