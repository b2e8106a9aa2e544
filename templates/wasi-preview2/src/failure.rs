//! How a function fails, and the system's errors in WASI's terms.

use std::io;

use component_abi::raw::HostObject;
use runtime::Trap;
use rustix::io::Errno as Host;
use wasi::raw::Errno;

use crate::types::{FileError, IoError, NetError, StreamError};

/// With an error that the guest sees, or with the end of the guest.
pub enum Failure<E> {
    Error(E),
    Trap(Trap),
}

pub type Outcome<T, E> = Result<T, Failure<E>>;

/// What a function's own result is to its guest.
pub trait Answer<R> {
    fn answer(self) -> Result<R, Trap>;
}

impl<R> Answer<R> for Result<R, Trap> {
    fn answer(self) -> Self {
        self
    }
}

impl<T, E> Answer<Result<T, E>> for Outcome<T, E> {
    fn answer(self) -> Result<Result<T, E>, Trap> {
        match self {
            Ok(value) => Ok(Ok(value)),
            Err(Failure::Error(error)) => Ok(Err(error)),
            Err(Failure::Trap(trap)) => Err(trap),
        }
    }
}

impl<E> From<Trap> for Failure<E> {
    fn from(trap: Trap) -> Self {
        Self::Trap(trap)
    }
}

macro_rules! failures {
    ($($error:ty: $($cause:ty),*;)*) => {$($(
        impl From<$cause> for Failure<$error> {
            fn from(cause: $cause) -> Self {
                Self::Error(<$error>::from(cause))
            }
        }
    )*)*};
}

failures! {
    FileError: FileError, Errno;
    NetError: NetError, io::Error, Host;
    StreamError: StreamError, io::Error, Errno;
}

/// What an [`IoError`] holds.
pub enum Cause {
    File(Errno),
    Other(io::Error),
}

impl From<io::Error> for IoError {
    fn from(error: io::Error) -> Self {
        Self(HostObject::new(Cause::Other(error)))
    }
}

impl From<io::Error> for StreamError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::Closed,
            _ => Self::LastOperationFailed(error.into()),
        }
    }
}

impl From<Errno> for StreamError {
    fn from(errno: Errno) -> Self {
        match errno {
            Errno::PIPE => Self::Closed,
            _ => Self::LastOperationFailed(IoError(HostObject::new(Cause::File(errno)))),
        }
    }
}

impl From<Errno> for FileError {
    fn from(errno: Errno) -> Self {
        match errno {
            Errno::ACCES => Self::Access,
            Errno::AGAIN => Self::WouldBlock,
            Errno::BADF => Self::BadDescriptor,
            Errno::BUSY => Self::Busy,
            Errno::DQUOT => Self::Quota,
            Errno::EXIST => Self::Exist,
            Errno::FBIG => Self::FileTooLarge,
            Errno::ILSEQ => Self::IllegalByteSequence,
            Errno::INTR => Self::Interrupted,
            Errno::INVAL => Self::Invalid,
            Errno::ISDIR => Self::IsDirectory,
            Errno::LOOP => Self::Loop,
            Errno::MLINK => Self::TooManyLinks,
            Errno::NAMETOOLONG => Self::NameTooLong,
            Errno::NODEV => Self::NoDevice,
            Errno::NOENT => Self::NoEntry,
            Errno::NOLCK => Self::NoLock,
            // WASI 0.2 has no error for too many open files.
            Errno::NOMEM | Errno::MFILE | Errno::NFILE => Self::InsufficientMemory,
            Errno::NOSPC => Self::InsufficientSpace,
            Errno::NOTDIR => Self::NotDirectory,
            Errno::NOTEMPTY => Self::NotEmpty,
            Errno::NOTSUP | Errno::NOSYS => Self::Unsupported,
            Errno::NOTTY => Self::NoTty,
            Errno::NXIO => Self::NoSuchDevice,
            Errno::OVERFLOW => Self::Overflow,
            Errno::PERM | Errno::NOTCAPABLE => Self::NotPermitted,
            Errno::PIPE => Self::Pipe,
            Errno::ROFS => Self::ReadOnly,
            Errno::SPIPE => Self::InvalidSeek,
            Errno::TXTBSY => Self::TextFileBusy,
            Errno::XDEV => Self::CrossDevice,
            _ => Self::Io,
        }
    }
}

impl From<io::Error> for NetError {
    fn from(error: io::Error) -> Self {
        Host::from_io_error(&error).map_or(Self::Unknown, Self::from)
    }
}

impl From<Host> for NetError {
    fn from(error: Host) -> Self {
        match error {
            Host::ACCESS => Self::AccessDenied,
            #[cfg(unix)]
            Host::PERM => Self::AccessDenied,
            Host::OPNOTSUPP | Host::AFNOSUPPORT | Host::NOPROTOOPT => Self::NotSupported,
            Host::INVAL => Self::InvalidArgument,
            Host::NOBUFS => Self::OutOfMemory,
            #[cfg(unix)]
            Host::NOMEM => Self::OutOfMemory,
            Host::TIMEDOUT => Self::Timeout,
            Host::ALREADY => Self::ConcurrencyConflict,
            Host::AGAIN | Host::INTR => Self::WouldBlock,
            Host::NOTCONN | Host::ISCONN | Host::DESTADDRREQ => Self::InvalidState,
            Host::MFILE => Self::NewSocketLimit,
            #[cfg(unix)]
            Host::NFILE => Self::NewSocketLimit,
            Host::ADDRNOTAVAIL => Self::AddressNotBindable,
            Host::ADDRINUSE => Self::AddressInUse,
            Host::HOSTUNREACH | Host::HOSTDOWN => Self::RemoteUnreachable,
            Host::NETUNREACH | Host::NETDOWN => Self::RemoteUnreachable,
            Host::CONNREFUSED => Self::ConnectionRefused,
            Host::CONNRESET => Self::ConnectionReset,
            Host::CONNABORTED => Self::ConnectionAborted,
            Host::MSGSIZE => Self::DatagramTooLarge,
            _ => Self::Unknown,
        }
    }
}

impl<E: From<Errno>> From<wasi::raw::Failure> for Failure<E> {
    fn from(failure: wasi::raw::Failure) -> Self {
        match failure {
            wasi::raw::Failure::Errno(errno) => Self::Error(errno.into()),
            wasi::raw::Failure::Trap(trap) => Self::Trap(trap),
        }
    }
}
