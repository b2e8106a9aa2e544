//! Calls that wait, and the end of a wait when the store is interrupted.

#![allow(clippy::incompatible_msrv, reason = "only the library is held to it")]

use std::io::{self, PipeReader, PipeWriter, Read, Write};
#[cfg(unix)]
use std::os::fd::OwnedFd as Owned;
#[cfg(windows)]
use std::os::windows::io::OwnedHandle as Owned;
use std::thread;
use std::time::{Duration, Instant};

use runtime::TrapKind;
use wasm_native_wasi::Wasi;
use wasm_native_wasi::raw::{Errno, flags};

use crate::guest::*;

const EVENTS: u64 = 64;
const HOUR: u64 = 3_600_000_000_000;
const MOMENT: Duration = Duration::from_millis(30);

/// A guest, with the other ends of its input and its output.
fn connected() -> (Guest, (PipeWriter, PipeReader)) {
    let ((stdin, feeding), (draining, stdout)) = (io::pipe().unwrap(), io::pipe().unwrap());
    let mut builder = Wasi::builder();
    builder
        .stdin(Owned::from(stdin))
        .stdout(Owned::from(stdout));
    (
        Guest::with_memory(&builder, 128, false),
        (feeding, draining),
    )
}

fn timer(userdata: u64, nanos: u64) -> [u64; 6] {
    [userdata, 0, 1, nanos, 0, 0]
}

fn readable(userdata: u64, fd: u64) -> [u64; 6] {
    [userdata, 1, fd, 0, 0, 0]
}

/// Each event's user data, error, count of bytes and flags.
fn poll(guest: &mut Guest, list: &[[u64; 6]]) -> Vec<(u64, Errno, u64, u64)> {
    call!(
        guest,
        poll_oneoff(guest.put(list), EVENTS, list.len() as u64, OUT)
    )
    .unwrap();
    let count: u32 = guest.result();
    let events = guest.memory().read_vec::<[u64; 4]>(EVENTS, count).unwrap();
    let decode = |[data, error, bytes, flags]: [u64; 4]| (data, Errno(error as u16), bytes, flags);
    events.into_iter().map(decode).collect()
}

#[test]
fn the_earliest_timer_ends_the_wait_and_never_early() {
    let (mut guest, _ours) = connected();
    let (start, moment) = (Instant::now(), MOMENT.as_nanos() as u64);
    let events = poll(
        &mut guest,
        &[timer(1, HOUR), readable(2, 0), timer(3, moment)],
    );
    assert_eq!(events, [(3, Errno::SUCCESS, 0, 0)]);
    assert!(start.elapsed() >= MOMENT);

    for clock in [0, 1] {
        let now = |guest: &mut Guest| {
            call!(guest, clock_time_get(clock, 0, OUT)).unwrap();
            guest.result::<u64>()
        };
        let due = now(&mut guest) + moment;
        assert_eq!(poll(&mut guest, &[[7, 0, clock, due, 0, 1]]).len(), 1);
        assert!(now(&mut guest) >= due);
    }
}

#[test]
fn descriptors_report_their_bytes_their_end_and_their_errors() {
    let (mut guest, (mut ours, _)) = connected();
    ours.write_all(b"abc").unwrap();
    let list = [
        timer(1, u64::MAX),
        readable(2, 0),
        readable(3, 99),
        readable(4, 1),
    ];
    let expected = [
        (2, Errno::SUCCESS, 3, 0),
        (3, Errno::BADF, 0, 0),
        (4, Errno::BADF, 0, 0),
    ];
    assert_eq!(poll(&mut guest, &list), expected);
    assert_eq!(guest.read(0).unwrap(), "abc");
    drop(ours);
    assert_eq!(poll(&mut guest, &list[..2]), [(2, Errno::SUCCESS, 0, 1)]);
    assert_eq!(
        call!(guest, poll_oneoff(0, EVENTS, 0, OUT)),
        Err(Errno::INVAL)
    );
}

#[test]
fn a_guest_may_stop_blocking_without_changing_the_hosts_stream() {
    let (theirs, ours) = io::pipe().unwrap();
    let mut guest = Guest::new(Wasi::builder().stdin(Owned::from(theirs.try_clone().unwrap())));
    call!(guest, fd_fdstat_set_flags(0, u64::from(flags::NONBLOCK))).unwrap();
    assert_eq!(guest.read(0), Err(Errno::AGAIN));
    #[cfg(unix)]
    assert!(
        !rustix::fs::fcntl_getfl(&theirs)
            .unwrap()
            .contains(rustix::fs::OFlags::NONBLOCK)
    );
    (&ours).write_all(b"late").unwrap();
    assert_eq!(guest.read(0).unwrap(), "late");
}

#[test]
fn a_write_to_a_slow_reader_is_whole_even_when_it_could_be_interrupted() {
    let (mut guest, (_, mut ours)) = connected();
    let _armed = guest.store.interrupt_handle();
    let bytes: Vec<u8> = (0..3_000_000u32).map(|index| (index % 251) as u8).collect();
    let reader = thread::spawn(move || {
        let mut received = Vec::new();
        ours.read_to_end(&mut received).map(|_| received)
    });
    assert_eq!(guest.write(1, &bytes), Ok(bytes.len() as u32));
    drop(guest);
    assert!(reader.join().unwrap().unwrap() == bytes);
}

#[test]
fn a_deadline_or_a_handle_ends_every_kind_of_wait() {
    for by_deadline in [true, false] {
        for name in ["fd_read", "fd_write", "poll_oneoff"] {
            let (mut guest, _ours) = connected();
            let args = match name {
                "fd_read" => [0, guest.vector(b"room"), 1, OUT],
                "fd_write" => [1, guest.put(&[0u32, 8 << 20]), 1, OUT],
                _ => [guest.put(&[timer(1, HOUR), readable(2, 0)]), EVENTS, 2, OUT],
            };
            let handle = guest.store.interrupt_handle();
            if by_deadline {
                handle.set_deadline(Some(Instant::now() + MOMENT)).unwrap();
            } else {
                thread::spawn(move || {
                    thread::sleep(MOMENT);
                    handle.interrupt();
                });
            }
            let trap = guest.try_call(name, &args).unwrap_err();
            assert_eq!(trap.kind(), TrapKind::Interrupted, "{name}");
        }
    }
}
