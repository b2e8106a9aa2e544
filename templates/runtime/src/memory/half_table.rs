//! Whether a memory holds the table of every half-precision float as an `f32`.
//!
//! Compiled code converts halves itself, instead of reading the table, while the header's
//! [`HalfTables`] name that table as exact. Writes to the table clear the word, and the next
//! look-up asks for a new comparison.

use std::sync::atomic::{AtomicU32, Ordering};

use super::LinearMemory;
use crate::abi::half::{HalfTables, TABLE_BYTES, to_f32_bits};

/// Spaces out the comparisons of a table that keeps being written.
#[derive(Default)]
pub(crate) struct Backoff {
    comparisons: u32,
    refusals: u32,
}

impl Backoff {
    pub(crate) fn allows(&mut self) -> bool {
        if self.refusals < (1 << self.comparisons) / 8 {
            self.refusals += 1;
            return false;
        }
        (self.comparisons, self.refusals) = ((self.comparisons + 1).min(16), 0);
        true
    }
}

impl LinearMemory {
    /// Compares the table at `address` if that is due, and returns whether it is known to be exact.
    pub fn check_half_table(&self, address: u32) -> bool {
        // While another thread compares, this one reads the table.
        let Ok(mut backoff) = self.comparing.try_lock() else {
            return false;
        };
        let word = &self.header().half_tables;
        let key = HalfTables::key(address);
        let before = word.load(Ordering::SeqCst);
        let exact = HalfTables::from_bits(before).exact;
        if exact == key {
            return true;
        }
        if exact == 0 && !backoff.allows() {
            return false;
        }
        // It counts as refused meanwhile, so that a write from another thread clears the word.
        let refused = HalfTables {
            exact,
            refused: key,
        }
        .bits();
        let replace = |old, new| {
            word.compare_exchange(old, new, Ordering::SeqCst, Ordering::SeqCst)
                .is_ok()
        };
        let accepted = HalfTables {
            exact: key,
            ..HalfTables::from_bits(before)
        };
        replace(before, refused)
            && exact == 0
            && !self.addresses_can_wrap()
            && self.holds_half_table(address)
            && replace(refused, accepted.bits())
    }

    /// In a full 32-bit memory, halves at consecutive addresses may lie at its two ends.
    fn addresses_can_wrap(&self) -> bool {
        !self.ty().is_64 && self.len() as u64 > HalfTables::LARGEST_MEMORY32
    }

    fn holds_half_table(&self, address: u32) -> bool {
        let Ok(table) = self.locate(address.into(), TABLE_BYTES) else {
            return false;
        };
        let table = table.cast::<u32>();
        table.is_aligned()
            && (0..=u16::MAX).all(|half| {
                // SAFETY: the entry is accessible and aligned, and is read atomically.
                let entry = unsafe { AtomicU32::from_ptr(table.add(half.into())) };
                entry.load(Ordering::Relaxed) == to_f32_bits(half)
            })
    }

    /// Notes a write to these bytes, which must be inside the memory.
    #[inline]
    pub(super) fn touch_half_tables(&self, address: u64, length: u64) {
        let word = &self.header().half_tables;
        let bits = word.load(Ordering::Relaxed);
        if bits != 0 && HalfTables::from_bits(bits).overlap(address, length) {
            word.store(0, Ordering::SeqCst);
        }
    }

    pub(super) fn note_growth(&self) {
        if self.addresses_can_wrap() {
            self.header().half_tables.store(0, Ordering::SeqCst);
        }
    }
}
