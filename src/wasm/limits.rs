//! The largest input that the compiler takes. `wasmparser` adds the limits that the web engines
//! agree on, such as 50,000 locals and 1,000,000 functions.

pub const MODULE_BYTES: usize = 1 << 30;
pub const FUNCTION_BYTES: usize = 4 << 20;
/// Blocks, loops, `if`s and `try`s that are open at once.
pub const NESTING: usize = 20_000;
