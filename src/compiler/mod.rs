//! The compiler: a pure function from a module, options and a target to a static library. Its
//! output is the same on every run and with any number of threads.

pub mod driver;
pub mod ir;
pub mod lower;
pub mod object;
pub mod passes;
pub mod translate;
pub mod verify;
pub mod x86;
