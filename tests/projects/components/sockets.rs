//! Every address here is one on the loopback interface that the test itself has opened.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};

use probe::wasi::Builder;
use probe::{
    InputStream, Instance, IpAddress, IpAddressFamily::Ipv4, IpSocketAddress, Ipv4SocketAddress,
    NetworkErrorCode as Error, OutgoingDatagram, OutputStream, ShutdownType, StreamError,
    TcpSocket, UdpSocket, Wasi,
};

fn loopback(port: u16) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, port).into()
}

fn at(port: u16) -> IpSocketAddress {
    let address = (127, 0, 0, 1);
    IpSocketAddress::Ipv4(Ipv4SocketAddress { port, address })
}

fn port_of(address: IpSocketAddress) -> u16 {
    match address {
        IpSocketAddress::Ipv4(it) => it.port,
        IpSocketAddress::Ipv6(it) => it.port,
    }
}

fn guest(grant: impl FnOnce(&mut Builder) -> &mut Builder) -> Instance {
    Instance::new(grant(&mut Wasi::builder()).build().unwrap()).unwrap()
}

fn listener() -> (TcpListener, u16) {
    let listener = TcpListener::bind(loopback(0)).unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

fn connect(
    it: &mut Instance,
    port: u16,
) -> Result<(TcpSocket, (InputStream, OutputStream)), Error> {
    let (socket, network) = (
        it.create_tcp_socket(Ipv4).unwrap()?,
        it.instance_network().unwrap(),
    );
    it.tcp_socket_start_connect(&socket, &network, at(port))
        .unwrap()?;
    let connected = it.tcp_socket_subscribe(&socket).unwrap();
    it.pollable_block(&connected).unwrap();
    let streams = it.tcp_socket_finish_connect(&socket).unwrap()?;
    Ok((socket, streams))
}

fn listen(it: &mut Instance, port: u16) -> Result<TcpSocket, Error> {
    let (socket, network) = (
        it.create_tcp_socket(Ipv4).unwrap()?,
        it.instance_network().unwrap(),
    );
    it.tcp_socket_start_bind(&socket, &network, at(port))
        .unwrap()?;
    it.tcp_socket_finish_bind(&socket).unwrap()?;
    it.tcp_socket_start_listen(&socket).unwrap()?;
    it.tcp_socket_finish_listen(&socket)
        .unwrap()
        .map(|()| socket)
}

#[test]
fn sockets_are_refused_until_an_address_is_granted() {
    let ((_first, granted), (_second, other)) = (listener(), listener());
    let mut it = guest(|it| it);
    assert_eq!(connect(&mut it, granted).unwrap_err(), Error::AccessDenied);
    assert_eq!(
        it.create_udp_socket(Ipv4).unwrap(),
        Err(Error::AccessDenied)
    );
    let network = it.instance_network().unwrap();
    assert_eq!(
        it.resolve_addresses(&network, "localhost").unwrap(),
        Err(Error::AccessDenied)
    );
    let literal = it
        .resolve_addresses(&network, "127.0.0.1")
        .unwrap()
        .unwrap();
    let found = it
        .resolve_address_stream_resolve_next_address(&literal)
        .unwrap();
    assert_eq!(found, Ok(Some(IpAddress::Ipv4((127, 0, 0, 1)))));

    let mut it = guest(|it| it.allow_connect(loopback(granted)).max_descriptors(1));
    assert_eq!(connect(&mut it, other).unwrap_err(), Error::AccessDenied);
    assert_eq!(listen(&mut it, 0), Err(Error::AccessDenied));
    assert_eq!(listen(&mut it, granted), Err(Error::AccessDenied));
    let _held = connect(&mut it, granted).unwrap();
    assert_eq!(
        connect(&mut it, granted).unwrap_err(),
        Error::NewSocketLimit
    );
}

#[test]
fn a_client_sends_more_than_the_system_holds() {
    let (listener, port) = listener();
    let server = std::thread::spawn(move || {
        let (mut stream, mut received) = (listener.accept().unwrap().0, Vec::new());
        stream.read_to_end(&mut received).unwrap();
        stream.write_all(b"thanks").unwrap();
        received
    });
    let mut it = guest(|it| it.allow_connect(loopback(port)));
    let (socket, (input, output)) = connect(&mut it, port).unwrap();
    assert_eq!(it.tcp_socket_remote_address(&socket).unwrap(), Ok(at(port)));
    assert_eq!(
        it.tcp_socket_set_send_buffer_size(&socket, 0).unwrap(),
        Err(Error::InvalidArgument)
    );
    assert_eq!(it.input_stream_read(&input, 9).unwrap(), Ok(Vec::new()));
    let (sent, room) = (
        Vec::from_iter((0..8_000_000).map(|it| (it % 251) as u8)),
        it.output_stream_subscribe(&output).unwrap(),
    );
    for chunk in sent.chunks(1_000_000) {
        it.pollable_block(&room).unwrap();
        assert!(it.output_stream_check_write(&output).unwrap().unwrap() >= 1_000_000);
        it.output_stream_write(&output, chunk).unwrap().unwrap();
    }
    it.tcp_socket_shutdown(&socket, ShutdownType::Send)
        .unwrap()
        .unwrap();
    assert!(server.join().unwrap() == sent);
    assert_eq!(
        it.input_stream_blocking_read(&input, 9).unwrap(),
        Ok(b"thanks".to_vec())
    );
    assert_eq!(
        it.input_stream_blocking_read(&input, 9).unwrap(),
        Err(StreamError::Closed)
    );
}

#[test]
#[cfg_attr(windows, ignore = "Wine 8 lacks `TCP_KEEPIDLE`")]
fn the_time_before_a_keep_alive_is_rounded_up() {
    let (_listener, port) = listener();
    let mut it = guest(|it| it.allow_connect(loopback(port)));
    let (socket, _streams) = connect(&mut it, port).unwrap();
    let set = it.tcp_socket_set_keep_alive_idle_time(&socket, 1).unwrap();
    let time = it.tcp_socket_keep_alive_idle_time(&socket).unwrap();
    assert_eq!((set, time), (Ok(()), Ok(1_000_000_000)));
}

#[test]
fn a_server_accepts_and_does_not_connect() {
    let mut it = guest(|it| it.allow_listen(loopback(0)));
    let socket = listen(&mut it, 0).unwrap();
    let port = port_of(it.tcp_socket_local_address(&socket).unwrap().unwrap());
    assert_eq!(
        it.tcp_socket_accept(&socket).unwrap().unwrap_err(),
        Error::WouldBlock
    );
    assert_eq!(
        it.tcp_socket_start_listen(&socket).unwrap(),
        Err(Error::InvalidState)
    );
    assert_eq!(connect(&mut it, port).unwrap_err(), Error::AccessDenied);
    TcpStream::connect(loopback(port))
        .unwrap()
        .write_all(b"hi")
        .unwrap();
    let called = it.tcp_socket_subscribe(&socket).unwrap();
    it.pollable_block(&called).unwrap();
    let (_, input, _) = it.tcp_socket_accept(&socket).unwrap().unwrap();
    assert_eq!(
        it.input_stream_blocking_read(&input, 9).unwrap(),
        Ok(b"hi".to_vec())
    );
}

fn bound(it: &mut Instance) -> (UdpSocket, u16) {
    let (socket, network) = (
        it.create_udp_socket(Ipv4).unwrap().unwrap(),
        it.instance_network().unwrap(),
    );
    it.udp_socket_start_bind(&socket, &network, at(0))
        .unwrap()
        .unwrap();
    it.udp_socket_finish_bind(&socket).unwrap().unwrap();
    let port = port_of(it.udp_socket_local_address(&socket).unwrap().unwrap());
    (socket, port)
}

#[test]
fn datagrams_go_only_to_granted_peers_and_to_callers() {
    let [friend, stranger] = [(); 2].map(|()| std::net::UdpSocket::bind(loopback(0)).unwrap());
    let [known, unknown] = [&friend, &stranger].map(|it| it.local_addr().unwrap().port());
    let to = |port| {
        let (data, remote_address) = (b"out".to_vec(), Some(at(port)));
        [OutgoingDatagram {
            data,
            remote_address,
        }]
    };
    for serves in [false, true] {
        let mut it = guest(|it| match serves {
            true => it.allow_listen(loopback(0)),
            false => it.allow_connect(loopback(known)),
        });
        let (socket, port) = bound(&mut it);
        let (incoming, outgoing) = it.udp_socket_stream(&socket, None).unwrap().unwrap();
        assert_eq!(
            it.outgoing_datagram_stream_send(&outgoing, &to(unknown))
                .unwrap(),
            Err(Error::AccessDenied)
        );
        stranger.send_to(b"first", loopback(port)).unwrap();
        friend.send_to(b"last", loopback(port)).unwrap();
        let (arrival, mut heard) = (
            it.incoming_datagram_stream_subscribe(&incoming).unwrap(),
            Vec::new(),
        );
        while !heard.contains(&at(known)) {
            it.pollable_block(&arrival).unwrap();
            let datagrams = it
                .incoming_datagram_stream_receive(&incoming, u64::MAX)
                .unwrap();
            heard.extend(datagrams.unwrap().into_iter().map(|it| it.remote_address));
        }
        assert_eq!(heard.contains(&at(unknown)), serves);
        assert_eq!(
            it.outgoing_datagram_stream_send(&outgoing, &to(known))
                .unwrap(),
            Ok(1)
        );
        assert_eq!(friend.recv(&mut [0; 9]).unwrap(), 3);
    }
}
