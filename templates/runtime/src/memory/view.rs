//! Bounds-checked access to a memory, borrowed from its store.

use std::ffi::CString;
use std::marker::PhantomData;

use super::LinearMemory;
use super::plain::{bytes_of, bytes_of_mut, zeroed};
use crate::abi::MemoryType;
use crate::hint::Hint;
use crate::{Address, Plain, Trap, TrapKind};

/// Marks a view that can lend slices, because no other thread uses the memory.
pub enum Unshared {}
/// Marks a view that only copies, because other threads may use the memory.
pub enum Shared {}
pub enum Reading {}
pub enum Writing {}

/// Reads a memory.
pub type MemoryRef<'a, Sharing = Unshared> = MemoryView<'a, Reading, Sharing>;
/// Reads, writes and grows a memory.
pub type MemoryMut<'a, Sharing = Unshared> = MemoryView<'a, Writing, Sharing>;

/// A [`MemoryRef`] or a [`MemoryMut`].
///
/// An access that does not lie wholly inside the memory does nothing and fails with
/// [`TrapKind::MemoryOutOfBounds`]. No address needs to be aligned.
pub struct MemoryView<'a, Access, Sharing> {
    memory: &'a LinearMemory,
    _kind: PhantomData<(Access, Sharing)>,
}

impl<'a, Access, Sharing> MemoryView<'a, Access, Sharing> {
    /// # Safety
    /// An `Unshared` view needs an unshared memory. An unshared memory's store must be borrowed
    /// for `'a`, and exclusively for a `MemoryMut`.
    pub(crate) unsafe fn new(memory: &'a LinearMemory) -> Self {
        Self {
            memory,
            _kind: PhantomData,
        }
    }

    /// The memory's type, with the current size as the minimum.
    pub fn ty(&self) -> MemoryType {
        self.memory.ty()
    }

    /// The size in bytes.
    pub fn len(&self) -> usize {
        self.memory.len()
    }

    /// Whether it has no bytes at all.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The size in pages.
    pub fn pages(&self) -> u64 {
        self.ty().minimum
    }

    /// The same view without slices, for code that serves both kinds of memory.
    pub fn copying(self) -> MemoryView<'a, Access, Shared> {
        MemoryView {
            memory: self.memory,
            _kind: PhantomData,
        }
    }

    /// The same view with slices, unless the memory is shared.
    pub fn unshared(self) -> Option<MemoryView<'a, Access, Unshared>> {
        (!self.memory.is_shared()).then_some(MemoryView {
            memory: self.memory,
            _kind: PhantomData,
        })
    }

    /// Fills `buffer` from `address` on.
    #[inline]
    pub fn read<T: Plain>(&self, address: impl Address, buffer: &mut [T]) -> Result<(), Trap> {
        // SAFETY: the view's borrow keeps every writer of an unshared memory away.
        Ok(
            unsafe { self.memory.read(address.to_u64(), bytes_of_mut(buffer)) }
                .map_err(TrapKind::of)?,
        )
    }

    /// The value at `address`.
    #[inline]
    pub fn load<T: Plain>(&self, address: impl Address) -> Result<T, Trap> {
        let mut value = [zeroed()];
        self.read(address, &mut value).map(|()| value[0])
    }

    /// A copy of `count` values from `address` on.
    pub fn read_vec<T: Plain>(
        &self,
        address: impl Address,
        count: impl Address,
    ) -> Result<Vec<T>, Trap> {
        // Checked first, so that a guest's length cannot make the host allocate past the memory.
        self.locate(
            address,
            count.to_u64().saturating_mul(size_of::<T>() as u64),
        )?;
        let mut values = vec![zeroed(); count.to_u64() as usize];
        self.read(address, &mut values).map(|()| values)
    }

    /// A copy of the UTF-8 text of `length` bytes at `address`.
    pub fn read_string(&self, address: impl Address, length: impl Address) -> Result<String, Trap> {
        String::from_utf8(self.read_vec(address, length)?).map_err(|_| TrapKind::InvalidUtf8.into())
    }

    /// A copy of the bytes from `address` up to the next zero.
    pub fn read_c_string(&self, address: impl Address) -> Result<CString, Trap> {
        let mut bytes = Vec::new();
        for address in address.to_u64()..=u64::MAX {
            match std::num::NonZeroU8::new(self.load(address)?) {
                Some(byte) => bytes.push(byte),
                None => break,
            }
        }
        Ok(bytes.into())
    }

    #[inline]
    fn locate(&self, address: impl Address, length: u64) -> Result<*mut u8, Trap> {
        Ok(self
            .memory
            .locate(address.to_u64(), length)
            .map_err(TrapKind::of)?)
    }
}

