//! Only Linux has files that live in memory. Elsewhere an image is copied.

pub(crate) enum PageFile {}

impl PageFile {
    pub fn new(_length: u64) -> Option<Self> {
        None
    }

    pub fn write_at(&self, _bytes: &[u8], _offset: u64) -> std::io::Result<()> {
        match *self {}
    }

    pub fn is_still_open(&self) -> bool {
        match *self {}
    }

    /// # Safety
    /// There is none to call it on.
    pub unsafe fn map_privately(&self, _at: *mut u8, _length: usize) -> bool {
        match *self {}
    }
}
