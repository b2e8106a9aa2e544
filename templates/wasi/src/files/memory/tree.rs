//! The nodes of an in-memory file system, and the room that they take.
//!
//! Nodes refer to each other by number, so no depth of directories makes anything recurse.

use std::collections::BTreeMap;
use std::time::SystemTime;

use crate::errno::Errno;
use crate::files::{Result, Stat, filetype};

/// A file's contents are counted in these, and so is each name.
pub const BLOCK: usize = 4096;
/// Each open directory may hold a copy of its listing, which this keeps small.
const MOST_NODES: usize = 4096;
const NAME_MAX: usize = 255;

pub type Inode = u64;

pub struct Tree {
    nodes: BTreeMap<Inode, Node>,
    last: Inode,
    pub free_blocks: u64,
}

pub struct Node {
    pub kind: Kind,
    /// Its directory, until it is removed. A top directory is its own.
    pub parent: Option<Inode>,
    /// A removed node lives on while this is above zero.
    pub handles: usize,
    pub accessed: u64,
    pub modified: u64,
}

pub enum Kind {
    File(Contents),
    Directory(BTreeMap<String, Inode>),
    Device(Device),
}

#[derive(Clone, Copy)]
pub enum Device {
    Null,
    Zero,
    Random,
}

/// A block that was never written reads as zeros and takes no room.
#[derive(Default)]
pub struct Contents {
    pub size: u64,
    pub blocks: BTreeMap<u64, Box<[u8; BLOCK]>>,
}

pub fn now() -> u64 {
    let since = SystemTime::UNIX_EPOCH.elapsed();
    since.unwrap_or_default().as_nanos() as u64
}

impl Kind {
    pub fn directory() -> Self {
        Self::Directory(BTreeMap::new())
    }

    pub fn filetype(&self) -> u8 {
        match self {
            Self::File(_) => filetype::REGULAR_FILE,
            Self::Directory(_) => filetype::DIRECTORY,
            Self::Device(_) => filetype::CHARACTER_DEVICE,
        }
    }
}

impl Tree {
    pub const TOP: Inode = 1;

    pub fn new(bytes: u64) -> Self {
        let mut tree = Self {
            nodes: BTreeMap::new(),
            last: 0,
            free_blocks: bytes / BLOCK as u64,
        };
        tree.insert(Kind::directory(), Self::TOP);
        tree
    }

    fn insert(&mut self, kind: Kind, parent: Inode) -> Inode {
        let node = Node {
            kind,
            parent: Some(parent),
            handles: 0,
            accessed: now(),
            modified: now(),
        };
        self.last += 1;
        self.nodes.insert(self.last, node);
        self.last
    }

    pub fn node(&mut self, inode: Inode) -> &mut Node {
        let node = self.nodes.get_mut(&inode);
        node.expect("a name or a handle keeps it")
    }

    pub fn children(&mut self, inode: Inode) -> Result<&mut BTreeMap<String, Inode>> {
        match &mut self.node(inode).kind {
            Kind::Directory(children) => Ok(children),
            _ => Err(Errno::NOTDIR),
        }
    }

    pub fn is_directory(&mut self, inode: Inode) -> bool {
        self.children(inode).is_ok()
    }

    /// As in a granted directory, a path cannot get above the one that it starts in.
    pub fn find(&mut self, start: Inode, path: &str) -> Result<Inode> {
        if path.starts_with('/') {
            return Err(Errno::PERM);
        }
        let mut at = start;
        for part in path.split('/') {
            let child = self.children(at)?.get(part).copied();
            at = match part {
                "" | "." => at,
                ".." if at == start => return Err(Errno::PERM),
                ".." => self.node(at).parent.ok_or(Errno::NOENT)?,
                _ => child.ok_or(Errno::NOENT)?,
            };
        }
        Ok(at)
    }

