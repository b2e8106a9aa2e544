//! The keys of a declaration that name source code: a guest to build, or a header to read.

use std::collections::BTreeMap;

use serde::Deserialize;

/// Paths are as they are written.
#[derive(Clone, Default)]
pub struct Recipe {
    pub sources: Vec<String>,
    pub headers: Vec<String>,
    pub include: Vec<String>,
    /// Each is `NAME` or `NAME=VALUE`.
    pub define: Vec<String>,
    pub cflags: Vec<String>,
    /// What `crate` names.
    pub package: Option<String>,
    pub features: Vec<String>,
    pub default_features: Option<bool>,
}

impl Recipe {
    /// Whether the module itself is built, rather than only described.
    pub fn makes_module(&self) -> bool {
        !self.sources.is_empty() || self.package.is_some()
    }

    pub fn is_empty(&self) -> bool {
        !self.makes_module() && self.headers.is_empty()
    }

    /// How messages name the module that it makes.
    pub fn label(&self) -> String {
        match (&self.package, &self.sources[..]) {
            (Some(package), _) => format!("crate {package}"),
            (None, [first, _, _, ..]) => format!("{first}, ..."),
            (None, few) => few.join(", "),
        }
    }
}

/// Each key that says how to build, with those that say what.
pub const SETTINGS: [(&str, &[&str]); 5] = [
    ("include", &["sources", "header"]),
    ("define", &["sources", "header"]),
    ("cflags", &["sources", "header"]),
    ("features", &["crate"]),
    ("default-features", &["crate"]),
];

/// Each key that builds a module, with those that are for a module from elsewhere.
pub const RIVALS: [(&str, &[&str]); 2] = [
    (
        "sources",
        &["path", "npm", "url", "sha256", "glue", "crate"],
    ),
    (
        "crate",
        &["path", "npm", "url", "sha256", "glue", "package"],
    ),
];

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a path, or an array of them")]
pub enum Paths {
    One(String),
    Many(Vec<String>),
}

impl From<Paths> for Vec<String> {
    fn from(paths: Paths) -> Self {
        match paths {
            Paths::One(path) => vec![path],
            Paths::Many(paths) => paths,
        }
    }
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "expected an array of macros, or a table of their values"
)]
pub enum Macros {
    Listed(Vec<String>),
    Table(BTreeMap<String, Replacement>),
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Replacement {
    Text(String),
    Number(i64),
    Switch(bool),
}

impl From<Macros> for Vec<String> {
    fn from(macros: Macros) -> Self {
        let define = |(name, replacement)| match replacement {
            Replacement::Text(text) => Some(format!("{name}={text}")),
            Replacement::Number(number) => Some(format!("{name}={number}")),
            Replacement::Switch(is_defined) => is_defined.then_some(name),
        };
        match macros {
            Macros::Listed(macros) => macros,
            Macros::Table(table) => table.into_iter().filter_map(define).collect(),
        }
    }
}
