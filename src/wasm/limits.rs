//! The largest input that the compiler takes: see docs/limits.md. `wasmparser` adds the limits
//! that the web engines agree on, such as 1,000,000 functions.

use super::Error;

pub const MODULE_BYTES: usize = 1 << 30;
/// Over all functions, parameters included. Five bytes can declare 50,000.
pub const MODULE_LOCALS: usize = 20_000_000;
pub const FUNCTION_BYTES: usize = 4 << 20;
/// `wasmparser` enforces this one.
pub const FUNCTION_LOCALS: usize = 50_000;
/// Blocks, loops, `if`s and `try`s that are open at once, the function's own body included.
pub const NESTING: usize = 20_000;
pub const LOOP_NESTING: usize = 4_000;
/// The height of the operand stack, summed over a function's branches, labels and calls. Each
/// may have to move that many values, whatever its own size.
pub const CARRIED_OPERANDS: usize = 2_000_000;

/// The outermost component counts as one.
pub const COMPONENT_INSTANCES: usize = 10_000;
pub const COMPONENT_NESTING: usize = 100;
/// Of all a component's core instances together, as for one module.
pub const MEMORIES_OR_TABLES: usize = 100;
/// By how much a component's core instances may be larger than its file.
pub const REPEATED_MODULE_BYTES: usize = 64 << 20;
/// Definitions, exports, fields and cases, each once for every instance that it is in.
pub const LINKING_STEPS: usize = 2_000_000;
pub const GLUE_BYTES: usize = 32 << 20;

/// The count stops at the limit, so the error cannot give it.
pub(super) fn check_component(found: usize, limit: usize, what: &'static str) -> Result<(), Error> {
    match found > limit {
        true => Err(Error::ComponentTooLarge { what, limit }),
        false => Ok(()),
    }
}

pub(super) fn check(
    found: usize,
    limit: usize,
    what: impl FnOnce() -> String,
) -> Result<(), Error> {
    match found > limit {
        true => Err(Error::PastLimit {
            what: what(),
            found,
            limit,
        }),
        false => Ok(()),
    }
}
