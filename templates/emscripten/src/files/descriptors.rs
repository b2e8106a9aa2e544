//! Calls that make a descriptor or change one.

use wasi::raw::{Errno, Open, filetype};

use super::places::{AT_FDCWD, PATH_MAX, Place};
use super::{Fd, OpenDirectory, Outcome, Syscall, done, unsigned};

const O_ACCMODE: i32 = 3;
const O_RDONLY: i32 = 0;
const O_WRONLY: i32 = 1;
const O_RDWR: i32 = 2;
const O_CREAT: i32 = 0o100;
const O_EXCL: i32 = 0o200;
const O_TRUNC: i32 = 0o1000;
const O_APPEND: i32 = 0o2000;
const O_NONBLOCK: i32 = 0o4000;
const O_DSYNC: i32 = 0o10000;
const O_DIRECTORY: i32 = 0o200000;
const O_NOFOLLOW: i32 = 0o400000;
const O_CLOEXEC: i32 = 0o2000000;
/// The bit that `O_SYNC` adds to `O_DSYNC`.
const O_SYNC: i32 = 0o4000000;

/// Linux's status flags and WASI's.
const STATUS_FLAGS: [(i32, u16); 4] = [(O_APPEND, 1), (O_DSYNC, 2), (O_NONBLOCK, 4), (O_SYNC, 16)];

const F_DUPFD: i32 = 0;
const F_GETFD: i32 = 1;
const F_SETFD: i32 = 2;
const F_GETFL: i32 = 3;
const F_SETFL: i32 = 4;
const F_DUPFD_CLOEXEC: i32 = 1030;
// Releases of the C library use either number of each pair.
const F_GETLK: [i32; 2] = [5, 12];
const F_SETLK: [i32; 2] = [6, 13];
const F_SETLKW: [i32; 2] = [7, 14];
const F_UNLCK: i16 = 2;

const TIOCGWINSZ: i32 = 0x5413;

fn wasi_flags(flags: i32) -> u16 {
    let set = STATUS_FLAGS.iter().filter(|(linux, _)| flags & linux != 0);
    set.map(|(_, wasi)| wasi).sum()
}

