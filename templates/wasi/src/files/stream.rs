//! Reading and writing at a descriptor's own position, which may mean waiting.
//!
//! A stream of the host's keeps its blocking mode, which other processes share: the guest's own
//! `NONBLOCK` is honoured by polling first.

use std::io::{self, ErrorKind, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::time::Instant;

use runtime::raw::Watch;
use rustix::event::PollFlags;

use super::descriptor::Backing;
use super::memory::At;
use super::{Descriptor, flags};
use crate::errno::{Errno, Outcome};
use crate::stdio::Stream;
use crate::{lock, wait};

/// What a pipe that polls as writable takes without blocking: `PIPE_BUF`.
const SURE_ROOM: usize = if cfg!(target_os = "linux") { 4096 } else { 512 };

impl Descriptor {
    pub fn read(&self, buffer: &mut [u8], watch: Watch<'_>) -> Outcome<usize> {
        if let Backing::Stream(Stream::Reader(reader)) = &self.object.backing {
            let count = retrying(|| lock(reader).read(buffer))?;
            return Ok(count.min(buffer.len()));
        }
        if let Some(handle) = self.as_memory() {
            return Ok(handle.read(buffer, At::Position)?);
        }
        let host = self.host().ok_or(Errno::BADF)?;
        self.when_ready(host, PollFlags::IN, watch, || {
            rustix::io::read(host, &mut *buffer)
        })
    }

    /// Writes at least one of `bytes`, which must not be empty.
    pub fn write(&self, bytes: &[u8], watch: Watch<'_>) -> Outcome<usize> {
        if let Backing::Stream(Stream::Writer(writer)) = &self.object.backing {
            let mut writer = lock(writer);
            let count = retrying(|| writer.write(bytes))?;
            retrying(|| writer.flush())?;
            if self.object.is_for_errors {
                watch.overhear(&bytes[..count.min(bytes.len())]);
            }
            return Ok(some(count.min(bytes.len()))?);
        }
        if let Some(handle) = self.as_memory() {
            let appends = self.flags() & flags::APPEND != 0;
            return Ok(handle.write(bytes, if appends { At::End } else { At::Position })?);
        }
        let host = self.host().ok_or(Errno::BADF)?;
        if host.as_raw_fd() == io::stdout().as_fd().as_raw_fd() {
            // What the host has printed comes first.
            io::stdout().flush()?;
        }
        let bytes = match self.polls_first(watch) {
            true => &bytes[..bytes.len().min(SURE_ROOM)],
            false => bytes,
        };
        let write = || rustix::io::write(host, bytes);
        Ok(some(self.when_ready(
            host,
            PollFlags::OUT,
            watch,
            write,
        )?)?)
    }

    fn blocks(&self) -> bool {
        self.flags() & flags::NONBLOCK == 0
    }

    fn polls_first(&self, watch: Watch<'_>) -> bool {
        !self.object.is_regular && (watch.is_armed() || !self.blocks())
    }

    fn when_ready(
        &self,
        host: BorrowedFd<'_>,
        events: PollFlags,
        watch: Watch<'_>,
        mut transfer: impl FnMut() -> rustix::io::Result<usize>,
    ) -> Outcome<usize> {
        let mut polls = self.polls_first(watch);
        loop {
            if polls && !wait::one(host, events, (!self.blocks()).then(Instant::now), watch)? {
                return Err(Errno::AGAIN.into());
            }
            match transfer() {
                Err(rustix::io::Errno::INTR) => {}
                Err(rustix::io::Errno::AGAIN) if self.blocks() => polls = true,
                other => return Ok(other?),
            }
        }
    }

    /// How many bytes a read would find, as far as the system can tell.
    pub fn readable_bytes(&self) -> u64 {
        let count =
            |host| match self.object.is_regular {
                true => Ok((rustix::fs::fstat(host)?.st_size as u64)
                    .saturating_sub(rustix::fs::tell(host)?)),
                false => rustix::io::ioctl_fionread(host),
            };
        self.host().and_then(|host| count(host).ok()).unwrap_or(0)
    }
}

fn some(written: usize) -> Result<usize, Errno> {
    (written > 0).then_some(written).ok_or(Errno::NOSPC)
}

fn retrying<T>(mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match attempt() {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            other => return other,
        }
    }
}
