//! What several passes need to know of a function.

mod access;
mod checks;
mod counted;
mod flow;
mod linear;
mod ranges;
mod uses;
mod writes;

pub use access::{Access, LoadOrStore, accessed_bytes};
pub use checks::{BoundsCheck, Limit, is_bounds_trap, least_length, only_reads};
pub use counted::{Carried, Counted};
pub use flow::{
    Flow, argument, back_edges, block_of, edges, few_and_all, following, has_vectors, instructions,
    instructions_in, loops_around, preceding, successors, terminator,
};
pub use linear::Linear;
pub use ranges::{Bytes, Range, Ranges, biased, signed_range};
pub use uses::{Users, for_each_use, use_counts};
pub use writes::{Versions, Writes};
