//! The two places where a value can lie: among a call's flat values, or in memory.
//!
//! Sizes are constants wherever these are inlined, and the checks of the slices then fold away.

use std::cell::Cell;

use crate::convention::Shape;

/// Goes through room that is known to fit the values which are read or written there.
pub trait Cursor: Sized {
    /// The room of the next value.
    fn take(&mut self, shape: Shape) -> Self;
    /// Moves from a variant's discriminant to its payload.
    fn skip_padding(&mut self, variant: Shape);
    /// The next scalar. Bits beyond its size may be set.
    fn get(&mut self, size: usize) -> u64;
    fn put(&mut self, size: usize, bits: u64);
}

pub struct Flat<'a>(&'a [Cell<u64>]);

impl<'a> Flat<'a> {
    #[inline(always)]
    pub fn new(values: &'a mut [u64]) -> Self {
        Self(Cell::from_mut(values).as_slice_of_cells())
    }
}

impl Cursor for Flat<'_> {
    #[inline(always)]
    fn take(&mut self, shape: Shape) -> Self {
        let taken;
        (taken, self.0) = self.0.split_at(shape.flat);
        Self(taken)
    }

    #[inline(always)]
    fn skip_padding(&mut self, _: Shape) {}

    #[inline(always)]
    fn get(&mut self, size: usize) -> u64 {
        self.take(Shape::scalar(size)).0[0].get()
    }

    #[inline(always)]
    fn put(&mut self, size: usize, bits: u64) {
        self.take(Shape::scalar(size)).0[0].set(bits);
    }
}

/// They are cells because the guest's allocator runs, and may write here, while they are held.
pub struct Bytes<'a> {
    cells: &'a [Cell<u8>],
    at: usize,
}

impl<'a> Bytes<'a> {
    #[inline(always)]
    pub fn new(cells: &'a [Cell<u8>]) -> Self {
        Self { cells, at: 0 }
    }
}

impl Cursor for Bytes<'_> {
    #[inline(always)]
    fn take(&mut self, shape: Shape) -> Self {
        let start = self.at.next_multiple_of(shape.align);
        self.at = start + shape.size;
        Self::new(&self.cells[start..self.at])
    }

    #[inline(always)]
    fn skip_padding(&mut self, variant: Shape) {
        self.at = variant.align;
    }

    #[inline(always)]
    fn get(&mut self, size: usize) -> u64 {
        let (cells, mut bytes) = (self.take(Shape::scalar(size)).cells, [0; 8]);
        let from = cells.as_ptr().cast::<u8>();
        // SAFETY: both slices have `size` bytes, and a cell has the layout of its contents.
        unsafe { from.copy_to_nonoverlapping(bytes[..size].as_mut_ptr(), size) };
        u64::from_le_bytes(bytes)
    }

    #[inline(always)]
    fn put(&mut self, size: usize, bits: u64) {
        let (cells, bytes) = (self.take(Shape::scalar(size)).cells, bits.to_le_bytes());
        let to = cells.as_ptr().cast::<u8>().cast_mut();
        // SAFETY: as in `get`, and cells may be written through a shared reference.
        unsafe { to.copy_from_nonoverlapping(bytes[..size].as_ptr(), size) };
    }
}
