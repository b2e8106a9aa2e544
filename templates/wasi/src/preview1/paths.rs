//! The `path_*` functions.

// Their parameters are the specification's.
#![allow(clippy::too_many_arguments)]

use super::descriptors::{fdflags, filestat, times};
use crate::call::Call;
use crate::errno::{Errno, Outcome};
use crate::files::{Fd, Open, Stat, rights};

fn follows(lookup: u32) -> Result<bool, Errno> {
    (lookup <= 1).then_some(lookup == 1).ok_or(Errno::INVAL)
}

/// The rights asked for choose between reading and writing, and restrict nothing else: guests
/// are seldom exact about them.
pub fn path_open(
    call: &mut Call,
    dir: Fd,
    lookup: u32,
    path: u32,
    len: u32,
    how: u32,
    wanted: u64,
    _inheriting: u64,
    flags: u32,
    result: u32,
) -> Outcome {
    if how >> 4 != 0 {
        return Err(Errno::INVAL.into());
    }
    let [create, directory, exclusive, truncate] = [1, 2, 4, 8].map(|bit| how & bit != 0);
    let how = Open {
        read: wanted & rights::FD_READ != 0,
        write: wanted & rights::FD_WRITE != 0,
        create,
        exclusive,
        truncate,
        directory,
        follow: follows(lookup)?,
        flags: fdflags(flags)?,
    };
    let path = call.path(path, len)?;
    Ok(call.returning(result, |call| call.files().open(dir, &path, how))?)
}

pub fn path_filestat_get(
    call: &mut Call,
    dir: Fd,
    lookup: u32,
    path: u32,
    len: u32,
    result: u32,
) -> Outcome {
    Ok(call.returning(result, |call| {
        stat(call, dir, lookup, path, len).map(filestat)
    })?)
}

pub(super) fn stat(call: &Call, dir: Fd, lookup: u32, path: u32, len: u32) -> Result<Stat, Errno> {
    call.files()
        .stat_at(dir, &call.path(path, len)?, follows(lookup)?)
}

pub fn path_filestat_set_times(
    call: &mut Call,
    dir: Fd,
    lookup: u32,
    path: u32,
    len: u32,
    accessed: u64,
    modified: u64,
    which: u32,
) -> Outcome {
    let (path, follow) = (call.path(path, len)?, follows(lookup)?);
    let (accessed, modified) = times(accessed, modified, which)?;
    Ok(call
        .files()
        .set_times_at(dir, &path, follow, accessed, modified)?)
}

pub fn path_create_directory(call: &mut Call, dir: Fd, path: u32, len: u32) -> Outcome {
    Ok(call.files().create_directory(dir, &call.path(path, len)?)?)
}

pub fn path_remove_directory(call: &mut Call, dir: Fd, path: u32, len: u32) -> Outcome {
    Ok(call.files().remove_directory(dir, &call.path(path, len)?)?)
}

pub fn path_unlink_file(call: &mut Call, dir: Fd, path: u32, len: u32) -> Outcome {
    Ok(call.files().remove_file(dir, &call.path(path, len)?)?)
}

pub fn path_rename(
    call: &mut Call,
    old_dir: Fd,
    old: u32,
    old_len: u32,
    new_dir: Fd,
    new: u32,
    new_len: u32,
) -> Outcome {
    let (old, new) = (call.path(old, old_len)?, call.path(new, new_len)?);
    Ok(call.files().rename(old_dir, &old, new_dir, &new)?)
}

pub fn path_link(
    call: &mut Call,
    old_dir: Fd,
    lookup: u32,
    old: u32,
    old_len: u32,
    new_dir: Fd,
    new: u32,
    new_len: u32,
) -> Outcome {
    let (old, new) = (call.path(old, old_len)?, call.path(new, new_len)?);
    // The system would follow the link wherever it leads.
    if follows(lookup)? {
        return Err(Errno::INVAL.into());
    }
    Ok(call.files().link(old_dir, &old, new_dir, &new)?)
}

pub fn path_symlink(
    call: &mut Call,
    target: u32,
    target_len: u32,
    dir: Fd,
    path: u32,
    len: u32,
) -> Outcome {
    let (target, path) = (call.path(target, target_len)?, call.path(path, len)?);
    Ok(call.files().symlink(&target, dir, &path)?)
}

pub fn path_readlink(
    call: &mut Call,
    dir: Fd,
    path: u32,
    len: u32,
    buffer: u32,
    room: u32,
    result: u32,
) -> Outcome {
    let (path, buffer) = (call.path(path, len)?, call.span(buffer, room)?);
    call.returning(result, |call| {
        let mut target = call.files().read_link(dir, &path)?;
        target.truncate(buffer.len);
        call.write(buffer.start, &target)?;
        Ok(target.len() as u32)
    })
}
