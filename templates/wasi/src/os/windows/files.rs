//! Files in granted directories, made to behave as on other systems where Windows allows that.

use std::fs::{File, FileTimes};
use std::io::{self, Seek, SeekFrom};
use std::os::windows::fs::FileExt;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use cap_fs_ext::{OpenOptionsFollowExt, OpenOptionsMaybeDirExt};
use cap_primitives::fs::{self as cap, DirOptions, FollowSymlinks, OpenOptions, OpenOptionsExt};

use super::api;
use crate::errno::Errno;
use crate::files::{Entry, Open, Stat, Time, filetype};
use crate::lock;

type Result<T = ()> = std::result::Result<T, Errno>;

/// Held by whatever can put a symbolic link at a path, so that [`link`] can rule one out.
static NAMING: Mutex<()> = Mutex::new(());

/// To list or change a directory, cap-std drops the `\\?\` from its final path. What is left must
/// lead to the same place, which `UNC\server\share` and `C:\name.` do not.
pub fn open_grant(path: &Path) -> io::Result<File> {
    let open = |path| cap::open_ambient_dir(path, cap_primitives::ambient_authority());
    let identity = |dir: &File| stat(dir).ok().map(|it| (it.device, it.inode));
    let (dir, exact) = (open(path)?, std::fs::canonicalize(path)?);
    let exact = exact.to_string_lossy();
    let plain = Path::new(exact.strip_prefix(r"\\?\").unwrap_or(&exact));
    if !plain.is_absolute() || !open(plain).is_ok_and(|it| identity(&it) == identity(&dir)) {
        let message = "it must be on a local drive, with no name that ends in a dot or a space";
        return Err(io::Error::new(io::ErrorKind::Unsupported, message));
    }
    Ok(dir)
}

fn is_directory(dir: &File, path: &Path, follow: bool) -> Result<bool> {
    stat_at(dir, path, follow).map(|it| it.filetype == filetype::DIRECTORY)
}

fn is_link(dir: &File, path: &Path) -> Result<bool> {
    stat_at(dir, path, false).map(|it| it.filetype == filetype::SYMBOLIC_LINK)
}

/// cap-std needs an open directory to stay where it is, so nobody can delete one. A file is first
/// tried without that, since guests do delete open files.
pub fn open(dir: &File, path: &Path, how: Open) -> Result<File> {
    // There is no such flag as `RSYNC`, and `DSYNC` covers all that a guest could notice of it.
    let mut options = Open {
        flags: how.flags & !crate::files::flags::RSYNC,
        ..how
    }
    .options();
    if !how.directory {
        match cap::open(dir, path, &options) {
            Ok(file) if !file.metadata()?.is_dir() => return Ok(file),
            Err(error) if is_directory(dir, path, how.follow) != Ok(true) => {
                return Err(error.into());
            }
            _ => {}
        }
    }
    match how {
        _ if how.create && how.exclusive => Err(Errno::EXIST),
        _ if how.changes() && is_directory(dir, path, how.follow)? => Err(Errno::ISDIR),
        _ => Ok(cap::open(dir, path, options.maybe_dir(true))?),
    }
}

/// Each write says for itself whether it appends, and a file never blocks.
pub fn set_flags(_: &File, _wanted: u16) -> Result {
    Ok(())
}

fn keeping_position<T>(mut file: &File, work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let position = file.stream_position()?;
    let outcome = work();
    file.seek(SeekFrom::Start(position)).and(outcome)
}

pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    keeping_position(file, || file.seek_read(buffer, offset))
}

pub fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<usize> {
    keeping_position(file, || file.seek_write(bytes, offset))
}

pub fn allocate(file: &File, offset: u64, len: u64) -> Result {
    match i64::try_from(offset + len) {
        _ if len == 0 => Err(Errno::INVAL),
        Ok(end) if end as u64 > file.metadata()?.len() => Ok(file.set_len(end as u64)?),
        Ok(_) => Ok(()),
        Err(_) => Err(Errno::FBIG),
    }
}

pub fn remove_file(dir: &File, path: &Path) -> Result {
    Ok(match cap::remove_file(dir, path) {
        // A link to a directory is itself a kind of directory.
        Err(_) if is_link(dir, path) == Ok(true) => cap::remove_dir(dir, path),
        other => other,
    }?)
}

/// Windows would put a directory in a file's place, and may not put one in an empty one's.
pub fn rename(old_dir: &File, old_path: &Path, new_dir: &File, new_path: &Path) -> Result {
    let _naming = lock(&NAMING);
    let rename = || cap::rename(old_dir, old_path, new_dir, new_path);
    let new_name = new_path.components().as_path();
    match (
        is_directory(old_dir, old_path, false)?,
        is_directory(new_dir, new_name, false),
    ) {
        (true, Ok(false)) => Err(Errno::NOTDIR),
        (false, Ok(true)) => Err(Errno::ISDIR),
        (true, Ok(true)) => Ok(rename().or_else(|_| {
            cap::remove_dir(new_dir, new_name)?;
            rename().inspect_err(|_| _ = cap::create_dir(new_dir, new_name, &DirOptions::new()))
        })?),
        (_, Ok(false) | Err(_)) => Ok(rename()?),
    }
}

/// Microsoft documents that `CreateHardLinkW` follows a symbolic link, wherever that leads.
pub fn link(old_dir: &File, old_path: &Path, new_dir: &File, new_path: &Path) -> Result {
    let _naming = lock(&NAMING);
    match is_link(old_dir, old_path)? {
        true => Err(Errno::PERM),
        false => Ok(cap::hard_link(old_dir, old_path, new_dir, new_path)?),
    }
}

/// A link says for good whether it leads to a directory, and needs backslashes.
pub fn symlink(target: &Path, dir: &File, path: &Path) -> Result {
    let _naming = lock(&NAMING);
    let beside = path.parent().unwrap_or(path).join(target);
    let link = match is_directory(dir, &beside, true) {
        Ok(true) => cap::symlink_dir,
        _ => cap::symlink_file,
    };
    let target = target.to_string_lossy().replace('/', "\\");
    Ok(link(Path::new(&target), dir, path)?)
}

pub fn stat(file: &File) -> Result<Stat> {
    const TICKS_BEFORE_1970: i64 = 116_444_736_000_000_000;
    let (metadata, (identity, times)) = (file.metadata()?, api::describe(file)?);
    let time =
        |ticks: i64| (ticks.saturating_sub(TICKS_BEFORE_1970).max(0) as u64).saturating_mul(100);
    Ok(Stat {
        device: identity.volume.into(),
        inode: u64::from(identity.index_high) << 32 | u64::from(identity.index_low),
        filetype: filetype_of(metadata.is_symlink(), metadata.is_dir()),
        links: identity.links.into(),
        size: metadata.len(),
        accessed: time(times.accessed),
        modified: time(times.modified),
        changed: time(times.changed),
    })
}

fn filetype_of(is_link: bool, is_directory: bool) -> u8 {
    match (is_link, is_directory) {
        (true, _) => filetype::SYMBOLIC_LINK,
        (_, true) => filetype::DIRECTORY,
        _ => filetype::REGULAR_FILE,
    }
}

/// Only an open file has an inode, so it is opened without any access.
pub fn stat_at(dir: &File, path: &Path, follow: bool) -> Result<Stat> {
    let mut options = OpenOptions::new();
    options
        .access_mode(0)
        .custom_flags(api::FILE_FLAG_BACKUP_SEMANTICS);
    if !follow {
        let link_itself = api::FILE_FLAG_BACKUP_SEMANTICS | api::FILE_FLAG_OPEN_REPARSE_POINT;
        options.follow(FollowSymlinks::No).custom_flags(link_itself);
    }
    stat(&cap::open(dir, path, &options)?)
}

pub fn set_times(file: &File, accessed: Time, modified: Time) -> Result {
    if file.metadata()?.is_dir() {
        return Ok(cap::set_times(
            file,
            Path::new("."),
            accessed.for_path(),
            modified.for_path(),
        )?);
    }
    let set = |times, time, set: fn(FileTimes, SystemTime) -> FileTimes| match time {
        Time::Keep => times,
        Time::Now => set(times, SystemTime::now()),
        Time::At(nanos) => set(times, UNIX_EPOCH + Duration::from_nanos(nanos)),
    };
    let times = set(FileTimes::new(), accessed, FileTimes::set_accessed);
    let times = set(times, modified, FileTimes::set_modified);
    Ok(api::reopen_for_attributes(file)?.set_times(times)?)
}

/// Without `.` and `..`. An entry that cannot be opened has the inode 0.
pub fn list(dir: &File) -> Result<Vec<Entry>> {
    let describe = |entry: io::Result<cap::DirEntry>| {
        let entry = entry?;
        let (name, ty) = (
            entry.file_name().to_string_lossy().into_owned(),
            entry.file_type()?,
        );
        let stat = super::path(&name).and_then(|path| stat_at(dir, path, false));
        Ok(Entry {
            inode: stat.map_or(0, |it| it.inode),
            filetype: filetype_of(ty.is_symlink(), ty.is_dir()),
            name: name.into(),
        })
    };
    cap::read_base_dir(dir)?.map(describe).collect()
}
