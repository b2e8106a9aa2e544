//! Types, sizes and times of files, and the entries of directories.

use std::fs::File;
use std::sync::{Arc, MutexGuard};
use std::time::{Duration, UNIX_EPOCH};

use cap_primitives::fs::{self as cap, SystemTimeSpec};

use super::descriptor::Backing;
use super::memory::Handle;
use super::{Fd, Files, Result, rights};
use crate::errno::Errno;
use crate::{lock, os};

/// WASI's `filetype`.
pub mod filetype {
    pub const UNKNOWN: u8 = 0;
    pub const BLOCK_DEVICE: u8 = 1;
    pub const CHARACTER_DEVICE: u8 = 2;
    pub const DIRECTORY: u8 = 3;
    pub const REGULAR_FILE: u8 = 4;
    pub const SOCKET_STREAM: u8 = 6;
    pub const SYMBOLIC_LINK: u8 = 7;
}

/// Times are in nanoseconds since 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stat {
    pub device: u64,
    pub inode: u64,
    pub filetype: u8,
    pub links: u64,
    pub size: u64,
    pub accessed: u64,
    pub modified: u64,
    pub changed: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Time {
    Keep,
    Now,
    /// Nanoseconds since 1970.
    At(u64),
}

impl Time {
    pub(crate) fn for_path(self) -> Option<SystemTimeSpec> {
        match self {
            Self::Keep => None,
            Self::Now => Some(SystemTimeSpec::SymbolicNow),
            Self::At(nanos) => {
                let time = UNIX_EPOCH + Duration::from_nanos(nanos);
                Some(cap_primitives::time::SystemTime::from_std(time).into())
            }
        }
    }
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub name: Vec<u8>,
    pub inode: u64,
    pub filetype: u8,
}

impl Files {
    pub fn stat(&self, fd: Fd) -> Result<Stat> {
        let descriptor = self.with_rights(fd, rights::FD_FILESTAT_GET)?;
        match &descriptor.object.backing {
            Backing::Node(node) => os::stat(&node.file),
            Backing::Parent(parent) => Ok(parent.stat),
            Backing::Memory(handle) => handle.stat(None),
            Backing::Stream(_) => Ok(Stat {
                filetype: descriptor.object.filetype,
                ..Stat::default()
            }),
        }
    }

    pub fn stat_at(&self, dir: Fd, path: &str, follow: bool) -> Result<Stat> {
        let dir = self.with_rights(dir, rights::PATH_FILESTAT_GET)?;
        if let Some(handle) = dir.as_memory() {
            return handle.stat(Some(path));
        }
        let (dir, host_path) = (&dir.as_node()?.file, os::path(path)?);
        // With such an ending, a path names a directory or nothing.
        match path.ends_with('/') || path.ends_with("/.") {
            true => os::stat(&cap::open_dir(dir, host_path)?),
            false => os::stat_at(dir, host_path, follow),
        }
    }

    pub fn set_times(&self, fd: Fd, accessed: Time, modified: Time) -> Result {
        let descriptor = self.with_rights(fd, rights::FD_FILESTAT_SET_TIMES)?;
        if let Some(handle) = descriptor.as_memory() {
            return handle.set_times(None, accessed, modified);
        }
        os::set_times(descriptor.as_node()?.for_change()?, accessed, modified)
    }

    pub fn set_times_at(
        &self,
        dir: Fd,
        path: &str,
        follow: bool,
        accessed: Time,
        modified: Time,
    ) -> Result {
        let set = match follow {
            true => cap::set_times,
            false => cap::set_times_nofollow,
        };
        let in_memory = |dir: &Handle| dir.set_times(Some(path), accessed, modified);
        self.change_either(dir, rights::PATH_FILESTAT_SET_TIMES, in_memory, |dir| {
            Ok(set(
                dir,
                os::path(path)?,
                accessed.for_path(),
                modified.for_path(),
            )?)
        })
    }

    /// A snapshot, so that positions in it hold while the guest changes the directory.
    pub fn entries(&self, fd: Fd, rewind: bool) -> Result<Arc<[Entry]>> {
        let descriptor = self.with_rights(fd, rights::FD_READDIR)?;
        let snapshot = |listing, list: &dyn Fn() -> Result<Vec<Entry>>| {
            let mut listing: MutexGuard<Option<Arc<[Entry]>>> = lock(listing);
            match &*listing {
                Some(entries) if !rewind => Ok(entries.clone()),
                _ => Ok(listing.insert(list()?.into()).clone()),
            }
        };
        match &descriptor.object.backing {
            Backing::Parent(parent) => Ok(parent.entries.clone()),
            Backing::Memory(handle) => snapshot(&handle.listing, &|| handle.list()),
            Backing::Node(node) => snapshot(&node.listing, &|| list(&node.file)),
            Backing::Stream(_) => Err(Errno::SPIPE),
        }
    }
}

fn list(dir: &File) -> Result<Vec<Entry>> {
    // The parent may lie outside the grant, so `..` tells nothing about it.
    let inode = os::stat(dir)?.inode;
    let mut entries = Vec::from([".", ".."].map(|name| Entry {
        name: name.into(),
        inode,
        filetype: filetype::DIRECTORY,
    }));
    entries.extend(os::list(dir)?);
    Ok(entries)
}
