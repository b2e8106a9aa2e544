//! From a workspace's manifests to its generated crates and cached libraries. Nothing here prints.

pub mod cache;
pub mod cargo;
pub mod diagnostic;
pub mod exec;
pub mod files;
pub mod generate;
pub mod library;
pub mod manifest;
pub mod opened;
pub mod project;
pub mod sources;
pub mod system;
pub mod threads;
