//! WASI 0.2, for the components that import it. A guest gets what its [`wasi::Wasi`] grants.
//!
//! The types here are the resources that other interfaces, such as `wasi:http`, may ask of a host.
#![forbid(unsafe_code)]

mod clocks;
mod failure;
mod files;
mod input;
mod network;
mod output;
mod poll;
mod process;
mod socket;
mod tcp;
mod types;
mod udp;

use runtime::raw::Watch;
use wasi::Wasi;

pub use types::{
    Descriptor, DirectoryEntryStream, IncomingDatagramStream, InputStream, IoError, Network,
    OutgoingDatagramStream, OutputStream, Pollable, ResolveAddressStream, TcpSocket, TerminalInput,
    TerminalOutput, UdpSocket,
};

/// What generated crates are built from. No promise is made about anything here.
#[doc(hidden)]
pub mod raw {
    use component_abi::raw::{Export, Guest};
    use runtime::Trap;
    use runtime::raw::Access;
    use wasi::{ExitStatus, Wasi};

    pub use crate::types::served::*;

    pub type Function = fn(&Wasi, &mut Guest<'_>, &[i64]) -> Result<i64, Trap>;

    pub fn serve(
        instance: &mut impl Access<Host: AsRef<Wasi>>,
        function: Function,
        args: &[i64],
    ) -> Result<i64, Trap> {
        let wasi = instance.host().as_ref().clone();
        function(&wasi, &mut Guest::new(instance, args[0] as u64), args)
    }

    /// Calls a command's `run`.
    pub fn run(
        instance: &mut impl Access<Host: AsRef<Wasi>>,
        export: Export,
    ) -> Result<ExitStatus, Trap> {
        let ended = component_abi::raw::call::<(), Result<(), ()>>(instance, export, ());
        let wasi = instance.host().as_ref();
        wasi.exit_status(ended.and_then(|it| it.map_err(|()| wasi::raw::exit(wasi, 1))))
    }
}

/// What one call has to work with.
#[derive(Clone, Copy)]
struct Call<'a> {
    wasi: &'a Wasi,
    watch: Watch<'a>,
}

/// The most that one call reads or is permitted to write. It bounds what a guest's number makes
/// the host allocate.
const CHUNK: u64 = 1 << 20;

/// No lock here guards anything that a panic could leave unsafe to use.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(|poison| poison.into_inner())
}
