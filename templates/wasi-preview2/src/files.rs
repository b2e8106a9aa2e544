//! Files and directories. They lie in preview 1's table, which keeps a guest inside its grants.

use std::sync::Arc;
use std::time::Duration;

use component_abi::raw::HostObject;
use runtime::Trap;
use wasi::Wasi;
use wasi::raw::{Entry, Errno, Fd, Files, Open, Stat, Time, filetype, flags};

use crate::failure::{Cause, Outcome};
use crate::input::Source;
use crate::output::Sink;
use crate::types::{
    Advice, Borrow, Datetime, Descriptor, DescriptorFlags, DescriptorStat, DescriptorType,
    DirectoryEntry, DirectoryEntryStream, File, FileError, InputStream, IoError, MetadataHashValue,
    NewTimestamp, OpenFlags, OutputStream, PathFlags,
};
use crate::{CHUNK, Call};

type Filed<T = ()> = Outcome<T, FileError>;

/// It stays open while a stream uses it.
pub struct OpenFile {
    pub wasi: Wasi,
    pub fd: Fd,
    flags: DescriptorFlags,
    /// A grant stays in the table, for the next guest that asks.
    is_grant: bool,
}

impl OpenFile {
    pub fn files(&self) -> &Files {
        wasi::raw::files(&self.wasi)
    }

    fn into_descriptor(self) -> Descriptor {
        Descriptor(HostObject::new(Arc::new(self)))
    }
}

impl Drop for OpenFile {
    fn drop(&mut self) {
        if !self.is_grant {
            _ = self.files().close(self.fd);
        }
    }
}

fn opened(this: &File) -> Result<Arc<OpenFile>, Trap> {
    Ok(this.0.get::<Arc<OpenFile>>()?.clone())
}

fn on<T>(this: &File, work: impl FnOnce(&Files, Fd) -> Result<T, Errno>) -> Filed<T> {
    let file = opened(this)?;
    Ok(work(file.files(), file.fd)?)
}

fn on_both(
    this: &File,
    other: &File,
    work: impl FnOnce(&Files, Fd, Fd) -> Result<(), Errno>,
) -> Filed {
    let other = opened(other)?;
    // A host may have brought it from a guest with other grants, where its number means another.
    on(this, |files, fd| match std::ptr::eq(files, other.files()) {
        true => work(files, fd, other.fd),
        false => Err(Errno::XDEV),
    })
}

/// A file that was opened for this.
fn for_stream(this: &File, access: DescriptorFlags) -> Filed<Arc<OpenFile>> {
    let file = opened(this)?;
    match file.files().status(file.fd)?.filetype {
        filetype::DIRECTORY => Err(FileError::IsDirectory.into()),
        _ if file.flags.contains(access) => Ok(file),
        _ => Err(FileError::BadDescriptor.into()),
    }
}

fn follows(how: PathFlags) -> bool {
    how.contains(PathFlags::SYMLINK_FOLLOW)
}

fn type_of(filetype: u8) -> DescriptorType {
    match filetype {
        filetype::BLOCK_DEVICE => DescriptorType::BlockDevice,
        filetype::CHARACTER_DEVICE => DescriptorType::CharacterDevice,
        filetype::DIRECTORY => DescriptorType::Directory,
        filetype::REGULAR_FILE => DescriptorType::RegularFile,
        filetype::SOCKET_STREAM => DescriptorType::Socket,
        filetype::SYMBOLIC_LINK => DescriptorType::SymbolicLink,
        _ => DescriptorType::Unknown,
    }
}

fn described(stat: Stat) -> DescriptorStat {
    let time = |nanos| Some(Datetime::from(Duration::from_nanos(nanos)));
    DescriptorStat {
        type_: type_of(stat.filetype),
        link_count: stat.links,
        size: stat.size,
        data_access_timestamp: time(stat.accessed),
        data_modification_timestamp: time(stat.modified),
        status_change_timestamp: time(stat.changed),
    }
}

/// Guests take its lower half for the inode.
fn identity(stat: Stat) -> MetadataHashValue {
    MetadataHashValue {
        lower: stat.inode,
        upper: stat.device,
    }
}

fn time(new: NewTimestamp) -> Result<Time, Errno> {
    match new {
        NewTimestamp::NoChange => Ok(Time::Keep),
        NewTimestamp::Now => Ok(Time::Now),
        NewTimestamp::Timestamp(it) => {
            let nanos = u128::from(it.seconds) * 1_000_000_000 + u128::from(it.nanoseconds);
            nanos.try_into().map(Time::At).or(Err(Errno::OVERFLOW))
        }
    }
}

