//! Keeps a function's C stack frame in registers.
//!
//! before: `i32.store offset=12 $frame x ... i32.load offset=12 $frame`    after: `x`
//!
//! The frame is whatever the function accesses at a constant distance below the stack pointer as
//! it was on entry. It is cut into slots wherever an access starts or ends, and each slot becomes
//! an SSA variable. A slot that nothing reads leaves no code, unless a callee could see it: a
//! conservative collector scans the stack, so stores above the stack pointer of any call stay.
//!
//! Relies on the C convention that only the running function uses the memory below the stack
//! pointer: nothing else points there, and nobody reads it once the function has returned or
//! trapped. A callee puts the stack pointer back, and writes to this frame only if it is given an
//! address in it. Within that, the frame's address must flow only into accesses, comparisons and the
//! stack pointer. The stack pointer is still written as before. An access that could have been the
//! first outside the memory leaves a one-byte load or its check behind, so traps do not change.
//!
//! Declines under `exact`, without evidence of the convention, at a call with a handler, when the frame's
//! address is stored, passed, returned, merged with another or indexed by a variable, and when the function
//! returns with the stack pointer changed. Bytes that may be read before they are written, or
//! after a callee could have overwritten them, stay in memory with every access that overlaps them.

mod frame;
mod probes;
mod promote;
mod slots;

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
    if instructions(func).any(|inst| pointer.is_passed_by(func, inst))
        || !instructions(func).any(|inst| pointer.is_at(func, inst))
    {
        return None;
    }
    let flow = Flow::new(func);
    let frame = Frame::find(env, func, &flow, &pointer)?;
    let slots = Slots::choose(func, &flow, &frame)?;
    probes::keep_traps(env, func, &flow, &frame, &slots);
    promote::promote(func, &flow, &frame, &slots);
    Some((slots.accesses.len() - slots.kept_stores.len()) as u64)
}
