//! What Cargo and rustc will do: their configuration, targets, linkers and packages.

pub mod config;
pub mod cross_linker;
pub mod lockfile;
pub mod packages;
pub mod selection;
pub mod toolchain;
