//! What several passes need to know of a function.

mod access;
mod checks;
mod flow;
mod ranges;
mod values;
mod writes;

pub use access::{Access, AccessKind, accessed_bytes};
pub use checks::{BoundsCheck, Limit, is_bounds_trap, least_length, only_reads};
pub use flow::{Flow, instructions, successors};
pub use ranges::{Range, Ranges};
pub use values::{
    all_ones, constant, definition, for_each_use, home, is_pure, operands, split_constant,
    use_counts, with_constant,
};
pub use writes::{Versions, Writes};
