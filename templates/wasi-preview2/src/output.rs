//! Streams that a guest writes. Only a socket's holds anything back, so flushing waits for no other.

use std::sync::Arc;

use component_abi::raw::HostObject;
use runtime::Trap;
use rustix::fd::AsFd;
use wasi::raw::{Channel, Direction, Errno, flags};

use crate::failure::Outcome;
use crate::files::OpenFile;
use crate::poll::{self, Awaited, Interest};
use crate::tcp::Connection;
use crate::types::{In, Out, OutputStream, Pollable, StreamError};
use crate::{CHUNK, Call, input};

type Streamed<T = ()> = Outcome<T, StreamError>;

#[derive(Clone)]
pub enum Sink {
    Channel(Channel),
    File(Arc<OpenFile>, u64),
    EndOfFile(Arc<OpenFile>),
    Socket(Arc<Connection>),
    Closed,
}

impl Awaited for Sink {
    fn interest(&self) -> Interest<'_> {
        match self {
            Self::Socket(connection) if !connection.drain() => {
                Interest::Progress(connection.stream.as_fd().into(), Direction::Out)
            }
            _ => Interest::Ready,
        }
    }
}

impl From<Sink> for OutputStream {
    fn from(sink: Sink) -> Self {
        Self(HostObject::new(sink))
    }
}

impl From<wasi::Output> for OutputStream {
    fn from(output: wasi::Output) -> Self {
        Sink::Channel(Channel::output(&output)).into()
    }
}

impl Sink {
    /// How much may be written now.
    fn permit(&self) -> Streamed<u64> {
        match self {
            Self::Closed => Err(StreamError::Closed.into()),
            Self::Socket(connection) => {
                let is_drained = connection.drain();
                connection.take_failure()?;
                Ok(if is_drained { CHUNK } else { 0 })
            }
            _ => Ok(CHUNK),
        }
    }

    fn flush(&self, call: Call) -> Streamed {
        poll::until_ready(call, self)?;
        self.permit().map(drop)
    }

    fn write_some(&mut self, call: Call, bytes: &[u8]) -> Streamed<usize> {
        Ok(match self {
            Self::Channel(channel) => channel.write(bytes, call.watch)?,
            Self::File(file, offset) => {
                let count = file.files().write_at(file.fd, bytes, *offset)?;
                *offset += count as u64;
                count
            }
            // Only the system can append without a race with other writers.
            Self::EndOfFile(file) => {
                let channel = Channel::of(&file.wasi, file.fd)?;
                file.files().set_flags(file.fd, flags::APPEND)?;
                let written = channel.write(bytes, call.watch);
                file.files().set_flags(file.fd, 0)?;
                written?
            }
            Self::Socket(connection) => connection.send(bytes)?,
            Self::Closed => return Err(StreamError::Closed.into()),
        })
    }

    fn write(&mut self, call: Call, mut bytes: &[u8]) -> Streamed {
        if bytes.len() as u64 > self.permit()? {
            return Err(too_much().into());
        }
        while !bytes.is_empty() {
            match self.write_some(call, bytes)? {
                0 => return Err(Errno::NOSPC.into()),
                count => bytes = &bytes[count..],
            }
        }
        Ok(())
    }

    fn write_and_flush(&mut self, call: Call, bytes: &[u8]) -> Streamed {
        for chunk in bytes.chunks(CHUNK as usize) {
            self.flush(call)?;
            self.write(call, chunk)?;
        }
        self.flush(call)
    }
}

fn too_much() -> Trap {
    Trap::host("the component wrote more than its stream permits")
}

/// A stream is closed once anything has failed. It works on a copy, as [`input::take`] does.
fn with<T>(this: &Out, work: impl FnOnce(&mut Sink) -> Streamed<T>) -> Streamed<T> {
    let mut sink = this.0.get::<Sink>()?.clone();
    let outcome = work(&mut sink);
    *this.0.get::<Sink>()? = if outcome.is_ok() { sink } else { Sink::Closed };
    outcome
}

fn zeros(count: u64) -> Result<Vec<u8>, Trap> {
    (count <= CHUNK)
        .then(|| vec![0; count as usize])
        .ok_or_else(too_much)
}

pub fn check_write(_: Call, this: Out) -> Streamed<u64> {
    with(&this, |sink| sink.permit())
}

pub fn write(call: Call, this: Out, bytes: Vec<u8>) -> Streamed {
    with(&this, |sink| sink.write(call, &bytes))
}

pub fn blocking_write(call: Call, this: Out, bytes: Vec<u8>) -> Streamed {
    with(&this, |sink| sink.write_and_flush(call, &bytes))
}

pub fn flush(call: Call, this: Out) -> Streamed {
    check_write(call, this).map(drop)
}

pub fn blocking_flush(call: Call, this: Out) -> Streamed {
    with(&this, |sink| sink.flush(call))
}

pub fn subscribe(_: Call, this: Out) -> Result<Pollable, Trap> {
    Ok(Pollable::of(Arc::new(this.0.get::<Sink>()?.clone())))
}

pub fn write_zeroes(call: Call, this: Out, count: u64) -> Streamed {
    write(call, this, zeros(count)?)
}

pub fn blocking_write_zeroes(call: Call, this: Out, count: u64) -> Streamed {
    blocking_write(call, this, zeros(count)?)
}

pub fn splice(call: Call, this: Out, from: In, most: u64) -> Streamed<u64> {
    let most = most.min(with(&this, |sink| sink.permit())?);
    let bytes = input::take(call, &from, most, false)?;
    with(&this, |sink| sink.write(call, &bytes)).map(|()| bytes.len() as u64)
}

pub fn blocking_splice(call: Call, this: Out, from: In, most: u64) -> Streamed<u64> {
    with(&this, |sink| sink.flush(call))?;
    let bytes = input::take(call, &from, most, true)?;
    with(&this, |sink| sink.write_and_flush(call, &bytes)).map(|()| bytes.len() as u64)
}
