//! Tells a guest's trap from any other fault.

use super::arch;
use crate::abi::TrapCode;
use crate::call::running_store;
use crate::unwind::{self, Position};

#[derive(Clone, Copy)]
pub(super) enum Fault {
    /// Of this address.
    Access(usize),
    Illegal,
    Arithmetic,
}

/// What a handler has the thread call with the instruction, the frame pointer and the code. The
/// trap is built once the handler has returned, where allocating is allowed.
pub(super) type Raise = unsafe extern "C" fn(usize, usize, usize) -> !;

impl Fault {
    /// The trap, if a running guest's `instruction` can cause this fault. It allocates nothing.
    ///
    /// # Safety
    /// This thread must have been stopped at that instruction.
    pub unsafe fn trap(self, instruction: usize) -> Option<TrapCode> {
        use TrapCode::{DivisionByZero, IntegerOverflow, MemoryOutOfBounds};
        // SAFETY: a running store is alive, and its lists do not change while its guest code runs.
        let store = unsafe { running_store().as_ref() }?;
        let code = store.code_at(instruction)?.site(instruction)?.trap?;
        let fits = match self {
            Self::Access(address) => {
                let instances = store.instances.borrow();
                let mut memories = instances.iter().flat_map(|instance| &instance.memories);
                code == MemoryOutOfBounds && memories.any(|memory| memory.guards(address))
            }
            // SAFETY: it is one of the guest's instructions.
            Self::Illegal => unsafe { arch::is_trap_instruction(instruction) },
            Self::Arithmetic => matches!(code, DivisionByZero | IntegerOverflow),
        };
        fits.then_some(code)
    }
}

/// # Safety
/// [`Fault::trap`] must have just given `code` for `address`, and `frame` be its frame pointer.
pub(super) unsafe extern "C" fn raise(address: usize, frame: usize, code: usize) -> ! {
    let code = TrapCode::from_number(code as u64).expect("the handler passes a known code");
    // SAFETY: the handler found this position in the running store, and this frame owns nothing.
    unsafe { unwind::raise(&*running_store(), Position::new(address, frame), code).take() }
}
