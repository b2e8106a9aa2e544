//! Makes a module that is a command into an executable.

pub mod command;
pub mod executable;
