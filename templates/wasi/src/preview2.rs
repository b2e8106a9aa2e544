//! What WASI 0.2 takes from here besides the files. No other program has any of it.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use runtime::Trap;
use runtime::raw::Watch;

use crate::errno::{Errno, Failure};
use crate::files::{Descriptor, Fd};
use crate::os::Subject;
use crate::wait::Waiter;
use crate::{Builder, Input, Output, Wasi};

#[derive(Clone, Debug, Default)]
pub(crate) struct Addresses {
    connect: Vec<SocketAddr>,
    listen: Vec<SocketAddr>,
    names: Vec<String>,
}

impl Builder {
    /// Lets a component connect or send to `address`, by TCP or UDP. Port 0 stands for any port,
    /// and `0.0.0.0` or `::` for any host of that family.
    pub fn allow_connect(&mut self, address: impl Into<SocketAddr>) -> &mut Self {
        self.addresses.connect.push(address.into());
        self
    }

    /// Lets a component listen on `address`, by TCP or UDP, and answer whoever calls there. Port 0
    /// stands for any port, and `0.0.0.0` or `::` for any of this machine's addresses.
    pub fn allow_listen(&mut self, address: impl Into<SocketAddr>) -> &mut Self {
        self.addresses.listen.push(address.into());
        self
    }

    /// Lets a component ask the system for the addresses of `name`, or of any name for `"*"`. It
    /// may not connect to them for that.
    pub fn allow_lookup(&mut self, name: impl Into<String>) -> &mut Self {
        self.addresses.names.push(name.into());
        self
    }
}

pub struct Network {
    addresses: Addresses,
    /// How many more sockets may be open.
    room: AtomicUsize,
}

fn covers(grants: &[SocketAddr], address: SocketAddr) -> bool {
    grants.iter().any(|grant| {
        let any_host = grant.ip().is_unspecified() && grant.is_ipv4() == address.is_ipv4();
        (any_host || grant.ip() == address.ip())
            && [0, address.port()].contains(&grant.port())
            && [0, scope(address)].contains(&scope(*grant))
    })
}

/// One link-local address names another host on each interface.
fn scope(address: SocketAddr) -> u32 {
    match address {
        SocketAddr::V4(_) => 0,
        SocketAddr::V6(it) => it.scope_id(),
    }
}

impl Network {
    pub(crate) fn new(addresses: Addresses, most_sockets: usize) -> Self {
        let room = most_sockets.into();
        Self { addresses, room }
    }

    pub fn has_addresses(&self) -> bool {
        !self.addresses.connect.is_empty() || !self.addresses.listen.is_empty()
    }

    pub fn may_connect(&self, address: SocketAddr) -> bool {
        covers(&self.addresses.connect, address)
    }

    pub fn may_listen(&self, address: SocketAddr) -> bool {
        covers(&self.addresses.listen, address)
    }

    pub fn may_look_up(&self, name: &str) -> bool {
        (self.addresses.names.iter()).any(|it| it == "*" || it.eq_ignore_ascii_case(name))
    }

    /// Whether there was room for one.
    pub fn open_socket(&self) -> bool {
        let take = |room: usize| room.checked_sub(1);
        (self
            .room
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, take))
        .is_ok()
    }

    pub fn close_socket(&self) {
        self.room.fetch_add(1, Ordering::Relaxed);
    }
}

pub fn network(wasi: &Wasi) -> &Network {
    &wasi.0.network
}

/// Each is `NAME=VALUE` and a zero.
pub fn env(wasi: &Wasi) -> &[Vec<u8>] {
    &wasi.0.env
}

/// Until one of `fds` is ready, or `deadline`.
pub fn wait(fds: &mut [Waiter], deadline: Option<Instant>, watch: Watch) -> Result<(), Trap> {
    match crate::wait::any(fds, deadline, watch) {
        Ok(_) => Ok(()),
        Err(Failure::Trap(trap)) => Err(trap),
        Err(Failure::Errno(errno)) => Err(Trap::host(format!("cannot wait: {errno:?}"))),
    }
}

/// Something that is read or written at its own position.
#[derive(Clone)]
pub struct Channel(Descriptor);

impl Channel {
    pub fn of(wasi: &Wasi, fd: Fd) -> Result<Self, Errno> {
        wasi.0.files.get(fd).map(Self)
    }

    pub fn input(input: &Input) -> Self {
        Self(Descriptor::input(input))
    }

    pub fn output(output: &Output) -> Self {
        Self(Descriptor::output(output))
    }

    pub fn host(&self) -> Option<Subject<'_>> {
        self.0.host().map(Subject::from)
    }

    pub fn read(&self, buffer: &mut [u8], watch: Watch<'_>) -> Result<usize, Failure> {
        self.0.require(crate::files::rights::FD_READ)?;
        self.0.read(buffer, watch)
    }

    pub fn write(&self, bytes: &[u8], watch: Watch<'_>) -> Result<usize, Failure> {
        self.0.require(crate::files::rights::FD_WRITE)?;
        self.0.write(bytes, watch)
    }
}
