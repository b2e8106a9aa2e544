//! The machine passes that follow register allocation.

pub mod arrange;
pub mod polish;
pub mod segment;