pub fn directories(call: Call) -> Result<Vec<(Descriptor, String)>, Trap> {
    let grants = wasi::raw::files(call.wasi).granted().into_iter();
    let describe = |(fd, name, writable)| {
        let mut flags = DescriptorFlags::READ;
        if writable {
            flags |= DescriptorFlags::MUTATE_DIRECTORY;
        }
        let directory = OpenFile {
            wasi: call.wasi.clone(),
            fd,
            flags,
            is_grant: true,
        };
        (directory.into_descriptor(), name)
    };
    Ok(grants.map(describe).collect())
}

pub fn error_code(_: Call, error: Borrow<IoError>) -> Result<Option<FileError>, Trap> {
    Ok(match *error.0.get::<Cause>()? {
        Cause::File(errno) => Some(errno.into()),
        Cause::Other(_) => None,
    })
}

pub fn open_at(
    _: Call,
    this: File,
    how: PathFlags,
    path: String,
    open: OpenFlags,
    mut wanted: DescriptorFlags,
) -> Filed<Descriptor> {
    let (parent, mutates) = (opened(&this)?, DescriptorFlags::MUTATE_DIRECTORY);
    if wanted.contains(mutates) && !parent.flags.contains(mutates) {
        return Err(FileError::ReadOnly.into());
    }
    let syncs = [
        (DescriptorFlags::FILE_INTEGRITY_SYNC, flags::SYNC),
        (DescriptorFlags::DATA_INTEGRITY_SYNC, flags::DSYNC),
        (DescriptorFlags::REQUESTED_WRITE_SYNC, flags::RSYNC),
    ];
    let how = Open {
        read: wanted.contains(DescriptorFlags::READ),
        write: wanted.contains(DescriptorFlags::WRITE),
        create: open.contains(OpenFlags::CREATE),
        exclusive: open.contains(OpenFlags::EXCLUSIVE),
        truncate: open.contains(OpenFlags::TRUNCATE),
        directory: open.contains(OpenFlags::DIRECTORY),
        follow: follows(how),
        flags: syncs
            .iter()
            .filter(|it| wanted.contains(it.0))
            .map(|it| it.1)
            .sum(),
    };
    let fd = parent.files().open(parent.fd, &path, how)?;
    // Guests do not ask to change a directory that they open, and expect its grant to decide.
    if (parent.files().status(fd)).is_ok_and(|it| it.filetype == filetype::DIRECTORY) {
        wanted |= parent.flags & mutates;
    }
    let file = OpenFile {
        wasi: parent.wasi.clone(),
        fd,
        flags: wanted,
        is_grant: false,
    };
    Ok(file.into_descriptor())
}

pub fn read_via_stream(_: Call, this: File, offset: u64) -> Filed<InputStream> {
    Ok(Source::File(for_stream(&this, DescriptorFlags::READ)?, offset).into())
}

pub fn write_via_stream(_: Call, this: File, offset: u64) -> Filed<OutputStream> {
    Ok(Sink::File(for_stream(&this, DescriptorFlags::WRITE)?, offset).into())
}

pub fn append_via_stream(_: Call, this: File) -> Filed<OutputStream> {
    Ok(Sink::EndOfFile(for_stream(&this, DescriptorFlags::WRITE)?).into())
}

pub fn advise(_: Call, this: File, _: u64, _: u64, _: Advice) -> Filed {
    on(&this, Files::advise)
}

pub fn sync_data(_: Call, this: File) -> Filed {
    on(&this, Files::sync_data)
}

pub fn sync(_: Call, this: File) -> Filed {
    on(&this, Files::sync)
}

pub fn get_flags(_: Call, this: File) -> Filed<DescriptorFlags> {
    Ok(opened(&this)?.flags)
}

pub fn get_type(_: Call, this: File) -> Filed<DescriptorType> {
    Ok(type_of(on(&this, Files::status)?.filetype))
}

pub fn set_size(_: Call, this: File, size: u64) -> Filed {
    on(&this, |files, fd| files.set_size(fd, size))
}

pub fn set_times(_: Call, this: File, accessed: NewTimestamp, modified: NewTimestamp) -> Filed {
    on(&this, |files, fd| {
        files.set_times(fd, time(accessed)?, time(modified)?)
    })
}

