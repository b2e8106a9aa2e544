//! Passes on scalar values and branches.

pub mod cold_paths;
pub mod simplify;
pub mod split_conditions;
pub mod switches;
pub mod thread_jumps;
