//! The contract between compiled code and the runtime. The compiler includes these same files.

// Each side uses only its half: the compiler encodes and the runtime decodes.
#![allow(dead_code)]

#[macro_use]
pub mod wire;
pub mod code;
pub mod context;
pub mod half;
pub mod info;
pub mod lines;
pub mod types;

pub use code::{Cpu, TrapCode};
pub use types::*;

/// Changes whenever anything in this folder changes its meaning.
pub const VERSION: u64 = u64::from_le_bytes(*b"wasmnat1");
