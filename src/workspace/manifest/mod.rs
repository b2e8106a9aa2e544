//! Reads and edits a workspace's manifests, without Cargo.

pub mod declaration;
pub mod editor;
mod file;
pub mod members;
pub mod names;
pub mod ownership;
pub mod recipe;
pub mod settings;
pub mod source;
mod splice;

pub use file::{Dependency, MANIFEST, Manifest, Section};
