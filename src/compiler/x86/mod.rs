//! What only x86-64 needs, being short of registers and having instructions of many lengths.
//!
//! [`pin_context`] keeps the context in `r15`. The machine passes then work on the lowered code,
//! where they can see what the register allocator has left behind: [`rewrite`] decodes a function
//! into blocks for them, and encodes the result.

mod arrange;
mod body;
mod convention;
mod decode;
mod effects;
mod encode;
mod equalities;
mod graph;
mod layout;
mod lists;
mod liveness;
mod offsets;
mod peephole;
mod pin;
mod reallocate;

use cranelift_codegen::CompiledCode;
use cranelift_codegen::ir::Function;

pub use arrange::arrange;
pub use body::Body;
pub use pin::pin_context;
pub use reallocate::reallocate;

use super::lower::Code;
use crate::target::Cpu;

/// Code that the decoder does not fully understand stays as it is.
pub fn rewrite(
    code: &mut Code,
    func: &Function,
    compiled: &CompiledCode,
    cpu: Cpu,
    passes: impl FnOnce(&mut Body),
) {
    let Some(mut body) = decode::decode(code, func, compiled, cpu) else {
        return;
    };
    code.frame_bytes -= u64::from(body.frame_bytes);
    passes(&mut body);
    // One more word, since a move between slots may go through the stack.
    code.frame_bytes += u64::from(body.frame_bytes) + 8;
    let order = layout::order(&mut body);
    encode::encode(&body, &order, code);
}

/// Removes the moves, spills and reloads that change nothing, and the jumps that can be avoided.
/// Returns the number of instructions that it removed.
pub fn polish(body: &mut Body) -> u64 {
    if !body.tables.is_empty() {
        layout::skip_empty_blocks(body);
        layout::duplicate_dispatch(body);
    }
    let before = body.instruction_count();
    equalities::forward(body);
    liveness::sweep(body);
    for block in &mut body.blocks {
        if block.exit == body::Exit::Stop {
            peephole::drop_stack_reset(block, body.frame_bytes);
        }
    }
    layout::skip_empty_blocks(body);
    before.saturating_sub(body.instruction_count()) as u64
}
