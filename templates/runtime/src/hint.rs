//! What a trap says about a limit that may have led to it.

use std::fmt;

use crate::stack::{self, UNKNOWN_STACK_BYTES};
use crate::store::StoreData;
use crate::{Trap, TrapKind, sys};

#[derive(Clone, Copy)]
pub(crate) enum Hint {
    Memory(Refusal),
    Table(Refusal),
    UnknownStack,
    AllocatorCut,
}

/// An attempt to grow that failed. Sizes are in bytes or in entries.
#[derive(Clone, Copy)]
pub(crate) struct Refusal {
    pub wanted: u64,
    pub obstacle: Obstacle,
}

#[derive(Clone, Copy)]
pub(crate) enum Obstacle {
    Limit(u64),
    Maximum(u64),
    System,
}

/// Gives a trap that is leaving the store's outermost call its hint. Guests mostly answer a
/// refusal by aborting, which alone says nothing of the cause. Each refusal is mentioned once.
pub(crate) fn explain(store: &StoreData, trap: Trap) -> Trap {
    match trap.kind() {
        TrapKind::Interrupted => trap,
        TrapKind::StackOverflow => {
            let guessed = stack::is_cramped_by_guessing(store, sys::stack_pointer());
            trap.with_hint(guessed.then_some(Hint::UnknownStack))
        }
        TrapKind::Unreachable => {
            let words = store.take_last_words.get().and_then(|take| take(store));
            trap.with_last_words(words).with_hint(take_refusal(store))
        }
        _ => trap.with_hint(take_refusal(store)),
    }
}

fn take_refusal(store: &StoreData) -> Option<Hint> {
    let mut hint = None;
    for instance in store.instances.borrow().iter() {
        for table in &instance.tables {
            hint = hint.or(table.refusal.take().map(Hint::Table));
        }
        for memory in &instance.memories {
            hint = memory.take_refusal().map(Hint::Memory).or(hint);
        }
    }
    hint
}

impl fmt::Display for Hint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Refusal { wanted, obstacle }, item, unit, setting) = match self {
            Self::Memory(refusal) => (refusal, "memory", "bytes", "memory_bytes"),
            Self::Table(refusal) => (refusal, "table", "entries", "table_entries"),
            Self::UnknownStack => {
                return write!(
                    f,
                    "a guest gets {} KiB of a stack whose end is unknown; \
                     see `Limits::with_stack_bounds`",
                    UNKNOWN_STACK_BYTES >> 10
                );
            }
            Self::AllocatorCut => {
                return f.write_str("the guest's allocator did not return in time");
            }
        };
        write!(f, "a {item} could not grow to {wanted} {unit}: ")?;
        match obstacle {
            Obstacle::Limit(limit) => write!(f, "`Limits::{setting}` is {limit}"),
            Obstacle::Maximum(maximum) => write!(f, "its type allows {maximum}"),
            Obstacle::System => f.write_str("the system refused"),
        }
    }
}
