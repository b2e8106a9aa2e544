//! Arguments, the environment, the standard streams and random bytes.

use component_abi::raw::HostObject;
use runtime::Trap;
use wasi::raw::{Channel, Fd};

pub use self::{random_bytes as insecure_bytes, random_u64 as insecure_u64};
use crate::input::Source;
use crate::output::Sink;
use crate::types::{InputStream, OutputStream, TerminalInput, TerminalOutput};
use crate::{CHUNK, Call};

const MOST_RANDOM_BYTES: u64 = 64 << 20;

/// A component takes only Unicode.
fn text(terminated: &[u8]) -> String {
    String::from_utf8_lossy(&terminated[..terminated.len() - 1]).into_owned()
}

pub fn environment(call: Call) -> Result<Vec<(String, String)>, Trap> {
    let variables = wasi::raw::env(call.wasi).iter().map(|it| text(it));
    let split = |it: String| (it.split_once('=')).map(|(name, it)| (name.into(), it.into()));
    Ok(variables.filter_map(split).collect())
}

pub fn arguments(call: Call) -> Result<Vec<String>, Trap> {
    Ok(wasi::raw::args(call.wasi)
        .iter()
        .map(|it| text(it))
        .collect())
}

pub fn initial_cwd(_: Call) -> Result<Option<String>, Trap> {
    Ok(None)
}

pub fn exit(call: Call, status: Result<(), ()>) -> Result<(), Trap> {
    exit_with_code(call, status.is_err().into())
}

pub fn exit_with_code(call: Call, code: u8) -> Result<(), Trap> {
    Err(wasi::raw::exit(call.wasi, code.into()))
}

pub fn stdin(call: Call) -> Result<InputStream, Trap> {
    Ok((Channel::of(call.wasi, 0).map_or(Source::Closed, Source::Channel)).into())
}

fn output(call: Call, fd: Fd) -> Result<OutputStream, Trap> {
    Ok((Channel::of(call.wasi, fd).map_or(Sink::Closed, Sink::Channel)).into())
}

pub fn stdout(call: Call) -> Result<OutputStream, Trap> {
    output(call, 1)
}

pub fn stderr(call: Call) -> Result<OutputStream, Trap> {
    output(call, 2)
}

fn terminal(call: Call, fd: Fd) -> Option<HostObject> {
    (wasi::raw::files(call.wasi).is_terminal(fd)).then(|| HostObject::new(()))
}

pub fn terminal_stdin(call: Call) -> Result<Option<TerminalInput>, Trap> {
    Ok(terminal(call, 0).map(TerminalInput))
}

pub fn terminal_stdout(call: Call) -> Result<Option<TerminalOutput>, Trap> {
    Ok(terminal(call, 1).map(TerminalOutput))
}

pub fn terminal_stderr(call: Call) -> Result<Option<TerminalOutput>, Trap> {
    Ok(terminal(call, 2).map(TerminalOutput))
}

pub fn random_bytes(call: Call, count: u64) -> Result<Vec<u8>, Trap> {
    if count > MOST_RANDOM_BYTES {
        return Err(Trap::host(
            "the component asked for more than 64 MiB of random bytes",
        ));
    }
    let mut bytes = vec![0; count as usize];
    for chunk in bytes.chunks_mut(CHUNK as usize) {
        call.watch.check()?;
        getrandom::fill(chunk).map_err(no_randomness)?;
    }
    Ok(bytes)
}

fn no_randomness(error: getrandom::Error) -> Trap {
    Trap::host(format!("the system gave no random bytes: {error}"))
}

pub fn random_u64(_: Call) -> Result<u64, Trap> {
    getrandom::u64().map_err(no_randomness)
}

pub fn insecure_seed(call: Call) -> Result<(u64, u64), Trap> {
    Ok((random_u64(call)?, random_u64(call)?))
}
