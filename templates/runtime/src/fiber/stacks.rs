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
    pub addresses: Range<usize>,
}

thread_local!(static LATEST: Cell<Option<Box<Stack>>> = const { Cell::new(None) });
#[allow(clippy::vec_box)]
static SPARES: Guarded<Vec<Box<Stack>>> = Guarded::new(Vec::new());

impl Stack {
    #[inline]
    pub fn take(store: &StoreData) -> Result<Box<Self>, Trap> {
        let bytes = guests_share(store) + HOST_BYTES;
        match LATEST.try_with(Cell::take).ok().flatten() {
            Some(latest) if latest.addresses.len() == bytes => Ok(latest),
            other => Self::find(bytes, other),
        }
    }

    #[cold]
    fn find(bytes: usize, unfit: Option<Box<Self>>) -> Result<Box<Self>, Trap> {
        // Each thread runs a destructor of ours when it ends.
        sys::stay_loaded();
        unfit.into_iter().for_each(Self::share);
        let spare = {
            let lock = &ProcessLock::take();
            let mut spares = SPARES.get(lock);
            let place = spares.iter().rposition(|it| it.addresses.len() == bytes);
            place.map(|place| spares.remove(place))
        };
        let new = || {
            let pages = DefaultStack::new(bytes)?;
            let addresses = pages.base().get() - bytes..pages.base().get();
            std::io::Result::Ok(Box::new(Self { pages, addresses }))
        };
        spare.map_or_else(new, Ok).map_err(|error| {
            let message = format!(
                "cannot map a stack of {bytes} bytes for the call: {error}; \
                 to need less, lower `Limits::stack_bytes`"
            );
            Trap::from(TrapKind::OutOfMemory).with_error(message.into())
        })
    }

    #[inline]
    pub fn give_back(self: Box<Self>) {
        if let Ok(Some(earlier)) = LATEST.try_with(|latest| latest.replace(Some(self))) {
            earlier.share();
        }
    }

    #[cold]
    fn share(self: Box<Self>) {
        let _unmapped_without_the_lock = {
            let lock = &ProcessLock::take();
            let mut spares = SPARES.get(lock);
            spares.push(self);
            (spares.len() > MOST_SPARES).then(|| spares.remove(0))
        };
    }
}
