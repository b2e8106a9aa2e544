//! Stacks for fibers. Those of finished calls are kept for the next.

use std::cell::Cell;
use std::ops::Range;

use corosensei::stack::{DefaultStack, Stack as _};

use crate::store::StoreData;
use crate::sys::{self, Guarded, ProcessLock};
use crate::{Trap, TrapKind};

/// For host functions, below the guest's share.
const HOST_BYTES: usize = 1 << 20;
const MOST_GUEST_BYTES: usize = 1 << 30;
/// Besides one for each thread. A stack keeps the pages that it has used.
const MOST_SPARES: usize = 64;

pub(super) fn guests_share(store: &StoreData) -> usize {
    store.limits.stack_bytes.min(MOST_GUEST_BYTES)
}

/// It has a guard page below it.
pub(super) struct Stack {
    pub pages: DefaultStack,
    pub bytes: usize,
}

thread_local!(static LATEST: Cell<Option<Stack>> = const { Cell::new(None) });
static SPARES: Guarded<Vec<Stack>> = Guarded::new(Vec::new());

impl Stack {
    #[inline]
    pub fn take(store: &StoreData) -> Result<Self, Trap> {
        let bytes = guests_share(store) + HOST_BYTES;
        match LATEST.try_with(Cell::take).ok().flatten() {
            Some(latest) if latest.bytes == bytes => Ok(latest),
            other => Self::find(bytes, other),
        }
    }

    #[cold]
    fn find(bytes: usize, unfit: Option<Self>) -> Result<Self, Trap> {
        // Each thread runs a destructor of ours when it ends.
        sys::stay_loaded();
        unfit.into_iter().for_each(Self::share);
        let spare = {
            let lock = &ProcessLock::take();
            let mut spares = SPARES.get(lock);
            let place = spares.iter().rposition(|it| it.bytes == bytes);
            place.map(|place| spares.remove(place))
        };
        let new = || DefaultStack::new(bytes).map(|pages| Self { pages, bytes });
        spare.map_or_else(new, Ok).map_err(|error| {
            let message = format!(
                "cannot map a stack of {bytes} bytes for the call: {error}; \
                 to need less, lower `Limits::stack_bytes`"
            );
            Trap::from(TrapKind::OutOfMemory).with_error(message.into())
        })
    }

    pub fn addresses(&self) -> Range<usize> {
        let top = self.pages.base().get();
        top - self.bytes..top
    }

    #[inline]
    pub fn give_back(self) {
        if let Ok(Some(earlier)) = LATEST.try_with(|latest| latest.replace(Some(self))) {
            earlier.share();
        }
    }

    #[cold]
    fn share(self) {
        let _unmapped_without_the_lock = {
            let lock = &ProcessLock::take();
            let mut spares = SPARES.get(lock);
            spares.push(self);
            (spares.len() > MOST_SPARES).then(|| spares.remove(0))
        };
    }
}
