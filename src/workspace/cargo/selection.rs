//! Which generated crates a Cargo command will build, and whether for the target or the host.
//!
//! The answer only decides what is compiled ahead of Cargo, with progress shown. It ignores
//! features and platforms, and a build script compiles whatever it misses.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};

use crate::workspace::manifest::Section;
use crate::workspace::manifest::members::Workspace;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Target,
    /// Linked into a build script or a proc macro.
    Host,
}

/// Whether a `-p` or `--exclude` argument names the package `name`.
pub fn spec_matches(spec: &str, name: &str) -> bool {
    let spec = spec.rsplit_once('#').map_or(spec, |(_, fragment)| fragment);
    let spec = spec.split_once(['@', ':']).map_or(spec, |(name, _)| name);
    glob::Pattern::new(spec).is_ok_and(|pattern| pattern.matches(name))
}

/// The folders of the packages that `starts` reach through path dependencies, themselves included.
pub fn reach(workspaces: &[&Workspace], starts: &[&Utf8Path]) -> BTreeSet<(Utf8PathBuf, Side)> {
    let mut reached = BTreeSet::new();
    let mut pending: Vec<_> = starts
        .iter()
        .map(|&start| (start.to_owned(), Side::Target))
        .collect();
    while let Some((folder, side)) = pending.pop() {
        if !reached.insert((folder.clone(), side)) {
            continue;
        }
        let owner = workspaces
            .iter()
            .find_map(|workspace| Some((workspace, workspace.manifest(&folder)?)));
        let Some((workspace, manifest)) = owner else {
            continue;
        };
        let side = if manifest.is_proc_macro() {
            Side::Host
        } else {
            side
        };
        for dependency in manifest.dependencies() {
            let side = match dependency.section {
                Section::Normal => side,
                Section::Dev if starts.contains(&folder.as_path()) => side,
                Section::Build => Side::Host,
                Section::Dev | Section::Workspace | Section::Patch => continue,
            };
            let folder = workspace
                .origin(&dependency)
                .and_then(|origin| origin.folder());
            pending.extend(folder.map(|folder| (folder, side)));
        }
    }
    reached
}
