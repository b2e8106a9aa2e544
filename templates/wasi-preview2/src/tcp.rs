//! TCP sockets. They never block, and each step of one is checked against its state.

use std::io::{self, ErrorKind, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use component_abi::raw::HostObject;
use runtime::Trap;
use rustix::fd::AsFd;
use rustix::io::Errno;
use rustix::net::sockopt;
use socket2::{SockRef, Socket, Type};
use wasi::raw::Direction;

use crate::input::Source;
use crate::output::Sink;
use crate::poll::{self, Awaited, Interest};
use crate::socket::{Netted, Permit, is_unicast, options, positive};
use crate::types::{
    InputStream, IpAddressFamily, IpSocketAddress, Net, NetError, OutputStream, Pollable,
    ShutdownType, Tcp, TcpSocket,
};
use crate::{Call, lock};

/// Linux takes no more for keeping a connection alive.
const MOST_SECONDS: u64 = i16::MAX as u64;
const MOST_PROBES: u64 = i8::MAX as u64;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unbound,
    Binding,
    Bound,
    StartingToListen,
    Listening,
    Connecting,
    Connected,
    Closed,
}

pub struct Connection {
    /// The standard library writes to one without raising `SIGPIPE`, whatever its state.
    pub stream: TcpStream,
    permit: Permit,
    state: Mutex<State>,
    backlog: Mutex<i32>,
    /// What the guest has written and the system has not taken yet, and why it never will.
    unsent: Mutex<(Vec<u8>, Option<io::Error>)>,
}

impl Awaited for Connection {
    fn interest(&self) -> Interest<'_> {
        match self.state() {
            State::Listening => Interest::Descriptor(self.stream.as_fd().into(), Direction::In),
            State::Connecting => Interest::Descriptor(self.stream.as_fd().into(), Direction::Out),
            _ => Interest::Ready,
        }
    }
}

impl Connection {
    fn new(permit: Permit, socket: Socket, state: State) -> Arc<Self> {
        Arc::new(Self {
            stream: socket.into(),
            permit,
            state: Mutex::new(state),
            backlog: Mutex::new(128),
            unsent: Mutex::default(),
        })
    }

    fn socket(&self) -> SockRef<'_> {
        SockRef::from(&self.stream)
    }

    fn state(&self) -> State {
        *lock(&self.state)
    }

    fn require(&self, states: &[State], otherwise: NetError) -> Netted {
        Ok(states
            .contains(&self.state())
            .then_some(())
            .ok_or(otherwise)?)
    }

    fn advance(&self, from: State, to: State) -> Netted {
        self.require(&[from], NetError::NotInProgress)?;
        *lock(&self.state) = to;
        Ok(())
    }

    fn streams(self: Arc<Self>) -> (InputStream, OutputStream) {
        (
            Source::Socket(self.clone()).into(),
            Sink::Socket(self).into(),
        )
    }

    /// Sends what it can. Gives whether nothing is left to wait for.
    pub fn drain(&self) -> bool {
        let (bytes, failure) = &mut *lock(&self.unsent);
        while !bytes.is_empty() {
            match (&self.stream).write(bytes) {
                Ok(count) => _ = bytes.drain(..count),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return false,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => (*bytes, *failure) = (Vec::new(), Some(error)),
            }
        }
        true
    }

    pub fn take_failure(&self) -> io::Result<()> {
        lock(&self.unsent).1.take().map_or(Ok(()), Err)
    }

    /// Takes all of `bytes`.
    pub fn send(&self, bytes: &[u8]) -> io::Result<usize> {
        lock(&self.unsent).0.extend(bytes);
        self.drain();
        self.take_failure().map(|()| bytes.len())
    }
}

fn open(this: &Tcp) -> Result<Arc<Connection>, Trap> {
    Ok(this.0.get::<Arc<Connection>>()?.clone())
}

options!(Tcp, open, stream);

pub fn create(call: Call, family: IpAddressFamily) -> Netted<TcpSocket> {
    let (permit, socket) = Permit::open(call.wasi, family, Type::STREAM)?;
    Ok(TcpSocket(HostObject::new(Connection::new(
        permit,
        socket,
        State::Unbound,
    ))))
}

pub fn start_bind(_: Call, this: Tcp, _: Net, address: IpSocketAddress) -> Netted {
    let (it, plain) = (open(&this)?, SocketAddr::from(address.clone()));
    it.require(&[State::Unbound], NetError::InvalidState)?;
    if !is_unicast(plain.ip()) {
        return Err(NetError::InvalidArgument.into());
    }
    // WASI promises that a connection which has just closed does not keep the port. On Windows that
    // holds anyway, and the option would let the guest take a port that another program is using.
    it.socket()
        .set_reuse_address(cfg!(unix) && plain.port() != 0)?;
    it.permit.bind(&it.socket(), address)?;
    it.advance(State::Unbound, State::Binding)
}

pub fn finish_bind(_: Call, this: Tcp) -> Netted {
    open(&this)?.advance(State::Binding, State::Bound)
}

pub fn start_connect(_: Call, this: Tcp, _: Net, address: IpSocketAddress) -> Netted {
    let it = open(&this)?;
    it.require(&[State::Unbound, State::Bound], NetError::InvalidState)?;
    let peer = it.permit.peer(address)?;
    if !is_unicast(peer.ip()) {
        return Err(NetError::InvalidArgument.into());
    } else if !it.permit.may_connect(peer) {
        return Err(NetError::AccessDenied.into());
    }
    *lock(&it.state) = State::Closed;
    let under_way = if cfg!(windows) {
        Errno::WOULDBLOCK
    } else {
        Errno::INPROGRESS
    };
    match it.socket().connect(&peer.into()) {
        Err(error) if Errno::from_io_error(&error) != Some(under_way) => Err(error.into()),
        _ => it.advance(State::Closed, State::Connecting),
    }
}

