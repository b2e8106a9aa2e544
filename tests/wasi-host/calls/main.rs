//! Makes a guest's calls straight from Rust, on a real memory and real directories.

mod behaviour;
mod confinement;
#[cfg(windows)]
mod console;
mod guest;
mod pointers;
mod waiting;
