//! A memory's reservation, which never moves and grows in place.

use std::mem::ManuallyDrop;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU8, Ordering, fence};

use super::half_table::Backoff;
use super::spare;
use super::wait::Waiters;
use crate::abi::context::{GUARD_BYTES, MemoryHeader, RESERVED_BYTES};
use crate::abi::{ExternType, MemoryType, TrapCode};
use crate::hint::Refusal;
use crate::limits::Allowance;
use crate::sys::{Mapping, lock, page_size};
use crate::table::within;
use crate::{Bounds, Error};

/// What a memory grows by past this size is likely to be used, so it gets huge pages: they take
/// far fewer faults and TLB entries. An initial size proves nothing, and stays cheap.
const LARGE_BYTES: usize = 4 << 20;
/// An allocator that grows by no more than this is about to use it all, so the pages are fetched at
/// once. That ends at some size, since a guest may also grow only to find its limit.
const SMALL_STEP_BYTES: usize = 1 << 20;
const MOST_POPULATED_BYTES: usize = 32 << 20;

/// What has happened to the pages beyond a memory's end.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Beyond {
    prefers_huge_pages: bool,
    /// An attempt to open them that fails may have opened some.
    may_be_open: bool,
}

pub(crate) struct LinearMemory {
    pub base: *mut u8,
    /// Whether every access past the end faults, as far as compiled code can reach.
    pub guarded: bool,
    ty: MemoryType,
    maximum_bytes: u64,
    allowance: Allowance,
    /// The header and perhaps a context, then the memory, then its guard.
    mapping: ManuallyDrop<Mapping>,

    /// Held while growing.
    growing: Mutex<Beyond>,
    /// Of the latest attempt to grow, until a trap has mentioned it.
    refusal: Mutex<Option<Refusal>>,
    pub(super) comparing: Mutex<Backoff>,
    /// Present in a shared memory.
    pub(super) waiters: Option<Box<dyn Waiters>>,
}

// SAFETY: an unshared memory is used only by the holder of its store, and a shared one only
// through atomic accesses and locks.
unsafe impl Send for LinearMemory {}
// SAFETY: as for `Send`.
unsafe impl Sync for LinearMemory {}

impl Drop for LinearMemory {
    fn drop(&mut self) {
        let (prefix, length) = (self.base.addr() - self.mapping.start().addr(), self.len());
        // SAFETY: the field is not used again.
        let mapping = unsafe { ManuallyDrop::take(&mut self.mapping) };
        // A host that does without guards may be short of room.
        if self.guarded && *lock(&self.growing) == Beyond::default() {
            spare::give(mapping, prefix, prefix + length);
        }
    }
}

impl LinearMemory {
    /// Leaves `context_bytes` of zeroed room below the base, the header included. A memory of a
    /// shared type must then go through [`Self::share`].
    pub fn new(
        ty: MemoryType,
        bounds: Bounds,
        allowance: Allowance,
        context_bytes: usize,
    ) -> Result<Self, Error> {
        let described = ExternType::Memory(ty);
        if !matches!(ty.page_size_log2, 0 | 16)
            || ty.maximum.is_some_and(|maximum| maximum < ty.minimum)
        {
            return Err(Error::Unsupported(format!(
                "{described} is not a valid type"
            )));
        }
        // Far more than any system can map, and small enough that no sum below overflows.
        let maximum_bytes = ty.maximum_bytes().min(allowance.left()).min(1 << 56);
        let initial = ty.bytes(ty.minimum);
        if (allowance.spend(initial, || initial <= maximum_bytes)).is_none() {
            return Err(Error::Allocation(format!(
                "cannot create a {described}: it may have {maximum_bytes} bytes at most; see `Limits::memory_bytes`"
            )));
        }
        let guarded = bounds == Bounds::Guard && ty.can_be_guarded();
        let (reserved, guard) = if guarded {
            (maximum_bytes.max(RESERVED_BYTES), GUARD_BYTES)
        } else {
            (maximum_bytes, 0)
        };
        let prefix = context_bytes
            .max(size_of::<MemoryHeader>())
            .next_multiple_of(page_size());
        let total = prefix + ((reserved + guard) as usize).next_multiple_of(page_size());
        let refused = |error| {
            let fix = match guarded {
                true => {
                    "declare the module with `bounds = \"explicit\"` and set `Limits::memory_bytes`"
                }
                false => "lower `Limits::memory_bytes`",
            };
            Error::Allocation(format!(
                "cannot reserve {total} bytes for a {described}: {error}; to need less, {fix}"
            ))
        };
        let (mapping, open) = match spare::take(total, prefix) {
            Some(mapping) => (mapping, prefix),
            None => (Mapping::reserve(total).map_err(refused)?, 0),
        };
        (mapping.open(open..prefix + initial as usize)).map_err(refused)?;
        let base = mapping.start().wrapping_add(prefix);
        let header = MemoryHeader {
            half_tables: 0.into(),
            reserved: reserved as usize,
            length: (initial as usize).into(),
        };
        // SAFETY: the prefix is open and has room for the header.
        unsafe { base.cast::<MemoryHeader>().sub(1).write(header) };
        Ok(Self {
            base,
            guarded,
            ty,
            maximum_bytes,
            allowance,
            mapping: ManuallyDrop::new(mapping),
            growing: Mutex::default(),
            refusal: Mutex::default(),
            comparing: Mutex::default(),
            waiters: None,
        })
    }

