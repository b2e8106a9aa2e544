//! Finds a workspace's root and members by Cargo's rules, from the manifests alone:
//! `cargo metadata` fails while a generated crate is missing, as it is on a fresh clone.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;

use camino::{Utf8Path, Utf8PathBuf};

use super::ownership::{CRATES, GeneratedCrate};
use super::{Dependency, MANIFEST, Manifest, Section};
use crate::workspace::diagnostic::{Diagnostic, Result, shown};
use crate::workspace::files;

#[derive(Clone)]
pub struct Workspace {
    root: Utf8PathBuf,
    /// The root's and the members', by folder, with the edits made so far.
    manifests: BTreeMap<Utf8PathBuf, Manifest>,
    /// The roots of the workspaces that path dependencies lead into.
    linked: BTreeSet<Utf8PathBuf>,
}

/// The folder of the manifest that Cargo would use in `current`.
pub fn enclosing_package(current: &Utf8Path) -> Result<Utf8PathBuf> {
    let found = current
        .ancestors()
        .find(|folder| folder.join(MANIFEST).is_file());
    let missing = || {
        Diagnostic::new(format!(
            "could not find `{MANIFEST}` in `{current}` or any parent folder"
        ))
        .help("run this inside a Cargo workspace, or pass `--manifest-path`")
    };
    Ok(found.ok_or_else(missing)?.to_owned())
}

/// The path by which a workspace knows the package in `real`, if that is a member only through a
/// link. The system forgets how we came to be in a folder, but the shell's `PWD` does not.
pub fn through_link(real: &Utf8Path) -> Option<Utf8PathBuf> {
    let walked = files::normalize(Utf8Path::new(&std::env::var("PWD").ok()?));
    let mut above = walked.ancestors();
    let link = above
        .find(|it| files::are_same(it, real))
        .filter(|link| *link != real)?;
    let root = find_root(link).ok().filter(|root| root != link)?;
    // Where it really lies, it may belong to that same workspace or have crates of its own.
    let is_home = |own: Utf8PathBuf| files::are_same(&own, &root) || own.join(CRATES).is_dir();
    let is_at_home = find_root(real).is_ok_and(is_home);
    let is_member = Workspace::load(&root).is_ok_and(|it| it.manifest(link).is_some());
    (is_member && !is_at_home).then(|| link.to_owned())
}

/// The root of the workspace that the package in `folder` belongs to.
pub fn find_root(folder: &Utf8Path) -> Result<Utf8PathBuf> {
    if let Some(generated) = GeneratedCrate::at(folder) {
        return Ok(generated.root);
    }
    let manifest = Manifest::read(folder)?;
    if manifest.has_workspace() {
        return Ok(folder.to_owned());
    }
    if manifest.package_name().is_none() {
        return Err(Diagnostic::new(format!(
            "`{}` names neither a package nor a workspace",
            shown(manifest.path())
        ))
        .help("give it a `[package]` table with a `name`, or a `[workspace]` table")
        .into());
    }
    if let Some(root) = manifest.string(&["package", "workspace"]) {
        return Ok(files::normalize(&folder.join(root)));
    }
    for ancestor in folder.ancestors().skip(1) {
        if ancestor.join(MANIFEST).is_file() {
            let candidate = Manifest::read(ancestor)?;
            if candidate.has_workspace() && !excludes(&candidate, folder) {
                return Ok(ancestor.to_owned());
            }
        }
    }
    Ok(folder.to_owned())
}

/// Keeps other runs of the tool from editing the workspace until the result is dropped.
/// Some network file systems cannot lock a folder; there each file is still replaced whole.
pub fn lock(root: &Utf8Path) -> Option<File> {
    files::lock_folder(root).ok()
}

fn excludes(root: &Manifest, folder: &Utf8Path) -> bool {
    let covers = |key| {
        root.strings(&["workspace", key])
            .any(|listed| folder.starts_with(root.folder().join(listed)))
    };
    covers("exclude") && !covers("members")
}

/// The folders that the globs of `workspace.KEY` match, less the excluded ones.
pub fn listed_folders(root: &Manifest, key: &str) -> Result<Vec<Utf8PathBuf>> {
    let keys = ["workspace", key];
    let base = Utf8PathBuf::from(glob::Pattern::escape(root.folder().as_str()));
    let mut folders = Vec::new();
    for pattern in root.strings(&keys) {
        let matches = glob::glob(base.join(pattern).as_str()).map_err(|error| {
            Diagnostic::new(format!("`{pattern}` is not a valid pattern: {}", error.msg))
                .at(root.value_place(&keys))
        })?;
        let matches = matches
            .flatten()
            .filter_map(|path| Utf8PathBuf::try_from(path).ok());
        folders.extend(matches.map(|path| files::normalize(&path)));
    }
    folders.retain(|folder| !excludes(root, folder));
    Ok(folders)
}

