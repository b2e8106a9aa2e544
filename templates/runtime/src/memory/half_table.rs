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
    fn allows(&mut self) -> bool {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Bounds;
    use crate::abi::MemoryType;
    use crate::limits::Allowance;

    const TABLE: u32 = 4096;

    fn memory_with_table() -> LinearMemory {
        let ty = MemoryType {
            minimum: 10,
            maximum: None,
            is_64: false,
            shared: false,
            page_size_log2: 16,
        };
        let memory = LinearMemory::new(ty, Bounds::Guard, Allowance::new(u64::MAX), 0).unwrap();
        fill(&memory, TABLE);
        memory
    }

    fn fill(memory: &LinearMemory, address: u32) {
        let entries = (0..=u16::MAX).flat_map(|half| to_f32_bits(half).to_le_bytes());
        write(memory, address.into(), &entries.collect::<Vec<_>>());
    }

    fn write(memory: &LinearMemory, address: u64, bytes: &[u8]) {
        // SAFETY: only this thread uses the memory.
        unsafe { memory.write(address, bytes) }.unwrap();
    }

    fn known(memory: &LinearMemory) -> (u32, u32) {
        let known = HalfTables::from_bits(memory.header().half_tables.load(Ordering::SeqCst));
        (known.exact, known.refused)
    }

    #[test]
    fn only_a_write_that_overlaps_clears_the_flag() {
        let memory = memory_with_table();
        let (start, key) = (u64::from(TABLE), HalfTables::key(TABLE));
        assert!(memory.check_half_table(TABLE));
        write(&memory, start - 4, &[1; 4]);
        write(&memory, start + TABLE_BYTES, &[1]);
        write(&memory, start + 8, &[]);
        assert_eq!(known(&memory), (key, 0));
        write(&memory, start + TABLE_BYTES - 1, &[1]);
        assert_eq!(known(&memory), (0, 0));
        assert!(!memory.check_half_table(TABLE));
        assert_eq!(known(&memory), (0, key));
        fill(&memory, TABLE);
        assert!(memory.check_half_table(TABLE));
    }

    #[test]
    fn a_table_past_the_end_or_a_second_one_is_refused() {
        let memory = memory_with_table();
        assert!(!memory.check_half_table(7 << 16));
        fill(&memory, 5 << 16);
        assert!(memory.check_half_table(TABLE));
        assert!(!memory.check_half_table(5 << 16));
        assert_eq!(
            known(&memory),
            (HalfTables::key(TABLE), HalfTables::key(5 << 16))
        );
    }

    #[test]
    fn a_full_memory_has_no_exact_table() {
        let memory = memory_with_table();
        assert!(memory.check_half_table(TABLE));
        assert_eq!(memory.grow(65536 - 10).ok(), Some(10));
        assert_eq!(known(&memory), (0, 0));
        assert!(!memory.check_half_table(TABLE));
    }

    #[test]
    fn comparisons_become_rare() {
        let mut backoff = Backoff::default();
        assert!((0..3).all(|_| backoff.allows()));
        assert!((0..1_000_000).filter(|_| backoff.allows()).count() < 150);
    }
}
