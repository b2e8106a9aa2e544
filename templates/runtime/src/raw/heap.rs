//! Allocating through a guest's own allocator.

use std::marker::PhantomData;

use super::{Access, data, in_allocator};
use crate::abi::{FuncType, ValType};
use crate::buffer::{Block, Dropped};
use crate::memory::bytes_of;
use crate::{Address, Buffer, Plain, Trap, TrapKind, call, hint};

/// The type of a guest's addresses and lengths.
pub trait Word: Address + Default {
    fn new(value: u64) -> Option<Self>;
}

impl Word for i32 {
    fn new(value: u64) -> Option<Self> {
        u32::try_from(value).ok().map(|value| value as i32)
    }
}

impl Word for i64 {
    fn new(value: u64) -> Option<Self> {
        Some(value as i64)
    }
}

/// How a module manages its memory. The allocator's exports are given by position.
pub struct Heap<W> {
    pub memory: usize,
    /// `(size)`, `(size, align)` or `(address, old_size, align, size)`.
    pub alloc: Option<usize>,
    /// `(address)`, `(address, size)` or `(address, size, align)`.
    pub free: Option<usize>,
    /// The index of the global that holds the top of the guest's own stack.
    pub stack_pointer: Option<u32>,
    pub word: PhantomData<W>,
}

const REALLOC_PARAMS: usize = 4;

impl<W: Word> Heap<W> {
    pub fn buffer_from<T: Plain>(
        &self,
        instance: &mut impl Access,
        values: &[T],
    ) -> Result<Buffer<W>, Trap> {
        let bytes = bytes_of(values);
        let buffer = self.buffer(instance, bytes.len(), align_of::<T>())?;
        instance
            .memory_mut(self.memory)
            .write(buffer.address(), bytes)?;
        Ok(buffer)
    }

    pub fn buffer_zeroed(&self, instance: &mut impl Access, len: usize) -> Result<Buffer<W>, Trap> {
        const ZEROS: &[u8] = &[0; 4096];
        // It may come to hold values of any type.
        let buffer = self.buffer(instance, len, align_of::<u128>())?;
        let mut memory = instance.memory_mut(self.memory);
        for done in (0..len).step_by(ZEROS.len()) {
            let address = buffer.address().to_u64() + done as u64;
            memory.write(address, &ZEROS[..ZEROS.len().min(len - done)])?;
        }
        Ok(buffer)
    }

    pub fn free_buffer(&self, instance: &mut impl Access, buffer: Buffer<W>) -> Result<(), Trap> {
        if !buffer.belongs_to(dropped(instance)) {
            return Err(TrapKind::ForeignHandle.into());
        }
        drop(buffer);
        self.free_dropped(instance)
    }

    fn buffer(
        &self,
        instance: &mut impl Access,
        len: usize,
        align: usize,
    ) -> Result<Buffer<W>, Trap> {
        let block = self.allocate(instance, len, align)?;
        Ok(Buffer::new(block, len, dropped(instance).clone()))
    }

    /// A block that lies inside the memory, and whose address and size fit a `W`.
    pub(super) fn allocate(
        &self,
        instance: &mut impl Access,
        len: usize,
        align: usize,
    ) -> Result<Block, Trap> {
        self.free_dropped(instance)?;
        let missing = || Trap::host("the module exports no allocator; see the `allocator` key");
        let alloc = self.alloc.ok_or_else(missing)?;
        // Null is a valid answer to a request for nothing, and would look like a failure.
        let (size, align) = (len.max(1) as u64, align as u64);
        W::new(size).ok_or(TrapKind::OutOfMemory)?;
        let address = match params(instance, alloc)?.len() {
            REALLOC_PARAMS => call(instance, alloc, &[0, 0, align, size])?,
            _ => call(instance, alloc, &[size, align])?,
        };
        let memory_size = instance.memory(self.memory).len() as u64;
        match address.checked_add(size) {
            _ if address == 0 => Err(hint::explain(
                instance.as_store(),
                TrapKind::OutOfMemory.into(),
            )),
            Some(end) if end <= memory_size => Ok(Block {
                address,
                size,
                align,
            }),
            _ => Err(TrapKind::MemoryOutOfBounds.into()),
        }
    }

    pub(super) fn release(&self, instance: &mut impl Access, block: Block) -> Result<(), Trap> {
        let Block {
            address,
            size,
            align,
        } = block;
        let freed = match (self.free, self.alloc) {
            (Some(free), _) => call(instance, free, &[address, size, align]),
            (None, Some(realloc)) if params(instance, realloc)?.len() == REALLOC_PARAMS => {
                call(instance, realloc, &[address, size, align, 0])
            }
            _ => Ok(0),
        };
        // The allocator was never entered, as happens past a deadline, so it can be tried again.
        if freed.is_err() && call::was_refused(instance.as_store()) {
            dropped(instance).push(block);
        }
        freed.map(drop)
    }

    fn free_dropped(&self, instance: &mut impl Access) -> Result<(), Trap> {
        while let Some(block) = data(instance).dropped_buffers.get().and_then(Dropped::pop) {
            self.release(instance, block)?;
        }
        Ok(())
    }
}

pub(super) fn dropped(instance: &impl Access) -> &Dropped {
    data(instance).dropped_buffers.get_or_init(Dropped::default)
}

fn params(instance: &impl Access, position: usize) -> Result<&'static [ValType], Trap> {
    Ok(&type_at(instance, position)?.params)
}

fn type_at(instance: &impl Access, position: usize) -> Result<&'static FuncType, Trap> {
    match data(instance).exported[position] {
        Some(_) => Ok(data(instance).export_type(position)),
        None => Err(TrapKind::TypeMismatch.into()),
    }
}

/// Calls a function of integers with as many of `args` as it takes. No result counts as 0.
fn call(instance: &mut impl Access, position: usize, args: &[u64]) -> Result<u64, Trap> {
    let ty = type_at(instance, position)?;
    let is_integer = |ty: &ValType| matches!(ty, ValType::I32 | ValType::I64);
    let has_room = ty.params.len() <= args.len().min(REALLOC_PARAMS) && ty.results.len() <= 1;
    if !has_room || !ty.params.iter().chain(&ty.results).all(is_integer) {
        return Err(TrapKind::TypeMismatch.into());
    }
    // SAFETY: it is a function whose values fit the slots, and each is passed with its own type.
    in_allocator(instance.borrow(), |instance| unsafe {
        instance.call::<REALLOC_PARAMS, _>(
            position,
            |slots| {
                ty.params
                    .iter()
                    .enumerate()
                    .try_for_each(|(at, ty)| match ty {
                        ValType::I32 => slots.set(at, args[at] as i32),
                        _ => slots.set(at, args[at] as i64),
                    })
            },
            |slots| match ty.results[..] {
                [] => 0,
                [ValType::I32] => slots.get::<i32>(0).to_u64(),
                _ => slots.get::<i64>(0).to_u64(),
            },
        )
    })
}