    pub(crate) fn header(&self) -> &MemoryHeader {
        // SAFETY: `new` wrote it there, and it is only changed atomically.
        unsafe { &*self.base.cast::<MemoryHeader>().sub(1) }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.header().length.load(Ordering::Acquire)
    }

    #[inline]
    pub fn is_shared(&self) -> bool {
        self.ty.shared
    }

    /// Its type, with the current size as the minimum.
    pub fn ty(&self) -> MemoryType {
        MemoryType {
            minimum: self.len() as u64 >> self.ty.page_size_log2,
            ..self.ty
        }
    }

    /// Whether a fault at `address` is an access past this memory's end.
    pub fn guards(&self, address: usize) -> bool {
        self.guarded
            && (self.base.addr()..self.mapping.start().addr() + self.mapping.len())
                .contains(&address)
    }

    /// Returns the old size in pages.
    pub fn grow(&self, pages: u64) -> Result<u64, Refusal> {
        let grown = self.try_grow(pages).ok_or_else(|| {
            let (amount, maximum) = (self.ty.bytes(pages), self.ty.maximum_bytes());
            self.allowance.refusal(self.len() as u64, amount, maximum)
        });
        if pages > 0 {
            *lock(&self.refusal) = grown.err();
        }
        grown
    }

    pub fn take_refusal(&self) -> Option<Refusal> {
        lock(&self.refusal).take()
    }

    fn try_grow(&self, pages: u64) -> Option<u64> {
        let mut beyond = lock(&self.growing);
        let old = self.len();
        let new = (old as u64)
            .checked_add(self.ty.bytes(pages))
            .filter(|new| *new <= self.maximum_bytes)? as usize;
        let prefix = self.base.addr() - self.mapping.start().addr();
        let open = || {
            let opened = self.mapping.open(prefix + old..prefix + new).is_ok();
            beyond.may_be_open |= !opened;
            opened
        };
        self.allowance.spend((new - old) as u64, open)?;
        if new > LARGE_BYTES && !std::mem::replace(&mut beyond.prefers_huge_pages, true) {
            self.mapping
                .prefer_huge_pages(prefix + LARGE_BYTES.max(old));
        }
        if (1..=SMALL_STEP_BYTES).contains(&(new - old)) && new <= MOST_POPULATED_BYTES {
            self.mapping.populate(prefix + old..prefix + new);
        }
        self.header().length.store(new, Ordering::Release);
        self.note_growth();
        Some(old as u64 >> self.ty.page_size_log2)
    }

    /// Gives a new memory a snapshot's size, with no advice about pages that are not yet its own.
    pub(super) fn extend_to(&self, new: usize) -> Result<(), Refusal> {
        let (old, prefix) = (self.len(), self.base.addr() - self.mapping.start().addr());
        let added = new.saturating_sub(old);
        let open = || {
            let is_open = self
                .mapping
                .open(prefix + old..prefix + old + added)
                .is_ok();
            lock(&self.growing).may_be_open |= !is_open;
            is_open
        };
        let fits = || new as u64 <= self.maximum_bytes && open();
        if self.allowance.spend(added as u64, fits).is_none() {
            let maximum = self.ty.maximum_bytes();
            return Err(self.allowance.refusal(old as u64, added as u64, maximum));
        }
        self.header().length.store(old + added, Ordering::Release);
        Ok(())
    }

    /// The first of `length` accessible bytes. A memory never shrinks, so they stay accessible.
    #[inline]
    pub fn locate(&self, address: u64, length: u64) -> Result<*mut u8, TrapCode> {
        let range = within(address, length, self.len()).ok_or(TrapCode::MemoryOutOfBounds)?;
        Ok(self.base.wrapping_add(range.start))
    }

    /// [`Self::locate`] for bytes that the host or a segment is about to change.
    #[inline]
    pub fn locate_mut(&self, address: u64, length: u64) -> Result<*mut u8, TrapCode> {
        let start = self.locate(address, length)?;
        self.touch_half_tables(address, length);
        Ok(start)
    }

    /// # Safety
    /// If the memory is unshared, nothing may write to it meanwhile.
    #[inline]
    pub unsafe fn read(&self, address: u64, buffer: &mut [u8]) -> Result<(), TrapCode> {
        let from = self.locate(address, buffer.len() as u64)?;
        // SAFETY: the range is accessible, and is read atomically where other threads may write.
        unsafe {
            if self.ty.shared {
                for (offset, byte) in buffer.iter_mut().enumerate() {
                    *byte = AtomicU8::from_ptr(from.add(offset)).load(Ordering::Relaxed);
                }
            } else {
                from.copy_to_nonoverlapping(buffer.as_mut_ptr(), buffer.len());
            }
        }
        Ok(())
    }

    /// # Safety
    /// If the memory is unshared, nothing else may use it meanwhile.
    #[inline]
    pub unsafe fn write(&self, address: u64, bytes: &[u8]) -> Result<(), TrapCode> {
        let to = self.locate_mut(address, bytes.len() as u64)?;
        // SAFETY: the range is accessible, and is written atomically where other threads may look.
        unsafe {
            if self.ty.shared {
                for (offset, byte) in bytes.iter().enumerate() {
                    AtomicU8::from_ptr(to.add(offset)).store(*byte, Ordering::Relaxed);
                }
                // Another thread may have begun to compare a table since `locate_mut`.
                fence(Ordering::SeqCst);
                self.touch_half_tables(address, bytes.len() as u64);
            } else {
                to.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            }
        }
        Ok(())
    }
}
