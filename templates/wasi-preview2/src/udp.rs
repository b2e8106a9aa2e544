//! UDP sockets. A client hears only the peers that it may connect to. A server hears anyone, and may
//! answer those that it has heard lately.

use std::collections::VecDeque;
use std::io::ErrorKind;
use std::net::{self, SocketAddr};
use std::sync::{Arc, Mutex};

use component_abi::raw::HostObject;
use runtime::Trap;
use rustix::fd::AsFd;
use socket2::{SockRef, Type};
use wasi::raw::Direction;

use crate::poll::{self, Awaited, Interest};
use crate::socket::{Netted, Permit, options, positive};
use crate::types::{
    Borrow, IncomingDatagram, IncomingDatagramStream, IpAddressFamily, IpSocketAddress, Net,
    NetError, OutgoingDatagram, OutgoingDatagramStream, Pollable, Udp, UdpSocket,
};
use crate::{Call, lock};

const LARGEST_DATAGRAM: usize = u16::MAX as usize;
/// How many datagrams one call takes or gives.
const BATCH: u64 = 16;
const REMEMBERED_PEERS: usize = 1024;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unbound,
    Binding,
    /// With the only peer of its streams, if they have one. The system is not told of it, since
    /// forgetting a peer there can also change the port.
    Bound(Option<SocketAddr>),
}

struct Endpoint {
    socket: net::UdpSocket,
    permit: Permit,
    state: Mutex<State>,
    heard: Mutex<VecDeque<SocketAddr>>,
}

struct Traffic(Arc<Endpoint>, Direction);

impl Awaited for Traffic {
    fn interest(&self) -> Interest<'_> {
        Interest::Descriptor(self.0.socket.as_fd().into(), self.1)
    }
}

impl Endpoint {
    /// It fails unless the socket is bound.
    fn peer(&self) -> Netted<Option<SocketAddr>> {
        match *lock(&self.state) {
            State::Bound(peer) => Ok(peer),
            _ => Err(NetError::InvalidState.into()),
        }
    }

    fn may_send_to(&self, peer: SocketAddr) -> Netted<SocketAddr> {
        let may = self.permit.may_connect(peer) || lock(&self.heard).contains(&peer);
        Ok(may.then_some(peer).ok_or(NetError::AccessDenied)?)
    }

    fn hears(&self, peer: SocketAddr) -> bool {
        let heard = &mut *lock(&self.heard);
        if self.permit.serves() && !heard.contains(&peer) {
            heard.truncate(REMEMBERED_PEERS - 1);
            heard.push_front(peer);
        }
        self.permit.serves() || self.permit.may_connect(peer)
    }

    fn send(&self, datagram: OutgoingDatagram) -> Netted {
        let named = datagram.remote_address.map(|it| self.permit.peer(it));
        let peer = match (named.transpose()?, self.peer()?) {
            (Some(named), Some(only)) if named != only => None,
            (named, only) => named.or(only),
        };
        let peer = self.may_send_to(peer.ok_or(NetError::InvalidArgument)?)?;
        Ok(self.socket.send_to(&datagram.data, peer).map(drop)?)
    }
}

fn endpoint(object: &HostObject) -> Result<Arc<Endpoint>, Trap> {
    Ok(object.get::<Arc<Endpoint>>()?.clone())
}

fn open(this: &Udp) -> Result<Arc<Endpoint>, Trap> {
    endpoint(&this.0)
}

options!(Udp, open, socket);

pub fn create(call: Call, family: IpAddressFamily) -> Netted<UdpSocket> {
    let (permit, socket) = Permit::open(call.wasi, family, Type::DGRAM)?;
    Ok(UdpSocket(HostObject::new(Arc::new(Endpoint {
        socket: socket.into(),
        permit,
        state: Mutex::new(State::Unbound),
        heard: Mutex::default(),
    }))))
}

pub fn start_bind(_: Call, this: Udp, _: Net, address: IpSocketAddress) -> Netted {
    let it = open(&this)?;
    let mut state = lock(&it.state);
    if *state != State::Unbound {
        return Err(NetError::InvalidState.into());
    }
    it.permit.bind(&SockRef::from(&it.socket), address)?;
    *state = State::Binding;
    Ok(())
}

