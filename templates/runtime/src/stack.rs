//! Which stack a call is on, and how much of it the guest may use.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use crate::call::{Activation, with_thread_stack};
use crate::store::StoreData;
use crate::sys::{self, Guarded, ProcessLock};

/// What a guest may use of a stack whose end is unknown, such as a coroutine's.
pub(crate) const UNKNOWN_STACK_BYTES: usize = 128 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Stack {
    low: usize,
    high: usize,
}

impl Stack {
    pub fn contains(self, address: usize) -> bool {
        (self.low..self.high).contains(&address)
    }

    /// What lies below is kept for host functions.
    fn guests_low(self) -> usize {
        let for_the_host = (self.high.saturating_sub(self.low) / 4).clamp(64 << 10, 256 << 10);
        self.low.saturating_add(for_the_host)
    }
}

impl From<Range<usize>> for Stack {
    fn from(Range { start, end }: Range<usize>) -> Self {
        Self {
            low: start,
            high: end,
        }
    }
}

/// The stack that the system knows of. On Windows that may be a coroutine's, whose addresses a
/// smaller one can get later, so there it holds only while that stack is running.
pub(crate) struct ThreadStack {
    /// Where a call needs no more thought: the stack, less what is kept for host functions.
    /// Empty until it is known, and once `is_divided`.
    usable: Cell<(usize, usize)>,
    /// Names `usable` among those of all threads, past and present. It is 0 while that is empty.
    pub id: Cell<u64>,
    whole: Cell<Option<Stack>>,
    /// Whether a part of it has been stated to be a coroutine's.
    is_divided: Cell<bool>,
    /// The innermost fiber that the thread is running.
    #[cfg(feature = "async")]
    pub fiber: Cell<Option<std::ptr::NonNull<crate::fiber::Fiber>>>,
}

impl ThreadStack {
    pub const fn new() -> Self {
        Self {
            usable: Cell::new((0, 0)),
            id: Cell::new(0),
            whole: Cell::new(None),
            is_divided: Cell::new(false),
            #[cfg(feature = "async")]
            fiber: Cell::new(None),
        }
    }

    #[inline]
    fn forget_usable(&self) {
        self.usable.set((0, 0));
        self.id.set(0);
    }

    /// Whether the system takes a fiber for the thread. A call there must not pass for a plain one.
    #[inline]
    fn is_hidden(&self) -> bool {
        #[cfg(feature = "async")]
        if self.fiber.get().is_some() {
            return sys::running_stack_end().is_some();
        }
        false
    }

    #[inline]
    fn forget_if_left(&self) {
        let has_left = |end| self.is_hidden() || self.whole.get().is_some_and(|it| it.low != end);
        if sys::running_stack_end().is_some_and(has_left) {
            self.whole.set(None);
            self.forget_usable();
        }
    }

    /// With its id.
    #[inline]
    pub fn usable(&self) -> ((usize, usize), u64) {
        self.forget_if_left();
        (self.usable.get(), self.id.get())
    }

    pub fn whole(&self) -> Stack {
        if self.is_hidden() {
            return Stack::from(0..0);
        }
        self.forget_if_left();
        self.whole.get().unwrap_or_else(|| {
            // Without `/proc`, glibc cannot tell for the main thread. Then every stack is unknown.
            let stack = Stack::from(sys::thread_stack().unwrap_or(0..0));
            self.whole.set(Some(stack));
            if !self.is_divided.get() {
                self.usable.set((stack.guests_low(), stack.high));
                static NEXT_ID: AtomicU64 = AtomicU64::new(1);
                self.id.set(NEXT_ID.fetch_add(1, Ordering::Relaxed));
            }
            stack
        })
    }
}

/// Where a call that starts at some address stands.
pub(crate) struct Place {
    /// No guest frame lies below this.
    pub floor: usize,
    /// Where the outermost of the store's calls on this stack began.
    pub top: usize,
    /// Whether all of the store's calls are on this stack.
    pub contiguous: bool,
}

