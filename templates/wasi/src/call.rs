//! One call from a guest, and the only way to its memory: a bad range gives `EFAULT`.

use runtime::raw::{Access, Watch};
use runtime::{MemoryMut, Plain, Shared};

use crate::Wasi;
use crate::errno::Errno;
use crate::files::Files;

/// Linux's `PATH_MAX`. It bounds what a guest's length makes the host copy.
const LONGEST_PATH: u32 = 4096;

pub struct Call<'a> {
    pub(crate) wasi: &'a Wasi,
    pub(crate) watch: Watch<'a>,
    memory: Option<MemoryMut<'a, Shared>>,
}

/// A range of the guest's memory that was found to lie inside it. A memory never shrinks.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub start: u64,
    pub len: usize,
}

impl Span {
    pub fn chunks(self, size: usize) -> impl Iterator<Item = Self> {
        (0..self.len).step_by(size).map(move |offset| Self {
            start: self.start + offset as u64,
            len: size.min(self.len - offset),
        })
    }
}

impl<'a> Call<'a> {
    #[inline]
    pub fn new(caller: &'a mut impl Access<Host: AsRef<Wasi>>, memory: Option<usize>) -> Self {
        let (host, memory, watch) = runtime::raw::parts(caller, memory);
        Self::from_parts(host.as_ref(), memory, watch)
    }

    #[inline]
    pub fn from_parts(
        wasi: &'a Wasi,
        memory: Option<MemoryMut<'a, Shared>>,
        watch: Watch<'a>,
    ) -> Self {
        Self {
            wasi,
            watch,
            memory,
        }
    }

    pub(crate) fn files(&self) -> &'a Files {
        &self.wasi.0.files
    }

    pub(crate) fn span(&self, start: u32, len: impl Into<u64>) -> Result<Span, Errno> {
        let (start, len) = (u64::from(start), len.into());
        let size = self.memory.as_ref().ok_or(Errno::FAULT)?.len() as u64;
        let fits = start.checked_add(len).is_some_and(|end| end <= size);
        let len = len as usize;
        fits.then_some(Span { start, len }).ok_or(Errno::FAULT)
    }

    /// Runs `work` and stores its result at `address`, which is checked first so that a bad one
    /// has no effect.
    pub(crate) fn returning<T: Plain, E: From<Errno>>(
        &mut self,
        address: u32,
        work: impl FnOnce(&mut Self) -> Result<T, E>,
    ) -> Result<(), E> {
        let place = self.span(address, size_of::<T>() as u64)?;
        let value = work(self)?;
        Ok(self.write(place.start, &[value])?)
    }

    pub(crate) fn write<T: Plain>(&mut self, start: u64, values: &[T]) -> Result<(), Errno> {
        let memory = self.memory.as_mut().ok_or(Errno::FAULT)?;
        memory.write(start, values).or(Err(Errno::FAULT))
    }

    pub(crate) fn read<T: Plain>(&self, start: u64, values: &mut [T]) -> Result<(), Errno> {
        let memory = self.memory.as_ref().ok_or(Errno::FAULT)?;
        memory.read(start, values).or(Err(Errno::FAULT))
    }

    /// `count` values, or `too_many` if there are more than `limit`.
    pub(crate) fn array<T: Plain>(
        &self,
        start: u32,
        count: u32,
        (limit, too_many): (u32, Errno),
    ) -> Result<Vec<T>, Errno> {
        self.span(start, u64::from(count) * size_of::<T>() as u64)?;
        if count > limit {
            return Err(too_many);
        }
        let memory = self.memory.as_ref().ok_or(Errno::FAULT)?;
        memory.read_vec(start, count).or(Err(Errno::FAULT))
    }

    pub(crate) fn path(&self, start: u32, len: u32) -> Result<String, Errno> {
        let bytes = self.array(start, len, (LONGEST_PATH, Errno::NAMETOOLONG))?;
        String::from_utf8(bytes).or(Err(Errno::ILSEQ))
    }

    /// The bytes in place, unless other threads may be using them.
    pub(crate) fn lend(&mut self, span: Span) -> Option<&mut [u8]> {
        let memory = self.memory.as_mut()?.reborrow().unshared()?;
        memory.into_slice_mut(span.start, span.len).ok()
    }
}
