//! An entry of the descriptor table, and the open object behind it.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::sync::atomic::{AtomicU16, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use super::memory::Handle;
use super::rights::{self, Rights};
use super::{Entry, Fd, Files, Parent, Result, filetype};
use crate::errno::Errno;
use crate::os::{self, Host};
use crate::stdio::Stream;
use crate::{Input, Output, lock};

/// WASI's `fdflags`.
pub mod flags {
    pub const APPEND: u16 = 1;
    pub const DSYNC: u16 = 2;
    pub const NONBLOCK: u16 = 4;
    pub const RSYNC: u16 = 8;
    pub const SYNC: u16 = 16;
    pub const ALL: u16 = 31;
}

#[derive(Clone)]
pub(crate) struct Descriptor {
    pub object: Arc<Object>,
    pub rights: Rights,
    pub inheriting: Rights,
    /// The guest's name for a directory that the host granted.
    pub grant: Option<Arc<str>>,
}

/// What duplicates of a descriptor share.
pub(crate) struct Object {
    pub(super) backing: Backing,
    pub filetype: u8,
    /// Whether it is a regular file or a device in memory, which never makes anyone wait.
    pub is_regular: bool,
    /// Whether it is the standard error, whose last lines explain an abort.
    pub is_for_errors: bool,
    flags: AtomicU16,
}

pub(super) enum Backing {
    /// Whatever lies in a granted directory, or that directory itself.
    Node(Node),
    /// A guest can only read or write one: its position, size and mode are the host's.
    Stream(Stream),
    Parent(Parent),
    Memory(Handle),
}

pub(super) struct Node {
    pub file: File,
    /// Whether it was reached through a writable grant.
    pub writable: bool,
    /// A directory's entries when the guest last started to list it.
    pub listing: Mutex<Option<Arc<[Entry]>>>,
    position: Mutex<()>,
}

impl Node {
    pub fn for_change(&self) -> Result<&File> {
        self.writable.then_some(&self.file).ok_or(Errno::ROFS)
    }
}

/// Where a descriptor leads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Grant,
    StandardStream,
    Parent,
}

pub struct Status {
    pub origin: Origin,
    pub filetype: u8,
    pub flags: u16,
    pub readable: bool,
    pub writable: bool,
}

impl Descriptor {
    pub fn input(input: &Input) -> Self {
        Self::stream(&input.0, rights::FD_READ)
    }

    pub fn output(output: &Output) -> Self {
        Self::stream(&output.0, rights::FD_WRITE)
    }

    pub fn errors(output: &Output) -> Self {
        let mut this = Self::output(output);
        (Arc::get_mut(&mut this.object).expect("it is new")).is_for_errors = true;
        this
    }

    fn stream(stream: &Stream, direction: Rights) -> Self {
        let mut object = Object {
            backing: Backing::Stream(stream.clone()),
            filetype: filetype::UNKNOWN,
            is_regular: false,
            is_for_errors: false,
            flags: AtomicU16::new(0),
        };
        if let Stream::Host(host) = stream {
            let host = os::borrow(host);
            // Guests take a character device that cannot seek for a terminal.
            if host.is_terminal() {
                object.filetype = filetype::CHARACTER_DEVICE;
            }
            object.is_regular = os::is_regular(host);
        }
        Self {
            object: Arc::new(object),
            rights: rights::STREAM | direction,
            inheriting: 0,
            grant: None,
        }
    }

    pub fn grant(host: &Path, guest: &str, writable: bool) -> io::Result<Self> {
        let file = os::open_grant(host)?;
        Ok(Self {
            grant: Some(guest.into()),
            ..Self::node(file, filetype::DIRECTORY, writable, 0, rights::ALL)
        })
    }

    /// It gets those of `allowed` that apply to its type.
    pub(super) fn node(file: File, ty: u8, writable: bool, flags: u16, allowed: Rights) -> Self {
        let node = Node {
            file,
            writable,
            listing: Mutex::default(),
            position: Mutex::default(),
        };
        Self::in_directory(Backing::Node(node), ty, flags, allowed)
    }

    pub(super) fn in_memory(handle: Handle, flags: u16, allowed: Rights) -> Self {
        // Guests would take a character device for a terminal.
        let ty = match handle.filetype() {
            filetype::CHARACTER_DEVICE => filetype::UNKNOWN,
            other => other,
        };
        Self::in_directory(Backing::Memory(handle), ty, flags, allowed)
    }

