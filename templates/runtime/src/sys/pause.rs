//! The routine that compiled code calls in order to pause. The compiler does not treat that as a
//! call, so every register must survive it.

use std::arch::asm;

use crate::fiber;

/// The address of a routine that saves the vector registers and restores them in the given ways.
#[cfg(target_arch = "x86_64")]
macro_rules! routine {
    ([$($save:literal),*], [$($restore:literal),*]) => {{
        let address: *const u8;
        // SAFETY: it only takes the address of the instructions that it jumps over.
        unsafe {
            asm!(
                "lea {address}, [rip + 2f]",
                "jmp 3f",
                "2:",
                "push rbp",
                "mov rbp, rsp",
                "pushfq",
                "push rax", "push rcx", "push rdx", "push rsi", "push rdi",
                "push r8", "push r9", "push r10", "push r11",
                "sub rsp, 832",
                "and rsp, -64",
                $($save,)*
                "mov rdi, [rbp + 8]",
                "mov rsi, [rbp]",
                "call {body}",
                $($restore,)*
                "lea rsp, [rbp - 80]",
                "pop r11", "pop r10", "pop r9", "pop r8",
                "pop rdi", "pop rsi", "pop rdx", "pop rcx", "pop rax",
                "popfq",
                "pop rbp",
                "ret",
                "3:",
                address = out(reg) address,
                body = sym body,
                options(pure, nomem, nostack, preserves_flags),
            )
        };
        address
    }};
}

#[cfg(target_arch = "x86_64")]
#[inline(never)]
pub(crate) fn pause_routine() -> *const u8 {
    unsafe extern "sysv64" fn body(return_address: usize, frame: usize) {
        // SAFETY: only the routine calls it, with what its caller's frame holds.
        unsafe { fiber::pause(return_address, frame) }
    }
    if !super::cpu_has(crate::abi::Cpu::X86_64V3) {
        return routine!(["fxsave64 [rsp]"], ["fxrstor64 [rsp]"]);
    }
    // Unlike plain moves, these leave the upper halves clean if they were. The area's header
    // must start as zeros.
    routine!(
        [
            "xor eax, eax",
            "lea rdi, [rsp + 512]",
            "mov ecx, 8",
            "rep stosq",
            "mov eax, 6",
            "xor edx, edx",
            "xsave64 [rsp]",
            "vzeroupper"
        ],
        ["mov eax, 6", "xor edx, edx", "xrstor64 [rsp]"]
    )
}

/// `x18` is the system's, and `x30` is free in code that has a frame.
#[cfg(target_arch = "aarch64")]
#[inline(never)]
pub(crate) fn pause_routine() -> *const u8 {
    unsafe extern "C" fn body(return_address: usize, frame: usize) {
        // SAFETY: only the routine calls it, with what its caller's frame holds.
        unsafe { fiber::pause(return_address, frame) }
    }
    let address: *const u8;
    // SAFETY: it only takes the address of the instructions that it jumps over.
    unsafe {
        asm!(
            "adr {address}, 2f",
            "b 3f",
            "2:",
            "stp x29, x30, [sp, -16]!",
            "mov x29, sp",
            "sub sp, sp, 672",
            "stp x0, x1, [sp]", "stp x2, x3, [sp, 16]", "stp x4, x5, [sp, 32]",
            "stp x6, x7, [sp, 48]", "stp x8, x9, [sp, 64]", "stp x10, x11, [sp, 80]",
            "stp x12, x13, [sp, 96]", "stp x14, x15, [sp, 112]", "stp x16, x17, [sp, 128]",
            "mrs x0, nzcv",
            "str x0, [sp, 144]",
            "add x0, sp, 160",
            "st1 {{v0.2d-v3.2d}}, [x0], 64", "st1 {{v4.2d-v7.2d}}, [x0], 64",
            "st1 {{v8.2d-v11.2d}}, [x0], 64", "st1 {{v12.2d-v15.2d}}, [x0], 64",
            "st1 {{v16.2d-v19.2d}}, [x0], 64", "st1 {{v20.2d-v23.2d}}, [x0], 64",
            "st1 {{v24.2d-v27.2d}}, [x0], 64", "st1 {{v28.2d-v31.2d}}, [x0], 64",
            "ldp x1, x0, [x29]",
            "bl {body}",
            "add x0, sp, 160",
            "ld1 {{v0.2d-v3.2d}}, [x0], 64", "ld1 {{v4.2d-v7.2d}}, [x0], 64",
            "ld1 {{v8.2d-v11.2d}}, [x0], 64", "ld1 {{v12.2d-v15.2d}}, [x0], 64",
            "ld1 {{v16.2d-v19.2d}}, [x0], 64", "ld1 {{v20.2d-v23.2d}}, [x0], 64",
            "ld1 {{v24.2d-v27.2d}}, [x0], 64", "ld1 {{v28.2d-v31.2d}}, [x0], 64",
            "ldr x0, [sp, 144]",
            "msr nzcv, x0",
            "ldp x0, x1, [sp]", "ldp x2, x3, [sp, 16]", "ldp x4, x5, [sp, 32]",
            "ldp x6, x7, [sp, 48]", "ldp x8, x9, [sp, 64]", "ldp x10, x11, [sp, 80]",
            "ldp x12, x13, [sp, 96]", "ldp x14, x15, [sp, 112]", "ldp x16, x17, [sp, 128]",
            "mov sp, x29",
            "ldp x29, x30, [sp], 16",
            "ret",
            "3:",
            address = out(reg) address,
            body = sym body,
            options(pure, nomem, nostack, preserves_flags),
        )
    };
    address
}
