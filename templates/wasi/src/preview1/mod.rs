//! The functions as guests see them: numbers, pointers and the layouts behind those.

mod descriptors;
pub mod imports;
mod paths;
mod poll;
mod process;
mod sockets;
mod transfer;
pub mod unstable;
