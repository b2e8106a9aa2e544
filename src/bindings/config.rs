//! The keys of a declaration that shape its crate.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::code::quoted;
use super::emscripten;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    pub(super) rename: BTreeMap<String, Rename>,
    pub(super) missing_imports: MissingImports,
    pub(super) allocator: Option<DeclaredAllocator>,
    pub(super) signatures: BTreeMap<String, String>,
    pub(super) emscripten: Option<emscripten::Version>,
}

impl Config {
    pub const KEYS: &[&str] = &[
        "rename",
        "missing-imports",
        "allocator",
        "signatures",
        "emscripten",
    ];
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected the new name, as a string")]
pub(super) enum Rename {
    To(String),
    /// What TOML makes of `module.name = "new"` without quotes around the key.
    Imports(BTreeMap<String, String>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum MissingImports {
    /// The host's type does not compile until it implements them.
    #[default]
    Error,
    Trap,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a table such as `{ alloc = \"malloc\", free = \"free\" }`"
)]
pub(super) struct DeclaredAllocator {
    pub alloc: Option<String>,
    pub realloc: Option<String>,
    pub free: Option<String>,
}

/// A mistake in a declaration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConfigError {
    /// The path to the key at fault, inside the declaration.
    pub keys: Vec<String>,
    pub message: String,
    pub help: String,
}

impl ConfigError {
    pub(super) fn new(keys: &[&str], message: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            keys: keys.iter().map(|&key| key.to_owned()).collect(),
            message: message.into(),
            help: help.into(),
        }
    }

    /// The module has no `what` called `name`, only those in `known`.
    pub(super) fn unknown<'a>(
        keys: &[&str],
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let scored = known
            .into_iter()
            .map(|known| (strsim::jaro_winkler(name, known), known));
        let help = match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((score, nearest)) if score > 0.8 => {
                format!("a similar name exists: {}", quoted(nearest))
            }
            _ => "`cargo wasm-native inspect` lists the module's imports and exports".to_owned(),
        };
        Self::new(
            keys,
            format!("the module has no {what} {}", quoted(name)),
            help,
        )
    }
}