    fn in_directory(backing: Backing, ty: u8, flags: u16, allowed: Rights) -> Self {
        let (rights, inheriting) = match ty {
            filetype::DIRECTORY => (allowed & rights::DIRECTORY, allowed),
            _ => (allowed & rights::FILE, 0),
        };
        Self {
            object: Arc::new(Object {
                is_regular: ty == filetype::REGULAR_FILE
                    || (ty == filetype::UNKNOWN && matches!(backing, Backing::Memory(_))),
                backing,
                filetype: ty,
                is_for_errors: false,
                flags: AtomicU16::new(flags),
            }),
            rights,
            inheriting,
            grant: None,
        }
    }

    pub(super) fn parent(parent: Parent) -> Self {
        Self {
            object: Arc::new(Object {
                backing: Backing::Parent(parent),
                filetype: filetype::DIRECTORY,
                is_regular: false,
                is_for_errors: false,
                flags: AtomicU16::new(0),
            }),
            rights: rights::DIRECTORY,
            inheriting: 0,
            grant: None,
        }
    }

    pub(super) fn duplicate(self) -> Self {
        Self {
            grant: None,
            ..self
        }
    }

    /// Where POSIX has an error for the missing right, that is the one given.
    pub fn require(&self, needed: Rights) -> Result {
        let missing = needed & !self.rights;
        if missing == 0 {
            return Ok(());
        }
        let lacks = |rights: Rights| missing & rights != 0;
        Err(match self.object.backing {
            _ if self.is_directory() && lacks(!rights::DIRECTORY) => Errno::ISDIR,
            _ if !self.is_directory() && lacks(!rights::FILE) => Errno::NOTDIR,
            _ if lacks(rights::FD_READ | rights::FD_WRITE) => Errno::BADF,
            Backing::Stream(_) if lacks(rights::FD_SEEK | rights::FD_TELL) => Errno::SPIPE,
            _ if lacks(rights::WRITING) => Errno::BADF,
            _ => Errno::NOTCAPABLE,
        })
    }

    fn is_directory(&self) -> bool {
        self.object.filetype == filetype::DIRECTORY
    }

    pub(super) fn as_node(&self) -> Result<&Node> {
        match &self.object.backing {
            Backing::Node(node) => Ok(node),
            Backing::Stream(_) => Err(Errno::SPIPE),
            Backing::Parent(_) => Err(Errno::ROFS),
            Backing::Memory(_) => Err(Errno::NOTSUP),
        }
    }

    pub(super) fn as_memory(&self) -> Option<&Handle> {
        match &self.object.backing {
            Backing::Memory(handle) => Some(handle),
            _ => None,
        }
    }

    /// Windows moves a file's position to read or write at an offset, so there this is held around
    /// every use of it. No such use waits.
    pub(super) fn hold_position(&self) -> Option<MutexGuard<'_, ()>> {
        let node = self.as_node().ok().filter(|_| cfg!(windows));
        node.map(|node| lock(&node.position))
    }

    /// The system's descriptor, if there is one.
    pub fn host(&self) -> Option<Host<'_>> {
        match &self.object.backing {
            Backing::Node(node) => Some(os::borrow(&node.file)),
            Backing::Stream(Stream::Host(host)) => Some(os::borrow(host)),
            Backing::Stream(_) | Backing::Parent(_) | Backing::Memory(_) => None,
        }
    }

    pub fn flags(&self) -> u16 {
        self.object.flags.load(Ordering::Relaxed)
    }
}

impl Files {
    pub fn status(&self, fd: Fd) -> Result<Status> {
        let descriptor = self.get(fd)?;
        Ok(Status {
            origin: match descriptor.object.backing {
                Backing::Node(_) | Backing::Memory(_) => Origin::Grant,
                Backing::Stream(_) => Origin::StandardStream,
                Backing::Parent(_) => Origin::Parent,
            },
            filetype: descriptor.object.filetype,
            flags: descriptor.flags(),
            readable: descriptor.rights & (rights::FD_READ | rights::FD_READDIR) != 0,
            writable: descriptor.rights & rights::FD_WRITE != 0,
        })
    }

    pub fn is_terminal(&self, fd: Fd) -> bool {
        let is_terminal = |it: Descriptor| it.host().is_some_and(|host| host.is_terminal());
        self.get(fd).is_ok_and(is_terminal)
    }

    /// As with `fcntl`, only appending and blocking can change once a file is open.
    pub fn set_flags(&self, fd: Fd, wanted: u16) -> Result {
        const CHANGEABLE: u16 = flags::APPEND | flags::NONBLOCK;
        let descriptor = self.with_rights(fd, rights::FD_FDSTAT_SET_FLAGS)?;
        if wanted & !flags::ALL != 0 {
            return Err(Errno::INVAL);
        }
        if let Ok(node) = descriptor.as_node() {
            os::set_flags(&node.file, wanted)?;
        }
        let now = (descriptor.flags() & !CHANGEABLE) | (wanted & CHANGEABLE);
        descriptor.object.flags.store(now, Ordering::Relaxed);
        Ok(())
    }
}
