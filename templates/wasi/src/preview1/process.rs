//! Arguments, environment, clocks and random bytes.

use crate::call::Call;
use crate::clock::Clock;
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

pub fn clock_res_get(call: &mut Call, id: u32, result: u32) -> Outcome {
    let clock = Clock::numbered(id)?;
    Ok(call.returning(result, |_| clock.resolution())?)
}

pub fn clock_time_get(call: &mut Call, id: u32, _precision: u64, result: u32) -> Outcome {
    Ok(call.returning(result, |_| Clock::numbered(id)?.now())?)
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
