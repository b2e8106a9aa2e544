//! What several passes need to know of a function.

mod flow;
mod values;

pub use flow::{Flow, instructions, successors};
pub use values::{constant, definition, is_pure, use_counts};
