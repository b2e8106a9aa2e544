//! Calls that read or change what is known about a file.
//!
//! WASI has neither owners nor permissions, so every file belongs to the guest, and changing
//! either succeeds without effect.

use wasi::raw::{Errno, Origin, Stat, Time, filetype};

use super::places::AT_FDCWD;
use super::{Fd, Outcome, Syscall, done, unsigned};
use crate::guest::{Libc, field};

const AT_SYMLINK_NOFOLLOW: i32 = 0x100;
const AT_EMPTY_PATH: i32 = 0x1000;
const W_OK: i32 = 2;
const X_OK: i32 = 1;
const UTIME_NOW: i32 = (1 << 30) - 1;
const UTIME_OMIT: i32 = (1 << 30) - 2;
const SECOND: u64 = 1_000_000_000;

/// The `d_type` for one of WASI's file types, which is also the top four bits of `st_mode`.
pub(super) fn linux_type(filetype: u8) -> u8 {
    match filetype {
        filetype::BLOCK_DEVICE => 6,
        filetype::CHARACTER_DEVICE => 2,
        filetype::DIRECTORY => 4,
        filetype::REGULAR_FILE => 8,
        filetype::SOCKET_STREAM => 12,
        filetype::SYMBOLIC_LINK => 10,
        // A named pipe is the one kind of file for which WASI has no type.
        _ => 1,
    }
}

/// A `struct stat`, in the words that it is made of.
fn encode(stat: &Stat, libc: Libc) -> Vec<u32> {
    let halves = |number: u64| [number as u32, (number >> 32) as u32];
    let permissions = if stat.filetype == filetype::DIRECTORY {
        0o755
    } else {
        0o644
    };
    let mode = (u32::from(linux_type(stat.filetype)) << 12) | permissions;
    let (device, links) = (stat.device as u32, stat.links as u32);
    let mut words = match libc {
        Libc::Current => vec![device, mode, links, 0, 0, 0],
        _ => vec![device, 0, stat.inode as u32, mode, links, 0, 0, 0, 0, 0],
    };
    words.extend(halves(stat.size));
    words.extend([4096, stat.size.div_ceil(512).min(i32::MAX as u64) as u32]);
    for time in [stat.accessed, stat.modified, stat.changed] {
        let ([low, high], nanoseconds) = (halves(time / SECOND), (time % SECOND) as u32);
        match libc {
            Libc::Time32 => words.extend([low, nanoseconds]),
            _ => words.extend([low, high, nanoseconds, 0]),
        }
    }
    words.extend(halves(stat.inode));
    words
}

