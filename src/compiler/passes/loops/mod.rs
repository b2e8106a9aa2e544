//! Passes that copy or move a whole loop.

pub mod outline;
pub mod unroll;
pub mod versions;