    /// The directory in which `path` would be a name, and that name.
    pub fn slot<'a>(&mut self, start: Inode, path: &'a str) -> Result<(Inode, &'a str)> {
        let path = path.trim_end_matches('/');
        let (above, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        let directory = self.find(start, above)?;
        match name {
            "" | "." | ".." => Err(Errno::INVAL),
            _ if name.len() > NAME_MAX => Err(Errno::NAMETOOLONG),
            _ if self.node(directory).parent.is_none() => Err(Errno::NOENT),
            _ => Ok((directory, name)),
        }
    }

    /// `path` must stand for nothing yet.
    pub fn create(&mut self, start: Inode, path: &str, kind: Kind) -> Result<Inode> {
        let (directory, name) = self.slot(start, path)?;
        if self.nodes.len() > MOST_NODES {
            return Err(Errno::NOSPC);
        }
        self.free_blocks = self.free_blocks.checked_sub(1).ok_or(Errno::NOSPC)?;
        let inode = self.insert(kind, directory);
        self.attach(directory, name, inode).map(|()| inode)
    }

    pub fn attach(&mut self, directory: Inode, name: &str, inode: Inode) -> Result {
        self.children(directory)?.insert(name.to_owned(), inode);
        self.node(directory).modified = now();
        self.node(inode).parent = Some(directory);
        Ok(())
    }

    pub fn detach(&mut self, directory: Inode, name: &str) -> Result<Inode> {
        let inode = self.children(directory)?.remove(name).ok_or(Errno::NOENT)?;
        self.node(directory).modified = now();
        self.node(inode).parent = None;
        Ok(inode)
    }

    /// Takes back a node's room once it has neither a name nor a handle.
    pub fn collect(&mut self, inode: Inode) {
        let node = self.node(inode);
        if node.parent.is_none() && node.handles == 0 {
            self.free_blocks += match self.nodes.remove(&inode).map(|it| it.kind) {
                Some(Kind::File(contents)) => 1 + contents.blocks.len() as u64,
                _ => 1,
            };
        }
    }

    /// A file's contents, for changing, and the count of free blocks.
    pub fn contents(&mut self, inode: Inode) -> Option<(&mut Contents, &mut u64)> {
        let node = self.nodes.get_mut(&inode)?;
        let Kind::File(contents) = &mut node.kind else {
            return None;
        };
        node.modified = now();
        Some((contents, &mut self.free_blocks))
    }

    pub fn stat(&mut self, inode: Inode) -> Stat {
        let node = self.node(inode);
        Stat {
            device: 0,
            inode,
            filetype: node.kind.filetype(),
            links: node.parent.is_some().into(),
            size: match &node.kind {
                Kind::File(contents) => contents.size,
                _ => 0,
            },
            accessed: node.accessed,
            modified: node.modified,
            changed: node.modified,
        }
    }
}

/// For each block that `len` bytes at `offset` touch: its number, where they start in it, and
/// which of them lie there.
fn pieces(offset: u64, len: usize) -> impl Iterator<Item = (u64, usize, std::ops::Range<usize>)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let at = offset + done as u64;
        let start = (at % BLOCK as u64) as usize;
        let range = done..len.min(done + BLOCK - start);
        done = range.end;
        (!range.is_empty()).then_some((at / BLOCK as u64, start, range))
    })
}

/// Offsets and sizes are signed numbers to a guest.
fn end(offset: u64, len: u64) -> Result<u64> {
    let end = offset.checked_add(len);
    end.filter(|&end| end <= i64::MAX as u64).ok_or(Errno::FBIG)
}

impl Contents {
    pub fn read(&self, buffer: &mut [u8], offset: u64) -> usize {
        let len = self.size.saturating_sub(offset).min(buffer.len() as u64) as usize;
        for (number, start, range) in pieces(offset, len) {
            let piece = &mut buffer[range];
            match self.blocks.get(&number) {
                Some(block) => piece.copy_from_slice(&block[start..][..piece.len()]),
                None => piece.fill(0),
            }
        }
        len
    }

    /// Writes as much as there is room for.
    pub fn write(&mut self, bytes: &[u8], offset: u64, free: &mut u64) -> Result<usize> {
        end(offset, bytes.len() as u64)?;
        for (number, start, range) in pieces(offset, bytes.len()) {
            let block = match self.block(number, free) {
                Err(_) if range.start > 0 => return Ok(range.start),
                block => block?,
            };
            block[start..][..range.len()].copy_from_slice(&bytes[range.clone()]);
            self.size = self.size.max(offset + range.end as u64);
        }
        Ok(bytes.len())
    }

    fn block(&mut self, number: u64, free: &mut u64) -> Result<&mut [u8; BLOCK]> {
        if !self.blocks.contains_key(&number) {
            *free = free.checked_sub(1).ok_or(Errno::NOSPC)?;
        }
        let zeros = || Box::new([0; BLOCK]);
        Ok(self.blocks.entry(number).or_insert_with(zeros))
    }

    pub fn resize(&mut self, size: u64, free: &mut u64) {
        *free += self.blocks.split_off(&size.div_ceil(BLOCK as u64)).len() as u64;
        if let Some(last) = self.blocks.get_mut(&(size / BLOCK as u64)) {
            last[(size % BLOCK as u64) as usize..].fill(0);
        }
        self.size = size;
    }

    /// Takes all the room or none.
    pub fn allocate(&mut self, offset: u64, len: u64, free: &mut u64) -> Result {
        if len == 0 {
            return Err(Errno::INVAL);
        }
        let end = end(offset, len)?;
        let numbers = offset / BLOCK as u64..end.div_ceil(BLOCK as u64);
        let present = self.blocks.range(numbers.clone()).count() as u64;
        if numbers.end - numbers.start - present > *free {
            return Err(Errno::NOSPC);
        }
        for number in numbers {
            self.block(number, free)?;
        }
        self.size = self.size.max(end);
        Ok(())
    }
}
