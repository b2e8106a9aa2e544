//! One `Cargo.toml`: its text, its values and where each of them stands.

use std::ops::Range;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use toml_edit::{Document, Item};

use crate::workspace::diagnostic::{Diagnostic, IoContext, Place, Result, shown};
use crate::workspace::files;

pub const MANIFEST: &str = "Cargo.toml";

#[derive(Clone, Debug)]
pub struct Manifest {
    path: Utf8PathBuf,
    document: Arc<Document<Arc<str>>>,
    text: Arc<str>,
}

/// The kind of table that lists a dependency.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    Normal,
    Dev,
    Build,
    Workspace,
    Patch,
}

/// An entry of a dependency table, as written.
#[derive(Clone)]
pub struct Dependency<'a> {
    pub manifest: &'a Manifest,
    pub section: Section,
    /// The path of keys to the entry, ending with `name`.
    pub keys: Vec<&'a str>,
    pub name: &'a str,
    pub item: &'a Item,
}

impl Manifest {
    pub fn read(folder: &Utf8Path) -> Result<Self> {
        let path = folder.join(MANIFEST);
        let bytes = std::fs::read(&path).doing("read", &path)?;
        let text = String::from_utf8(bytes).map_err(|_| {
            Diagnostic::new(format!("`{}` is not UTF-8 text", shown(&path)))
                .help("save it as UTF-8, which Cargo needs too")
        })?;
        Self::parse(path, text.into())
    }

    pub fn parse(path: Utf8PathBuf, text: Arc<str>) -> Result<Self> {
        match Document::parse(text.clone()) {
            Ok(document) => Ok(Self {
                path,
                document: Arc::new(document),
                text,
            }),
            Err(error) => {
                let span = error.span().unwrap_or_default();
                Err(Diagnostic::new(error.message().trim_end())
                    .at(Place { path, text, span })
                    .help("a manifest must be valid TOML")
                    .into())
            }
        }
    }

    pub fn path(&self) -> &Utf8Path {
        &self.path
    }

    pub fn folder(&self) -> &Utf8Path {
        files::parent(&self.path)
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn get(&self, keys: &[&str]) -> Option<&Item> {
        keys.iter()
            .try_fold(self.document.as_item(), |item, key| item.get(key))
    }

    pub fn string(&self, keys: &[&str]) -> Option<&str> {
        self.get(keys)?.as_str()
    }

    pub fn strings(&self, keys: &[&str]) -> impl Iterator<Item = &str> + use<'_> {
        let array = self.get(keys).and_then(Item::as_array);
        array.into_iter().flatten().filter_map(|item| item.as_str())
    }

    pub fn entries(&self, keys: &[&str]) -> impl Iterator<Item = (&str, &Item)> + use<'_> {
        let table = self.get(keys).and_then(Item::as_table_like);
        table.into_iter().flat_map(|table| table.iter())
    }

    pub fn package_name(&self) -> Option<&str> {
        self.string(&["package", "name"])
    }

    pub fn has_workspace(&self) -> bool {
        self.get(&["workspace"]).is_some()
    }

    pub fn is_proc_macro(&self) -> bool {
        let is_set = |key| self.get(&["lib", key]).and_then(Item::as_bool) == Some(true);
        is_set("proc-macro") || is_set("proc_macro")
    }

    pub fn place(&self, span: Range<usize>) -> Place {
        Place {
            path: self.path.clone(),
            text: self.text.clone(),
            span,
        }
    }

    pub fn key_span(&self, keys: &[&str]) -> Option<Range<usize>> {
        let (last, table) = keys.split_last()?;
        self.get(table)?.as_table_like()?.key(last)?.span()
    }

    /// Where the last of `keys` stands, or the last that the manifest has.
    pub fn key_place(&self, keys: &[&str]) -> Place {
        let span = (1..=keys.len())
            .rev()
            .find_map(|len| self.key_span(&keys[..len]));
        self.place(span.unwrap_or_default())
    }

    /// Where the value under `keys` stands. A table is pointed at by its key.
    pub fn value_place(&self, keys: &[&str]) -> Place {
        let value = self.get(keys).filter(|item| !item.is_table_like());
        match value.and_then(Item::span) {
            Some(span) => self.place(span),
            None => self.key_place(keys),
        }
    }

    pub fn dependencies(&self) -> Vec<Dependency<'_>> {
        let mut tables = vec![(Section::Workspace, vec!["workspace", "dependencies"])];
        let platforms = self
            .entries(&["target"])
            .map(|(key, _)| vec!["target", key]);
        for platform in std::iter::once(Vec::new()).chain(platforms) {
            for (section, key) in [
                (Section::Normal, "dependencies"),
                (Section::Dev, "dev-dependencies"),
                (Section::Dev, "dev_dependencies"),
                (Section::Build, "build-dependencies"),
                (Section::Build, "build_dependencies"),
            ] {
                tables.push((section, [&platform[..], &[key]].concat()));
            }
        }
        let patched = self.entries(&["patch"]);
        tables.extend(patched.map(|(source, _)| (Section::Patch, vec!["patch", source])));

        let mut dependencies = Vec::new();
        for (section, table) in tables {
            dependencies.extend(self.entries(&table).map(|(name, item)| Dependency {
                manifest: self,
                section,
                keys: [&table[..], &[name]].concat(),
                name,
                item,
            }));
        }
        dependencies
    }
}

impl<'a> Dependency<'a> {
    pub fn field(&self, key: &str) -> Option<&'a str> {
        self.item.get(key)?.as_str()
    }

    /// Whether it is written `NAME.workspace = true`.
    pub fn is_inherited(&self) -> bool {
        self.item.get("workspace").is_some()
    }

    /// Whether `value`, from a list in `[features]`, enables it or one of its features.
    pub fn is_enabled_by(&self, value: &str) -> bool {
        let named = match (value.strip_prefix("dep:"), value.split_once('/')) {
            (Some(name), _) => name,
            (_, Some((name, _))) => name.trim_end_matches('?'),
            _ if self.manifest.get(&["features", value]).is_some() => return false,
            _ => value,
        };
        named == self.name && !matches!(self.section, Section::Workspace | Section::Patch)
    }

    /// The keys of each feature that mentions it.
    pub fn features(&self) -> impl Iterator<Item = [&'a str; 2]> {
        let features = self.manifest.entries(&["features"]);
        features
            .map(|(name, _)| ["features", name])
            .filter(|keys| (self.manifest.strings(keys)).any(|value| self.is_enabled_by(value)))
    }

    pub fn package(&self) -> &'a str {
        self.field("package").unwrap_or(self.name)
    }

    pub fn folder(&self) -> Option<Utf8PathBuf> {
        Some(files::normalize(
            &self.manifest.folder().join(self.field("path")?),
        ))
    }

    pub fn place(&self) -> Place {
        self.manifest.key_place(&self.keys)
    }
}
