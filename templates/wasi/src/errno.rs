//! WASI's error numbers, and the host's errors in those terms.

use std::io::{self, ErrorKind};

use runtime::Trap;
#[cfg(unix)]
use rustix::io::Errno as Host;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Errno(pub u16);

macro_rules! numbers {
    ($($name:ident = $number:literal for $host:ident,)*) => {
        impl Errno {
            $(pub const $name: Self = Self($number);)*
        }

        #[cfg(unix)]
        impl From<Host> for Errno {
            fn from(error: Host) -> Self {
                match error {
                    $(Host::$host => Self::$name,)*
                    // The same number as `NOTSUP` on Linux, but not on macOS.
                    other if other == Host::OPNOTSUPP => Self::NOTSUP,
                    _ => Self::IO,
                }
            }
        }
    };
}

numbers! {
    TOOBIG = 1 for TOOBIG,
    ACCES = 2 for ACCESS,
    AGAIN = 6 for AGAIN,
    BADF = 8 for BADF,
    BUSY = 10 for BUSY,
    CONNRESET = 15 for CONNRESET,
    DQUOT = 19 for DQUOT,
    EXIST = 20 for EXIST,
    FAULT = 21 for FAULT,
    FBIG = 22 for FBIG,
    ILSEQ = 25 for ILSEQ,
    INTR = 27 for INTR,
    INVAL = 28 for INVAL,
    IO = 29 for IO,
    ISDIR = 31 for ISDIR,
    LOOP = 32 for LOOP,
    MFILE = 33 for MFILE,
    MLINK = 34 for MLINK,
    NAMETOOLONG = 37 for NAMETOOLONG,
    NFILE = 41 for NFILE,
    NODEV = 43 for NODEV,
    NOENT = 44 for NOENT,
    NOLCK = 46 for NOLCK,
    NOMEM = 48 for NOMEM,
    NOSPC = 51 for NOSPC,
    NOSYS = 52 for NOSYS,
    NOTCONN = 53 for NOTCONN,
    NOTDIR = 54 for NOTDIR,
    NOTEMPTY = 55 for NOTEMPTY,
    NOTSOCK = 57 for NOTSOCK,
    NOTSUP = 58 for NOTSUP,
    NOTTY = 59 for NOTTY,
    NXIO = 60 for NXIO,
    OVERFLOW = 61 for OVERFLOW,
    PERM = 63 for PERM,
    PIPE = 64 for PIPE,
    RANGE = 68 for RANGE,
    ROFS = 69 for ROFS,
    SPIPE = 70 for SPIPE,
    STALE = 72 for STALE,
    TIMEDOUT = 73 for TIMEDOUT,
    TXTBSY = 74 for TXTBSY,
    XDEV = 75 for XDEV,
}

impl Errno {
    pub const SUCCESS: Self = Self(0);
    pub const NOTCAPABLE: Self = Self(76);
}

impl From<io::Error> for Errno {
    fn from(error: io::Error) -> Self {
        if let Some(code) = error.raw_os_error() {
            return crate::os::errno(code);
        }
        match error.kind() {
            // This is how cap-std refuses a path that leads out of its directory.
            ErrorKind::PermissionDenied => Self::PERM,
            ErrorKind::NotFound => Self::NOENT,
            ErrorKind::InvalidInput => Self::INVAL,
            ErrorKind::WouldBlock => Self::AGAIN,
            ErrorKind::Interrupted => Self::INTR,
            ErrorKind::BrokenPipe => Self::PIPE,
            ErrorKind::StorageFull | ErrorKind::WriteZero => Self::NOSPC,
            ErrorKind::TimedOut => Self::TIMEDOUT,
            ErrorKind::Unsupported => Self::NOTSUP,
            _ => Self::IO,
        }
    }
}

/// How a call fails: with a number that the guest sees, or with the end of the guest.
#[derive(Debug)]
pub enum Failure {
    Errno(Errno),
    Trap(Trap),
}

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

impl<E: Into<Errno>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Errno(error.into())
    }
}
