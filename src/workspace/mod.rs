//! From a workspace's manifests to its generated crates and cached libraries.
//!
//! Nothing here prints. [`cache`], [`module`] and [`library`] work without a workspace.

pub mod build_script;
pub mod cache;
pub mod changes;
pub mod command;
pub mod declaration;
pub mod diagnostic;
pub mod files;
mod generate;
pub mod library;
pub mod linker;
pub mod links;
pub mod manifest;
pub mod members;
pub mod module;
pub mod names;
pub mod ownership;
pub mod packages;
pub mod plan;
pub mod profiles;
pub mod program;
pub mod project;
pub mod selection;
mod settings;
mod splice;
pub mod threads;
pub mod toolchain;
pub mod vendor;
