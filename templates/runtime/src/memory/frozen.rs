//! What a snapshot holds of a memory.

use std::ops::Range;

use super::LinearMemory;
use super::image::LEAST_BYTES;
use crate::Error;
use crate::hint::Hint;
use crate::sys::{Mapping, PageFile, page_size};

pub(crate) struct FrozenMemory {
    length: usize,
    /// The pages that are not all zeros.
    runs: Vec<Range<usize>>,
    /// Has each of those at its own offset. It is a view of `file` if there is one.
    copy: Mapping,
    file: Option<PageFile>,
}

// SAFETY: its pages are its own, and nothing writes to them once it is made.
unsafe impl Send for FrozenMemory {}
// SAFETY: as for `Send`.
unsafe impl Sync for FrozenMemory {}

fn runs_of(bytes: &[u8]) -> Vec<Range<usize>> {
    let (mut runs, zeros) = (Vec::<Range<usize>>::new(), vec![0; page_size()]);
    for (page, start) in bytes.chunks(zeros.len()).zip((0..).step_by(zeros.len())) {
        match runs.last_mut() {
            _ if *page == zeros[..page.len()] => {}
            Some(run) if run.end == start => run.end += page.len(),
            _ => runs.push(start..start + page.len()),
        }
    }
    runs
}

/// The whole pages up to the end of the last run.
fn extent(runs: &[Range<usize>]) -> usize {
    (runs.last().map_or(0, |run| run.end)).next_multiple_of(page_size())
}

impl FrozenMemory {
    pub fn new(bytes: &[u8]) -> Result<Self, Error> {
        let runs = runs_of(bytes);
        let extent = extent(&runs);
        let copy = Mapping::reserve(extent.max(page_size()));
        let copy = copy.and_then(|copy| copy.open(0..extent).map(|()| copy));
        let copy = copy.map_err(|error| {
            Error::Allocation(format!("cannot map {extent} bytes for a snapshot: {error}"))
        })?;
        let is_large = runs.iter().map(Range::len).sum::<usize>() >= LEAST_BYTES;
        let file = is_large.then(|| PageFile::new(extent as u64)).flatten();
        let file = file.filter(|file| {
            let write = |run: &Range<usize>| file.write_at(&bytes[run.clone()], run.start as u64);
            // SAFETY: the pages have just been opened.
            runs.iter().try_for_each(write).is_ok()
                && unsafe { file.map_privately(copy.start(), extent) }
        });
        for run in runs.iter().filter(|_| file.is_none()) {
            let from = &bytes[run.clone()];
            // SAFETY: the run lies in the open pages.
            unsafe {
                (copy.start().add(run.start)).copy_from_nonoverlapping(from.as_ptr(), from.len())
            };
        }
        Ok(Self {
            length: bytes.len(),
            runs,
            copy,
            file,
        })
    }

    fn pieces(&self) -> impl Iterator<Item = (usize, &[u8])> {
        self.runs.iter().map(|run| {
            // SAFETY: the run lies in the open pages, which no longer change.
            let bytes =
                unsafe { std::slice::from_raw_parts(self.copy.start().add(run.start), run.len()) };
            (run.start, bytes)
        })
    }

    pub fn equals(&self, bytes: &[u8]) -> bool {
        bytes.len() == self.length
            && (self.pieces()).all(|(start, piece)| bytes[start..][..piece.len()] == *piece)
            && runs_of(bytes) == self.runs
    }

    /// # Safety
    /// `memory` must be unshared, and nothing but this function may have used it.
    pub unsafe fn thaw_into(&self, memory: &LinearMemory) -> Result<(), Error> {
        memory.extend_to(self.length).map_err(|refusal| {
            let why = Hint::Memory(refusal);
            Error::Allocation(format!("cannot restore the snapshot: {why}"))
        })?;
        let file = self.file.as_ref().filter(|file| file.is_still_open());
        // SAFETY: the memory's pages are open up to its length, and nothing refers to them.
        unsafe {
            if !file.is_some_and(|it| it.map_privately(memory.base, extent(&self.runs))) {
                for (start, piece) in self.pieces() {
                    (memory.base.add(start)).copy_from_nonoverlapping(piece.as_ptr(), piece.len());
                }
            }
        }
        Ok(())
    }
}
