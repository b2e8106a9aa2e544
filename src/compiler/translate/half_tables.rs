//! Clears a memory's flag at the writes that may change a table of half-precision floats.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value};

use super::function::Translator;
use crate::abi::context::MEMORY_HALF_TABLES;
use crate::abi::half::TABLE_BYTES;
use crate::compiler::ir::Region;

/// The bytes that the current instruction writes. Both values have 64 bits.
#[derive(Clone, Copy)]
pub(super) struct Write {
    memory: u32,
    start: Value,
    length: Value,
}

impl Translator<'_> {
    pub(super) fn watch_store(&mut self, memory: u32, index: Value, offset: u64, bytes: u64) {
        let watched = &self.env.plan.half_tables.watched_stores;
        if watched.contains(&self.offset) {
            let index = self.widen(index);
            let start = match self.known(index) {
                Some(index) => self.word(index.wrapping_add(offset)),
                None => self.ins().iadd_imm_s(index, offset as i64),
            };
            let length = self.word(bytes);
            self.watch_write(memory, start, length);
        }
    }

    /// Comes before the write, which an interruption might leave half done.
    pub(super) fn watch_write(&mut self, memory: u32, start: Value, length: Value) {
        if self.env.plan.half_tables.tables.is_empty() {
            return;
        }
        let write = Write {
            memory,
            start: self.widen(start),
            length: self.widen(length),
        };
        self.clear_if_overlapping(write);
        if self.env.memory(memory).shared {
            self.watched_write = Some(write);
        }
    }

    /// Another thread may have compared the table between the first clearing and the write.
    pub(super) fn finish_watched_write(&mut self) {
        if let Some(write) = self.watched_write.take() {
            self.clear_if_overlapping(write);
        }
    }

    fn clear_if_overlapping(&mut self, write: Write) {
        let (memory, start, length) = (write.memory, write.start, write.length);
        let env = self.env;
        let region = |memory| Region::of_memory(env.module, memory);
        let tables = env.plan.half_tables.tables.iter();
        for table in tables.filter(|table| region(table.memory) == region(memory)) {
            let address = u64::from(table.address);
            if let Some((start, length)) = self.known(start).zip(self.known(length))
                && (start >= address + TABLE_BYTES || start.saturating_add(length) <= address)
            {
                continue;
            }
            // They overlap if the write's last byte lies less than both lengths past the table's
            // first. A write so long that a sum wraps will trap.
            let end = self.ins().iadd(start, length);
            let past_first = self.ins().iadd_imm_s(end, -(address as i64) - 1);
            let reach = self.ins().iadd_imm_u(length, TABLE_BYTES as i64 - 1);
            let overlaps = self.ins().icmp(IntCC::UnsignedLessThan, past_first, reach);
            let (clear, next) = (self.builder.create_block(), self.builder.create_block());
            self.builder.set_cold_block(clear);
            self.ins().brif(overlaps, clear, &[], next, &[]);
            self.builder.seal_block(clear);
            self.builder.switch_to_block(clear);
            let (base, zero) = (self.memory_base(memory), self.word(0u32));
            let word = self.ins().iadd_imm_s(base, i64::from(MEMORY_HALF_TABLES));
            let flags = Region::MemoryLength.trusted(self.builder.func);
            self.ins().atomic_store(flags, zero, word);
            self.ins().jump(next, &[]);
            self.builder.seal_block(next);
            self.builder.switch_to_block(next);
        }
    }
}
