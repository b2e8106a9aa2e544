//! What a store's holder must know of an interruption without taking a lock.

use std::sync::atomic::{AtomicU8, Ordering, fence};

/// Stack limits may have been raised. It stays set until the holder has put them back, even if
/// the reason is gone.
const PENDING: u8 = 1;
/// The guest must not be stopped just now.
const HELD: u8 = 2;
/// A stop is waiting for the hold to end.
const DEFERRED: u8 = 4;

#[derive(Default)]
pub(super) struct Flags {
    bits: AtomicU8,
    #[cfg(feature = "async")]
    pub task: super::slices::Task,
}

pub(super) enum Hold {
    Begun,
    AlreadyHeld,
    TooLate,
}

impl Flags {
    #[inline]
    pub fn is_pending(&self) -> bool {
        self.bits.load(Ordering::Acquire) & PENDING != 0
    }

    /// For a holder that has just written stack limits, and so may have hidden a stop. Either this
    /// sees the flag, or the raiser writes its limits later.
    pub fn is_pending_after_writing(&self) -> bool {
        fence(Ordering::SeqCst);
        self.is_pending()
    }

    pub fn raise(&self) {
        self.bits.fetch_or(PENDING, Ordering::AcqRel);
        fence(Ordering::SeqCst);
    }

    /// Returns whether it was raised. If not, [`Self::release`] will say so.
    pub fn raise_unless_held(&self) -> bool {
        let is_held = |flags| flags & (HELD | PENDING) == HELD;
        let mark = |flags| Some(flags | if is_held(flags) { DEFERRED } else { PENDING });
        let before = (self.bits).fetch_update(Ordering::AcqRel, Ordering::Acquire, mark);
        fence(Ordering::SeqCst);
        !before.is_ok_and(is_held)
    }

    pub fn lower(&self) {
        self.bits.fetch_and(!PENDING, Ordering::AcqRel);
    }

    #[inline]
    pub fn hold(&self) -> Hold {
        match (self.bits).compare_exchange(0, HELD, Ordering::AcqRel, Ordering::Acquire) {
            Ok(_) => Hold::Begun,
            Err(flags) if flags & PENDING == 0 => Hold::AlreadyHeld,
            Err(_) => Hold::TooLate,
        }
    }

    /// Ends the hold, and returns whether it has kept a stop waiting.
    #[inline]
    pub fn release(&self) -> bool {
        self.bits.fetch_and(PENDING, Ordering::AcqRel) & DEFERRED != 0
    }
}
