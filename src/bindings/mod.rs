//! Turns a module's interface into the text of a safe Rust crate.

mod accessors;
mod allocator;
mod builtins;
mod code;
mod config;
mod emscripten;
mod exports;
mod imports;
mod names;
mod renamed;
mod render;
mod roles;
mod signature;
mod support;
mod wrapper;

use std::collections::{BTreeMap, BTreeSet};

pub use builtins::is_wasi;
pub use config::{Config, ConfigError};
pub use render::binding_crate;
pub use roles::kept_exports;
pub use support::{Support, support_crate};

use crate::options::Options;
use crate::wasm::Interface;

/// The text of each file, by its path inside the crate.
pub type Files = BTreeMap<String, String>;

/// Everything that decides the text of a binding crate.
pub struct BindingCrate<'a> {
    /// The declaration's name. The package is `{prefix}-{name}`.
    pub name: &'a str,
    pub prefix: &'a str,
    /// The name of the module's file.
    pub source: &'a str,
    pub interface: &'a Interface,
    /// Its `exports`, if any, come from [`kept_exports`].
    pub options: &'a Options,
    pub config: &'a Config,
}

#[derive(Debug)]
pub struct Generated {
    /// All but `build.rs`, which finds the library.
    pub files: Files,
    /// The crates that must lie beside it.
    pub support: BTreeSet<Support>,
}
