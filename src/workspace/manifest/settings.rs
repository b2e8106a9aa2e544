//! The keys beside `dependencies`, which hold for all of a workspace's generated crates.

use cargo_metadata::semver::Version;

use super::Manifest;
use super::declaration::{Level, TOOL};
use super::members::Workspace;
use super::names;
use crate::spelling::nearest;
use crate::workspace::diagnostic::{Diagnostic, INSTALL, Mistakes, Result};

#[derive(Default)]
pub struct Settings {
    /// Starts the name of every generated package.
    pub prefix: Option<String>,
    /// The version of the vendored crates.
    pub version: Option<String>,
}

impl Settings {
    pub fn read(workspace: &Workspace) -> Result<Self> {
        let mut settings = Self::default();
        let mut mistakes = Mistakes::default();
        for manifest in workspace.manifests() {
            for level in Level::ALL {
                mistakes.keep(check_table(manifest, level));
                for (key, item) in manifest.entries(&level.keys(&[])) {
                    let keys = level.keys(&[key]);
                    let (setting, value, example) = match (key, item.as_str()) {
                        ("dependencies", _) => continue,
                        ("prefix", text) => {
                            let prefix = text.filter(|text| names::is_well_formed(text));
                            (&mut settings.prefix, prefix, "my-app-wasm")
                        }
                        ("version", text) => {
                            let version = text.filter(|text| Version::parse(text).is_ok());
                            (&mut settings.version, version, "1.2.3")
                        }
                        _ => {
                            mistakes.push(unknown_key(manifest, &keys));
                            continue;
                        }
                    };
                    if manifest.folder() != workspace.root() {
                        mistakes.push(
                            Diagnostic::new(format!("`{key}` holds for the whole workspace"))
                                .at(manifest.key_place(&keys))
                                .help("move it to `[workspace.metadata.wasm-native]` in the root manifest"),
                        );
                    } else if setting.is_some() {
                        mistakes.push(
                            Diagnostic::new(format!("`{key}` is set twice"))
                                .at(manifest.key_place(&keys))
                                .help("keep only the one in `[workspace.metadata.wasm-native]`"),
                        );
                    } else if let Some(value) = value {
                        *setting = Some(value.to_owned());
                    } else {
                        mistakes.push(
                            Diagnostic::new(format!("this is not a valid {key}"))
                                .at(manifest.value_place(&keys))
                                .help(format!("write it like `{key} = \"{example}\"`")),
                        );
                    }
                }
            }
        }
        mistakes.or(settings)
    }
}

/// Cargo ignores `metadata`, so a misspelling of our table would otherwise pass in silence.
fn check_table(manifest: &Manifest, level: Level) -> Result<()> {
    let keys = level.keys(&[]);
    let metadata = &keys[..keys.len() - 1];
    for (key, item) in manifest.entries(metadata) {
        let is_wrong = match key {
            TOOL => !item.is_table_like(),
            _ => item.get("dependencies").is_some() && nearest(key, [TOOL]).is_some(),
        };
        if is_wrong {
            return Err(
                Diagnostic::new(format!("`{key}` is not the table of declarations"))
                    .at(manifest.key_place(&[metadata, &[key]].concat()))
                    .help(format!(
                        "declare modules under `[{}.dependencies]`",
                        keys.join(".")
                    ))
                    .into(),
            );
        }
    }
    Ok(())
}

fn unknown_key(manifest: &Manifest, keys: &[&str]) -> Diagnostic {
    let (key, table) = keys.split_last().expect("a key");
    let table = table.join(".");
    let unknown =
        Diagnostic::new(format!("unknown key `{key}` in `[{table}]`")).at(manifest.key_place(keys));
    match nearest(key, ["dependencies", "prefix", "version"]) {
        Some(known) => unknown.help(format!("did you mean `{known}`?")),
        None => unknown
            .note(format!("if a later release has added it, {INSTALL}"))
            .help(format!("declare modules under `[{table}.dependencies]`")),
    }
}
