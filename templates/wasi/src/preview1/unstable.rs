//! `wasi_unstable`, the version before preview 1. Only four of its functions differ.

use super::imports::{self, Untyped, answer};
use super::{paths, poll};
use crate::call::Call;
use crate::errno::Outcome;
use crate::files::Stat;

/// As [`imports::untyped`].
pub fn untyped_unstable(name: &str) -> Option<Untyped> {
    Some(match name {
        "fd_seek" => |call, &[fd, offset, whence, result, ..]| {
            // It numbers the origins as current, end and start.
            let whence = [1, 2, 0].get(whence as u32 as usize).copied().unwrap_or(-1);
            imports::fd_seek(call, fd as _, offset as _, whence, result as _)
        },
        "fd_filestat_get" => |call, &[fd, result, ..]| {
            let stat = |call: &mut Call| call.files().stat(fd as _).map(filestat);
            let outcome = call.returning(result as _, stat);
            answer(call, outcome.map_err(Into::into))
        },
        "path_filestat_get" => |call, args| {
            let [dir, lookup, path, len, result, ..] = args.map(|arg| arg as u32);
            let stat = |call: &mut Call| paths::stat(call, dir, lookup, path, len).map(filestat);
            let outcome = call.returning(result, stat);
            answer(call, outcome.map_err(Into::into))
        },
        "poll_oneoff" => |call, args| {
            let [list, events, count, result, ..] = args.map(|arg| arg as u32);
            let outcome = poll_oneoff(call, list, events, count, result);
            answer(call, outcome)
        },
        _ => return imports::untyped(name),
    })
}

/// The count of links has 32 bits, and shares a word with the type.
fn filestat(stat: Stat) -> [u64; 7] {
    let type_and_links = u64::from(stat.filetype) | stat.links.min(u32::MAX.into()) << 32;
    [
        stat.device,
        stat.inode,
        type_and_links,
        stat.size,
        stat.accessed,
        stat.modified,
        stat.changed,
    ]
}

/// A clock's subscription starts with one more word, which nothing reads.
fn poll_oneoff(call: &mut Call, list: u32, events: u32, count: u32, result: u32) -> Outcome {
    let convert = |[userdata, ty, fd, clock, timeout, precision, flags]: [u64; 7]| {
        let subject = if ty as u8 == poll::CLOCK { clock } else { fd };
        [userdata, ty, subject, timeout, precision, flags]
    };
    let list = call.array(list, count, poll::LIMIT)?;
    poll::wait_for(
        call,
        list.into_iter().map(convert).collect(),
        events,
        result,
    )
}
