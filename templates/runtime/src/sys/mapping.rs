//! Address space.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;

const READ_WRITE: i32 = libc::PROT_READ | libc::PROT_WRITE;

pub(crate) fn page_size() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Pages that are inaccessible until they are opened, and zero then.
pub(crate) struct Mapping {
    start: *mut u8,
    length: usize,
}

impl Mapping {
    pub fn reserve(length: usize) -> io::Result<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a mapping at an address of the system's choice disturbs nothing.
        match unsafe { libc::mmap(std::ptr::null_mut(), length, libc::PROT_NONE, flags, -1, 0) } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            start => Ok(Self {
                start: start.cast(),
                length,
            }),
        }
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

    /// The same mapping, with new and inaccessible pages in `range`, which is aligned.
    pub fn closed(self, range: Range<usize>) -> Option<Self> {
        assert!(
            range.end <= self.length,
            "only reserved pages can be closed"
        );
        let at = self.start.wrapping_add(range.start);
        // SAFETY: the pages are this mapping's own, and whatever used them borrowed its owner.
        (range.is_empty() || unsafe { replace(at, range.len(), libc::PROT_NONE, None) })
            .then_some(self)
    }

    /// Opens the pages of `range`, given that a page which straddles its start is already open.
    pub fn open(&self, range: Range<usize>) -> io::Result<()> {
        let page = page_size();
        let (from, to) = (
            range.start.next_multiple_of(page),
            range.end.next_multiple_of(page),
        );
        assert!(to <= self.length, "only reserved pages can be opened");
        match from == to
            // SAFETY: the pages are this mapping's own, and opening them takes nothing away.
            || unsafe { libc::mprotect(self.start.add(from).cast(), to - from, READ_WRITE) } == 0
        {
            true => Ok(()),
            false => Err(io::Error::last_os_error()),
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the pages are this mapping's own, and whatever used them borrowed its owner.
        unsafe { libc::munmap(self.start.cast(), self.length) };
    }
}

/// A file of zeros that lives in memory, where the system has such a thing.
#[cfg(target_os = "linux")]
pub(crate) fn anonymous_file(length: u64) -> Option<File> {
    // SAFETY: a zeroed `rlimit` is valid, the name is a C string, and a new descriptor has no
    // other owner.
    let file: File = unsafe {
        let mut limit = std::mem::zeroed();
        // Going past `ulimit -f` raises a signal that ends the process.
        if libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) != 0 || length > limit.rlim_cur {
            return None;
        }
        let descriptor = libc::memfd_create(c"wasm-native image".as_ptr(), libc::MFD_CLOEXEC);
        (descriptor >= 0).then(|| std::os::fd::FromRawFd::from_raw_fd(descriptor))?
    };
    file.set_len(length).ok().map(|()| file)
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn anonymous_file(_length: u64) -> Option<File> {
    None
}

/// Replaces pages with a copy-on-write view of `file`. If that fails, they stay open and zero.
///
/// # Safety
/// The pages must be open, zero, unused, and part of a [`Mapping`].
pub(crate) unsafe fn map_privately(file: &File, at: *mut u8, length: usize) -> bool {
    // SAFETY: the caller's promise.
    unsafe { replace(at, length, READ_WRITE, Some(file)) }
}

/// Maps `file`, or else zeros, over pages. If that fails, they stay as they are.
///
/// # Safety
/// The pages must be unused, and part of a [`Mapping`].
unsafe fn replace(at: *mut u8, length: usize, protection: i32, file: Option<&File>) -> bool {
    let (source, descriptor) = file.map_or((libc::MAP_ANONYMOUS, -1), |file| (0, file.as_raw_fd()));
    let flags = libc::MAP_PRIVATE | libc::MAP_FIXED | libc::MAP_NORESERVE | source;
    // SAFETY: the caller gives these pages up.
    if unsafe { libc::mmap(at.cast(), length, protection, flags, descriptor, 0) }
        != libc::MAP_FAILED
    {
        return true;
    }
    // POSIX lets a failed fixed mapping leave a hole, which another mapping could then fill.
    // SAFETY: asking for a write-back of anonymous pages only tells whether they are mapped.
    let intact = unsafe { libc::msync(at.cast(), length, libc::MS_ASYNC) } == 0;
    assert!(intact, "the system unmapped part of a guest's memory");
    false
}

/// Maps `file` for good, so that writes reach it, and returns the address.
pub(crate) fn map_shared(file: &File, length: usize) -> io::Result<usize> {
    let (anywhere, descriptor) = (std::ptr::null_mut(), file.as_raw_fd());
    // SAFETY: a mapping at an address of the system's choice disturbs nothing.
    match unsafe {
        libc::mmap(
            anywhere,
            length,
            READ_WRITE,
            libc::MAP_SHARED,
            descriptor,
            0,
        )
    } {
        libc::MAP_FAILED => Err(io::Error::last_os_error()),
        start => Ok(start.expose_provenance()),
    }
}