pub fn set_times_at(
    _: Call,
    this: File,
    how: PathFlags,
    path: String,
    accessed: NewTimestamp,
    modified: NewTimestamp,
) -> Filed {
    on(&this, |files, fd| {
        files.set_times_at(fd, &path, follows(how), time(accessed)?, time(modified)?)
    })
}

pub fn read(_: Call, this: File, most: u64, offset: u64) -> Filed<(Vec<u8>, bool)> {
    let mut bytes = vec![0; most.min(CHUNK) as usize];
    let count = on(&this, |files, fd| files.read_at(fd, &mut bytes, offset))?;
    bytes.truncate(count);
    Ok((bytes, count == 0 && most > 0))
}

pub fn write(_: Call, this: File, bytes: Vec<u8>, offset: u64) -> Filed<u64> {
    Ok(on(&this, |files, fd| files.write_at(fd, &bytes, offset))? as u64)
}

/// A snapshot of a directory. It takes a descriptor, which bounds how many a guest can hold.
struct Listing {
    entries: Arc<[Entry]>,
    next: usize,
    _held: OpenFile,
}

pub fn read_directory(_: Call, this: File) -> Filed<DirectoryEntryStream> {
    let directory = opened(&this)?;
    let held = OpenFile {
        wasi: directory.wasi.clone(),
        fd: directory.files().duplicate(directory.fd, 0)?,
        flags: directory.flags,
        is_grant: false,
    };
    Ok(DirectoryEntryStream(HostObject::new(Listing {
        entries: held.files().entries(held.fd, true)?,
        next: 0,
        _held: held,
    })))
}

pub fn next_entry(_: Call, this: Borrow<DirectoryEntryStream>) -> Filed<Option<DirectoryEntry>> {
    let Listing { entries, next, .. } = &mut *this.0.get::<Listing>()?;
    while let Some(entry) = entries.get(*next) {
        *next += 1;
        if !matches!(&entry.name[..], b"." | b"..") {
            return Ok(Some(DirectoryEntry {
                type_: type_of(entry.filetype),
                name: String::from_utf8(entry.name.clone()).or(Err(Errno::ILSEQ))?,
            }));
        }
    }
    Ok(None)
}

pub fn create_directory_at(_: Call, this: File, path: String) -> Filed {
    on(&this, |files, fd| files.create_directory(fd, &path))
}

pub fn stat(_: Call, this: File) -> Filed<DescriptorStat> {
    on(&this, Files::stat).map(described)
}

pub fn stat_at(_: Call, this: File, how: PathFlags, path: String) -> Filed<DescriptorStat> {
    on(&this, |files, fd| files.stat_at(fd, &path, follows(how))).map(described)
}

pub fn metadata_hash(_: Call, this: File) -> Filed<MetadataHashValue> {
    on(&this, Files::stat).map(identity)
}

pub fn metadata_hash_at(
    _: Call,
    this: File,
    how: PathFlags,
    path: String,
) -> Filed<MetadataHashValue> {
    on(&this, |files, fd| files.stat_at(fd, &path, follows(how))).map(identity)
}

pub fn is_same_object(_: Call, this: File, other: File) -> Result<bool, Trap> {
    let [this, other] = [this, other].map(|it| on(&it, Files::stat).ok());
    Ok((this.zip(other)).is_some_and(|(a, b)| (a.device, a.inode) == (b.device, b.inode)))
}

pub fn link_at(_: Call, this: File, how: PathFlags, old: String, to: File, new: String) -> Filed {
    // The system would follow the link wherever it leads.
    if follows(how) {
        return Err(FileError::Invalid.into());
    }
    on_both(&this, &to, |files, from, to| {
        files.link(from, &old, to, &new)
    })
}

pub fn rename_at(_: Call, this: File, old: String, to: File, new: String) -> Filed {
    on_both(&this, &to, |files, from, to| {
        files.rename(from, &old, to, &new)
    })
}

pub fn readlink_at(_: Call, this: File, path: String) -> Filed<String> {
    let target = on(&this, |files, fd| files.read_link(fd, &path))?;
    Ok(String::from_utf8(target).or(Err(Errno::ILSEQ))?)
}

pub fn remove_directory_at(_: Call, this: File, path: String) -> Filed {
    on(&this, |files, fd| files.remove_directory(fd, &path))
}

pub fn symlink_at(_: Call, this: File, target: String, path: String) -> Filed {
    on(&this, |files, fd| files.symlink(&target, fd, &path))
}

pub fn unlink_file_at(_: Call, this: File, path: String) -> Filed {
    on(&this, |files, fd| files.remove_file(fd, &path))
}