impl Syscall<'_> {
    pub fn openat(&mut self, directory: i32, path: i32, flags: i32, _mode: i32) -> Outcome {
        let path = self.path(path)?;
        let has = |flag| flags & flag != 0;
        let open = Open {
            read: flags & O_ACCMODE != O_WRONLY,
            write: flags & O_ACCMODE != O_RDONLY,
            create: has(O_CREAT),
            exclusive: has(O_EXCL),
            truncate: has(O_TRUNC),
            directory: has(O_DIRECTORY),
            follow: !has(O_NOFOLLOW),
            flags: wasi_flags(flags),
        };
        let fd = match self.find(directory, &path)? {
            Place::Granted(directory, path) => self.files.open(directory, &path, open),
            Place::Parent(_) if open.create && open.exclusive => Err(Errno::EXIST),
            Place::Parent(_) if open.write || open.create || open.truncate => Err(Errno::ISDIR),
            Place::Parent(parent) => self.files.open_parent(parent),
            Place::Vacant if open.create => Err(Errno::ROFS),
            Place::Vacant => Err(Errno::NOENT),
        }?;
        let is_directory = self.files.status(fd)?.filetype == filetype::DIRECTORY;
        let start = self.start(directory, &path).filter(|_| is_directory);
        let path = start.and_then(|start| self.walk(start, &path).ok());
        let path = path.filter(|path| path.len() < PATH_MAX);
        // This replaces what was known of an earlier descriptor with the same number.
        (self.known.directories).insert(fd, OpenDirectory { path, cursor: 0 });
        Ok(fd as i32)
    }

    fn duplicated(&mut self, original: Fd, copy: Fd) -> Outcome {
        let known = self.known.directories.get(&original).cloned();
        (self.known.directories).insert(copy, known.unwrap_or_default());
        Ok(copy as i32)
    }

    pub fn dup(&mut self, fd: i32) -> Outcome {
        self.duplicated(fd as Fd, self.files.duplicate(fd as Fd, 0)?)
    }

    pub fn dup3(&mut self, fd: i32, to: i32, flags: i32) -> Outcome {
        if fd == to || flags & !O_CLOEXEC != 0 {
            return Err(Errno::INVAL.into());
        }
        self.files.duplicate_to(fd as Fd, to as Fd)?;
        self.duplicated(fd as Fd, to as Fd)
    }

    /// `arguments` points to the variadic ones.
    pub fn fcntl64(&mut self, fd: i32, command: i32, arguments: i32) -> Outcome {
        let (fd, status) = (fd as Fd, self.files.status(fd as Fd)?);
        let argument = || self.memory.load::<i32>(arguments);
        match command {
            F_DUPFD | F_DUPFD_CLOEXEC => {
                let at_least = unsigned(argument()?.into())? as Fd;
                self.duplicated(fd, self.files.duplicate(fd, at_least)?)
            }
            // Their one flag is about `exec`, which a guest cannot do.
            F_GETFD | F_SETFD => Ok(0),
            F_GETFL => {
                let access = match (status.readable, status.writable) {
                    (true, true) => O_RDWR,
                    (false, true) => O_WRONLY,
                    (_, false) => O_RDONLY,
                };
                let set = STATUS_FLAGS
                    .iter()
                    .filter(|(_, wasi)| status.flags & wasi != 0);
                Ok(set.fold(access, |flags, (linux, _)| flags | linux))
            }
            F_SETFL => {
                let changeable = wasi_flags(O_APPEND | O_NONBLOCK);
                let flags = (status.flags & !changeable) | (wasi_flags(argument()?) & changeable);
                done(self.files.set_flags(fd, flags))
            }
            // As in Emscripten, a guest takes itself for a file's only user, so no lock is held.
            _ if F_GETLK.contains(&command) => done(self.memory.store(argument()?, F_UNLCK)),
            _ if F_SETLK.contains(&command) || F_SETLKW.contains(&command) => Ok(0),
            _ => Err(Errno::INVAL.into()),
        }
    }

    /// The C library asks for the window's size to learn whether to buffer by lines.
    pub fn ioctl(&mut self, fd: i32, request: i32, arguments: i32) -> Outcome {
        self.files.status(fd as Fd)?;
        if request != TIOCGWINSZ || !self.files.is_terminal(fd as Fd) {
            return Err(Errno::NOTTY.into());
        }
        let size: i32 = self.memory.load(arguments)?;
        done(self.memory.store(size, [24u16, 80, 0, 0]))
    }

    pub fn ftruncate64(&mut self, fd: i32, length: i64) -> Outcome {
        done(self.files.set_size(fd as Fd, unsigned(length)?))
    }

    pub fn truncate64(&mut self, path: i32, length: i64) -> Outcome {
        let fd = self.openat(AT_FDCWD, path, O_WRONLY, 0)?;
        let outcome = self.ftruncate64(fd, length);
        self.files.close(fd as Fd)?;
        outcome
    }

    pub fn fallocate(&mut self, fd: i32, mode: i32, offset: i64, length: i64) -> Outcome {
        if mode != 0 {
            return Err(Errno::NOTSUP.into());
        }
        done(
            self.files
                .allocate(fd as Fd, unsigned(offset)?, unsigned(length)?),
        )
    }

    /// Advice may be ignored.
    pub fn fadvise64(&mut self, fd: i32, _offset: i64, _length: i64, _advice: i32) -> Outcome {
        done(self.files.status(fd as Fd).map(drop))
    }

    pub fn fdatasync(&mut self, fd: i32) -> Outcome {
        done(self.files.sync(fd as Fd))
    }
}
