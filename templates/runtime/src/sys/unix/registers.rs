//! The registers that a thread continues with after a signal.

use crate::sys::fault::Raise;

pub(super) struct Registers<'a> {
    program_counter: &'a mut u64,
    frame_pointer: u64,
    arguments: [&'a mut u64; 3],
    /// Present where a call pushes its return address.
    stack_pointer: Option<&'a mut u64>,
}

impl Registers<'_> {
    /// # Safety
    /// `context` must be that of the signal being handled.
    pub unsafe fn of(context: *mut libc::ucontext_t) -> Self {
        #[cfg(target_vendor = "apple")]
        // SAFETY: the caller's promise.
        let state = unsafe { &mut (*(*context).uc_mcontext).__ss };
        #[cfg(not(target_vendor = "apple"))]
        // SAFETY: the caller's promise.
        let state = unsafe { &mut (*context).uc_mcontext };

        #[cfg(all(target_arch = "x86_64", target_vendor = "apple"))]
        let (program_counter, frame_pointer, arguments, stack_pointer) = (
            &mut state.__rip,
            state.__rbp,
            [&mut state.__rdi, &mut state.__rsi, &mut state.__rdx],
            Some(&mut state.__rsp),
        );
        #[cfg(all(target_arch = "x86_64", not(target_vendor = "apple")))]
        let (program_counter, frame_pointer, arguments, stack_pointer) = {
            use libc::{REG_RBP, REG_RDI, REG_RDX, REG_RIP, REG_RSI, REG_RSP};
            let all = state.gregs.as_mut_ptr().cast::<u64>();
            let [rip, rbp, rdi, rsi, rdx, rsp] =
                [REG_RIP, REG_RBP, REG_RDI, REG_RSI, REG_RDX, REG_RSP]
                    // SAFETY: the six are distinct places in the array.
                    .map(|register| unsafe { &mut *all.add(register as usize) });
            (rip, *rbp, [rdi, rsi, rdx], Some(rsp))
        };
        #[cfg(all(target_arch = "aarch64", target_vendor = "apple"))]
        let (program_counter, frame_pointer, [x0, x1, x2, ..]) =
            (&mut state.__pc, state.__fp, &mut state.__x);
        #[cfg(all(target_arch = "aarch64", not(target_vendor = "apple")))]
        let (program_counter, frame_pointer, [x0, x1, x2, ..]) =
            (&mut state.pc, state.regs[29], &mut state.regs);
        #[cfg(target_arch = "aarch64")]
        let (arguments, stack_pointer) = ([x0, x1, x2], None);
        Self {
            program_counter,
            frame_pointer,
            arguments,
            stack_pointer,
        }
    }

    pub fn program_counter(&self) -> usize {
        *self.program_counter as usize
    }

    pub fn frame_pointer(&self) -> usize {
        self.frame_pointer as usize
    }

    /// Continues as if the interrupted code had called `function`.
    pub fn call(self, function: Raise, arguments: [usize; 3]) {
        for (register, argument) in self.arguments.into_iter().zip(arguments) {
            *register = argument as u64;
        }
        if let Some(stack) = self.stack_pointer {
            *stack = (*stack & !15) - 8;
        }
        *self.program_counter = function as usize as u64;
    }
}