impl<Sharing> MemoryMut<'_, Sharing> {
    /// Copies `values` to `address`.
    #[inline]
    pub fn write<T: Plain>(&mut self, address: impl Address, values: &[T]) -> Result<(), Trap> {
        // SAFETY: the view's exclusive borrow keeps every other user of an unshared memory away.
        Ok(
            unsafe { self.memory.write(address.to_u64(), bytes_of(values)) }
                .map_err(TrapKind::of)?,
        )
    }

    /// Puts `value` at `address`.
    #[inline]
    pub fn store<T: Plain>(&mut self, address: impl Address, value: T) -> Result<(), Trap> {
        self.write(address, &[value])
    }

    /// Adds `pages` and returns the old size in pages, or fails with [`TrapKind::OutOfMemory`].
    pub fn grow(&mut self, pages: u64) -> Result<u64, Trap> {
        self.memory.grow(pages).map_err(|refusal| {
            Trap::from(TrapKind::OutOfMemory).with_hint(Some(Hint::Memory(refusal)))
        })
    }

    /// A view that lasts less long, to pass on without giving this one up.
    pub fn reborrow(&mut self) -> MemoryMut<'_, Sharing> {
        MemoryView {
            memory: self.memory,
            _kind: PhantomData,
        }
    }
}

impl<'a> MemoryRef<'a> {
    /// The `length` bytes at `address`.
    #[inline]
    pub fn slice(&self, address: impl Address, length: impl Address) -> Result<&'a [u8], Trap> {
        let start = self.locate(address, length.to_u64())?;
        // SAFETY: the range is accessible, and nothing writes to it while the store is borrowed.
        Ok(unsafe { std::slice::from_raw_parts(start, length.to_u64() as usize) })
    }

    /// The UTF-8 text of `length` bytes at `address`.
    pub fn str(&self, address: impl Address, length: impl Address) -> Result<&'a str, Trap> {
        std::str::from_utf8(self.slice(address, length)?).map_err(|_| TrapKind::InvalidUtf8.into())
    }
}

impl<'a> MemoryMut<'a> {
    /// The `length` bytes at `address`.
    #[inline]
    pub fn slice(&self, address: impl Address, length: impl Address) -> Result<&[u8], Trap> {
        MemoryRef {
            memory: self.memory,
            _kind: PhantomData,
        }
        .slice(address, length)
    }

    /// The `length` bytes at `address`, to change in place.
    #[inline]
    pub fn slice_mut(
        &mut self,
        address: impl Address,
        length: impl Address,
    ) -> Result<&mut [u8], Trap> {
        self.reborrow().into_slice_mut(address, length)
    }

    /// [`Self::slice_mut`] for as long as the store is borrowed.
    #[inline]
    pub fn into_slice_mut(
        self,
        address: impl Address,
        length: impl Address,
    ) -> Result<&'a mut [u8], Trap> {
        let start = self
            .memory
            .locate_mut(address.to_u64(), length.to_u64())
            .map_err(TrapKind::of)?;
        // SAFETY: the range is accessible, and the store is borrowed exclusively.
        Ok(unsafe { std::slice::from_raw_parts_mut(start, length.to_u64() as usize) })
    }
}
