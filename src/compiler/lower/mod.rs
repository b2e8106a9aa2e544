//! Cranelift's lowering, with what goes just before and after it: stack checks, polls and splices.

mod backend;
pub mod code;
pub mod cold;
pub mod conversions;
pub mod disassemble;
mod fallback;
mod folded;
pub mod helpers;
pub mod masks;
pub mod pauses;
mod polls;
mod sketch;
pub mod splice;
pub mod stack;
mod unaligned;
pub mod unwind;
mod whole_stores;

pub use backend::{Allocator, Backend};
pub use code::Code;
pub use fallback::Fallback;
pub use sketch::can_sketch;
