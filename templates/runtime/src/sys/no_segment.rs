//! Only x86-64 code for Linux uses `gs`.

use crate::abi::context::SegmentLink;

#[derive(Default)]
pub(crate) struct Segment(());

impl Segment {
    pub fn link() -> SegmentLink {
        SegmentLink {
            claim: std::ptr::null(),
            is_held: false,
        }
    }

    #[inline(always)]
    pub fn is_held(&self) -> bool {
        false
    }

    #[inline(always)]
    pub fn release(&self) {}
}
