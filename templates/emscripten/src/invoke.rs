//! `setjmp` and `try` without WebAssembly's exception instructions.
//!
//! The guest makes every call that may unwind through an `invoke_*` import. To unwind, it calls
//! another import, which fails. The failure drops the guest's frames up to the nearest
//! `invoke_*`, which restores the guest's stack pointer, sets its flag and returns zero.

use std::fmt;

use runtime::{Func, Trap, TrapKind, Values};

use crate::Abort;
use crate::guest::Guest;

#[derive(Debug)]
struct Longjmp;

impl fmt::Display for Longjmp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the module called `longjmp` with no `setjmp` to return to")
    }
}

impl std::error::Error for Longjmp {}

impl<H> Guest<'_, H> {
    pub fn throw_longjmp(&mut self) -> Result<(), Trap> {
        Err(Trap::host(Longjmp))
    }

    pub fn invoke<P: Values, R: Values + Default>(
        &mut self,
        pointer: i32,
        params: P,
    ) -> Result<R, Trap> {
        self.catching(self.pointee(pointer)?, params)
    }

    /// Without `WASM_BIGINT`, an export of the module puts each `i64` together for the callee.
    /// Such an export also makes the call for a module that keeps its table to itself.
    pub fn invoke_through<P: Values, R: Values + Default>(
        &mut self,
        export: &str,
        pointer_and_params: P,
    ) -> Result<R, Trap> {
        self.catching(self.helper(export)?, pointer_and_params)
    }

    fn catching<P: Values, R: Values + Default>(
        &mut self,
        callee: Func,
        params: P,
    ) -> Result<R, Trap> {
        let stack_pointer = self.call("emscripten_stack_get_current", ())?;
        callee
            .call(&mut self.instance, params)
            .or_else(|trap| self.land(trap, stack_pointer).map(|()| R::default()))
    }

    fn land(&mut self, trap: Trap, stack_pointer: i32) -> Result<(), Trap> {
        // The request is used up, so nothing would stop any more of the guest's code.
        if trap.kind() == TrapKind::Interrupted {
            return Err(trap);
        }
        self.call::<_, ()>("_emscripten_stack_restore", stack_pointer)?;
        let unwinding = trap.downcast_ref::<Longjmp>().is_some()
            || trap.downcast_ref().is_some_and(Abort::is_exception);
        match unwinding {
            true => self.call("setThrew", (1, 0)),
            false => Err(trap),
        }
    }
}
