//! Arguments, environment, clocks and random bytes.

use rustix::time::{ClockId, Timespec};

use crate::call::Call;
use crate::errno::{Errno, Outcome};
use crate::wait;

const RANDOM_CHUNK: usize = 4096;

pub fn args_get(call: &mut Call, pointers: u32, buffer: u32) -> Outcome {
    put_strings(call, &call.wasi.0.args, pointers, buffer)
}

pub fn args_sizes_get(call: &mut Call, count: u32, size: u32) -> Outcome {
    put_sizes(call, &call.wasi.0.args, count, size)
}

pub fn environ_get(call: &mut Call, pointers: u32, buffer: u32) -> Outcome {
    put_strings(call, &call.wasi.0.env, pointers, buffer)
}

pub fn environ_sizes_get(call: &mut Call, count: u32, size: u32) -> Outcome {
    put_sizes(call, &call.wasi.0.env, count, size)
}

fn total_size(strings: &[Vec<u8>]) -> Result<u32, Errno> {
    let size: usize = strings.iter().map(Vec::len).sum();
    size.try_into().or(Err(Errno::OVERFLOW))
}

fn put_sizes(call: &mut Call, strings: &[Vec<u8>], count: u32, size: u32) -> Outcome {
    call.returning(count, |call| {
        call.returning(size, |_| total_size(strings))?;
        Ok(strings.len() as u32)
    })
}

fn put_strings(call: &mut Call, strings: &[Vec<u8>], pointers: u32, buffer: u32) -> Outcome {
    let pointers = call.span(pointers, strings.len() as u64 * 4)?;
    let mut next = call.span(buffer, total_size(strings)?)?.start;
    for (string, pointer) in strings.iter().zip(pointers.chunks(4)) {
        call.write(pointer.start, &[next as u32])?;
        call.write(next, string)?;
        next += string.len() as u64;
    }
    Ok(())
}

pub(super) fn clock(id: u32) -> Result<ClockId, Errno> {
    Ok(match id {
        0 => ClockId::Realtime,
        1 => ClockId::Monotonic,
        2 => ClockId::ProcessCPUTime,
        3 => ClockId::ThreadCPUTime,
        _ => return Err(Errno::INVAL),
    })
}

fn nanoseconds(time: Timespec) -> Result<u64, Errno> {
    let nanos = i128::from(time.tv_sec) * 1_000_000_000 + i128::from(time.tv_nsec);
    nanos.try_into().or(Err(Errno::OVERFLOW))
}

pub(super) fn now(clock: ClockId) -> Result<u64, Errno> {
    nanoseconds(rustix::time::clock_gettime(clock))
}

pub fn clock_res_get(call: &mut Call, id: u32, result: u32) -> Outcome {
    let resolution = rustix::time::clock_getres(clock(id)?);
    Ok(call.returning(result, |_| nanoseconds(resolution))?)
}

pub fn clock_time_get(call: &mut Call, id: u32, _precision: u64, result: u32) -> Outcome {
    Ok(call.returning(result, |_| now(clock(id)?))?)
}

pub fn random_get(call: &mut Call, buffer: u32, len: u32) -> Outcome {
    let mut room = [0; RANDOM_CHUNK];
    for chunk in call.span(buffer, len)?.chunks(RANDOM_CHUNK) {
        wait::check(call.watch)?;
        let bytes = &mut room[..chunk.len];
        getrandom::fill(bytes).or(Err(Errno::IO))?;
        call.write(chunk.start, bytes)?;
    }
    Ok(())
}

/// A signal would reach the host's process.
pub fn proc_raise(_: &mut Call, _signal: u32) -> Outcome {
    Err(Errno::NOTSUP.into())
}

pub fn sched_yield(_: &mut Call) -> Outcome {
    std::thread::yield_now();
    Ok(())
}
