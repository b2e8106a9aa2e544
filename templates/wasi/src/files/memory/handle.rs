//! An open file, directory or device in memory, and what can be done through it.

use std::io::SeekFrom;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

use super::Volume;
use super::tree::{Contents, Device, Inode, Kind, Tree, now};
use crate::errno::Errno;
use crate::files::{Entry, Open, Result, Stat, Time};
use crate::lock;

pub struct Handle {
    volume: Arc<Volume>,
    inode: Inode,
    /// Used only while the tree is locked.
    position: AtomicU64,
    /// A directory's entries when the guest last started to list it.
    pub listing: Mutex<Option<Arc<[Entry]>>>,
}

impl Drop for Handle {
    fn drop(&mut self) {
        let mut tree = self.tree();
        tree.node(self.inode).handles -= 1;
        tree.collect(self.inode);
    }
}

impl Handle {
    pub(super) fn top(volume: Arc<Volume>) -> Self {
        Self::new(&volume, &mut lock(&volume.tree), Tree::TOP)
    }

    fn new(volume: &Arc<Volume>, tree: &mut Tree, inode: Inode) -> Self {
        tree.node(inode).handles += 1;
        Self {
            volume: volume.clone(),
            inode,
            position: AtomicU64::new(0),
            listing: Mutex::default(),
        }
    }

