//! Reading, writing and waiting. Windows can wait for sockets, and only peek into pipes. All else
//! counts as ready, so a transfer may still block, and then an interruption cancels it.

use std::io::{self, ErrorKind, IsTerminal, Read, Seek, Write};
use std::os::windows::fs::FileExt;
pub use std::os::windows::io::{
    AsHandle as AsHost, BorrowedHandle as Host, OwnedHandle as OwnedHost,
};
use std::os::windows::io::{AsRawHandle, BorrowedSocket};
use std::panic::resume_unwind;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use runtime::raw::Watch;

use super::{api, console};
use crate::errno::Failure;
use crate::files::{Descriptor, Transferred};
use crate::wait::{self, Direction, Waiter};

/// What can be waited for.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Handle(Host<'a>),
    Socket(BorrowedSocket<'a>),
}

impl<'a> From<Host<'a>> for Subject<'a> {
    fn from(handle: Host<'a>) -> Self {
        Self::Handle(handle)
    }
}

impl<'a> From<BorrowedSocket<'a>> for Subject<'a> {
    fn from(socket: BorrowedSocket<'a>) -> Self {
        Self::Socket(socket)
    }
}

/// No amount is sure to fit, and any may be cancelled. This bounds the copy that is made for that.
pub const SURE_ROOM: usize = 1 << 20;
/// How late bytes in a pipe, or the end of a transfer, may be noticed.
const BETWEEN_PEEKS: Duration = Duration::from_millis(2);

pub fn borrow(host: &impl AsHost) -> Host<'_> {
    host.as_handle()
}

pub fn is_same(first: Host<'_>, second: Host<'_>) -> bool {
    first.as_raw_handle() == second.as_raw_handle()
}

pub fn is_regular(host: Host<'_>) -> bool {
    api::is_on_disk(host)
}

/// A console takes UTF-16, which Rust's own streams convert.
fn is_console(host: Host<'_>, standard: &impl AsHost) -> bool {
    is_same(host, borrow(standard)) && host.is_terminal()
}

pub fn read(host: Host<'_>, buffer: &mut [u8]) -> io::Result<usize> {
    match is_console(host, &io::stdin()) {
        true => io::stdin().read(buffer),
        false => api::as_file(host, |mut file| file.read(buffer)),
    }
}

pub fn write(host: Host<'_>, bytes: &[u8], appends: bool) -> io::Result<usize> {
    /// To `WriteFile`, this offset is wherever the file ends.
    const END: u64 = u64::MAX;
    if appends {
        api::as_file(host, |file| file.seek_write(bytes, END))
    } else if is_console(host, &io::stdout()) {
        console::OUTPUT.write(io::stdout(), bytes)
    } else if is_console(host, &io::stderr()) {
        console::ERRORS.write(io::stderr(), bytes)
    } else {
        api::as_file(host, |mut file| file.write(bytes))
    }
}

/// Reads once [`poll`] has found the way clear, which may block all the same.
pub fn read_once_ready(from: &Descriptor, buffer: &mut [u8], watch: Watch<'_>) -> Transferred {
    if !watch.is_armed() {
        return Ok(from.read_host(buffer));
    }
    let (from, mut room) = (from.clone(), vec![0; buffer.len().min(SURE_ROOM)]);
    let read = aside(watch, move || Ok((from.read_host(&mut room)?, room)))?;
    Ok(read.map(|(count, room)| {
        buffer[..count].copy_from_slice(&room[..count]);
        count
    }))
}

pub fn write_once_ready(to: &Descriptor, bytes: &[u8], watch: Watch<'_>) -> Transferred {
    if !watch.is_armed() {
        return Ok(to.write_host(bytes));
    }
    let (to, bytes) = (to.clone(), bytes.to_vec());
    aside(watch, move || to.write_host(&bytes))
}

/// Runs `transfer` on a thread of its own, since a thread cannot cancel its own. It may borrow
/// nothing, because an `async` call can be forgotten meanwhile.
fn aside<T: Send + 'static>(
    watch: Watch<'_>,
    transfer: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Transferred<T> {
    let (worker, mut stop) = (start(transfer)?, Ok(()));
    while !api::ends_within(worker.as_handle(), BETWEEN_PEEKS) {
        stop = stop.and_then(|()| watch.check());
        #[cfg(feature = "async")]
        while stop.is_ok() && watch.can_suspend() && !worker.is_finished() {
            stop = watch.sleep(std::time::Instant::now() + BETWEEN_PEEKS);
        }
        if stop.is_err() {
            api::cancel_transfer(worker.as_handle());
        }
    }
    stop.map_err(Failure::Trap)?;
    Ok(worker.join().unwrap_or_else(|panic| resume_unwind(panic)))
}

/// It touches thread-locals, and its caller may change threads.
#[inline(never)]
fn start<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<JoinHandle<T>> {
    thread::Builder::new().spawn(work)
}

pub fn readable_bytes(host: Host<'_>, is_regular: bool) -> io::Result<u64> {
    match is_regular {
        true => api::as_file(host, |mut file| {
            Ok((file.metadata()?.len()).saturating_sub(file.stream_position()?))
        }),
        false => api::bytes_in_pipe(host),
    }
}

/// It may return early with nothing ready.
pub fn poll(waiters: &mut [Waiter<'_>], mut timeout: Duration) -> rustix::io::Result<()> {
    let mut has_sockets = false;
    for waiter in &mut *waiters {
        let Subject::Handle(handle) = waiter.subject else {
            has_sockets = true;
            continue;
        };
        let peeked = (waiter.direction == Direction::In).then(|| api::bytes_in_pipe(handle));
        waiter.is_ready = !matches!(peeked, Some(Ok(0)));
        waiter.has_hung_up = matches!(peeked, Some(Err(it)) if it.kind() == ErrorKind::BrokenPipe);
        timeout = timeout.min(if waiter.is_ready {
            Duration::ZERO
        } else {
            BETWEEN_PEEKS
        });
    }
    let socket = |subject| match subject {
        Subject::Socket(socket) => Some(socket),
        Subject::Handle(_) => None,
    };
    if has_sockets {
        wait::poll_descriptors(waiters, socket, timeout)?;
    } else if !timeout.is_zero() {
        thread::sleep(timeout);
    }
    Ok(())
}
