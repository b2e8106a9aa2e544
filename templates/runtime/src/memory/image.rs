//! A module's initial memory, written once and mapped copy-on-write into each instance.

use std::fs::File;
use std::os::unix::fs::FileExt;

use super::LinearMemory;
use crate::abi::info::ModuleInfo;
use crate::sys;

/// Below this, copying costs less than the mapping and its faults.
const LEAST_BYTES: usize = 32 << 10;
/// A gap that a guest touches takes room in the file for good, so an image may be only this many
/// times as long as its data.
const MOST_SPREAD: usize = 16;

pub(crate) struct Image {
    file: File,
    start: usize,
    length: usize,
}

impl Image {
    /// The active segments of memory 0, if they are large and their places known and in bounds.
    /// Every new `memory` of a module has the same size.
    pub fn new(info: &ModuleInfo<'_>, memory: &LinearMemory) -> Option<Self> {
        let active = || {
            (info.data.iter())
                .filter_map(|segment| Some((segment.active.as_ref()?, segment.contents)))
        };
        let (mut start, mut end, mut data_bytes) = (usize::MAX, 0, 0);
        for (place, bytes) in active() {
            // Another index may name the same imported memory, and then order matters.
            let offset = place.constant_offset().filter(|_| place.target == 0)?;
            memory.locate(offset, bytes.len() as u64).ok()?;
            start = start.min(offset as usize);
            end = end.max(offset as usize + bytes.len());
            data_bytes += bytes.len();
        }
        if data_bytes < LEAST_BYTES {
            return None;
        }
        let page = sys::page_size();
        let start = start / page * page;
        let length = end.next_multiple_of(page) - start;
        if length / MOST_SPREAD > data_bytes {
            return None;
        }
        let file = sys::anonymous_file(length as u64)?;
        for (place, bytes) in active() {
            file.write_all_at(bytes, place.constant_offset()? - start as u64)
                .ok()?;
        }
        Some(Self {
            file,
            start,
            length,
        })
    }

    /// Returns whether it worked. If not, the memory is still all zeros.
    ///
    /// # Safety
    /// `memory` must be a new memory 0 of the image's module.
    pub unsafe fn map(&self, memory: &LinearMemory) -> bool {
        // SAFETY: `new` found the range inside the open pages of such a memory.
        unsafe { sys::map_privately(&self.file, memory.base.add(self.start), self.length) }
    }
}
