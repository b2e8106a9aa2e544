//! Where a store's exceptions live, and how dead ones are reclaimed.
//!
//! An `exnref` is an index and a generation under a fixed pattern, never a pointer, so compiled
//! code needs neither stack maps nor reference counts. A collection treats each word of the
//! stack that names a live exception as a reference. A stale name could only trap.

use std::ops::Range;
use std::sync::Arc;

use crate::abi::context::{Slot, Thrown};
use crate::abi::{RefType, ValType};
use crate::exception::TagData;
use crate::store::StoreData;
use crate::sys;
use crate::value::top;

const PATTERN: u64 = 0xe7 << 56;
const GENERATIONS: u64 = 0x00ff_ffff << 32;
/// Live exceptions may take this much, so that a guest cannot exhaust the host with them.
const MAX_BYTES: usize = 64 << 20;
const LEAST_BYTES_BETWEEN_COLLECTIONS: usize = 64 << 10;

struct Record {
    thrown: Thrown,
    values: Vec<Slot>,
    held_by_host: Option<Arc<u64>>,
    live: bool,
}

impl Record {
    fn bytes(values: usize) -> usize {
        size_of::<Self>() + values * size_of::<Slot>()
    }
}

#[derive(Default)]
pub(crate) struct ExceptionHeap {
    records: Vec<Record>,
    free: Vec<usize>,
    bytes: usize,
    collect_at: usize,
    /// The storage of every global that can hold an `exnref`.
    pub globals: Vec<*const u64>,
}

impl ExceptionHeap {
    /// Returns `None` when too many exceptions are live.
    pub fn allocate(&mut self, tag: *const TagData, values: &[Slot]) -> Option<u64> {
        let bytes = self.bytes + Record::bytes(values.len());
        if bytes > 2 * MAX_BYTES {
            return None;
        }
        self.bytes = bytes;
        let index = self.free.pop().unwrap_or_else(|| {
            let thrown = Thrown {
                exnref: 0,
                tag: tag.cast(),
                values: std::ptr::null(),
            };
            self.records.push(Record {
                thrown,
                values: Vec::new(),
                held_by_host: None,
                live: false,
            });
            self.records.len() - 1
        });
        let record = &mut self.records[index];
        let generation = record.thrown.exnref.wrapping_add(1 << 32) & GENERATIONS;
        let exnref = PATTERN | generation | index as u64;
        record.values.extend_from_slice(values);
        record.thrown = Thrown {
            exnref,
            tag: tag.cast(),
            values: record.values.as_ptr(),
        };
        record.live = true;
        Some(exnref)
    }

    fn index(&self, exnref: u64) -> Option<usize> {
        let index = exnref as u32 as usize;
        let record = self.records.get(index)?;
        (record.live && record.thrown.exnref == exnref).then_some(index)
    }

    pub fn thrown(&self, exnref: u64) -> Option<*const Thrown> {
        Some(&raw const self.records[self.index(exnref)?].thrown)
    }

    pub fn contents(&self, exnref: u64) -> Option<(*const TagData, Vec<Slot>)> {
        let record = &self.records[self.index(exnref)?];
        Some((record.thrown.tag.cast(), record.values.clone()))
    }

    /// Keeps the exception alive while a clone of the result exists.
    pub fn hold(&mut self, exnref: u64) -> Option<Arc<u64>> {
        let index = self.index(exnref)?;
        Some(
            self.records[index]
                .held_by_host
                .get_or_insert_with(|| Arc::new(exnref))
                .clone(),
        )
    }

    pub fn wants_collection(&self) -> bool {
        self.bytes >= self.collect_at
    }

    /// Frees what neither `in_flight`, the store nor `stacks` lead to.
    ///
    /// # Safety
    /// `stacks` must be readable and hold every reference that a guest frame will use again.
    pub unsafe fn collect(
        &mut self,
        store: &StoreData,
        in_flight: u64,
        stacks: impl Iterator<Item = Range<usize>>,
    ) {
        let mut marks = Marks {
            reached: vec![false; self.records.len()],
            unvisited: Vec::new(),
            words: 0,
        };
        marks.consider(self, in_flight);
        for address in stacks.flat_map(|stack| stack.step_by(8)) {
            // SAFETY: the caller's promise.
            marks.consider(self, unsafe { sys::read_word(address) });
        }
        for global in &self.globals {
            // SAFETY: a global's storage lives as long as its store.
            marks.consider(self, unsafe { global.read() });
        }
        for table in store
            .tables
            .borrow()
            .iter()
            .filter(|table| table.ty().element.top() == RefType::EXN)
        {
            table
                .entries
                .borrow()
                .iter()
                .for_each(|entry| marks.consider(self, *entry));
        }
        for held in self
            .records
            .iter()
            .filter_map(|record| record.held_by_host.as_ref())
        {
            if Arc::strong_count(held) > 1 {
                marks.consider(self, **held);
            }
        }
        while let Some(index) = marks.unvisited.pop() {
            let record = &self.records[index];
            // SAFETY: a tag lives as long as its store.
            let types = unsafe { &(*record.thrown.tag.cast::<TagData>()).ty.params };
            for (slot, ty) in record.values.iter().zip(types) {
                if top(*ty) == ValType::Ref(RefType::EXN) {
                    // SAFETY: a slot of a reference type starts with one word.
                    marks.consider(self, unsafe { slot.as_ptr().cast::<u64>().read() });
                }
            }
        }
        self.sweep(&marks);
    }

    fn sweep(&mut self, marks: &Marks) {
        for (index, record) in self.records.iter_mut().enumerate() {
            if record.live && !marks.reached[index] {
                self.bytes -= Record::bytes(record.values.len());
                record.live = false;
                record.held_by_host = None;
                record.values.clear();
                record.values.shrink_to(4);
                self.free.push(index);
            }
        }
        // Waiting in proportion to the work just done keeps the cost of a throw constant.
        let work = self.bytes + 8 * (marks.words + self.records.len());
        self.collect_at = self.bytes + work.clamp(LEAST_BYTES_BETWEEN_COLLECTIONS, MAX_BYTES);
    }
}

struct Marks {
    reached: Vec<bool>,
    unvisited: Vec<usize>,
    words: usize,
}

impl Marks {
    fn consider(&mut self, heap: &ExceptionHeap, word: u64) {
        self.words += 1;
        if let Some(index) = heap.index(word).filter(|index| !self.reached[*index]) {
            self.reached[index] = true;
            self.unvisited.push(index);
        }
    }
}
