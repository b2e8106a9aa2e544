//! Finds the folders of Cargo dependencies, for `package = "NAME"`.
//!
//! Cargo is asked about a scratch workspace that has the user's outside dependencies and a copy
//! of the lockfile. The real one may not load yet, for want of the very crate that we are about
//! to generate, and asking about it could rewrite its lockfile.

use std::collections::BTreeSet;
use std::fs;

use camino::Utf8PathBuf;
use cargo_metadata::MetadataCommand;
use serde::{Deserialize, Serialize};
use toml_edit::{Array, InlineTable, Key};

use super::lockfile::LOCKFILE;
use super::toolchain::{Toolchain, output};
use crate::workspace::cache::Cache;
use crate::workspace::diagnostic::{Diagnostic, IoContext, Result};
use crate::workspace::files;
use crate::workspace::manifest::members::Workspace;
use crate::workspace::manifest::ownership::GeneratedCrate;
use crate::workspace::manifest::{Dependency, MANIFEST, Manifest, Section};

#[derive(Clone, Serialize, Deserialize)]
pub struct Package {
    pub name: String,
    /// Empty for a path dependency.
    pub version: String,
    pub folder: Utf8PathBuf,
    is_direct: bool,
}

pub struct Packages<'a> {
    pub workspace: &'a Workspace,
    pub toolchain: &'a Toolchain,
    pub cache: &'a Cache,
}

impl Packages<'_> {
    /// The folder of the package `NAME` or `NAME@VERSION`, as `asker` sees it.
    pub fn locate(&self, spec: &str, asker: &Manifest) -> Result<Utf8PathBuf> {
        let (name, version) = spec.split_once('@').unwrap_or((spec, ""));
        if let Some((_, member)) = self
            .workspace
            .packages()
            .find(|(member, _)| *member == name)
        {
            return Ok(member.folder().to_owned());
        }
        let has_version = |package: &Package| {
            version.is_empty()
                || format!("{}.", package.version).starts_with(&format!("{version}."))
        };

        for scope in [
            asker.dependencies(),
            self.workspace.dependencies().collect(),
        ] {
            let scope = scope.iter().filter(|entry| entry.section != Section::Patch);
            let direct: Vec<_> = scope
                .filter_map(|entry| self.workspace.origin(entry))
                .filter(|entry| entry.package() == name || entry.name == name)
                .filter(|entry| {
                    entry
                        .folder()
                        .is_none_or(|folder| GeneratedCrate::at(&folder).is_none())
                })
                .collect();
            if let Some(folder) = direct.iter().find_map(Dependency::folder) {
                return Ok(folder);
            }
            let mut found = self.resolve(
                direct
                    .iter()
                    .map(|entry| source(entry).to_string())
                    .collect(),
            )?;
            found.retain(|package| package.is_direct && has_version(package));
            if !found.is_empty() {
                return only(name, &found);
            }
        }

        let all = self.all()?;
        let found = all
            .iter()
            .filter(|package| package.name == name && has_version(package));
        let found: Vec<_> = found.cloned().collect();
        if found.is_empty() {
            return Err(Diagnostic::new(format!("the workspace does not depend on a package `{spec}`"))
                .note("a dependency under `[target.'cfg(any())'.dependencies]` is downloaded but never built")
                .help(format!("run `cargo add {spec}`"))
                .into());
        }
        only(name, &found)
    }

    /// Every package outside the workspace that it depends on, however indirectly.
    pub fn all(&self) -> Result<Vec<Package>> {
        let linked = self.workspace.load_linked()?;
        let mut sources = BTreeSet::new();
        for workspace in linked.iter().chain([self.workspace]) {
            let is_ours = workspace.root() == self.workspace.root();
            for entry in workspace.dependencies() {
                let counts = match entry.section {
                    Section::Normal | Section::Build => true,
                    Section::Dev => is_ours,
                    Section::Workspace | Section::Patch => false,
                };
                if let Some(origin) = workspace
                    .origin(&entry)
                    .filter(|origin| counts && origin.folder().is_none())
                {
                    sources.insert(with_features(&entry, &origin).to_string());
                }
            }
        }
        let mut packages = self.resolve(sources)?;
        packages.extend(
            linked
                .iter()
                .flat_map(Workspace::packages)
                .map(|(name, manifest)| Package {
                    name: name.to_owned(),
                    version: String::new(),
                    folder: manifest.folder().to_owned(),
                    is_direct: false,
                }),
        );
        Ok(packages)
    }

    /// The workspace's `[patch]` tables, as the first lines of another manifest.
    pub fn patches(&self) -> String {
        let entries = self.workspace.root_manifest().dependencies();
        let patches = entries.iter().filter(|it| it.section == Section::Patch);
        String::from_iter(patches.map(|patch| {
            let (registry, name) = (Key::new(patch.keys[1]), Key::new(patch.name));
            format!("patch.{registry}.{name} = {}\n", source(patch))
        }))
    }

    fn resolve(&self, sources: BTreeSet<String>) -> Result<Vec<Package>> {
        if sources.is_empty() {
            return Ok(Vec::new());
        }
        let lockfile = fs::read_to_string(self.workspace.root().join(LOCKFILE)).ok();
        let root = self.patches() + "[workspace]\nresolver = \"2\"\nmembers = [\"members/*\"]\n";
        let replaced = self.toolchain.config.values(&["source"]);
        let question = ("packages", &sources, &root, &lockfile, replaced);
        if let Some(known) = self.cache.recall::<Vec<Package>>(&question)?
            && known.iter().all(|package| package.folder.exists())
        {
            return Ok(known);
        }
        let packages = self.ask_cargo(&root, &sources, lockfile.as_deref())?;
        self.cache.remember(&question, &packages)?;
        Ok(packages)
    }

    fn ask_cargo(
        &self,
        root: &str,
        sources: &BTreeSet<String>,
        lockfile: Option<&str>,
    ) -> Result<Vec<Package>> {
        let (_scratch, folder) = files::temporary_folder()?;
        let write = |path: &str, text: &str| {
            let path = folder.join(path);
            fs::create_dir_all(files::parent(&path))
                .and_then(|()| fs::write(&path, text))
                .doing("write", &path)
        };
        write(MANIFEST, root)?;
        if let Some(lockfile) = lockfile {
            write(LOCKFILE, lockfile)?;
        }
        // A member for each, since one package cannot depend on another twice.
        for (index, source) in sources.iter().enumerate() {
            let manifest = format!(
                "package = {{ name = \"wasm-native-lookup-{index}\", edition = \"2021\" }}\n\
                 dependencies.wanted = {source}\n"
            );
            write(&format!("members/{index}/{MANIFEST}"), &manifest)?;
            write(&format!("members/{index}/src/lib.rs"), "")?;
        }

        let host = self.toolchain.host(self.cache)?;
        let metadata = |flags: &[&str]| {
            let mut cargo = self.toolchain.cargo("metadata");
            cargo.args(["--format-version=1", "--filter-platform", &host]);
            output(
                cargo
                    .arg("--manifest-path")
                    .arg(folder.join(MANIFEST))
                    .args(flags),
            )
        };
        // With the versions locked, the network is needed only for what is not downloaded yet.
        let json = match (self.toolchain.offline, lockfile) {
            (true, _) => metadata(&["--offline"]),
            (false, Some(_)) => metadata(&["--offline"]).or_else(|_| metadata(&[])),
            (false, None) => metadata(&[]),
        }?;
        let metadata = MetadataCommand::parse(json).map_err(Diagnostic::new)?;

        let nodes = metadata.resolve.iter().flat_map(|resolve| &resolve.nodes);
        let members = nodes.filter(|node| metadata.workspace_members.contains(&node.id));
        let direct: BTreeSet<_> = members.flat_map(|node| &node.dependencies).collect();
        let outside = metadata
            .packages
            .iter()
            .filter(|package| !metadata.workspace_members.contains(&package.id));
        Ok(outside
            .map(|package| Package {
                name: package.name.to_string(),
                version: package.version.to_string(),
                folder: files::parent(&package.manifest_path).to_owned(),
                is_direct: direct.contains(&package.id),
            })
            .collect())
    }
}

