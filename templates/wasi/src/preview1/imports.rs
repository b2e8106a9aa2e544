//! Each import under its own name and with its core type, and all of them in a table.

use runtime::Trap;

use super::{descriptors, paths, poll, process, sockets, transfer};
use crate::call::Call;
use crate::errno::{Failure, Outcome};

/// Takes the bits of the arguments, and ignores any past its last parameter.
pub type Untyped = fn(&mut Call<'_>, &[u64; 9]) -> Result<i32, Trap>;

pub(super) fn answer(call: &Call<'_>, outcome: Outcome) -> Result<i32, Trap> {
    // A guest that does not poll for interruption by itself still stops here.
    match outcome {
        Ok(()) => call.watch.check().map(|()| 0),
        Err(Failure::Errno(errno)) => call.watch.check().map(|()| errno.0.into()),
        Err(Failure::Trap(trap)) => Err(trap),
    }
}

pub fn proc_exit(call: &mut Call<'_>, status: i32) -> Result<(), Trap> {
    Err(crate::state::exit(call.wasi, status))
}

macro_rules! imports {
    ($($module:ident::$name:ident($($param:ident: $ty:ty),*);)*) => {
        $(
            #[allow(clippy::too_many_arguments)]
            pub fn $name(call: &mut Call<'_>, $($param: $ty),*) -> Result<i32, Trap> {
                let outcome = $module::$name(call, $($param as _),*);
                answer(call, outcome)
            }
        )*

        /// For a host that learns a module's imports only when it runs.
        pub fn untyped(name: &str) -> Option<Untyped> {
            Some(match name {
                $(stringify!($name) => |call, &[$($param,)* ..]| $name(call, $($param as _),*),)*
                "proc_exit" => |call, &[status, ..]| proc_exit(call, status as i32).map(|()| 0),
                _ => return None,
            })
        }
    };
}

imports! {
    process::args_get(pointers: i32, buffer: i32);
    process::args_sizes_get(count: i32, size: i32);
    process::clock_res_get(clock: i32, result: i32);
    process::clock_time_get(clock: i32, precision: i64, result: i32);
    process::environ_get(pointers: i32, buffer: i32);
    process::environ_sizes_get(count: i32, size: i32);
    process::proc_raise(signal: i32);
    process::random_get(buffer: i32, len: i32);
    process::sched_yield();
    descriptors::fd_advise(fd: i32, offset: i64, len: i64, advice: i32);
    descriptors::fd_allocate(fd: i32, offset: i64, len: i64);
    descriptors::fd_close(fd: i32);
    descriptors::fd_datasync(fd: i32);
    descriptors::fd_fdstat_get(fd: i32, result: i32);
    descriptors::fd_fdstat_set_flags(fd: i32, flags: i32);
    descriptors::fd_fdstat_set_rights(fd: i32, rights: i64, inheriting: i64);
    descriptors::fd_filestat_get(fd: i32, result: i32);
    descriptors::fd_filestat_set_size(fd: i32, size: i64);
    descriptors::fd_filestat_set_times(fd: i32, accessed: i64, modified: i64, which: i32);
    descriptors::fd_prestat_dir_name(fd: i32, buffer: i32, len: i32);
    descriptors::fd_prestat_get(fd: i32, result: i32);
    descriptors::fd_readdir(fd: i32, buffer: i32, len: i32, cookie: i64, result: i32);
    descriptors::fd_renumber(fd: i32, to: i32);
    descriptors::fd_seek(fd: i32, offset: i64, whence: i32, result: i32);
    descriptors::fd_sync(fd: i32);
    descriptors::fd_tell(fd: i32, result: i32);
    transfer::fd_pread(fd: i32, vectors: i32, count: i32, offset: i64, result: i32);
    transfer::fd_pwrite(fd: i32, vectors: i32, count: i32, offset: i64, result: i32);
    transfer::fd_read(fd: i32, vectors: i32, count: i32, result: i32);
    transfer::fd_write(fd: i32, vectors: i32, count: i32, result: i32);
    paths::path_create_directory(dir: i32, path: i32, len: i32);
    paths::path_filestat_get(dir: i32, lookup: i32, path: i32, len: i32, result: i32);
    paths::path_filestat_set_times(
        dir: i32, lookup: i32, path: i32, len: i32, accessed: i64, modified: i64, which: i32
    );
    paths::path_link(
        old_dir: i32, lookup: i32, old: i32, old_len: i32, new_dir: i32, new: i32, new_len: i32
    );
    paths::path_open(
        dir: i32, lookup: i32, path: i32, len: i32, how: i32, rights: i64, inheriting: i64,
        flags: i32, result: i32
    );
    paths::path_readlink(dir: i32, path: i32, len: i32, buffer: i32, room: i32, result: i32);
    paths::path_remove_directory(dir: i32, path: i32, len: i32);
    paths::path_rename(old_dir: i32, old: i32, old_len: i32, new_dir: i32, new: i32, new_len: i32);
    paths::path_symlink(target: i32, target_len: i32, dir: i32, path: i32, len: i32);
    paths::path_unlink_file(dir: i32, path: i32, len: i32);
    poll::poll_oneoff(subscriptions: i32, events: i32, count: i32, result: i32);
    sockets::sock_accept(fd: i32, flags: i32, result: i32);
    sockets::sock_recv(fd: i32, vectors: i32, count: i32, flags: i32, received: i32, result: i32);
    sockets::sock_send(fd: i32, vectors: i32, count: i32, flags: i32, result: i32);
    sockets::sock_shutdown(fd: i32, how: i32);
}