    fn tree(&self) -> MutexGuard<'_, Tree> {
        lock(&self.volume.tree)
    }

    fn tree_to_change(&self) -> Result<MutexGuard<'_, Tree>> {
        let tree = self.volume.is_writable.then(|| self.tree());
        tree.ok_or(Errno::ROFS)
    }

    pub fn open(&self, path: &str, how: Open) -> Result<Self> {
        let mut tree = self.tree();
        let inode = match tree.find(self.inode, path) {
            Ok(_) if how.create && how.exclusive => return Err(Errno::EXIST),
            Err(Errno::NOENT) if how.create => match self.volume.is_writable {
                false => return Err(Errno::ROFS),
                true if path.ends_with('/') => return Err(Errno::ISDIR),
                true => tree.create(self.inode, path, Kind::File(Contents::default()))?,
            },
            found => found?,
        };
        match tree.is_directory(inode) {
            true if how.changes() => return Err(Errno::ISDIR),
            false if how.directory => return Err(Errno::NOTDIR),
            _ => {}
        }
        if let Some((contents, free)) = how.truncate.then(|| tree.contents(inode)).flatten() {
            contents.resize(0, free);
        }
        Ok(Self::new(&self.volume, &mut tree, inode))
    }

    pub fn create_directory(&self, path: &str) -> Result {
        let mut tree = self.tree_to_change()?;
        match tree.find(self.inode, path.trim_end_matches('/')) {
            Ok(_) => Err(Errno::EXIST),
            Err(_) => tree.create(self.inode, path, Kind::directory()).map(drop),
        }
    }

    pub fn remove(&self, path: &str, is_directory: bool) -> Result {
        let mut tree = self.tree_to_change()?;
        let inode = tree.find(self.inode, path)?;
        check_removable(&mut tree, inode, is_directory)?;
        let (directory, name) = tree.slot(self.inode, path)?;
        tree.detach(directory, name)?;
        tree.collect(inode);
        Ok(())
    }

    pub fn rename(&self, old_path: &str, new_start: &Self, new_path: &str) -> Result {
        if !Arc::ptr_eq(&self.volume, &new_start.volume) {
            return Err(Errno::XDEV);
        }
        let mut tree = self.tree_to_change()?;
        let moved = tree.find(self.inode, old_path)?;
        let (old_directory, old_name) = tree.slot(self.inode, old_path)?;
        let (new_directory, new_name) = tree.slot(new_start.inode, new_path)?;
        let is_directory = tree.is_directory(moved);
        if new_path.ends_with('/') && !is_directory {
            return Err(Errno::NOTDIR);
        }
        let mut above = new_directory;
        while above != Tree::TOP {
            if above == moved {
                return Err(Errno::INVAL);
            }
            above = tree.node(above).parent.ok_or(Errno::NOENT)?;
        }
        match tree.children(new_directory)?.get(new_name).copied() {
            Some(same) if same == moved => return Ok(()),
            Some(replaced) => {
                check_removable(&mut tree, replaced, is_directory)?;
                tree.detach(new_directory, new_name)?;
                tree.collect(replaced);
            }
            None => {}
        }
        tree.detach(old_directory, old_name)?;
        tree.attach(new_directory, new_name, moved)
    }

    /// Of what `path` leads to, or else of itself.
    pub fn stat(&self, path: Option<&str>) -> Result<Stat> {
        let mut tree = self.tree();
        let inode = path.map_or(Ok(self.inode), |path| tree.find(self.inode, path))?;
        Ok(Stat {
            device: self.volume.device,
            ..tree.stat(inode)
        })
    }

    pub fn filetype(&self) -> u8 {
        self.tree().node(self.inode).kind.filetype()
    }

    pub fn set_times(&self, path: Option<&str>, accessed: Time, modified: Time) -> Result {
        let mut tree = self.tree();
        let inode = path.map_or(Ok(self.inode), |path| tree.find(self.inode, path))?;
        if tree.is_directory(inode) && !self.volume.is_writable {
            return Err(Errno::ROFS);
        }
        let node = tree.node(inode);
        for (slot, time) in [
            (&mut node.accessed, accessed),
            (&mut node.modified, modified),
        ] {
            match time {
                Time::Keep => {}
                Time::Now => *slot = now(),
                Time::At(nanos) => *slot = nanos,
            }
        }
        Ok(())
    }

    pub fn list(&self) -> Result<Vec<Entry>> {
        let mut tree = self.tree();
        let parent = tree.node(self.inode).parent.unwrap_or(self.inode);
        let dots = [(".".to_owned(), self.inode), ("..".to_owned(), parent)];
        let children = tree.children(self.inode)?.clone();
        let entry = |(name, inode): (String, Inode)| Entry {
            name: name.into(),
            inode,
            filetype: tree.node(inode).kind.filetype(),
        };
        Ok(dots.into_iter().chain(children).map(entry).collect())
    }

    pub fn read(&self, buffer: &mut [u8], at: At) -> Result<usize> {
        let mut tree = self.tree();
        match &tree.node(self.inode).kind {
            Kind::File(contents) => {
                self.transfer(
                    at,
                    contents.size,
                    |offset| Ok(contents.read(buffer, offset)),
                )
            }
            Kind::Directory(_) => Err(Errno::ISDIR),
            Kind::Device(Device::Null) => Ok(0),
            Kind::Device(Device::Zero) => {
                buffer.fill(0);
                Ok(buffer.len())
            }
            Kind::Device(Device::Random) => {
                getrandom::fill(buffer).or(Err(Errno::IO))?;
                Ok(buffer.len())
            }
        }
    }

    /// A device takes everything and keeps nothing.
    pub fn write(&self, bytes: &[u8], at: At) -> Result<usize> {
        match self.tree().contents(self.inode) {
            Some((contents, free)) => self.transfer(at, contents.size, |offset| {
                contents.write(bytes, offset, free)
            }),
            None => Ok(bytes.len()),
        }
    }

    fn transfer(
        &self,
        at: At,
        size: u64,
        work: impl FnOnce(u64) -> Result<usize>,
    ) -> Result<usize> {
        let offset = match at {
            At::Offset(offset) => return work(offset),
            At::Position => self.position.load(Relaxed),
            At::End => size,
        };
        work(offset).inspect(|&count| self.position.store(offset + count as u64, Relaxed))
    }

    pub fn seek(&self, to: SeekFrom) -> Result<u64> {
        let mut tree = self.tree();
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(by) => self.position.load(Relaxed).checked_add_signed(by),
            SeekFrom::End(by) => tree.stat(self.inode).size.checked_add_signed(by),
        };
        let position = position.filter(|&it| it <= i64::MAX as u64);
        (position.inspect(|&it| self.position.store(it, Relaxed))).ok_or(Errno::INVAL)
    }

    pub fn set_size(&self, size: u64) -> Result {
        let mut tree = self.tree();
        let (contents, free) = tree.contents(self.inode).ok_or(Errno::INVAL)?;
        contents.resize(size, free);
        Ok(())
    }

    pub fn allocate(&self, offset: u64, len: u64) -> Result {
        let mut tree = self.tree();
        let (contents, free) = tree.contents(self.inode).ok_or(Errno::NODEV)?;
        contents.allocate(offset, len, free)
    }
}

/// Where a read or write starts. All but an offset move the position.
#[derive(Clone, Copy)]
pub enum At {
    Offset(u64),
    Position,
    End,
}

fn check_removable(tree: &mut Tree, inode: Inode, as_directory: bool) -> Result {
    match (tree.children(inode), as_directory) {
        (Ok(_), false) => Err(Errno::ISDIR),
        (Ok(children), true) if !children.is_empty() => Err(Errno::NOTEMPTY),
        (Err(errno), true) => Err(errno),
        _ => Ok(()),
    }
}
