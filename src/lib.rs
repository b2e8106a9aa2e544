//! The implementation of `cargo wasm-native`. Its modules are public for the binary and the
//! tests only, and make no promise of stability.

#![doc(hidden)]

#[path = "../templates/runtime/src/abi/mod.rs"]
pub mod abi;
pub mod bindings;
pub mod cli;
pub mod compiler;
pub mod options;
pub mod profile;
mod spelling;
pub mod target;
pub mod wasm;
mod workspace;
