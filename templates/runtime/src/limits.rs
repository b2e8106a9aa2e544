//! How much an instance may use.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::hint::{Obstacle, Refusal};
use crate::stack::Statement;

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

    /// Runs `job`, during which the addresses `stack` are known to be a coroutine's stack. A guest
    /// that is called there, from any thread, may then use it like a thread's own. Without this
    /// it gets 128 KiB. Call it as the coroutine starts, or around the code that resumes it.
    ///
    /// # Safety
    /// Until `job` ends, a call from within `stack` must be free to use all of it that lies below.
    pub unsafe fn with_stack_bounds<R>(stack: Range<usize>, job: impl FnOnce() -> R) -> R {
        let _statement = Statement::new(stack);
        job()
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
pub(crate) struct Allowance {
    limit: u64,
    left: Arc<AtomicU64>,
}

impl Allowance {
    pub fn new(limit: u64) -> Self {
        let left = Arc::new(limit.into());
        Self { limit, left }
    }

    pub fn left(&self) -> u64 {
        self.left.load(Ordering::Relaxed)
    }

    /// Calls `allocate` if `amount` is left, and charges nothing unless that succeeds.
    pub fn spend(&self, amount: u64, allocate: impl FnOnce() -> bool) -> Option<()> {
        let take = |left: u64| left.checked_sub(amount);
        (self
            .left
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, take))
        .ok()?;
        if allocate() {
            return Some(());
        }
        self.left.fetch_add(amount, Ordering::Relaxed);
        None
    }

    /// Why something of size `old`, whose type allows `maximum`, could not grow by `amount`.
    #[cold]
    pub fn refusal(&self, old: u64, amount: u64, maximum: u64) -> Refusal {
        let wanted = old.saturating_add(amount);
        let obstacle = if amount > self.left() && old.saturating_add(self.left()) < maximum {
            Obstacle::Limit(self.limit)
        } else if wanted > maximum {
            Obstacle::Maximum(maximum)
        } else {
            Obstacle::System
        };
        Refusal { wanted, obstacle }
    }
}
