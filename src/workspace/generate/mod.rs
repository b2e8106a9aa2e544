//! Writes the generated crates, and answers their build scripts.

pub mod build_script;
pub mod changes;
pub mod crates;
pub mod freshness;
pub mod index;
pub mod plan;
pub mod vendor;
