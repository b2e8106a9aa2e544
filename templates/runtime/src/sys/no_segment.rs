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

#[cfg(feature = "async")]
pub(crate) struct Holder;

#[cfg(feature = "async")]
impl Segment {
    pub fn release_for_now(&self, _: &crate::store::StoreData) -> Holder {
        Holder
    }
}

#[cfg(feature = "async")]
impl Holder {
    pub fn claim_again(self) {}
}
