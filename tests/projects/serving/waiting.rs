//! The waits of built-in imports leave the thread free. Each test has only one.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpListener};
#[cfg(unix)]
use std::os::fd::OwnedFd as Owned;
#[cfg(windows)]
use std::os::windows::io::OwnedHandle as Owned;
use std::time::{Duration, Instant};

use probe::{IpAddressFamily, IpSocketAddress, Ipv4SocketAddress};
use waiter::Wasi;

use crate::Result;
use crate::polling::{counting, hopping, interleaved, poll_once, run};

const AN_HOUR: Duration = Duration::from_secs(3600);

fn waits(call: impl Future) {
    let mut call = Box::pin(call);
    (0..3).for_each(|_| assert!(poll_once(call.as_mut()).is_pending()));
}

#[test]
fn a_sleep_is_a_suspension() -> Result {
    let mut first = run(waiter::Instance::new(Wasi::default()))?;
    let mut second = run(probe::Instance::new(Wasi::default()))?;
    let mut third = run(sleeper::Instance::new())?;
    let start = Instant::now();
    assert_eq!(hopping(first.sleep(20_000_000)).0?, 0);
    let soon = run(second.subscribe_duration(20_000_000))?;
    hopping(second.pollable_block(&soon)).0?;
    hopping(third.sleep(20)).0?;
    assert!(start.elapsed() >= Duration::from_millis(60));
    assert!(run(first.run())?.success());

    waits(first.sleep(AN_HOUR.as_nanos() as i64));
    let late = run(second.subscribe_duration(AN_HOUR.as_nanos() as u64))?;
    waits(second.pollable_block(&late));
    waits(third.sleep(AN_HOUR.as_millis() as i32));
    Ok(())
}

#[test]
fn one_guest_reads_what_another_on_its_thread_has_yet_to_write() -> Result {
    let (near, far) = std::io::pipe()?;
    let mut rest = near.try_clone()?;
    let reading = Wasi::builder().stdin(Owned::from(near)).build()?;
    let writing = Wasi::builder().stdout(Owned::from(far)).build()?;
    let mut reader = run(waiter::Instance::new(reading))?;
    let mut writer = run(waiter::Instance::new(writing))?;
    writer.memory_mut().write(1024, b"x")?;
    waits(reader.read_byte());
    let (byte, written) = interleaved(reader.read_byte(), writer.write(1));
    assert_eq!((byte?, written?), (b'x'.into(), ()));

    // More than the system holds.
    let mut call = Box::pin(writer.write(1 << 20));
    assert!(poll_once(call.as_mut()).is_pending());
    let drain = std::thread::spawn(move || rest.read_exact(&mut vec![0; 1 << 20]));
    hopping(call).0?;
    drain.join().unwrap()?;

    // Nobody reads this, and dropping the call ends it.
    waits(writer.write(1 << 20));
    Ok(())
}

/// The address is one on the loopback interface that the test itself has opened.
#[test]
fn a_component_waits_for_its_socket() -> Result {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let own = listener.local_addr()?;
    let mut it = run(probe::Instance::new(
        Wasi::builder().allow_connect(own).build()?,
    ))?;
    let (_socket, (input, _output)) = run(async {
        let socket = it.create_tcp_socket(IpAddressFamily::Ipv4).await?.unwrap();
        let (network, port) = (it.instance_network().await?, own.port());
        let address = (127, 0, 0, 1);
        let to = IpSocketAddress::Ipv4(Ipv4SocketAddress { port, address });
        it.tcp_socket_start_connect(&socket, &network, to)
            .await?
            .unwrap();
        let connected = it.tcp_socket_subscribe(&socket).await?;
        it.pollable_block(&connected).await?;
        let streams = it.tcp_socket_finish_connect(&socket).await?.unwrap();
        Ok::<_, probe::Trap>((socket, streams))
    })?;
    let mut peer = listener.accept()?.0;
    let mut call = Box::pin(it.input_stream_blocking_read(&input, 9));
    assert!(poll_once(call.as_mut()).is_pending());
    peer.write_all(b"late")?;
    assert_eq!(counting(call).0?, Ok(b"late".into()));
    drop(it);
    drop((_socket, input, _output));
    assert_eq!(peer.read(&mut [0])?, 0);
    Ok(())
}
