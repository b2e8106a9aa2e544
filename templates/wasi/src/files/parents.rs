//! The directories above the grants, for a guest that expects one tree with a root.
//!
//! With a grant named `/home/data`, they are `/` and `/home`. They exist only here: each holds
//! nothing but the way to a grant, and tells nothing about the host.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use super::{Descriptor, Entry, Fd, Files, Result, Stat, components, filetype};
use crate::lock;

pub struct Parent {
    pub stat: Stat,
    pub(super) entries: Arc<[Entry]>,
}

/// Programs tell directories apart by their inodes, and skip an entry whose inode is 0.
fn inode(path: &[&str]) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(path) | 1
}

impl Files {
    /// For each grant at or below `absolute`, the next part of its name if it has one.
    fn ways_down(&self, absolute: &str) -> BTreeSet<Option<String>> {
        let table = lock(&self.table);
        let names = self.grants(&table).map(|(_, name)| name);
        let way = |name| {
            let mut rest = components(name);
            let is_below = components(absolute).all(|part| rest.next() == Some(part));
            is_below.then(|| rest.next().map(str::to_owned))
        };
        names.filter_map(way).collect()
    }

    /// Whether `absolute` is the root, a grant or a directory above one.
    pub fn leads_to_grant(&self, absolute: &str) -> bool {
        components(absolute).next().is_none() || !self.ways_down(absolute).is_empty()
    }

    /// The directory at `absolute`, if that is the root or lies above a grant.
    pub fn parent(&self, absolute: &str) -> Option<Parent> {
        let path = Vec::from_iter(components(absolute));
        let ways = self.ways_down(absolute).into_iter().flatten();
        let children = Vec::from_iter(ways.filter(|name| name != ".."));
        if children.is_empty() && !path.is_empty() {
            return None;
        }
        let entry = |name: &str, path: &[&str]| Entry {
            name: name.into(),
            inode: inode(path),
            filetype: filetype::DIRECTORY,
        };
        let above = &path[..path.len().saturating_sub(1)];
        let mut entries = vec![entry(".", &path), entry("..", above)];
        for child in &children {
            entries.push(entry(child, &[&path[..], &[child]].concat()));
        }
        let stat = Stat {
            inode: inode(&path),
            filetype: filetype::DIRECTORY,
            links: entries.len() as u64,
            ..Stat::default()
        };
        let entries = entries.into();
        Some(Parent { stat, entries })
    }

    /// Gives a descriptor that can be listed and inspected, but through which no path leads.
    pub fn open_parent(&self, parent: Parent) -> Result<Fd> {
        self.insert(Descriptor::parent(parent), 0)
    }
}
