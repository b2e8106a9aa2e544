//! A module's initial memory, written once and mapped copy-on-write into each instance.

use std::sync::Arc;

use super::LinearMemory;
use crate::abi::info::ModuleInfo;
use crate::sys::{self, Guarded, PageFile, ProcessLock};

/// Below this, copying costs less than the mapping and its faults.
pub(super) const LEAST_BYTES: usize = 32 << 10;
/// A gap that a guest touches takes room in the file for good, so an image may be only this many
/// times as long as its data.
const MOST_SPREAD: usize = 16;

pub(crate) struct Image {
    file: PageFile,
    start: usize,
    length: usize,
}

/// Each module's, by the address of its [`ModuleInfo`].
static IMAGES: Guarded<Vec<(usize, Arc<Image>)>> = Guarded::new(Vec::new());

/// A library that is loaded again and again would otherwise leave a file open each time.
extern "C" fn close_all() {
    IMAGES.get(&ProcessLock::take()).clear();
}

impl Image {
    /// The module's image, if it is worth one. `memory` must be a new memory 0 of that module.
    pub fn of(info: &'static ModuleInfo<'_>, memory: &LinearMemory) -> Option<Arc<Self>> {
        let key = std::ptr::from_ref(info).addr();
        if info.data.iter().map(|it| it.contents.len()).sum::<usize>() < LEAST_BYTES {
            return None;
        }
        let known = |images: &[(usize, Arc<Self>)]| images.iter().position(|it| it.0 == key);
        let found = {
            let lock = &ProcessLock::take();
            let images = IMAGES.get(lock);
            known(&images).map(|at| images[at].1.clone())
        };
        if let Some(image) = found.filter(|image| image.file.is_still_open()) {
            return Some(image);
        }
        // Too slow to do under the lock, so two threads may both do it.
        let image = Arc::new(Self::new(info, memory)?);
        let lock = &ProcessLock::take();
        let mut images = IMAGES.get(lock);
        if images.is_empty() {
            sys::at_unload(close_all);
        }
        match known(&images) {
            Some(at) => images[at].1 = image.clone(),
            None => images.push((key, image.clone())),
        }
        Some(image)
    }

    /// The active segments of memory 0, if they are large and their places known and in bounds.
    /// Every new `memory` of a module has the same size.
    fn new(info: &ModuleInfo<'_>, memory: &LinearMemory) -> Option<Self> {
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
        let file = PageFile::new(length as u64)?;
        for (place, bytes) in active() {
            file.write_at(bytes, place.constant_offset()? - start as u64)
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
        unsafe {
            self.file
                .map_privately(memory.base.add(self.start), self.length)
        }
    }
}
