//! What only x86-64 needs, being short of registers and having instructions of many lengths.
//!
//! [`pin_context`] keeps the context in `r15`. [`polish`] then works on the lowered code, where
//! it can see what the register allocator has left behind: it decodes a function into blocks,
//! removes the moves, spills and reloads that change nothing, and lays the rest out anew.

mod body;
mod decode;
mod effects;
mod encode;
mod equalities;
mod layout;
mod liveness;
mod peephole;
mod pin;

use cranelift_codegen::CompiledCode;
use cranelift_codegen::ir::Function;

pub use pin::pin_context;

use super::Code;

/// Returns the number of instructions that it removed. Code that it does not fully understand
/// stays as it is.
pub fn polish(code: &mut Code, func: &Function, compiled: &CompiledCode) -> u64 {
    let Some(mut body) = decode::decode(code, func, compiled) else {
        return 0;
    };
    if !body.tables.is_empty() {
        layout::skip_empty_blocks(&mut body);
        layout::duplicate_dispatch(&mut body);
    }
    let before = body.instruction_count();
    equalities::forward(&mut body);
    liveness::sweep(&mut body);
    let frame = compiled.buffer.frame_layout().expect("lowering records it");
    for block in body
        .blocks
        .iter_mut()
        .filter(|block| block.exit == body::Exit::Stop)
    {
        peephole::drop_stack_reset(block, frame.frame_to_fp_offset);
    }
    layout::skip_empty_blocks(&mut body);
    let removed = before.saturating_sub(body.instruction_count());
    let order = layout::order(&mut body);
    encode::encode(&body, &order, code);
    removed as u64
}
