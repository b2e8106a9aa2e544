//! The `fd_*` functions, apart from those that read and write.

use std::io::SeekFrom;
use std::sync::Arc;

use crate::call::Call;
use crate::errno::{Errno, Outcome};
use crate::files::{Fd, Stat, Time};

const LAST_ADVICE: u32 = 5;

pub fn fd_advise(call: &mut Call, fd: Fd, _offset: u64, _len: u64, advice: u32) -> Outcome {
    if advice > LAST_ADVICE {
        return Err(Errno::INVAL.into());
    }
    Ok(call.files().advise(fd)?)
}

pub fn fd_allocate(call: &mut Call, fd: Fd, offset: u64, len: u64) -> Outcome {
    Ok(call.files().allocate(fd, offset, len)?)
}

pub fn fd_close(call: &mut Call, fd: Fd) -> Outcome {
    Ok(call.files().close(fd)?)
}

pub fn fd_renumber(call: &mut Call, fd: Fd, to: Fd) -> Outcome {
    Ok(call.files().renumber(fd, to)?)
}

pub fn fd_sync(call: &mut Call, fd: Fd) -> Outcome {
    Ok(call.files().sync(fd)?)
}

pub fn fd_datasync(call: &mut Call, fd: Fd) -> Outcome {
    Ok(call.files().sync_data(fd)?)
}

pub fn fd_fdstat_get(call: &mut Call, fd: Fd, result: u32) -> Outcome {
    let descriptor = call.files().get(fd)?;
    let type_and_flags =
        u64::from(descriptor.object.filetype) | u64::from(descriptor.flags()) << 16;
    let fdstat = [type_and_flags, descriptor.rights, descriptor.inheriting];
    call.returning(result, |_| Ok(fdstat))
}

pub(super) fn fdflags(flags: u32) -> Result<u16, Errno> {
    flags.try_into().or(Err(Errno::INVAL))
}

pub fn fd_fdstat_set_flags(call: &mut Call, fd: Fd, flags: u32) -> Outcome {
    Ok(call.files().set_flags(fd, fdflags(flags)?)?)
}

pub fn fd_fdstat_set_rights(call: &mut Call, fd: Fd, rights: u64, inheriting: u64) -> Outcome {
    Ok(call.files().reduce_rights(fd, rights, inheriting)?)
}

pub(super) fn filestat(stat: Stat) -> [u64; 8] {
    [
        stat.device,
        stat.inode,
        stat.filetype.into(),
        stat.links,
        stat.size,
        stat.accessed,
        stat.modified,
        stat.changed,
    ]
}

pub fn fd_filestat_get(call: &mut Call, fd: Fd, result: u32) -> Outcome {
    Ok(call.returning(result, |call| call.files().stat(fd).map(filestat))?)
}

pub fn fd_filestat_set_size(call: &mut Call, fd: Fd, size: u64) -> Outcome {
    Ok(call.files().set_size(fd, size)?)
}

/// `which` has two bits for each time: set it to the given one, or to the present.
pub(super) fn times(accessed: u64, modified: u64, which: u32) -> Result<(Time, Time), Errno> {
    let time = |given, bits| match bits {
        0 => Ok(Time::Keep),
        1 => Ok(Time::At(given)),
        2 => Ok(Time::Now),
        _ => Err(Errno::INVAL),
    };
    Ok((time(accessed, which & 3)?, time(modified, which >> 2)?))
}

pub fn fd_filestat_set_times(
    call: &mut Call,
    fd: Fd,
    accessed: u64,
    modified: u64,
    which: u32,
) -> Outcome {
    let (accessed, modified) = times(accessed, modified, which)?;
    Ok(call.files().set_times(fd, accessed, modified)?)
}

fn grant_name(call: &Call, fd: Fd) -> Result<Arc<str>, Errno> {
    call.files().get(fd)?.grant.ok_or(Errno::BADF)
}

pub fn fd_prestat_get(call: &mut Call, fd: Fd, result: u32) -> Outcome {
    const DIRECTORY: u32 = 0;
    let name = grant_name(call, fd)?;
    call.returning(result, |_| Ok([DIRECTORY, name.len() as u32]))
}

pub fn fd_prestat_dir_name(call: &mut Call, fd: Fd, buffer: u32, len: u32) -> Outcome {
    let (name, buffer) = (grant_name(call, fd)?, call.span(buffer, len)?);
    if buffer.len < name.len() {
        return Err(Errno::NAMETOOLONG.into());
    }
    Ok(call.write(buffer.start, name.as_bytes())?)
}

/// The last entry is cut off where the buffer ends: a full buffer tells the guest to go on.
pub fn fd_readdir(
    call: &mut Call,
    fd: Fd,
    buffer: u32,
    len: u32,
    cookie: u64,
    result: u32,
) -> Outcome {
    let buffer = call.span(buffer, len)?;
    call.returning(result, |call| {
        let entries = call.files().entries(fd, cookie == 0)?;
        let mut bytes = Vec::<u8>::new();
        for (index, entry) in entries.iter().enumerate().skip(cookie as usize) {
            if bytes.len() >= buffer.len {
                break;
            }
            let len_and_type = entry.name.len() as u64 | u64::from(entry.filetype) << 32;
            let header = [index as u64 + 1, entry.inode, len_and_type];
            bytes.extend(header.map(u64::to_le_bytes).as_flattened());
            bytes.extend(&entry.name);
        }
        bytes.truncate(buffer.len);
        call.write(buffer.start, &bytes)?;
        Ok(bytes.len() as u32)
    })
}

pub fn fd_seek(call: &mut Call, fd: Fd, offset: i64, whence: u32, result: u32) -> Outcome {
    let to = match whence {
        0 if offset >= 0 => SeekFrom::Start(offset as u64),
        1 => SeekFrom::Current(offset),
        2 => SeekFrom::End(offset),
        _ => return Err(Errno::INVAL.into()),
    };
    Ok(call.returning(result, |call| call.files().seek(fd, to))?)
}

pub fn fd_tell(call: &mut Call, fd: Fd, result: u32) -> Outcome {
    Ok(call.returning(result, |call| call.files().seek(fd, SeekFrom::Current(0)))?)
}
