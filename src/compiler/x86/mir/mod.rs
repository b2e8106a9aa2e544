//! The machine IR: blocks of real instructions with real registers, and what is known of them.

mod body;
pub mod convention;
mod effects;
mod graph;
mod guess;
mod lists;
mod operands;
mod print;
pub mod stack;

pub use {body::*, effects::*, graph::*, lists::*, operands::*};
