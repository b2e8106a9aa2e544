//! Allocations in a guest's memory that the host owns.

use std::marker::PhantomData;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::raw::Word;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Block {
    pub address: u64,
    pub size: u64,
    pub align: u64,
}

/// An instance's blocks that wait to be freed. Only who holds the instance can call its allocator.
#[derive(Clone, Debug, Default)]
pub(crate) struct Dropped(Arc<Mutex<Vec<Block>>>);

impl Dropped {
    pub fn push(&self, block: Block) {
        self.blocks().push(block);
    }

    pub fn pop(&self) -> Option<Block> {
        self.blocks().pop()
    }

    fn blocks(&self) -> MutexGuard<'_, Vec<Block>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// An allocation in a guest's memory, whose addresses are of type `W`.
///
/// It does not borrow its instance. Once it is dropped, the binding frees it before it next
/// allocates in that instance.
#[derive(Debug)]
#[must_use]
pub struct Buffer<W = i32> {
    block: Block,
    len: usize,
    /// `None` once the guest owns the block.
    dropped: Option<Dropped>,
    _word: PhantomData<W>,
}

impl<W: Word> Buffer<W> {
    pub(crate) fn new(block: Block, len: usize, dropped: Dropped) -> Self {
        Self {
            block,
            len,
            dropped: Some(dropped),
            _word: PhantomData,
        }
    }

    pub(crate) fn belongs_to(&self, instance: &Dropped) -> bool {
        (self.dropped.as_ref()).is_some_and(|own| Arc::ptr_eq(&own.0, &instance.0))
    }

    /// Where it starts, as the guest's functions take a pointer.
    pub fn address(&self) -> W {
        W::new(self.block.address).expect("the guest gave this address")
    }

    /// Its size in bytes, as the guest's functions take a length.
    pub fn size(&self) -> W {
        W::new(self.len as u64).expect("the guest was asked for this size")
    }

    /// Its size in bytes.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no bytes.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Leaves it to the guest to free, and returns its address.
    pub fn leak(mut self) -> W {
        self.dropped = None;
        self.address()
    }
}

impl<W> Drop for Buffer<W> {
    fn drop(&mut self) {
        if let Some(dropped) = &self.dropped {
            dropped.push(self.block);
        }
    }
}
