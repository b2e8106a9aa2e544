//! Address space.

use std::io;
use std::ops::Range;

use super::os::{page_size, pages};

/// Pages that are inaccessible until they are opened, and zero then.
pub(crate) struct Mapping {
    start: *mut u8,
    length: usize,
}

impl Mapping {
    pub fn reserve(length: usize) -> io::Result<Self> {
        pages::reserve(length).map(|start| Self { start, length })
    }

    pub fn start(&self) -> *mut u8 {
        self.start
    }

    pub fn len(&self) -> usize {
        self.length
    }

    /// Asks for the pages of an open range at once, which is quicker than a fault for each. The
    /// system is free to ignore that.
    pub fn populate(&self, range: Range<usize>) {
        let from = range.start.next_multiple_of(page_size()).min(self.length);
        let (_start, _length) = (
            self.start.wrapping_add(from),
            range.end.min(self.length).saturating_sub(from),
        );
        #[cfg(target_os = "linux")]
        // SAFETY: the pages are this mapping's own, and the advice changes no contents.
        unsafe {
            /// Older releases of `libc` lack it.
            const MADV_POPULATE_WRITE: i32 = 23;
            libc::madvise(_start.cast(), _length, MADV_POPULATE_WRITE)
        };
    }

    /// Advice about everything from `offset` on, which the system is free to ignore.
    pub fn prefer_huge_pages(&self, offset: usize) {
        let from = offset.next_multiple_of(page_size()).min(self.length);
        let (_start, _length) = (self.start.wrapping_add(from), self.length - from);
        #[cfg(target_os = "linux")]
        // SAFETY: the pages are this mapping's own, and the advice changes no contents.
        unsafe {
            libc::madvise(_start.cast(), _length, libc::MADV_HUGEPAGE)
        };
    }

    /// The same mapping, with new and inaccessible pages in `range`, whose start is aligned.
    pub fn closed(self, range: Range<usize>) -> Option<Self> {
        assert!(
            range.end <= self.length,
            "only reserved pages can be closed"
        );
        let at = self.start.wrapping_add(range.start);
        // SAFETY: the pages are this mapping's own, and whatever used them borrowed its owner.
        (range.is_empty() || unsafe { pages::close(at, range.len()) }).then_some(self)
    }

    /// Opens the pages of `range`, given that a page which straddles its start is already open.
    pub fn open(&self, range: Range<usize>) -> io::Result<()> {
        let page = page_size();
        let (from, to) = (
            range.start.next_multiple_of(page),
            range.end.next_multiple_of(page),
        );
        assert!(to <= self.length, "only reserved pages can be opened");
        // SAFETY: the pages are this mapping's own, and opening them takes nothing away.
        match from == to || unsafe { pages::open(self.start.add(from), to - from) } {
            true => Ok(()),
            false => Err(io::Error::last_os_error()),
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the pages are this mapping's own, and whatever used them borrowed its owner.
        unsafe { pages::release(self.start, self.length) };
    }
}
