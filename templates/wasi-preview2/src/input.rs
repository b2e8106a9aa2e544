//! Streams that a guest reads.

use std::io::{ErrorKind, Read};
use std::sync::Arc;

use component_abi::raw::HostObject;
use runtime::Trap;
use rustix::fd::AsFd;
use wasi::raw::{Channel, Direction};

use crate::failure::{Cause, Outcome};
use crate::files::OpenFile;
use crate::poll::{self, Awaited, Interest};
use crate::tcp::Connection;
use crate::types::{Borrow, In, InputStream, IoError, Pollable, StreamError};
use crate::{CHUNK, Call};

#[derive(Clone)]
pub enum Source {
    Channel(Channel),
    File(Arc<OpenFile>, u64),
    Socket(Arc<Connection>),
    Closed,
}

impl Awaited for Source {
    fn interest(&self) -> Interest<'_> {
        let host = match self {
            Self::Channel(channel) => channel.host(),
            Self::Socket(connection) => Some(connection.stream.as_fd().into()),
            Self::File(..) | Self::Closed => None,
        };
        host.map_or(Interest::Ready, |it| {
            Interest::Descriptor(it, Direction::In)
        })
    }
}

impl From<Source> for InputStream {
    fn from(source: Source) -> Self {
        Self(HostObject::new(source))
    }
}

impl From<wasi::Input> for InputStream {
    fn from(input: wasi::Input) -> Self {
        Source::Channel(Channel::input(&input)).into()
    }
}

impl Source {
    /// `None` if there is nothing to be had yet, and 0 at the end.
    fn attempt(&mut self, call: Call, room: &mut [u8]) -> Outcome<Option<usize>, StreamError> {
        Ok(Some(match self {
            Self::Channel(channel) => channel.read(room, call.watch)?,
            Self::File(file, offset) => {
                let count = file.files().read_at(file.fd, room, *offset)?;
                *offset += count as u64;
                count
            }
            Self::Socket(connection) => match (&connection.stream).read(room) {
                Err(it) if matches!(it.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                    return Ok(None);
                }
                other => other?,
            },
            Self::Closed => 0,
        }))
    }

    fn read(&mut self, call: Call, most: u64, blocks: bool) -> Outcome<Vec<u8>, StreamError> {
        if matches!(self, Self::Closed) {
            return Err(StreamError::Closed.into());
        }
        let mut bytes = vec![0; most.min(CHUNK) as usize];
        loop {
            if blocks {
                poll::until_ready(call, self)?;
            }
            if bytes.is_empty() || !blocks && !poll::is_ready(call, self)? {
                return Ok(Vec::new());
            }
            let failure = match self.attempt(call, &mut bytes) {
                Ok(None) if blocks => continue,
                Ok(Some(0)) => StreamError::Closed.into(),
                Ok(count) => {
                    bytes.truncate(count.unwrap_or(0));
                    return Ok(bytes);
                }
                Err(failure) => failure,
            };
            *self = Self::Closed;
            return Err(failure);
        }
    }
}

/// It works on a copy, since an `async` call that waits must hold no lock.
pub(crate) fn take(
    call: Call,
    this: &In,
    most: u64,
    blocks: bool,
) -> Outcome<Vec<u8>, StreamError> {
    let mut source = this.0.get::<Source>()?.clone();
    let outcome = source.read(call, most, blocks);
    *this.0.get::<Source>()? = source;
    outcome
}

pub fn read(call: Call, this: In, most: u64) -> Outcome<Vec<u8>, StreamError> {
    take(call, &this, most, false)
}

pub fn blocking_read(call: Call, this: In, most: u64) -> Outcome<Vec<u8>, StreamError> {
    take(call, &this, most, true)
}

pub fn skip(call: Call, this: In, most: u64) -> Outcome<u64, StreamError> {
    Ok(read(call, this, most)?.len() as u64)
}

pub fn blocking_skip(call: Call, this: In, most: u64) -> Outcome<u64, StreamError> {
    Ok(blocking_read(call, this, most)?.len() as u64)
}

pub fn subscribe(_: Call, this: In) -> Result<Pollable, Trap> {
    Ok(Pollable::of(Arc::new(this.0.get::<Source>()?.clone())))
}

pub fn describe(_: Call, this: Borrow<IoError>) -> Result<String, Trap> {
    Ok(match &*this.0.get::<Cause>()? {
        Cause::File(errno) => format!("error number {}", errno.0),
        Cause::Other(error) => error.to_string(),
    })
}
