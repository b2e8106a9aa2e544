//! Where a guest's standard streams lead.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex};

use crate::lock;
use crate::os::{self, AsHost, OwnedHost};

#[derive(Clone)]
pub(crate) enum Stream {
    /// The system can say when it is ready, so a wait on it can be interrupted.
    Host(Arc<dyn AsHost + Send + Sync>),
    Reader(Arc<Mutex<dyn Read + Send>>),
    Writer(Arc<Mutex<dyn Write + Send>>),
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host(host) => os::borrow(host).fmt(f),
            Self::Reader(_) => f.write_str("reader"),
            Self::Writer(_) => f.write_str("writer"),
        }
    }
}

/// A guest's standard input. One is also made from [`io::stdin`], a [`File`], or an `OwnedFd`
/// (on Windows an `OwnedHandle`).
#[derive(Clone, Debug)]
pub struct Input(pub(crate) Stream);

impl Input {
    /// Ends at once.
    pub fn null() -> Self {
        Self::reader(io::empty())
    }

    /// Gives these bytes, and then ends.
    pub fn bytes(bytes: impl Into<Vec<u8>>) -> Self {
        Self::reader(io::Cursor::new(bytes.into()))
    }

    /// Reads from `reader`, which always counts as ready and is never interrupted.
    pub fn reader(reader: impl Read + Send + 'static) -> Self {
        Self(Stream::Reader(Arc::new(Mutex::new(reader))))
    }
}

/// A guest's standard output or error. One is also made from a [`&Capture`](Capture),
/// [`io::stdout`], [`io::stderr`], a [`File`], or an `OwnedFd` (on Windows an `OwnedHandle`).
#[derive(Clone, Debug)]
pub struct Output(pub(crate) Stream);

impl Output {
    /// Discards everything.
    pub fn null() -> Self {
        Self::writer(io::sink())
    }

    /// Writes to `writer` and flushes it each time. It always counts as ready and is never
    /// interrupted.
    pub fn writer(writer: impl Write + Send + 'static) -> Self {
        Self(Stream::Writer(Arc::new(Mutex::new(writer))))
    }
}

macro_rules! from_host {
    ($stream:ty: $($host:ty),*) => {$(
        impl From<$host> for $stream {
            fn from(host: $host) -> Self {
                Self(Stream::Host(Arc::new(host)))
            }
        }
    )*};
}
from_host!(Input: io::Stdin, File, OwnedHost);
from_host!(Output: io::Stdout, io::Stderr, File, OwnedHost);

/// Collects a guest's output in memory. Clones share the bytes.
#[derive(Clone, Debug)]
pub struct Capture {
    bytes: Arc<Mutex<Vec<u8>>>,
    limit: usize,
}

impl Capture {
    /// Holds up to 256 MiB.
    pub fn new() -> Self {
        Self::with_limit(256 << 20)
    }

    /// Holds up to `limit` bytes, after which the guest's writes fail as on a full disk.
    pub fn with_limit(limit: usize) -> Self {
        Self {
            bytes: Arc::default(),
            limit,
        }
    }

    /// A copy of what it holds.
    pub fn bytes(&self) -> Vec<u8> {
        lock(&self.bytes).clone()
    }

    /// What it holds as text, with U+FFFD for whatever is not UTF-8.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&lock(&self.bytes)).into_owned()
    }

    /// Empties it, and returns what it held.
    pub fn take(&self) -> Vec<u8> {
        std::mem::take(&mut lock(&self.bytes))
    }
}

impl Default for Capture {
    fn default() -> Self {
        Self::new()
    }
}

impl Write for Capture {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut held = lock(&self.bytes);
        let count = bytes.len().min(self.limit - held.len());
        held.extend_from_slice(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl From<&Capture> for Output {
    fn from(capture: &Capture) -> Self {
        Self::writer(capture.clone())
    }
}
