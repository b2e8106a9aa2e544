//! Reading, writing and waiting. Windows can wait for sockets, and only peek into pipes. All else
//! counts as ready, so a transfer may still block, and then an interruption cancels it.

use std::io::{self, ErrorKind, IsTerminal, Read, Seek, Write};
use std::os::windows::fs::FileExt;
pub use std::os::windows::io::{
    AsHandle as AsHost, BorrowedHandle as Host, OwnedHandle as OwnedHost,
};
use std::os::windows::io::{AsRawHandle, BorrowedSocket};
use std::sync::OnceLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use runtime::raw::Watch;

use super::api;
use crate::errno::Outcome;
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

/// No amount is sure to fit, and any may be cancelled.
pub const SURE_ROOM: usize = usize::MAX;
/// How late bytes in a pipe may be noticed.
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
    let flushed = |stream: &mut dyn Write| {
        stream
            .write(bytes)
            .and_then(|it| stream.flush().map(|()| it))
    };
    if appends {
        api::as_file(host, |file| file.seek_write(bytes, END))
    } else if is_console(host, &io::stdout()) {
        flushed(&mut io::stdout())
    } else if is_console(host, &io::stderr()) {
        flushed(&mut io::stderr())
    } else {
        api::as_file(host, |mut file| file.write(bytes))
    }
}

/// Runs a transfer that may block all the same. If the guest can be interrupted, that is on a thread
/// of its own, since a thread cannot cancel its own transfer.
pub fn once_ready(
    watch: Watch<'_>,
    transfer: impl FnOnce() -> io::Result<usize> + Send,
) -> Outcome<io::Result<usize>> {
    if !watch.is_armed() {
        return Ok(transfer());
    }
    let (worker, (sender, receiver)) = (&OnceLock::new(), mpsc::channel());
    thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, move || {
            _ = sender.send(api::this_thread().and_then(|thread| {
                worker.get_or_init(|| thread);
                transfer()
            }));
        })?;
        let mut stop = Ok(());
        loop {
            match receiver.recv_timeout(wait::GLANCE) {
                Ok(Ok(count)) => return Ok(Ok(count)),
                Ok(failure) => return stop.map(|()| failure),
                // The scope resumes its panic.
                Err(RecvTimeoutError::Disconnected) => return Ok(Ok(0)),
                Err(RecvTimeoutError::Timeout) => stop = stop.and_then(|()| wait::check(watch)),
            }
            if let (Err(_), Some(worker)) = (&stop, worker.get()) {
                api::cancel_transfer(worker);
            }
        }
    })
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
