//! What TCP and UDP sockets have in common: their grants, and their options.

use std::net::{IpAddr, SocketAddr};
use std::sync::atomic::{AtomicBool, Ordering};

use socket2::{Domain, Socket, Type};
use wasi::Wasi;

use crate::failure::Outcome;
use crate::types::{IpAddressFamily, IpSocketAddress, NetError};

pub type Netted<T = ()> = Outcome<T, NetError>;

/// Stands for one open socket among a guest's descriptors.
pub struct Permit {
    wasi: Wasi,
    pub is_ipv6: bool,
    /// Whether it is bound to an address that the guest may listen on.
    serves: AtomicBool,
}

impl Drop for Permit {
    fn drop(&mut self) {
        wasi::raw::network(&self.wasi).close_socket();
    }
}

impl Permit {
    fn new(wasi: &Wasi, is_ipv6: bool) -> Netted<Self> {
        let network = wasi::raw::network(wasi);
        if !network.has_addresses() {
            return Err(NetError::AccessDenied.into());
        } else if !network.open_socket() {
            return Err(NetError::NewSocketLimit.into());
        }
        Ok(Self {
            wasi: wasi.clone(),
            is_ipv6,
            serves: false.into(),
        })
    }

    /// For a connection that its socket accepts.
    pub fn another(&self) -> Netted<Self> {
        Self::new(&self.wasi, self.is_ipv6)
    }

    pub fn open(wasi: &Wasi, family: IpAddressFamily, ty: Type) -> Netted<(Self, Socket)> {
        let permit = Self::new(wasi, matches!(family, IpAddressFamily::Ipv6))?;
        let domain = if permit.is_ipv6 {
            Domain::IPV6
        } else {
            Domain::IPV4
        };
        let socket = Socket::new(domain, ty, None)?;
        socket.set_nonblocking(true)?;
        if permit.is_ipv6 {
            socket.set_only_v6(true)?;
        }
        Ok((permit, socket))
    }

    pub fn family(&self) -> IpAddressFamily {
        match self.is_ipv6 {
            true => IpAddressFamily::Ipv6,
            false => IpAddressFamily::Ipv4,
        }
    }

    pub fn serves(&self) -> bool {
        self.serves.load(Ordering::Relaxed)
    }

    /// An IPv4 address in IPv6's form would slip past the grants.
    fn of_its_family(&self, address: IpSocketAddress) -> Netted<SocketAddr> {
        let address = SocketAddr::from(address);
        let fits = address.is_ipv6() == self.is_ipv6 && address.ip().to_canonical() == address.ip();
        Ok(fits.then_some(address).ok_or(NetError::InvalidArgument)?)
    }

    /// A client may also bind to whichever port the system picks.
    pub fn bind(&self, socket: &Socket, address: IpSocketAddress) -> Netted {
        let address = self.of_its_family(address)?;
        let serves = wasi::raw::network(&self.wasi).may_listen(address);
        let is_a_clients =
            address.port() == 0 && (address.ip().is_unspecified() || address.ip().is_loopback());
        if !serves && !is_a_clients {
            return Err(NetError::AccessDenied.into());
        }
        socket.bind(&address.into())?;
        self.serves.store(serves, Ordering::Relaxed);
        Ok(())
    }

    /// An address that names one peer, whether or not it is granted.
    pub fn peer(&self, address: IpSocketAddress) -> Netted<SocketAddr> {
        let address = self.of_its_family(address)?;
        let is_one = address.port() != 0 && !address.ip().is_unspecified();
        Ok(is_one.then_some(address).ok_or(NetError::InvalidArgument)?)
    }

    pub fn may_connect(&self, peer: SocketAddr) -> bool {
        wasi::raw::network(&self.wasi).may_connect(peer)
    }

    pub fn hop_limit(&self, socket: &Socket) -> Netted<u8> {
        Ok(match self.is_ipv6 {
            true => socket.unicast_hops_v6()?,
            false => socket.ttl_v4()?,
        } as u8)
    }

    pub fn set_hop_limit(&self, socket: &Socket, value: u8) -> Netted {
        let value = positive(value.into(), u8::MAX.into())? as u32;
        Ok(match self.is_ipv6 {
            true => socket.set_unicast_hops_v6(value),
            false => socket.set_ttl_v4(value),
        }?)
    }
}

pub fn is_unicast(ip: IpAddr) -> bool {
    !ip.is_multicast() && !matches!(ip, IpAddr::V4(it) if it.is_broadcast())
}

/// An option's value may be clamped, but must not be 0.
pub fn positive(value: u64, most: u64) -> Netted<u64> {
    Ok((value > 0)
        .then_some(value.min(most))
        .ok_or(NetError::InvalidArgument)?)
}

/// Defines the functions for the options that both kinds have. `$open` gives what has the `permit`,
/// and the socket in `$field`.
macro_rules! options {
    ($handle:ty, $open:ident, $field:ident) => {
        pub fn family(_: Call, this: $handle) -> Result<IpAddressFamily, Trap> {
            Ok($open(&this)?.permit.family())
        }

        pub fn hop_limit(_: Call, this: $handle) -> Netted<u8> {
            let it = $open(&this)?;
            it.permit.hop_limit(&SockRef::from(&it.$field))
        }

        pub fn set_hop_limit(_: Call, this: $handle, value: u8) -> Netted {
            let it = $open(&this)?;
            it.permit.set_hop_limit(&SockRef::from(&it.$field), value)
        }

        pub fn receive_buffer(_: Call, this: $handle) -> Netted<u64> {
            Ok(SockRef::from(&$open(&this)?.$field).recv_buffer_size()? as u64)
        }

        pub fn set_receive_buffer(_: Call, this: $handle, value: u64) -> Netted {
            let value = positive(value, i32::MAX as u64)? as usize;
            Ok(SockRef::from(&$open(&this)?.$field).set_recv_buffer_size(value)?)
        }

        pub fn send_buffer(_: Call, this: $handle) -> Netted<u64> {
            Ok(SockRef::from(&$open(&this)?.$field).send_buffer_size()? as u64)
        }

        pub fn set_send_buffer(_: Call, this: $handle, value: u64) -> Netted {
            let value = positive(value, i32::MAX as u64)? as usize;
            Ok(SockRef::from(&$open(&this)?.$field).set_send_buffer_size(value)?)
        }
    };
}

pub(crate) use options;