pub fn finish_connect(call: Call, this: Tcp) -> Netted<(InputStream, OutputStream)> {
    let it = open(&this)?;
    it.require(&[State::Connecting], NetError::NotInProgress)?;
    if !poll::is_ready(call, &*it)? {
        return Err(NetError::WouldBlock.into());
    }
    *lock(&it.state) = State::Closed;
    it.stream.take_error()?.map_or(Ok(()), Err)?;
    it.advance(State::Closed, State::Connected)?;
    Ok(it.streams())
}

pub fn start_listen(_: Call, this: Tcp) -> Netted {
    let it = open(&this)?;
    it.require(&[State::Bound], NetError::InvalidState)?;
    if !it.permit.serves() {
        return Err(NetError::AccessDenied.into());
    }
    it.socket().listen(*lock(&it.backlog))?;
    it.advance(State::Bound, State::StartingToListen)
}

pub fn finish_listen(_: Call, this: Tcp) -> Netted {
    open(&this)?.advance(State::StartingToListen, State::Listening)
}

pub fn accept(_: Call, this: Tcp) -> Netted<(TcpSocket, InputStream, OutputStream)> {
    let it = open(&this)?;
    it.require(&[State::Listening], NetError::InvalidState)?;
    let (permit, (socket, _)) = (it.permit.another()?, it.socket().accept()?);
    socket.set_nonblocking(true)?;
    let accepted = Connection::new(permit, socket, State::Connected);
    let (input, output) = accepted.clone().streams();
    Ok((TcpSocket(HostObject::new(accepted)), input, output))
}

pub fn local_address(_: Call, this: Tcp) -> Netted<IpSocketAddress> {
    let it = open(&this)?;
    match it.state() {
        State::Unbound | State::Binding | State::Closed => Err(NetError::InvalidState.into()),
        _ => Ok(it.stream.local_addr()?.into()),
    }
}

pub fn remote_address(_: Call, this: Tcp) -> Netted<IpSocketAddress> {
    let it = open(&this)?;
    it.require(&[State::Connected], NetError::InvalidState)?;
    Ok(it.stream.peer_addr()?.into())
}

pub fn is_listening(_: Call, this: Tcp) -> Result<bool, Trap> {
    Ok(open(&this)?.state() == State::Listening)
}

pub fn set_backlog(_: Call, this: Tcp, value: u64) -> Netted {
    let (it, value) = (open(&this)?, positive(value, i32::MAX as u64)? as i32);
    match it.state() {
        State::Connecting | State::Connected | State::Closed => Err(NetError::InvalidState)?,
        State::StartingToListen | State::Listening => it.socket().listen(value)?,
        _ => *lock(&it.backlog) = value,
    }
    Ok(())
}

pub fn keep_alive(_: Call, this: Tcp) -> Netted<bool> {
    Ok(open(&this)?.socket().keepalive()?)
}

pub fn set_keep_alive(_: Call, this: Tcp, value: bool) -> Netted {
    Ok(open(&this)?.socket().set_keepalive(value)?)
}

fn whole_seconds(nanos: u64) -> Netted<Duration> {
    positive(nanos.div_ceil(1_000_000_000), MOST_SECONDS).map(Duration::from_secs)
}

pub fn idle_time(_: Call, this: Tcp) -> Netted<u64> {
    Ok(sockopt::tcp_keepidle(&open(&this)?.stream)?.as_nanos() as u64)
}

pub fn set_idle_time(_: Call, this: Tcp, value: u64) -> Netted {
    Ok(sockopt::set_tcp_keepidle(
        &open(&this)?.stream,
        whole_seconds(value)?,
    )?)
}

pub fn interval(_: Call, this: Tcp) -> Netted<u64> {
    Ok(sockopt::tcp_keepintvl(&open(&this)?.stream)?.as_nanos() as u64)
}

pub fn set_interval(_: Call, this: Tcp, value: u64) -> Netted {
    Ok(sockopt::set_tcp_keepintvl(
        &open(&this)?.stream,
        whole_seconds(value)?,
    )?)
}

pub fn probes(_: Call, this: Tcp) -> Netted<u32> {
    Ok(sockopt::tcp_keepcnt(&open(&this)?.stream)?)
}

pub fn set_probes(_: Call, this: Tcp, value: u32) -> Netted {
    let value = positive(value.into(), MOST_PROBES)? as u32;
    Ok(sockopt::set_tcp_keepcnt(&open(&this)?.stream, value)?)
}

pub fn subscribe(_: Call, this: Tcp) -> Result<Pollable, Trap> {
    Ok(Pollable::of(open(&this)?))
}

pub fn shutdown(call: Call, this: Tcp, how: ShutdownType) -> Netted {
    let it = open(&this)?;
    it.require(&[State::Connected], NetError::InvalidState)?;
    let how = match how {
        ShutdownType::Receive => Shutdown::Read,
        ShutdownType::Send => Shutdown::Write,
        ShutdownType::Both => Shutdown::Both,
    };
    if how != Shutdown::Read {
        poll::until_ready(call, &Sink::Socket(it.clone()))?;
    }
    match it.stream.shutdown(how) {
        // The peer has been quicker.
        Err(error) if error.kind() == ErrorKind::NotConnected => Ok(()),
        other => Ok(other?),
    }
}
