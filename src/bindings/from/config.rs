//! The keys of a declaration that shape its crate.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;

use super::glue::{Glue, emscripten};
use super::header::Header;
use crate::bindings::model::names::quoted;
use crate::spelling;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    pub(in crate::bindings) rename: BTreeMap<String, Rename>,
    pub(super) missing_imports: MissingImports,
    pub(super) allocator: Option<DeclaredAllocator>,
    pub(super) signatures: BTreeMap<String, String>,
    pub(in crate::bindings) emscripten: Option<Version>,
    builtins: Level,
    pub(in crate::bindings) preinitialize: Preinitialize,
    pub(in crate::bindings) frozen_imports: Vec<String>,
    #[serde(skip)]
    pub(in crate::bindings) always_takes_wasi: bool,
    /// What the `glue` key led to.
    #[serde(skip)]
    pub glue: Option<Arc<Glue>>,
    /// What the `header` key led to.
    #[serde(skip)]
    pub header: Option<Arc<Header>>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
pub enum Preinitialize {
    Constructors(bool),
    /// The constructors, and then this.
    Export(String),
}

impl Default for Preinitialize {
    fn default() -> Self {
        Self::Constructors(false)
    }
}

impl Config {
    pub const KEYS: &[&str] = &[
        "rename",
        "missing-imports",
        "allocator",
        "signatures",
        "emscripten",
        "builtins",
        "preinitialize",
        "frozen-imports",
    ];

    /// For a program that the tool writes: it has every built-in, and is `Instance::new(wasi)`
    /// followed by `run()` even if the module imports nothing.
    pub fn for_command(emscripten: Option<Version>) -> Self {
        Self {
            emscripten,
            builtins: Level::NEWEST,
            always_takes_wasi: true,
            ..Self::default()
        }
    }

    pub fn traps_missing_imports(&self) -> bool {
        self.missing_imports == MissingImports::Trap
    }

    pub(in crate::bindings) fn emscripten_glue(&self) -> Option<&emscripten::Described> {
        match self.glue.as_deref()? {
            Glue::Emscripten(described) => Some(described),
            Glue::WasmBindgen(_) => None,
        }
    }

    /// The built-ins that shape the API. No program with glue is older than the second level.
    pub(in crate::bindings) fn level(&self) -> Level {
        match self.glue {
            Some(_) => self.builtins.max(Level::Second),
            None => self.builtins,
        }
    }
}

/// A set of built-ins: the `builtins` key. Each release that adds any starts a level.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "i64")]
pub enum Level {
    #[default]
    First,
    Second,
}

impl Level {
    const NEWEST: Self = Self::Second;
}

impl TryFrom<i64> for Level {
    type Error = String;

    fn try_from(number: i64) -> Result<Self, String> {
        match number {
            1 => Ok(Self::First),
            2 => Ok(Self::Second),
            _ => Err(format!(
                "this release has the built-ins of levels 1 and 2, not {number}"
            )),
        }
    }
}

/// A release of Emscripten: the `emscripten` key of a declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Version(pub [u32; 3]);

impl TryFrom<String> for Version {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let numbers: Option<Vec<u32>> = text.split('.').map(|part| part.parse().ok()).collect();
        (numbers
            .and_then(|numbers| numbers.try_into().ok())
            .map(Self))
        .ok_or_else(|| format!("{text:?} is not a release of Emscripten such as \"3.1.50\""))
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected the new name, as a string")]
pub(in crate::bindings) enum Rename {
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

pub type Checked<T> = Result<T, Vec<ConfigError>>;

pub fn unless<T>(errors: Vec<ConfigError>, value: T) -> Checked<T> {
    errors.is_empty().then_some(value).ok_or(errors)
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
    pub(in crate::bindings) fn new(
        keys: &[&str],
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Self {
        Self {
            keys: keys.iter().map(|&key| key.to_owned()).collect(),
            message: message.into(),
            help: help.into(),
        }
    }

    /// The module has no `what` called `name`, only those in `known`.
    pub(in crate::bindings) fn unknown<'a>(
        keys: &[&str],
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let help = match spelling::nearest(name, known) {
            Some(nearest) => format!("a similar name exists: {}", quoted(nearest)),
            None => "`cargo wasm-native inspect` lists the module's imports and exports".to_owned(),
        };
        Self::new(
            keys,
            format!("the module has no {what} {}", quoted(name)),
            help,
        )
    }
}