impl Workspace {
    /// A package without its members and path dependencies.
    pub fn alone(manifest: Manifest) -> Self {
        let root = manifest.folder().to_owned();
        Self {
            manifests: BTreeMap::from([(root.clone(), manifest)]),
            root,
            linked: BTreeSet::new(),
        }
    }

    pub fn load(root: &Utf8Path) -> Result<Self> {
        let manifest = Manifest::read(root)?;
        let mut pending = listed_folders(&manifest, "members")?;
        pending.extend(
            manifest
                .dependencies()
                .iter()
                .filter_map(Dependency::folder),
        );
        let mut workspace = Self::alone(manifest);
        let mut seen = BTreeSet::from([root.to_owned()]);
        while let Some(folder) = pending.pop() {
            if !seen.insert(folder.clone()) {
                continue;
            }
            let is_generated = GeneratedCrate::at(&folder).is_some();
            // Cargo reports a missing package better than we could.
            if !is_generated && !folder.join(MANIFEST).is_file() {
                continue;
            }
            let its_root = find_root(&folder)?;
            if its_root != root {
                workspace.linked.insert(its_root);
            } else if !is_generated {
                let member = Manifest::read(&folder)?;
                pending.extend(member.dependencies().iter().filter_map(Dependency::folder));
                workspace.manifests.insert(folder, member);
            }
        }
        Ok(workspace)
    }

    /// Counts the package in `folder` among the path dependencies.
    pub fn link(&mut self, folder: &Utf8Path) -> Result<()> {
        self.linked.insert(find_root(folder)?);
        Ok(())
    }

    /// The workspaces that this one reaches through path dependencies, however indirectly.
    pub fn load_linked(&self) -> Result<Vec<Self>> {
        let mut seen = BTreeSet::from([self.root.clone()]);
        let mut pending = Vec::from_iter(self.linked.iter().cloned());
        let mut workspaces = Vec::new();
        while let Some(root) = pending.pop() {
            if seen.insert(root.clone()) {
                let workspace = Self::load(&root)?;
                pending.extend(workspace.linked.iter().cloned());
                workspaces.push(workspace);
            }
        }
        Ok(workspaces)
    }

    pub fn root(&self) -> &Utf8Path {
        &self.root
    }

    pub fn root_manifest(&self) -> &Manifest {
        &self.manifests[&self.root]
    }

    pub fn manifest(&self, folder: &Utf8Path) -> Option<&Manifest> {
        self.manifests.get(folder)
    }

    pub fn manifests(&self) -> impl Iterator<Item = &Manifest> {
        self.manifests.values()
    }

    /// The members, each with its package name.
    pub fn packages(&self) -> impl Iterator<Item = (&str, &Manifest)> {
        self.manifests()
            .filter_map(|manifest| Some((manifest.package_name()?, manifest)))
    }

    pub fn package(&self, name: &str) -> Result<&Manifest> {
        let found = self.packages().find(|(member, _)| *member == name);
        let missing = || {
            Diagnostic::new(format!(
                "the workspace `{}` has no member `{name}`",
                shown(&self.root)
            ))
            .suggest(name, self.packages().map(|(member, _)| member))
        };
        Ok(found.ok_or_else(missing)?.1)
    }

    /// Takes an edited manifest in place of the original, in memory only.
    pub fn replace(&mut self, edited: Manifest) {
        self.manifests.insert(edited.folder().to_owned(), edited);
    }

    /// The folder that holds the generated crates.
    pub fn crates_folder(&self) -> Utf8PathBuf {
        self.root.join(CRATES)
    }

    pub fn dependencies(&self) -> impl Iterator<Item = Dependency<'_>> {
        self.manifests().flat_map(Manifest::dependencies)
    }

    /// The entry that says where a dependency comes from: itself, or the one it inherits.
    pub fn origin<'a>(&'a self, dependency: &Dependency<'a>) -> Option<Dependency<'a>> {
        if !dependency.is_inherited() {
            return Some(dependency.clone());
        }
        let manifest = self.root_manifest();
        let keys = vec!["workspace", "dependencies", dependency.name];
        Some(Dependency {
            manifest,
            section: Section::Workspace,
            item: manifest.get(&keys)?,
            keys,
            name: dependency.name,
        })
    }
}