fn only(name: &str, found: &[Package]) -> Result<Utf8PathBuf> {
    if let [package] = found {
        return Ok(package.folder.clone());
    }
    let specs: Vec<_> = found
        .iter()
        .map(|package| format!("`{name}@{}`", package.version))
        .collect();
    Err(Diagnostic::new(format!(
        "the workspace depends on several versions of `{name}`"
    ))
    .help(format!("name one of {}", specs.join(", ")))
    .into())
}

/// Where a dependency comes from, with none of its features.
fn source(dependency: &Dependency) -> InlineTable {
    let mut table = InlineTable::new();
    table.insert("package", dependency.package().into());
    if let Some(version) = dependency.item.as_str() {
        table.insert("version", version.into());
    }
    for key in ["version", "registry", "git", "branch", "tag", "rev"] {
        if let Some(value) = dependency.field(key) {
            table.insert(key, value.into());
        }
    }
    if let Some(folder) = dependency.folder() {
        table.insert("path", folder.as_str().into());
    }
    if dependency.section != Section::Patch {
        table.insert("default-features", false.into());
    }
    table
}

fn with_features(entry: &Dependency, origin: &Dependency) -> InlineTable {
    let mut table = source(origin);
    if origin
        .item
        .get("default-features")
        .and_then(|item| item.as_bool())
        != Some(false)
    {
        table.remove("default-features");
    }
    let features = [entry, origin].into_iter().flat_map(|entry| {
        entry
            .manifest
            .strings(&[&entry.keys[..], &["features"]].concat())
    });
    table.insert("features", Array::from_iter(features).into());
    table
}
