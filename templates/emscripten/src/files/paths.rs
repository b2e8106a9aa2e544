//! Calls that take a path, and the working directory.

use wasi::raw::{Errno, filetype};

use super::places::{AT_FDCWD, PATH_MAX, above};
use super::{Fd, Outcome, Syscall, done};

const AT_REMOVEDIR: i32 = 0x200;

/// An absolute path with each `..` applied, as a shell's `cd` applies them after a link.
fn collapse(absolute: &str) -> String {
    let mut collapsed = String::new();
    for part in absolute.split('/').filter(|part| !part.is_empty()) {
        match part {
            ".." => collapsed.truncate(above(&collapsed).len()),
            _ => collapsed.extend(["/", part]),
        }
    }
    collapsed
}

impl Syscall<'_> {
    pub fn chdir(&mut self, path: i32) -> Outcome {
        self.enter(AT_FDCWD, &self.path(path)?)
    }

    pub fn fchdir(&mut self, fd: i32) -> Outcome {
        self.files.status(fd as Fd)?;
        self.enter(fd, ".")
    }

    fn enter(&mut self, directory: i32, path: &str) -> Outcome {
        let start = self.start(directory, path).ok_or(Errno::NOTDIR)?;
        let target = collapse(&self.walk(start, path)?);
        if target.len() >= PATH_MAX {
            return Err(Errno::NAMETOOLONG.into());
        }
        if self.inspect(&self.place(&target)?, true)?.filetype != filetype::DIRECTORY {
            return Err(Errno::NOTDIR.into());
        }
        self.known.working = target;
        Ok(0)
    }

    /// Returns the length with the final zero.
    pub fn getcwd(&mut self, buffer: i32, size: i32) -> Outcome {
        let text = format!("/{}\0", self.known.working.trim_start_matches('/'));
        match size as u32 as usize {
            0 => return Err(Errno::INVAL.into()),
            size if size < text.len() => return Err(Errno::RANGE.into()),
            _ => self.memory.write(buffer, text.as_bytes())?,
        }
        Ok(text.len() as i32)
    }

    pub fn mkdirat(&mut self, directory: i32, path: i32, _mode: i32) -> Outcome {
        let place = self.locate(directory, path)?;
        let (directory, path) = place.to_create()?;
        match self.files.create_directory(directory, path) {
            // `mkdir -p` gets past a read-only directory only if it hears that it exists.
            Err(Errno::ROFS) if self.inspect(&place, false).is_ok() => Err(Errno::EXIST.into()),
            result => done(result),
        }
    }

    pub fn rmdir(&mut self, path: i32) -> Outcome {
        self.unlinkat(AT_FDCWD, path, AT_REMOVEDIR)
    }

    pub fn unlinkat(&mut self, directory: i32, path: i32, flags: i32) -> Outcome {
        let place = self.locate(directory, path)?;
        let (directory, path) = place.to_change()?;
        done(match flags {
            0 => self.files.remove_file(directory, path),
            AT_REMOVEDIR => self.files.remove_directory(directory, path),
            _ => Err(Errno::INVAL),
        })
    }

    pub fn renameat(
        &mut self,
        old_directory: i32,
        old: i32,
        new_directory: i32,
        new: i32,
    ) -> Outcome {
        let (old, new) = (
            self.locate(old_directory, old)?,
            self.locate(new_directory, new)?,
        );
        let (old, new) = (old.to_change()?, new.to_create()?);
        done(self.files.rename(old.0, old.1, new.0, new.1))
    }

    pub fn linkat(
        &mut self,
        old_directory: i32,
        old: i32,
        new_directory: i32,
        new: i32,
        flags: i32,
    ) -> Outcome {
        if flags != 0 {
            return Err(Errno::INVAL.into());
        }
        let (old, new) = (
            self.locate(old_directory, old)?,
            self.locate(new_directory, new)?,
        );
        let (old, new) = (old.to_change()?, new.to_create()?);
        done(self.files.link(old.0, old.1, new.0, new.1))
    }

    pub fn symlink(&mut self, target: i32, path: i32) -> Outcome {
        self.symlinkat(target, AT_FDCWD, path)
    }

    pub fn symlinkat(&mut self, target: i32, directory: i32, path: i32) -> Outcome {
        let place = self.locate(directory, path)?;
        let (directory, path) = place.to_create()?;
        done(self.files.symlink(&self.path(target)?, directory, path))
    }

    pub fn readlinkat(&mut self, directory: i32, path: i32, buffer: i32, size: i32) -> Outcome {
        if size <= 0 {
            return Err(Errno::INVAL.into());
        }
        let place = self.locate(directory, path)?;
        // `realpath` asks this of every part of a path, and goes on only after `EINVAL`.
        let (directory, path) = place.granted(Errno::INVAL, Errno::NOENT)?;
        let mut target = self.files.read_link(directory, path)?;
        target.truncate(size as usize);
        self.memory.write(buffer, &target)?;
        Ok(target.len() as i32)
    }
}