impl Place {
    pub fn of(store: &StoreData, outer: Option<&Activation>, here: usize) -> Self {
        let stack = find(store, here);
        let shares_the_stack = |outer: &&Self| {
            let near = outer.floor.saturating_sub(UNKNOWN_STACK_BYTES)..outer.top;
            find(store, outer.top) == stack && (stack.is_some() || near.contains(&here))
        };
        if let Some(outer) = outer.map(|outer| &outer.place).filter(shares_the_stack) {
            return Self { ..*outer };
        }
        let lowest = stack.map_or(here.saturating_sub(UNKNOWN_STACK_BYTES), Stack::guests_low);
        Self {
            floor: lowest.max(here.saturating_sub(store.limits.stack_bytes)),
            top: here,
            contiguous: outer.is_none(),
        }
    }
}

/// Whether a call from `here` gets less than the store's limit only because its stack is unknown.
pub(crate) fn is_cramped_by_guessing(store: &StoreData, here: usize) -> bool {
    store.limits.stack_bytes > UNKNOWN_STACK_BYTES && find(store, here).is_none()
}

fn find(store: &StoreData, address: usize) -> Option<Stack> {
    #[cfg(feature = "async")]
    if let Some(fiber) = with_thread_stack(|it| it.fiber.get()) {
        // SAFETY: it is set only while the poll that has resumed that fiber is under way.
        let stack = &unsafe { fiber.as_ref() }.stack;
        if stack.contains(&address) {
            return Some(stack.clone().into());
        }
    }
    let (own, is_divided) = with_thread_stack(|stack| (stack.whole(), stack.is_divided.get()));
    let own = Some(own).filter(|own| own.contains(address));
    if own.is_some() && !is_divided {
        return own;
    }
    FIND_STATED.get().and_then(|it| it(store, address)).or(own)
}

/// A stack whose bounds the host has given.
pub(crate) struct Stated {
    stack: Stack,
    /// For the stores that remember it.
    holds: AtomicBool,
}

/// By their low ends; none overlap. They are the process's, as a coroutine may change threads.
static STATED: Guarded<BTreeMap<usize, Arc<Stated>>> = Guarded::new(BTreeMap::new());
/// Set with the first, so that other programs neither link nor run the search.
static FIND_STATED: OnceLock<fn(&StoreData, usize) -> Option<Stack>> = OnceLock::new();

fn find_stated(store: &StoreData, address: usize) -> Option<Stack> {
    let fits = |it: &&Arc<Stated>| it.stack.contains(address) && it.holds.load(Ordering::Acquire);
    let mut latest = store.stated_stack.borrow_mut();
    if latest.as_ref().filter(fits).is_none() {
        let lock = &ProcessLock::take();
        let all = STATED.get(lock);
        let below = all.range(..=address).next_back().map(|(_, it)| it);
        *latest = Some(below.filter(fits)?.clone());
    }
    latest.as_ref().map(|stated| stated.stack)
}

/// The host's word on a stack's bounds, which holds until this is dropped.
pub(crate) struct Statement(Arc<Stated>);

impl Statement {
    /// `None` if there is nothing to add. Earlier statements that overlap it no longer hold.
    pub fn new(bounds: Range<usize>) -> Option<Self> {
        let stack = Stack::from(Some(bounds).filter(|bounds| !bounds.is_empty())?);
        with_thread_stack(|own| {
            // Where the system's stack can change, this may be a part of one that is not running.
            if own.whole().contains(stack.low) || sys::running_stack_end().is_some() {
                own.is_divided.set(true);
                own.forget_usable();
            }
        });
        let lock = &ProcessLock::take();
        FIND_STATED.get_or_init(|| find_stated);
        let mut all = STATED.get(lock);
        while let Some((&low, earlier)) = all.range(..stack.high).next_back() {
            if earlier.stack == stack {
                return None;
            } else if earlier.stack.high <= stack.low {
                break;
            }
            earlier.holds.store(false, Ordering::Release);
            all.remove(&low);
        }
        let holds = AtomicBool::new(true);
        let stated = Arc::new(Stated { stack, holds });
        all.insert(stack.low, stated.clone());
        Some(Self(stated))
    }
}

impl Drop for Statement {
    fn drop(&mut self) {
        let lock = &ProcessLock::take();
        if self.0.holds.swap(false, Ordering::AcqRel) {
            STATED.get(lock).remove(&self.0.stack.low);
        }
    }
}
