//! Moves bytes between a descriptor and a guest's list of buffers.
//!
//! Small buffers travel together through one copy, so a C library's usual pair costs one system
//! call. Large ones are used in place, unless the memory is shared.

use crate::call::{Call, Span};
use crate::errno::{Errno, Failure, Outcome};
use crate::files::{Fd, rights};
use crate::wait;

/// POSIX's `IOV_MAX`.
const MOST_BUFFERS: u32 = 1024;
const SMALL: usize = 64 << 10;
/// The most that is moved between two looks for an interruption.
const LARGE: usize = 4 << 20;

pub fn fd_read(call: &mut Call, fd: Fd, vectors: u32, count: u32, result: u32) -> Outcome {
    let (descriptor, watch) = (call.files().get(fd)?, call.watch);
    descriptor.require(rights::FD_READ)?;
    // A second read from a stream could wait although the guest has something already.
    let steps = if descriptor.object.is_regular {
        usize::MAX
    } else {
        1
    };
    transfer(call, vectors, count, result, steps, |call, batch, _| {
        fill(call, batch, |buffer| descriptor.read(buffer, watch))
    })
}

pub fn fd_pread(
    call: &mut Call,
    fd: Fd,
    vectors: u32,
    count: u32,
    at: u64,
    result: u32,
) -> Outcome {
    let descriptor = call.files().get(fd)?;
    descriptor.require(rights::FD_READ | rights::FD_SEEK)?;
    transfer(
        call,
        vectors,
        count,
        result,
        usize::MAX,
        |call, batch, done| {
            fill(call, batch, |buffer| {
                Ok(descriptor.read_at(buffer, at.saturating_add(done))?)
            })
        },
    )
}

pub fn fd_write(call: &mut Call, fd: Fd, vectors: u32, count: u32, result: u32) -> Outcome {
    let (descriptor, watch) = (call.files().get(fd)?, call.watch);
    descriptor.require(rights::FD_WRITE)?;
    transfer(
        call,
        vectors,
        count,
        result,
        usize::MAX,
        |call, batch, _| {
            drain(call, batch, |bytes| {
                // Many guests ignore a short write, so it takes an error to cause one.
                let mut done = 0;
                while done < bytes.len() {
                    match descriptor.write(&bytes[done..], watch) {
                        Ok(count) => done += count,
                        Err(Failure::Errno(_)) if done > 0 => break,
                        Err(failure) => return Err(failure),
                    }
                }
                Ok(done)
            })
        },
    )
}

pub fn fd_pwrite(
    call: &mut Call,
    fd: Fd,
    vectors: u32,
    count: u32,
    at: u64,
    result: u32,
) -> Outcome {
    let descriptor = call.files().get(fd)?;
    descriptor.require(rights::FD_WRITE | rights::FD_SEEK)?;
    transfer(
        call,
        vectors,
        count,
        result,
        usize::MAX,
        |call, batch, done| {
            drain(call, batch, |bytes| {
                Ok(descriptor.write_at(bytes, at.saturating_add(done))?)
            })
        },
    )
}

/// Hands `step` the buffers in batches, with the count so far, until one falls short.
fn transfer(
    call: &mut Call,
    vectors: u32,
    count: u32,
    result: u32,
    most_steps: usize,
    mut step: impl FnMut(&mut Call, &[Span], u64) -> Outcome<usize>,
) -> Outcome {
    let buffers = buffers(call, vectors, count)?;
    call.returning(result, |call| {
        let mut done = 0;
        for batch in batches(&buffers).take(most_steps) {
            let moved = match step(call, batch, done as u64) {
                Err(Failure::Errno(_)) if done > 0 => break,
                other => other?,
            };
            done += moved;
            if moved < size(batch) {
                break;
            }
            wait::check(call.watch)?;
        }
        Ok(done as u32)
    })
}

/// None is empty or more than `LARGE`.
fn buffers(call: &Call, vectors: u32, count: u32) -> Result<Vec<Span>, Errno> {
    let vectors = call.array::<[u32; 2]>(vectors, count, (MOST_BUFFERS, Errno::INVAL))?;
    let (mut buffers, mut total) = (Vec::with_capacity(vectors.len()), 0u32);
    for [start, len] in vectors.into_iter().filter(|[_, len]| *len > 0) {
        let buffer = call.span(start, len)?;
        total = total.checked_add(len).ok_or(Errno::INVAL)?;
        buffers.extend(buffer.chunks(LARGE));
    }
    Ok(buffers)
}

/// Each is a single buffer, or several that are `SMALL` together.
fn batches(mut buffers: &[Span]) -> impl Iterator<Item = &[Span]> {
    std::iter::from_fn(move || {
        let mut total = 0;
        let small = buffers.iter().take_while(|buffer| {
            total += buffer.len;
            total <= SMALL
        });
        let batch;
        (batch, buffers) = buffers.split_at_checked(small.count().max(1))?;
        Some(batch)
    })
}

fn size(batch: &[Span]) -> usize {
    batch.iter().map(|buffer| buffer.len).sum()
}

fn in_place<'a>(call: &'a mut Call, batch: &[Span]) -> Option<&'a mut [u8]> {
    match batch {
        [only] => call.lend(*only),
        _ => None,
    }
}

fn fill(
    call: &mut Call,
    batch: &[Span],
    read: impl FnOnce(&mut [u8]) -> Outcome<usize>,
) -> Outcome<usize> {
    if let Some(buffer) = in_place(call, batch) {
        return read(buffer);
    }
    let mut copy = vec![0; size(batch)];
    let count = read(&mut copy)?;
    let mut rest = &copy[..count];
    for buffer in batch {
        let part;
        (part, rest) = rest.split_at(buffer.len.min(rest.len()));
        call.write(buffer.start, part)?;
    }
    Ok(count)
}

fn drain(
    call: &mut Call,
    batch: &[Span],
    write: impl FnOnce(&[u8]) -> Outcome<usize>,
) -> Outcome<usize> {
    if let Some(bytes) = in_place(call, batch) {
        return write(bytes);
    }
    let (mut copy, mut end) = (vec![0u8; size(batch)], 0);
    for buffer in batch {
        call.read(buffer.start, &mut copy[end..][..buffer.len])?;
        end += buffer.len;
    }
    write(&copy)
}
