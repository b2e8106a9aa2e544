//! Reading and writing at a descriptor's own position, which may mean waiting.
//!
//! A stream of the host's keeps its blocking mode, which other processes share: the guest's own
//! `NONBLOCK` is honoured by polling first.

use std::io::{self, ErrorKind, Write};
use std::time::Instant;

use runtime::raw::Watch;

use super::descriptor::Backing;
use super::memory::At;
use super::{Descriptor, flags};
use crate::errno::{Errno, Outcome};
use crate::lock;
use crate::os::{self, Host};
use crate::stdio::Stream;
use crate::wait::{self, Direction, Waiter};

/// The system's answer, unless the wait for it has been ended.
pub(crate) type Transferred<T = usize> = Outcome<io::Result<T>>;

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
        self.when_ready(host, Direction::In, watch, |has_polled| match has_polled {
            true => os::read_once_ready(self, buffer, watch),
            false => Ok(self.read_host(buffer)),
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
        if os::is_same(host, os::borrow(&io::stdout())) {
            // What the host has printed comes first.
            io::stdout().flush()?;
        }
        let bytes = match self.polls_first(watch) {
            true => &bytes[..bytes.len().min(os::SURE_ROOM)],
            false => bytes,
        };
        let write = |has_polled| match has_polled {
            true => os::write_once_ready(self, bytes, watch),
            false => Ok(self.write_host(bytes)),
        };
        let count = self.when_ready(host, Direction::Out, watch, write)?;
        Ok(some(count)?)
    }

    /// One call of the system's.
    pub fn read_host(&self, buffer: &mut [u8]) -> io::Result<usize> {
        os::read(self.host().ok_or(ErrorKind::Unsupported)?, buffer)
    }

    pub fn write_host(&self, bytes: &[u8]) -> io::Result<usize> {
        let appends = self.as_node().is_ok() && self.flags() & flags::APPEND != 0;
        os::write(self.host().ok_or(ErrorKind::Unsupported)?, bytes, appends)
    }

    fn blocks(&self) -> bool {
        self.flags() & flags::NONBLOCK == 0
    }

    fn polls_first(&self, watch: Watch<'_>) -> bool {
        !self.object.is_regular && (watch.is_armed() || !self.blocks())
    }

    fn when_ready(
        &self,
        host: Host<'_>,
        direction: Direction,
        watch: Watch<'_>,
        mut transfer: impl FnMut(bool) -> Transferred,
    ) -> Outcome<usize> {
        let _position = self.hold_position();
        let mut polls = self.polls_first(watch);
        loop {
            let deadline = (!self.blocks()).then(Instant::now);
            if polls && !wait::any(&mut [Waiter::new(host, direction)], deadline, watch)? {
                return Err(Errno::AGAIN.into());
            }
            match transfer(polls)? {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock && self.blocks() => {
                    polls = true
                }
                other => return Ok(other?),
            }
        }
    }

    /// How many bytes a read would find, as far as the system can tell.
    pub fn readable_bytes(&self) -> u64 {
        let _position = self.hold_position();
        let count = |host| os::readable_bytes(host, self.object.is_regular).ok();
        self.host().and_then(count).unwrap_or(0)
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
