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