impl Syscall<'_> {
    fn stat_at(&self, directory: i32, path: i32, flags: i32) -> Outcome<Stat> {
        if flags & AT_EMPTY_PATH != 0 && self.memory.load::<u8>(path)? == 0 {
            return match directory {
                AT_FDCWD => self.inspect(&self.find(directory, ".")?, true),
                fd => self.stat_of(fd as Fd),
            };
        }
        let place = self.locate(directory, path)?;
        self.inspect(&place, flags & AT_SYMLINK_NOFOLLOW == 0)
    }

    /// As in Emscripten, a standard stream is a character device, wherever it leads: it has no
    /// size and cannot seek. `isatty` does not go by this.
    fn stat_of(&self, fd: Fd) -> Outcome<Stat> {
        let mut stat = self.files.stat(fd)?;
        if self.files.status(fd)?.origin == Origin::StandardStream {
            (stat.filetype, stat.links) = (filetype::CHARACTER_DEVICE, 1);
        }
        Ok(stat)
    }

    pub fn newfstatat(&mut self, directory: i32, path: i32, buffer: i32, flags: i32) -> Outcome {
        let stat = self.stat_at(directory, path, flags)?;
        done(self.memory.write(buffer, &encode(&stat, self.libc)))
    }

    pub fn stat64(&mut self, path: i32, buffer: i32) -> Outcome {
        self.newfstatat(AT_FDCWD, path, buffer, 0)
    }

    pub fn lstat64(&mut self, path: i32, buffer: i32) -> Outcome {
        self.newfstatat(AT_FDCWD, path, buffer, AT_SYMLINK_NOFOLLOW)
    }

    pub fn fstat64(&mut self, fd: i32, buffer: i32) -> Outcome {
        let stat = self.stat_of(fd as Fd)?;
        done(self.memory.write(buffer, &encode(&stat, self.libc)))
    }

    pub fn faccessat(&mut self, directory: i32, path: i32, mode: i32, flags: i32) -> Outcome {
        if mode & !7 != 0 {
            return Err(Errno::INVAL.into());
        }
        let stat = self.stat_at(directory, path, flags & AT_SYMLINK_NOFOLLOW)?;
        if mode & X_OK != 0 && stat.filetype != filetype::DIRECTORY {
            return Err(Errno::ACCES.into());
        }
        match mode & W_OK {
            0 => Ok(0),
            _ => self.touch(directory, path, flags, [Time::Keep, Time::Keep]),
        }
    }

    pub fn utimensat(&mut self, directory: i32, path: i32, times: i32, flags: i32) -> Outcome {
        let times = [self.time(times, 0)?, self.time(times, 1)?];
        self.touch(directory, path, flags, times)
    }

    /// One of an array of `struct timespec`.
    fn time(&self, times: i32, index: u64) -> Outcome<Time> {
        let (seconds, nanoseconds): (i64, i32) = match self.libc {
            _ if times == 0 => return Ok(Time::Now),
            Libc::Time32 => {
                let [seconds, nanoseconds]: [i32; 2] = self.memory.load(field(times, index * 8))?;
                (seconds.into(), nanoseconds)
            }
            _ => {
                let [seconds, padded]: [i64; 2] = self.memory.load(field(times, index * 16))?;
                (seconds, padded as i32)
            }
        };
        Ok(match nanoseconds {
            UTIME_NOW => Time::Now,
            UTIME_OMIT => Time::Keep,
            0..1_000_000_000 => {
                let whole = unsigned(seconds)?.checked_mul(SECOND);
                let time = whole.and_then(|whole| whole.checked_add(nanoseconds as u64));
                Time::At(time.ok_or(Errno::OVERFLOW)?)
            }
            _ => return Err(Errno::INVAL.into()),
        })
    }

    /// Sets a file's times. Keeping both shows whether its directory may be changed at all.
    fn touch(
        &self,
        directory: i32,
        path: i32,
        flags: i32,
        [accessed, modified]: [Time; 2],
    ) -> Outcome {
        if path == 0 {
            return done(self.files.set_times(directory as Fd, accessed, modified));
        }
        let place = self.locate(directory, path)?;
        let (directory, path) = place.to_change()?;
        let follow = flags & AT_SYMLINK_NOFOLLOW == 0;
        done(
            self.files
                .set_times_at(directory, path, follow, accessed, modified),
        )
    }

    pub fn fchmodat2(&mut self, directory: i32, path: i32, _mode: i32, flags: i32) -> Outcome {
        self.faccessat(directory, path, W_OK, flags)
    }

    /// Releases before 3.1.57 pass the flags as a variadic argument, and only ever 0.
    pub fn fchmodat(&mut self, directory: i32, path: i32, mode: i32, _arguments: i32) -> Outcome {
        self.fchmodat2(directory, path, mode, 0)
    }

    pub fn chmod(&mut self, path: i32, mode: i32) -> Outcome {
        self.fchmodat2(AT_FDCWD, path, mode, 0)
    }

    pub fn fchmod(&mut self, fd: i32, _mode: i32) -> Outcome {
        self.touch(fd, 0, 0, [Time::Keep, Time::Keep])
    }

    pub fn fchown32(&mut self, fd: i32, _owner: i32, _group: i32) -> Outcome {
        self.fchmod(fd, 0)
    }

    pub fn fchownat(
        &mut self,
        directory: i32,
        path: i32,
        _owner: i32,
        _group: i32,
        flags: i32,
    ) -> Outcome {
        self.fchmodat2(directory, path, 0, flags)
    }

    pub fn umask(&mut self, _mask: i32) -> Outcome {
        Ok(0o022)
    }
}
