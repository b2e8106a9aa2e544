//! Which generated crates a Cargo command will build, and whether for the target or the host.
//!
//! The answer decides what is compiled ahead of Cargo, and which faulty modules stop a command at
//! once. It ignores features and platforms. For a crate that it misses, the build script does both.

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
    // `cargo pkgid` leaves the name out of the fragment where the path ends with it.
    let spec = match spec.rsplit_once('#') {
        Some((url, version)) if version.starts_with(|first: char| first.is_ascii_digit()) => {
            url.rsplit('/').next().unwrap_or(url)
        }
        Some((_, fragment)) => fragment,
        None => spec,
    };
    let spec = spec.split_once(['@', ':']).map_or(spec, |(name, _)| name);
    glob::Pattern::new(spec).is_ok_and(|pattern| pattern.matches(name))
}

/// The folders of the packages that `starts` reach through path dependencies, themselves included.
pub fn reach(workspaces: &[&Workspace], starts: &[&Utf8Path]) -> BTreeSet<(Utf8PathBuf, Side)> {
    let mut patches = workspaces[0].root_manifest().dependencies();
    patches.retain(|entry| entry.section == Section::Patch);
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
            let Some(origin) = workspace.origin(&dependency) else {
                continue;
            };
            let patch = || patches.iter().find(|it| it.package() == origin.package());
            let folder = origin.folder().or_else(|| patch()?.folder());
            pending.extend(folder.map(|folder| (folder, side)));
        }
    }
    reached
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_form_of_spec_names_its_package() {
        for spec in [
            "app",
            "a*",
            "app@0.1.0",
            "path+file:///w/app#0.1.0",
            "path+file:///w/x#app@0.1.0",
        ] {
            assert!(super::spec_matches(spec, "app"), "{spec}");
            assert!(!super::spec_matches(spec, "x"), "{spec}");
        }
    }
}
