//! Addresses, and looking up names.

use std::net::{IpAddr, Ipv6Addr, SocketAddr, SocketAddrV6, ToSocketAddrs};
use std::vec::IntoIter;

use component_abi::raw::HostObject;
use runtime::Trap;

use crate::Call;
use crate::failure::{Cause, Outcome};
use crate::types::{
    Borrow, IoError, IpAddress, IpSocketAddress, Ipv4SocketAddress, Ipv6SocketAddress, Net,
    NetError, Network, Pollable, ResolveAddressStream,
};

/// What DNS allows.
const LONGEST_NAME: usize = 254;

impl From<IpSocketAddress> for SocketAddr {
    fn from(address: IpSocketAddress) -> Self {
        match address {
            IpSocketAddress::Ipv4(it) => (<[u8; 4]>::from(it.address), it.port).into(),
            IpSocketAddress::Ipv6(it) => {
                let ip = Ipv6Addr::from(<[u16; 8]>::from(it.address));
                SocketAddrV6::new(ip, it.port, it.flow_info, it.scope_id).into()
            }
        }
    }
}

impl From<SocketAddr> for IpSocketAddress {
    fn from(address: SocketAddr) -> Self {
        match address {
            SocketAddr::V4(it) => Self::Ipv4(Ipv4SocketAddress {
                port: it.port(),
                address: it.ip().octets().into(),
            }),
            SocketAddr::V6(it) => Self::Ipv6(Ipv6SocketAddress {
                port: it.port(),
                flow_info: it.flowinfo(),
                address: it.ip().segments().into(),
                scope_id: it.scope_id(),
            }),
        }
    }
}

/// It stands for nothing: a socket goes by the grants of the guest that made it.
pub fn instance_network(_: Call) -> Result<Network, Trap> {
    Ok(Network(HostObject::new(())))
}

pub fn error_code(_: Call, error: Borrow<IoError>) -> Result<Option<NetError>, Trap> {
    Ok(match &*error.0.get::<Cause>()? {
        Cause::Other(error) => rustix::io::Errno::from_io_error(error).map(NetError::from),
        Cause::File(_) => None,
    })
}

/// The system's resolver blocks, so the answer is there at once.
pub fn resolve(call: Call, _: Net, name: String) -> Outcome<ResolveAddressStream, NetError> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
    let bare = name.strip_prefix('[').and_then(|it| it.strip_suffix(']'));
    let found = match bare.unwrap_or(&name).parse::<IpAddr>() {
        Ok(address) => vec![address],
        _ if !(1..=LONGEST_NAME).contains(&name.len()) || !name.chars().all(is_plain) => {
            return Err(NetError::InvalidArgument.into());
        }
        _ if !wasi::raw::network(call.wasi).may_look_up(&name) => {
            return Err(NetError::AccessDenied.into());
        }
        _ => {
            let found = (name, 0).to_socket_addrs();
            (found.or(Err(NetError::NameUnresolvable))?.map(|it| it.ip())).collect()
        }
    };
    Ok(ResolveAddressStream(HostObject::new(found.into_iter())))
}

pub fn next_address(
    _: Call,
    this: Borrow<ResolveAddressStream>,
) -> Outcome<Option<IpAddress>, NetError> {
    let next = this.0.get::<IntoIter<IpAddr>>()?.next();
    Ok(next.map(|it| match it.to_canonical() {
        IpAddr::V4(it) => IpAddress::Ipv4(it.octets().into()),
        IpAddr::V6(it) => IpAddress::Ipv6(it.segments().into()),
    }))
}

pub fn subscribe(_: Call, _: Borrow<ResolveAddressStream>) -> Result<Pollable, Trap> {
    Ok(Pollable::ready())
}
