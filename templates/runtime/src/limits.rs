//! How much an instance may use.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// Bounds on the memory and the tables of each instance in a store, and on the store's stack.
///
/// The memories that an instance creates count together, and so do its tables. One that the host
/// creates counts alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub(crate) memory_bytes: u64,
    pub(crate) table_entries: u64,
    pub(crate) stack_bytes: usize,
}

impl Limits {
    /// 16 GiB of memory, 10,000,000 table entries and 8 MiB of stack.
    pub const fn new() -> Self {
        Self {
            memory_bytes: 16 << 30,
            table_entries: 10_000_000,
            stack_bytes: 8 << 20,
        }
    }

    /// Past this size `memory.grow` returns -1, and a larger initial size is an error.
    #[must_use]
    pub const fn memory_bytes(mut self, bytes: u64) -> Self {
        self.memory_bytes = bytes;
        self
    }

    /// Past this size `table.grow` returns -1, and a larger initial size is an error.
    #[must_use]
    pub const fn table_entries(mut self, entries: u64) -> Self {
        self.table_entries = entries;
        self
    }

    /// Past this depth a call traps. The guest runs on the caller's stack, so it also traps
    /// when that is nearly used up.
    #[must_use]
    pub const fn stack_bytes(mut self, bytes: usize) -> Self {
        self.stack_bytes = bytes;
        self
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self::new()
    }
}

/// What is left of one limit. Clones draw on the same amount, so that a module gains nothing by
/// defining many memories or tables.
#[derive(Clone)]
pub(crate) struct Allowance(Arc<AtomicU64>);

impl Allowance {
    pub fn new(limit: u64) -> Self {
        Self(Arc::new(limit.into()))
    }

    pub fn left(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }

    /// Calls `allocate` if `amount` is left, and charges nothing unless that succeeds.
    pub fn spend(&self, amount: u64, allocate: impl FnOnce() -> bool) -> Option<()> {
        let take = |left: u64| left.checked_sub(amount);
        (self
            .0
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, take))
        .ok()?;
        if allocate() {
            return Some(());
        }
        self.0.fetch_add(amount, Ordering::Relaxed);
        None
    }
}
