use std::sync::atomic::Ordering;

use crate::Bounds;
use crate::abi::MemoryType;
use crate::abi::half::{HalfTables, TABLE_BYTES, to_f32_bits};
use crate::limits::Allowance;
use crate::memory::LinearMemory;
use crate::memory::half_table::Backoff;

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
