//! The file system calls, on the descriptors and granted directories of a [`Wasi`].
//!
//! Emscripten reads and writes through WASI, but opens and inspects files through calls modelled
//! on Linux's. Those are translated here; whether a path may be used is for WASI alone to decide.

mod descriptors;
mod listing;
mod mapping;
mod paths;
mod places;
mod stat;

use std::collections::BTreeMap;

use runtime::raw::Access;
use runtime::{MemoryMut, Shared, Trap};
use wasi::Wasi;
use wasi::raw::{Call, Errno, Files, filetype};

use crate::guest::{Guest, Libc};

type Fd = u32;

/// What a Linux process knows of its files and a WASI one does not.
#[derive(Clone, Default)]
pub(crate) struct Bookkeeping {
    /// The working directory: absolute and without a final slash, so the root is empty.
    working: String,
    directories: BTreeMap<Fd, OpenDirectory>,
    /// The file offset of each mapping that is written back, by its address.
    shared_mappings: BTreeMap<i32, i64>,
}

#[derive(Clone, Default)]
struct OpenDirectory {
    /// Where it was when it was opened, in the form of the working directory.
    path: Option<String>,
    /// How many entries have been read.
    cursor: usize,
}

/// Why a system call failed.
pub struct Failure(Errno);

impl From<Errno> for Failure {
    fn from(errno: Errno) -> Self {
        Self(errno)
    }
}

/// The only trap in a system call is that of a bad pointer.
impl From<Trap> for Failure {
    fn from(_: Trap) -> Self {
        Self(Errno::FAULT)
    }
}

type Outcome<T = i32> = Result<T, Failure>;

/// A system call that is under way. Each public method is one import.
pub struct Syscall<'a> {
    files: &'a Files,
    memory: MemoryMut<'a, Shared>,
    known: &'a mut Bookkeeping,
    libc: Libc,
}

impl<H: AsRef<Wasi>> Guest<'_, H> {
    /// Makes a system call, which returns its error number negated.
    pub fn syscall(&mut self, call: impl FnOnce(&mut Syscall<'_>) -> Outcome) -> Result<i32, Trap> {
        let mut known = std::mem::take(&mut self.state().files);
        let (host, memory) = self.instance.host_and_memory(0);
        let files = wasi::raw::files((*host).as_ref());
        if self.layout.has_memory_directories {
            files.add_memory_directories();
        }
        let outcome = call(&mut Syscall {
            files,
            memory,
            known: &mut known,
            libc: self.layout.libc,
        });
        self.state().files = known;
        Ok(outcome.unwrap_or_else(|Failure(errno)| -number(errno)))
    }

    pub fn get_entropy(&mut self, buffer: i32, length: i32) -> Result<i32, Trap> {
        let errno = wasi::raw::random_get(&mut self.wasi(), buffer, length)?;
        Ok(if errno == 0 { 0 } else { -1 })
    }

    /// WASI's own, but also for directories, which Emscripten's `rewinddir` seeks in.
    pub fn fd_seek(
        &mut self,
        fd: i32,
        offset: i64,
        whence: i32,
        position: i32,
    ) -> Result<i32, Trap> {
        let files = wasi::raw::files(self.instance.host().as_ref());
        if files
            .status(fd as Fd)
            .is_ok_and(|status| status.filetype == filetype::DIRECTORY)
        {
            let result = self.syscall(|call| call.seek_directory(fd, offset, whence, position));
            return result.map(|negated| -negated);
        }
        wasi::raw::fd_seek(&mut self.wasi(), fd, offset, whence, position)
    }

    // These three differ from WASI's only in a module that splits each `i64`.

    pub fn fd_pread(
        &mut self,
        fd: i32,
        buffers: i32,
        count: i32,
        offset: i64,
        done: i32,
    ) -> Result<i32, Trap> {
        wasi::raw::fd_pread(&mut self.wasi(), fd, buffers, count, offset, done)
    }

    pub fn fd_pwrite(
        &mut self,
        fd: i32,
        buffers: i32,
        count: i32,
        offset: i64,
        done: i32,
    ) -> Result<i32, Trap> {
        wasi::raw::fd_pwrite(&mut self.wasi(), fd, buffers, count, offset, done)
    }

    pub fn clock_time_get(&mut self, clock: i32, precision: i64, time: i32) -> Result<i32, Trap> {
        wasi::raw::clock_time_get(&mut self.wasi(), clock, precision, time)
    }

    pub(crate) fn wasi(&mut self) -> Call<'_> {
        Call::new(&mut self.instance, Some(0))
    }
}

/// Emscripten has WASI's error numbers, but for these two.
fn number(errno: Errno) -> i32 {
    match errno {
        Errno::NOTSUP => 138,
        Errno::NOTCAPABLE => Errno::PERM.0.into(),
        other => other.0.into(),
    }
}

/// A length or offset, which must not be negative.
fn unsigned(number: i64) -> Outcome<u64> {
    Ok(u64::try_from(number).map_err(|_| Errno::INVAL)?)
}

/// The outcome of a call that has nothing to return.
fn done(result: Result<(), impl Into<Failure>>) -> Outcome {
    result.map(|()| 0).map_err(Into::into)
}
