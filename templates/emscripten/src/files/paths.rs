//! Calls that take a path, and the working directory.

use runtime::Address;
use wasi::raw::Errno;

use super::{Fd, Outcome, Syscall, done, stat};

pub(super) const AT_FDCWD: i32 = -100;
const AT_REMOVEDIR: i32 = 0x200;

/// With the final zero.
const PATH_MAX: u64 = 4096;

/// `path` from the root, without the parts that lead nowhere. `..` below the root stays, because
/// only the file system knows where it leads.
fn absolute(working: &str, path: &str) -> String {
    let base = if path.starts_with('/') { "" } else { working };
    let parts = (base.split('/').chain(path.split('/')))
        .filter(|part| !matches!(*part, "" | "."))
        .skip_while(|part| *part == "..");
    let mut joined: String = parts.flat_map(|part| ["/", part]).collect();
    if joined.is_empty() || path.ends_with('/') || path.ends_with("/.") {
        joined.push('/');
    }
    joined
}

/// An absolute path with each `..` applied, as a shell's `cd` applies them.
fn collapse(absolute: &str) -> String {
    let mut collapsed = String::new();
    for part in absolute.split('/').filter(|part| !part.is_empty()) {
        match part {
            ".." => collapsed.truncate(collapsed.rfind('/').unwrap_or(0)),
            _ => collapsed.extend(["/", part]),
        }
    }
    collapsed
}

impl Syscall<'_> {
    pub(super) fn path(&self, address: i32) -> Outcome<String> {
        let mut bytes = Vec::new();
        for offset in 0..PATH_MAX {
            match self.memory.load(address.to_u64() + offset)? {
                0 if offset == 0 => return Err(Errno::NOENT.into()),
                0 => return Ok(String::from_utf8(bytes).map_err(|_| Errno::ILSEQ)?),
                byte => bytes.push(byte),
            }
        }
        Err(Errno::NAMETOOLONG.into())
    }

    /// A path as WASI takes it: relative to a directory that it cannot leave.
    pub(super) fn locate(&self, directory: i32, address: i32) -> Outcome<(Fd, String)> {
        let path = self.path(address)?;
        if directory != AT_FDCWD && !path.starts_with('/') {
            return Ok((directory as Fd, path));
        }
        Ok(self
            .files
            .resolve(&absolute(&self.directories.working, &path))?)
    }

    pub fn chdir(&mut self, path: i32) -> Outcome {
        let target = collapse(&absolute(&self.directories.working, &self.path(path)?));
        if target.len() as u64 >= PATH_MAX {
            return Err(Errno::NAMETOOLONG.into());
        }
        // The root is where a guest starts, so it may go back there without a grant.
        if !target.is_empty() {
            let (directory, path) = self.files.resolve(&target)?;
            if self.files.stat_at(directory, &path, true)?.filetype != stat::DIRECTORY {
                return Err(Errno::NOTDIR.into());
            }
        }
        self.directories.working = target;
        Ok(0)
    }

    /// Returns the length with the final zero.
    pub fn getcwd(&mut self, buffer: i32, size: i32) -> Outcome {
        let text = absolute("", &self.directories.working) + "\0";
        match size as u32 as usize {
            0 => return Err(Errno::INVAL.into()),
            size if size < text.len() => return Err(Errno::RANGE.into()),
            _ => self.memory.write(buffer, text.as_bytes())?,
        }
        Ok(text.len() as i32)
    }

    pub fn mkdirat(&mut self, directory: i32, path: i32, _mode: i32) -> Outcome {
        let (directory, path) = self.locate(directory, path)?;
        done(self.files.create_directory(directory, &path))
    }

    pub fn rmdir(&mut self, path: i32) -> Outcome {
        self.unlinkat(AT_FDCWD, path, AT_REMOVEDIR)
    }

    pub fn unlinkat(&mut self, directory: i32, path: i32, flags: i32) -> Outcome {
        let (directory, path) = self.locate(directory, path)?;
        done(match flags {
            0 => self.files.remove_file(directory, &path),
            AT_REMOVEDIR => self.files.remove_directory(directory, &path),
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
        done(self.files.rename(old.0, &old.1, new.0, &new.1))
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
        done(self.files.link(old.0, &old.1, new.0, &new.1))
    }

    pub fn symlink(&mut self, target: i32, path: i32) -> Outcome {
        self.symlinkat(target, AT_FDCWD, path)
    }

    pub fn symlinkat(&mut self, target: i32, directory: i32, path: i32) -> Outcome {
        let (directory, path) = self.locate(directory, path)?;
        done(self.files.symlink(&self.path(target)?, directory, &path))
    }

    pub fn readlinkat(&mut self, directory: i32, path: i32, buffer: i32, size: i32) -> Outcome {
        if size <= 0 {
            return Err(Errno::INVAL.into());
        }
        let (directory, path) = self.locate(directory, path)?;
        let mut target = self.files.read_link(directory, &path)?;
        target.truncate(size as usize);
        self.memory.write(buffer, &target)?;
        Ok(target.len() as i32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_start_at_the_working_directory() {
        assert_eq!(absolute("", "."), "/");
        assert_eq!(absolute("/a", "./b//c"), "/a/b/c");
        assert_eq!(absolute("/a", "/b/"), "/b/");
        assert_eq!(absolute("/a", "../b"), "/a/../b");
        assert_eq!(absolute("", "../../b"), "/b");
        assert_eq!(collapse("/a/b/../../../c/"), "/c");
    }
}
