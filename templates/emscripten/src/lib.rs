//! What an Emscripten module expects its JavaScript to provide.
//!
//! Binding crates call into this one. A program needs only [`Abort`], which they re-export.

#![forbid(unsafe_code)]

mod asyncify;
mod calendar;
#[cfg(feature = "files")]
mod command;
mod exceptions;
#[cfg(feature = "files")]
mod files;
mod guest;
mod heap;
mod invoke;
mod life_cycle;
mod process;
mod strftime;
#[cfg(test)]
mod tests;
mod time;
mod uncaught;

pub use process::Abort;

/// What generated crates are built from. No promise is made about anything here.
#[doc(hidden)]
pub mod raw {
    pub use crate::guest::{Guest, Layout, Libc, copy_state, join};
}
