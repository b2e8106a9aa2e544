//! A file that lives in memory, to be mapped copy-on-write.

use std::fs::File;
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::os::unix::fs::{FileExt, MetadataExt};

use super::os::{is_child, pages};

pub(crate) struct PageFile {
    file: ManuallyDrop<File>,
    identity: Identity,
}

/// A file's device and inode.
type Identity = (u64, u64);

fn identity(file: &File) -> Option<Identity> {
    file.metadata().ok().map(|it| (it.dev(), it.ino()))
}

impl PageFile {
    /// A file of zeros, if the system gives one.
    pub fn new(length: u64) -> Option<Self> {
        // SAFETY: a zeroed `rlimit` is valid, the name is a C string, and a new descriptor has no
        // other owner.
        let file = unsafe {
            let mut limit = std::mem::zeroed();
            // Going past `ulimit -f` raises a signal that ends the process.
            if libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) != 0 || length > limit.rlim_cur {
                return None;
            }
            let descriptor = libc::memfd_create(c"wasm-native image".as_ptr(), libc::MFD_CLOEXEC);
            (descriptor >= 0).then(|| File::from_raw_fd(descriptor))?
        };
        file.set_len(length).ok()?;
        Some(Self {
            identity: identity(&file)?,
            file: ManuallyDrop::new(file),
        })
    }

    pub fn write_at(&self, bytes: &[u8], offset: u64) -> std::io::Result<()> {
        self.file.write_all_at(bytes, offset)
    }

    /// A daemon closes every descriptor after it forks, and the number may name its own file now.
    pub fn is_still_open(&self) -> bool {
        !is_child() || identity(&self.file) == Some(self.identity)
    }

    /// Replaces pages with a copy-on-write view of it. If that fails, they stay open and zero.
    ///
    /// # Safety
    /// The pages must be open, zero, unused, and part of a [`Mapping`](super::Mapping).
    pub unsafe fn map_privately(&self, at: *mut u8, length: usize) -> bool {
        // SAFETY: the caller's promise.
        unsafe { pages::replace(at, length, pages::READ_WRITE, Some(&self.file)) }
    }
}

impl Drop for PageFile {
    fn drop(&mut self) {
        if self.is_still_open() {
            // SAFETY: the field is not used again.
            unsafe { ManuallyDrop::drop(&mut self.file) }
        }
    }
}
