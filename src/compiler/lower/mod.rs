//! Cranelift's lowering, with what goes just before and after it: stack checks, polls and splices.

mod backend;
pub mod code;
pub mod cold;
pub mod conversions;
mod disassemble;
pub mod helpers;
mod polls;
mod splice;
pub mod stack;
mod whole_stores;

pub use backend::Backend;
pub use code::Code;
pub use disassemble::disassemble;
