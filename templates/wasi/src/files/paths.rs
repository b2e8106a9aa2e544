//! Operations on paths. Every path of the host's passes [`os::path`] and goes to cap-std with the directory
//! that it must stay under, and every change goes through [`Files::change`] or is checked in [`Files::open`].

use std::fs::File;

use cap_fs_ext::{OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_primitives::fs::{self as cap, DirOptions, FollowSymlinks, OpenOptions};

use super::memory::Handle;
use super::rights::{self, Rights};
use super::{Descriptor, Fd, Files, Result, filetype, flags};
use crate::errno::Errno;
use crate::{lock, os};

#[derive(Clone, Copy, Debug, Default)]
pub struct Open {
    pub read: bool,
    pub write: bool,
    pub create: bool,
    pub exclusive: bool,
    pub truncate: bool,
    pub directory: bool,
    /// Whether a link at the end of the path is followed.
    pub follow: bool,
    pub flags: u16,
}

impl Open {
    pub(crate) fn changes(self) -> bool {
        self.write || self.create || self.truncate
    }

    pub(crate) fn has(self, flag: u16) -> bool {
        self.flags & flag != 0
    }

    /// Those that mean the same on every system.
    pub(crate) fn options(self) -> OpenOptions {
        let mut options = OpenOptions::new();
        options
            .read(self.read || !self.changes())
            .write(self.changes())
            .create(self.create)
            .create_new(self.create && self.exclusive)
            .truncate(self.truncate)
            .follow(following(self.follow))
            .sync(self.has(flags::SYNC))
            .dsync(self.has(flags::DSYNC))
            .rsync(self.has(flags::RSYNC))
            // Whoever asks for a directory must not be left waiting on a pipe.
            .nonblock(self.has(flags::NONBLOCK) || self.directory);
        options
    }
}

pub(crate) fn following(follow: bool) -> FollowSymlinks {
    match follow {
        true => FollowSymlinks::Yes,
        false => FollowSymlinks::No,
    }
}

impl Files {
    pub fn open(&self, dir: Fd, path: &str, how: Open) -> Result<Fd> {
        let when = |condition, rights: Rights| if condition { rights } else { 0 };
        let needed = rights::PATH_OPEN
            | when(how.create, rights::PATH_CREATE_FILE)
            | when(how.truncate, rights::PATH_FILESTAT_SET_SIZE);
        let parent = self.with_rights(dir, needed)?;
        if how.has(!flags::ALL) || (how.directory && (how.create || how.truncate)) {
            return Err(Errno::INVAL);
        }
        // A full table must not leave a file created or emptied.
        let has_room = self.lowest_free(&lock(&self.table), 0);
        let allowed = |ty| {
            let withheld = when(!how.read, rights::FD_READ) | when(!how.write, rights::WRITING);
            parent.inheriting & !when(ty != filetype::DIRECTORY, withheld)
        };
        if let Some(directory) = parent.as_memory() {
            let handle = has_room.and_then(|_| directory.open(path, how))?;
            let allowed = allowed(handle.filetype());
            return self.insert(Descriptor::in_memory(handle, how.flags, allowed), 0);
        }
        let node = parent.as_node()?;
        if how.changes() {
            node.for_change()?;
        }
        has_room?;
        let file = os::open(&node.file, os::path(path)?, how)?;
        let ty = os::stat(&file)?.filetype;
        if how.directory && ty != filetype::DIRECTORY {
            return Err(Errno::NOTDIR);
        }
        self.insert(
            Descriptor::node(file, ty, node.writable, how.flags, allowed(ty)),
            0,
        )
    }

    /// Gives `work` a directory that the guest may change in the way that `right` names.
    pub(super) fn change(
        &self,
        dir: Fd,
        right: Rights,
        work: impl FnOnce(&File) -> Result,
    ) -> Result {
        work(self.with_rights(dir, right)?.as_node()?.for_change()?)
    }

    /// The same for a directory that may be in memory.
    pub(super) fn change_either(
        &self,
        dir: Fd,
        right: Rights,
        in_memory: impl FnOnce(&Handle) -> Result,
        on_host: impl FnOnce(&File) -> Result,
    ) -> Result {
        match self.with_rights(dir, right)?.as_memory() {
            Some(handle) => in_memory(handle),
            None => self.change(dir, right, on_host),
        }
    }

    pub fn create_directory(&self, dir: Fd, path: &str) -> Result {
        let in_memory = |dir: &Handle| dir.create_directory(path);
        self.change_either(dir, rights::PATH_CREATE_DIRECTORY, in_memory, |dir| {
            Ok(cap::create_dir(dir, os::path(path)?, &DirOptions::new())?)
        })
    }

    pub fn remove_directory(&self, dir: Fd, path: &str) -> Result {
        // cap-std would take `name/` for `name/.`, which cannot be removed.
        let path = Some(path.trim_end_matches('/'))
            .filter(|it| !it.is_empty())
            .unwrap_or(path);
        let in_memory = |dir: &Handle| dir.remove(path, true);
        self.change_either(dir, rights::PATH_REMOVE_DIRECTORY, in_memory, |dir| {
            Ok(cap::remove_dir(dir, os::path(path)?)?)
        })
    }

    pub fn remove_file(&self, dir: Fd, path: &str) -> Result {
        let in_memory = |dir: &Handle| dir.remove(path, false);
        self.change_either(dir, rights::PATH_UNLINK_FILE, in_memory, |dir| {
            let path = os::path(path)?;
            os::remove_file(dir, path).map_err(|errno| {
                // Only Linux says so by itself.
                let stat = || cap::stat(dir, path, FollowSymlinks::No);
                match errno {
                    Errno::PERM | Errno::ACCES if stat().is_ok_and(|it| it.is_dir()) => {
                        Errno::ISDIR
                    }
                    other => other,
                }
            })
        })
    }

    pub fn rename(&self, old_dir: Fd, old_path: &str, new_dir: Fd, new_path: &str) -> Result {
        let old = self.with_rights(old_dir, rights::PATH_RENAME_SOURCE)?;
        let new = self.with_rights(new_dir, rights::PATH_RENAME_TARGET)?;
        match (old.as_memory(), new.as_memory()) {
            (Some(old), Some(new)) => return old.rename(old_path, new, new_path),
            (None, None) => {}
            _ => return Err(Errno::XDEV),
        }
        // cap-std hands a final slash on to the system, and some systems follow a link there.
        let name = old_path.trim_end_matches('/');
        let wants_directory = old_path.ends_with('/') || new_path.ends_with('/');
        self.change(old_dir, rights::PATH_RENAME_SOURCE, |old_dir| {
            self.change(new_dir, rights::PATH_RENAME_TARGET, |new_dir| {
                let old_path = os::path(if name.is_empty() { old_path } else { name })?;
                if wants_directory && !cap::stat(old_dir, old_path, FollowSymlinks::No)?.is_dir() {
                    return Err(Errno::NOTDIR);
                }
                os::rename(old_dir, old_path, new_dir, os::path(new_path)?)
            })
        })
    }

    /// The source must be writable too, or the new name would be a way to change it.
    pub fn link(&self, old_dir: Fd, old_path: &str, new_dir: Fd, new_path: &str) -> Result {
        let (old_path, new_path) = (os::path(old_path)?, os::path(new_path)?);
        self.change(old_dir, rights::PATH_LINK_SOURCE, |old_dir| {
            self.change(new_dir, rights::PATH_LINK_TARGET, |new_dir| {
                os::link(old_dir, old_path, new_dir, new_path)
            })
        })
    }

    pub fn symlink(&self, target: &str, dir: Fd, path: &str) -> Result {
        self.change(dir, rights::PATH_SYMLINK, |dir| {
            os::symlink(os::path(target)?, dir, os::path(path)?)
        })
    }

    pub fn read_link(&self, dir: Fd, path: &str) -> Result<Vec<u8>> {
        let dir = self.with_rights(dir, rights::PATH_READLINK)?;
        if let Some(handle) = dir.as_memory() {
            return handle.stat(Some(path)).and(Err(Errno::INVAL));
        }
        let target = cap::read_link(&dir.as_node()?.file, os::path(path)?)?;
        Ok(os::for_guest(target))
    }
}
