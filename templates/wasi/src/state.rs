//! What a guest has been granted, and how it ended.

use std::fmt;
use std::sync::Arc;

use runtime::Trap;
use runtime::raw::Access;

use crate::Builder;
use crate::call::Call;
use crate::errno::Failure;
use crate::files::{Fd, Files, rights};
use crate::threads::Threads;

/// A guest's arguments, environment and open files. Clones share all of them.
///
/// The default grants nothing: its standard input is empty and its output is discarded.
#[derive(Clone)]
pub struct Wasi(pub(crate) Arc<State>);

pub(crate) struct State {
    /// Each ends in a zero, as do the variables.
    pub args: Vec<Vec<u8>>,
    pub env: Vec<Vec<u8>>,
    pub files: Files,
    pub threads: Threads,
    #[cfg(feature = "preview2")]
    pub network: crate::preview2::Network,
}

impl Wasi {
    /// Starts with nothing granted.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Turns the result of a command's `_start` into its exit status, and stops its threads.
    ///
    /// A thread that exits or traps interrupts the others, and this gives its status or its trap.
    ///
    /// # Errors
    /// If the guest ended with a trap.
    pub fn exit_status(&self, result: Result<(), Trap>) -> Result<ExitStatus, Trap> {
        self.0.threads.stop();
        match self.0.threads.take_failure().map_or(result, Err) {
            Ok(()) => Ok(ExitStatus(0)),
            Err(trap) => trap.downcast_ref().copied().ok_or(trap),
        }
    }
}

impl Default for Wasi {
    fn default() -> Self {
        let nothing = Self::builder().build();
        nothing.expect("only a grant can be refused")
    }
}

impl AsRef<Self> for Wasi {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl fmt::Debug for Wasi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Wasi").finish_non_exhaustive()
    }
}

/// The status that a guest exited with.
///
/// When a guest exits inside an ordinary export, [`Trap::downcast_ref`] gives this.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ExitStatus(i32);

impl ExitStatus {
    /// The number that the guest gave.
    pub fn code(self) -> i32 {
        self.0
    }

    /// Whether that is zero.
    pub fn success(self) -> bool {
        self.0 == 0
    }
}

impl fmt::Display for ExitStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the module exited with status {}", self.0)
    }
}

impl std::error::Error for ExitStatus {}

/// Keeps the low eight bits, as the system would.
impl From<ExitStatus> for std::process::ExitCode {
    fn from(status: ExitStatus) -> Self {
        Self::from(status.0 as u8)
    }
}

/// The trap with which a host function ends the guest.
pub fn exit(wasi: &Wasi, code: i32) -> Trap {
    wasi.0.threads.stop();
    Trap::host(ExitStatus(code))
}

pub fn files(wasi: &Wasi) -> &Files {
    &wasi.0.files
}

/// Each argument with its final zero.
pub fn args(wasi: &Wasi) -> &[Vec<u8>] {
    &wasi.0.args
}

/// Runs the command whose `_start` is the export at `position`.
pub fn run(
    instance: &mut impl Access<Host: AsRef<Wasi>>,
    position: usize,
) -> Result<ExitStatus, Trap> {
    let result = runtime::raw::call_each(&mut instance.borrow(), &[position]);
    instance.host().as_ref().exit_status(result)
}

/// Writes for a guest that cannot be told of a failure, so what does not fit is lost.
pub fn print(call: &Call<'_>, fd: Fd, mut bytes: &[u8]) -> Result<(), Trap> {
    let write = |bytes| {
        let descriptor = call.files().get(fd)?;
        descriptor.require(rights::FD_WRITE)?;
        descriptor.write(bytes, call.watch)
    };
    while !bytes.is_empty() {
        match write(bytes) {
            Ok(count) => bytes = &bytes[count..],
            Err(Failure::Errno(_)) => break,
            Err(Failure::Trap(trap)) => return Err(trap),
        }
    }
    Ok(())
}
