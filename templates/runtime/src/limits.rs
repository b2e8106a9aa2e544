//! How much an instance may use.

/// Bounds on each memory and table of a store, and on its stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub(crate) memory_bytes: u64,
    pub(crate) table_entries: u64,
    pub(crate) stack_bytes: usize,
}

impl Limits {
    /// 16 GiB a memory, 10,000,000 entries a table and 8 MiB of stack.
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