pub fn finish_bind(_: Call, this: Udp) -> Netted {
    let it = open(&this)?;
    let mut state = lock(&it.state);
    if *state != State::Binding {
        return Err(NetError::NotInProgress.into());
    }
    *state = State::Bound(None);
    Ok(())
}

pub fn stream(
    _: Call,
    this: Udp,
    remote: Option<IpSocketAddress>,
) -> Netted<(IncomingDatagramStream, OutgoingDatagramStream)> {
    let it = open(&this)?;
    it.peer()?;
    let peer = remote.map(|address| it.may_send_to(it.permit.peer(address)?));
    *lock(&it.state) = State::Bound(peer.transpose()?);
    let [incoming, outgoing] = [it.clone(), it].map(HostObject::new);
    Ok((
        IncomingDatagramStream(incoming),
        OutgoingDatagramStream(outgoing),
    ))
}

pub fn local_address(_: Call, this: Udp) -> Netted<IpSocketAddress> {
    let it = open(&this)?;
    it.peer()?;
    Ok(it.socket.local_addr()?.into())
}

pub fn remote_address(_: Call, this: Udp) -> Netted<IpSocketAddress> {
    Ok((open(&this)?.peer()?.ok_or(NetError::InvalidState)?).into())
}

pub fn subscribe(_: Call, _: Udp) -> Result<Pollable, Trap> {
    Ok(Pollable::ready())
}

pub fn receive(
    _: Call,
    this: Borrow<IncomingDatagramStream>,
    most: u64,
) -> Netted<Vec<IncomingDatagram>> {
    let (it, mut room) = (endpoint(&this.0)?, vec![0; LARGEST_DATAGRAM]);
    let (only, mut received) = (it.peer()?, Vec::new());
    for _ in 0..most.min(BATCH) {
        let (count, peer) = match it.socket.recv_from(&mut room) {
            Err(error) if error.kind() == ErrorKind::WouldBlock || !received.is_empty() => break,
            // Windows tells here that an earlier datagram found nobody listening.
            Err(error) if error.kind() == ErrorKind::ConnectionReset => continue,
            other => other?,
        };
        if only.is_none_or(|only| only == peer) && it.hears(peer) {
            received.push(IncomingDatagram {
                data: room[..count].to_vec(),
                remote_address: peer.into(),
            });
        }
    }
    Ok(received)
}

pub fn subscribe_incoming(_: Call, this: Borrow<IncomingDatagramStream>) -> Result<Pollable, Trap> {
    Ok(Pollable::of(Arc::new(Traffic(
        endpoint(&this.0)?,
        Direction::In,
    ))))
}

pub fn check_send(call: Call, this: Borrow<OutgoingDatagramStream>) -> Netted<u64> {
    let has_room = poll::is_ready(call, &Traffic(endpoint(&this.0)?, Direction::Out))?;
    Ok(if has_room { BATCH } else { 0 })
}

pub fn send(
    _: Call,
    this: Borrow<OutgoingDatagramStream>,
    datagrams: Vec<OutgoingDatagram>,
) -> Netted<u64> {
    let (it, mut sent) = (endpoint(&this.0)?, 0);
    if datagrams.len() as u64 > BATCH {
        return Err(Trap::host("the component sent more datagrams than it was permitted").into());
    }
    for datagram in datagrams {
        match it.send(datagram) {
            Ok(()) => sent += 1,
            Err(crate::failure::Failure::Error(NetError::WouldBlock)) => break,
            Err(_) if sent > 0 => break,
            Err(failure) => return Err(failure),
        }
    }
    Ok(sent)
}

pub fn subscribe_outgoing(_: Call, this: Borrow<OutgoingDatagramStream>) -> Result<Pollable, Trap> {
    Ok(Pollable::of(Arc::new(Traffic(
        endpoint(&this.0)?,
        Direction::Out,
    ))))
}
