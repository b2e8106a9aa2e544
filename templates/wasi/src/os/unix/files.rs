//! Files in granted directories.

use std::ffi::CStr;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use cap_primitives::fs::{self as cap, Metadata, MetadataExt, OpenOptionsExt};
use rustix::fs::{AtFlags, FallocateFlags, FileType, Mode, OFlags, Timespec, Timestamps};

use crate::errno::Errno;
use crate::files::{Entry, Open, Stat, Time, filetype, flags, following};

type Result<T = ()> = std::result::Result<T, Errno>;

/// A guest's path as the system is to see it.
pub fn path(guests: &str) -> Result<&Path> {
    Ok(Path::new(guests))
}

pub fn for_guest(path: PathBuf) -> Vec<u8> {
    path.into_os_string().into_encoded_bytes()
}

pub fn open_grant(path: &Path) -> io::Result<File> {
    let how = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
    Ok(rustix::fs::open(path, how, Mode::empty())?.into())
}

pub fn open(dir: &File, path: &Path, how: Open) -> Result<File> {
    // `OpenOptions::append` would also grant writing, and refuse to truncate.
    let mut custom = OFlags::NOCTTY;
    custom.set(OFlags::APPEND, how.has(flags::APPEND));
    Ok(cap::open(
        dir,
        path,
        how.options().custom_flags(custom.bits() as i32),
    )?)
}

/// Only appending and blocking change.
pub fn set_flags(file: &File, wanted: u16) -> Result {
    let mut host = rustix::fs::fcntl_getfl(file)?;
    host.set(OFlags::APPEND, wanted & flags::APPEND != 0);
    host.set(OFlags::NONBLOCK, wanted & flags::NONBLOCK != 0);
    Ok(rustix::fs::fcntl_setfl(file, host)?)
}

pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.read_at(buffer, offset)
}

pub fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<usize> {
    file.write_at(bytes, offset)
}

pub fn allocate(file: &File, offset: u64, len: u64) -> Result {
    // Where there is no `fallocate`, its stand-in would cut off whatever lies past the range.
    let len = match cfg!(target_vendor = "apple") {
        true => len.max(file.metadata()?.len().saturating_sub(offset)),
        false => len,
    };
    Ok(rustix::fs::fallocate(
        file,
        FallocateFlags::empty(),
        offset,
        len,
    )?)
}

pub fn remove_file(dir: &File, path: &Path) -> Result {
    Ok(cap::remove_file(dir, path)?)
}

pub fn rename(old_dir: &File, old_path: &Path, new_dir: &File, new_path: &Path) -> Result {
    Ok(cap::rename(old_dir, old_path, new_dir, new_path)?)
}

pub fn link(old_dir: &File, old_path: &Path, new_dir: &File, new_path: &Path) -> Result {
    Ok(cap::hard_link(old_dir, old_path, new_dir, new_path)?)
}

pub fn symlink(target: &Path, dir: &File, path: &Path) -> Result {
    Ok(cap::symlink(target, dir, path)?)
}

pub fn stat(file: &File) -> Result<Stat> {
    Ok(stat_of(&Metadata::from_file(file)?))
}

pub fn stat_at(dir: &File, path: &Path, follow: bool) -> Result<Stat> {
    Ok(stat_of(&cap::stat(dir, path, following(follow))?))
}

fn stat_of(metadata: &Metadata) -> Stat {
    let time = |seconds: i64, nanos: i64| {
        let nanos = i128::from(seconds) * 1_000_000_000 + i128::from(nanos);
        nanos.clamp(0, u64::MAX.into()) as u64
    };
    Stat {
        device: metadata.dev(),
        inode: metadata.ino(),
        filetype: filetype_of(FileType::from_raw_mode(metadata.mode() as _)),
        links: metadata.nlink(),
        size: metadata.len(),
        accessed: time(metadata.atime(), metadata.atime_nsec()),
        modified: time(metadata.mtime(), metadata.mtime_nsec()),
        changed: time(metadata.ctime(), metadata.ctime_nsec()),
    }
}

fn filetype_of(ty: FileType) -> u8 {
    match ty {
        FileType::BlockDevice => filetype::BLOCK_DEVICE,
        FileType::CharacterDevice => filetype::CHARACTER_DEVICE,
        FileType::Directory => filetype::DIRECTORY,
        FileType::RegularFile => filetype::REGULAR_FILE,
        FileType::Socket => filetype::SOCKET_STREAM,
        FileType::Symlink => filetype::SYMBOLIC_LINK,
        FileType::Fifo | FileType::Unknown => filetype::UNKNOWN,
    }
}

pub fn set_times(file: &File, accessed: Time, modified: Time) -> Result {
    let timespec = |time| {
        let (tv_sec, tv_nsec) = match time {
            Time::Keep => (0, rustix::fs::UTIME_OMIT),
            Time::Now => (0, rustix::fs::UTIME_NOW),
            Time::At(nanos) => ((nanos / 1_000_000_000) as _, (nanos % 1_000_000_000) as _),
        };
        Timespec { tv_sec, tv_nsec }
    };
    let times = Timestamps {
        last_access: timespec(accessed),
        last_modification: timespec(modified),
    };
    Ok(rustix::fs::futimens(file, &times)?)
}

/// Without `.` and `..`.
pub fn list(dir: &File) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for entry in rustix::fs::Dir::read_from(dir)? {
        let entry = entry?;
        let name = entry.file_name();
        if name != c"." && name != c".." {
            entries.push(Entry {
                name: name.to_bytes().to_owned(),
                inode: entry.ino(),
                filetype: filetype_of(match entry.file_type() {
                    FileType::Unknown => look_up_type(dir, name),
                    known => known,
                }),
            });
        }
    }
    Ok(entries)
}

/// Some file systems leave types out of their listings.
fn look_up_type(dir: &File, name: &CStr) -> FileType {
    let stat = rustix::fs::statat(dir, name, AtFlags::SYMLINK_NOFOLLOW);
    stat.map_or(FileType::Unknown, |it| {
        FileType::from_raw_mode(it.st_mode as _)
    })
}
