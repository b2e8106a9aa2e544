//! Operations on paths. Every path of the host's goes to cap-std with the directory that it must stay under,
//! and every change goes through [`Files::change`] or is checked in [`Files::open`].

use std::fs::File;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use cap_fs_ext::{OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_primitives::fs::{self as cap, DirOptions, FollowSymlinks, OpenOptions, OpenOptionsExt};
use rustix::fs::OFlags;

use super::memory::Handle;
use super::rights::{self, Rights};
use super::{Descriptor, Fd, Files, Result, Stat, filetype, flags};
use crate::errno::Errno;
use crate::lock;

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
    pub(super) fn changes(self) -> bool {
        self.write || self.create || self.truncate
    }

    fn has(self, flag: u16) -> bool {
        self.flags & flag != 0
    }

    fn options(self) -> OpenOptions {
        // `OpenOptions::append` would also grant writing, and refuse to truncate.
        let mut custom = OFlags::NOCTTY;
        custom.set(OFlags::APPEND, self.has(flags::APPEND));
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
            .nonblock(self.has(flags::NONBLOCK) || self.directory)
            .custom_flags(custom.bits() as i32);
        options
    }
}

pub(super) fn following(follow: bool) -> FollowSymlinks {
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
        let file = cap::open(&node.file, Path::new(path), &how.options())?;
        let ty = Stat::of_file(&file)?.filetype;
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
            Ok(cap::create_dir(dir, Path::new(path), &DirOptions::new())?)
        })
    }

    pub fn remove_directory(&self, dir: Fd, path: &str) -> Result {
        // cap-std would take `name/` for `name/.`, which cannot be removed.
        let path = Some(path.trim_end_matches('/'))
            .filter(|it| !it.is_empty())
            .unwrap_or(path);
        let in_memory = |dir: &Handle| dir.remove(path, true);
        self.change_either(dir, rights::PATH_REMOVE_DIRECTORY, in_memory, |dir| {
            Ok(cap::remove_dir(dir, Path::new(path))?)
        })
    }

    pub fn remove_file(&self, dir: Fd, path: &str) -> Result {
        let in_memory = |dir: &Handle| dir.remove(path, false);
        self.change_either(dir, rights::PATH_UNLINK_FILE, in_memory, |dir| {
            Ok(cap::remove_file(dir, Path::new(path))?)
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
                let old_path = Path::new(if name.is_empty() { old_path } else { name });
                if wants_directory && !cap::stat(old_dir, old_path, FollowSymlinks::No)?.is_dir() {
                    return Err(Errno::NOTDIR);
                }
                Ok(cap::rename(
                    old_dir,
                    old_path,
                    new_dir,
                    Path::new(new_path),
                )?)
            })
        })
    }

    /// The source must be writable too, or the new name would be a way to change it.
    pub fn link(&self, old_dir: Fd, old_path: &str, new_dir: Fd, new_path: &str) -> Result {
        let (old_path, new_path) = (Path::new(old_path), Path::new(new_path));
        self.change(old_dir, rights::PATH_LINK_SOURCE, |old_dir| {
            self.change(new_dir, rights::PATH_LINK_TARGET, |new_dir| {
                Ok(cap::hard_link(old_dir, old_path, new_dir, new_path)?)
            })
        })
    }

    pub fn symlink(&self, target: &str, dir: Fd, path: &str) -> Result {
        self.change(dir, rights::PATH_SYMLINK, |dir| {
            Ok(cap::symlink(Path::new(target), dir, Path::new(path))?)
        })
    }

    pub fn read_link(&self, dir: Fd, path: &str) -> Result<Vec<u8>> {
        let dir = self.with_rights(dir, rights::PATH_READLINK)?;
        if let Some(handle) = dir.as_memory() {
            return handle.stat(Some(path)).and(Err(Errno::INVAL));
        }
        let target = cap::read_link(&dir.as_node()?.file, Path::new(path))?;
        Ok(target.into_os_string().into_vec())
    }
}
