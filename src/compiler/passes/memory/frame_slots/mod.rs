//! Keeps a call-free function's C stack frame in registers.
//!
//! before: `i32.store offset=12 $frame x ... i32.load offset=12 $frame`    after: `x`
//!
//! The frame is whatever the function accesses at a constant distance below the stack pointer as
//! it was on entry. It is cut into slots wherever an access starts or ends, and each slot becomes
//! an SSA variable. A slot that nothing reads leaves no code.
//!
//! Relies on the C convention that only the running function uses the memory below the stack
//! pointer: nothing else points there, and nobody reads it once the function has returned or
//! trapped. Within that, the frame's address must flow only into accesses, comparisons and the
//! stack pointer. The stack pointer is still written as before. An access that could have been the
//! first outside the memory leaves a one-byte load or its check behind, so traps do not change.
//!
//! Declines under `exact`, without evidence of the convention, at any call, when the frame's
//! address is stored, returned, merged with another or indexed by a variable, and when the function
//! returns with the stack pointer changed. Bytes that may be read before they are written stay in
//! memory, with every access that overlaps them.

mod frame;
mod probes;
mod promote;
mod slots;

use cranelift_codegen::ir::Inst;

use crate::compiler::ir::analysis::{Flow, instructions};
use crate::compiler::passes::Unit;
use frame::{Frame, StackPointer};
use slots::Slots;

pub fn run(unit: &mut Unit<'_>) -> u64 {
    promote_frame(unit).unwrap_or(0)
}

fn promote_frame(unit: &mut Unit<'_>) -> Option<u64> {
    let (env, func) = (unit.env, &mut *unit.func);
    let global = env.facts.c_stack_pointer.filter(|_| !env.options.exact)?;
    let pointer = StackPointer::new(env, global);
    let is_call = |inst: Inst| func.dfg.insts[inst].opcode().is_call();
    if instructions(func).any(is_call) || !instructions(func).any(|inst| pointer.is_at(func, inst))
    {
        return None;
    }
    let flow = Flow::new(func);
    let frame = Frame::find(env, func, &flow, &pointer)?;
    let slots = Slots::choose(func, &flow, &frame)?;
    probes::keep_traps(env, func, &flow, &frame, &slots);
    promote::promote(func, &flow, &frame, &slots);
    Some(slots.accesses.len() as u64)
}
