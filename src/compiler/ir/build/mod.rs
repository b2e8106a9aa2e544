//! Writes and replaces instructions, blocks and edges.

mod blocks;
mod copy;
mod pieces;
mod trees;
mod values;

pub use blocks::{
    append_arguments, block_after, block_args, edit_edges, merge_straight_blocks, split_block,
};
pub use copy::Copier;
pub use pieces::{Piece, Pieces, assemble, coalesce, replace_load, type_of_size};
pub use trees::{Half, byte_dots, long_products, pair_sums, word_dot};
pub use values::{Build, before, bitcast_flags, literal, replace_with, set_address};
