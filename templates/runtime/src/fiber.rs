//! Calls that can be suspended. Each runs on a *fiber*: a stack of its own, which its future owns
//! and may carry to another thread.
//!
//! Three rules make that sound:
//!
//! - A fiber is suspended only while it holds nothing but a guest's frames, a binding's and those
//!   of the support crates. The host's own code runs inside [`wait_for`], and has returned by
//!   then. A call that it makes gets another fiber, or none.
//! - No frame that outlasts a suspension touches a thread-local itself, since the compiler may
//!   keep its address. It calls a function that is never inlined.
//! - While a fiber is suspended its store looks as it did before the call. So forgetting the future
//!   leaks the stack, and leaves nothing that points to it.

mod pause;
mod running;
mod stacks;
mod waiting;

use std::any::Any;
use std::cell::Cell;
use std::ops::Range;
use std::ptr::NonNull;
use std::task::Waker;
use std::time::Duration;

use corosensei::Yielder;

pub(crate) use self::pause::{go_on, pause};
pub(crate) use self::running::run;
pub(crate) use self::waiting::{Taken, wait_for};
use crate::abi::context::Meter;
use crate::call::this_thread;
use crate::instance::InstanceData;
use crate::stack::Place;
use crate::store::StoreData;
use crate::{Error, TrapKind, sys};

/// How long an interruptible guest keeps its thread, unless the host says otherwise.
const YIELD_INTERVAL: Duration = Duration::from_millis(1);
/// The least that a call from a host function takes of the store's limit. It bounds how many
/// stacks one guest can have mapped.
const LEAST_BYTES_OF_A_LEVEL: usize = 16 << 10;

/// A store's part in its fibers.
#[derive(Default)]
pub(crate) struct Fibers {
    /// Whether its modules were declared with `async = true`.
    pub is_async: Cell<bool>,
    /// Whether they are interruptible too, and so yield when their time is up.
    is_sliced: Cell<bool>,
    /// Whether it runs on a thread that a guest has started, where a wait may block.
    pub may_block: Cell<bool>,
    /// The fiber that is running, unless the host's code is.
    suspendable: Cell<Option<NonNull<Fiber>>>,
    /// The fiber that is running, whatever it runs.
    innermost: Cell<Option<NonNull<Fiber>>>,
    /// Why the guest must not go on after a pause.
    pub stop: Cell<Option<TrapKind>>,
    pub question: Cell<Option<Question>>,
}

/// Finds out whether the host has left the import with this number to its built-in.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Question {
    Asked(u32),
    AnsweredByDefault(u32),
}

impl Fibers {
    #[inline]
    pub fn suspendable(&self) -> Option<&Fiber> {
        // SAFETY: it is set only while that fiber runs, and so while its future is borrowed.
        self.suspendable.get().map(|it| unsafe { it.as_ref() })
    }

    fn innermost(&self) -> Option<&Fiber> {
        // SAFETY: as in `suspendable`.
        self.innermost.get().map(|it| unsafe { it.as_ref() })
    }

    fn running(&self) -> impl Iterator<Item = &Fiber> {
        std::iter::successors(self.innermost(), |it| it.outer())
    }

    pub fn is_cancelled(&self) -> bool {
        self.suspendable().is_some_and(Fiber::is_cancelled)
    }

    /// The parts in use of the stacks that the running fiber was started from, if all are known.
    pub fn outer_frames(&self) -> Option<Vec<Range<usize>>> {
        let frames = self
            .running()
            .filter_map(|it| Some((it.resumed_from.get(), &it.outer()?.stack)));
        let in_use = |(from, stack): (usize, &Range<usize>)| {
            stack.contains(&from).then_some(from..stack.end)
        };
        frames.map(in_use).collect()
    }
}

/// Where a borrowed closure may be called. An `async` instance can reach another thread while it is
/// borrowed, and can outlive a call that was forgotten.
#[derive(Clone, Copy)]
pub(crate) enum Home {
    /// Wherever that is running. A forgotten one keeps its address.
    Fiber(NonNull<Fiber>),
    Thread(usize),
}

impl Home {
    #[inline(never)]
    pub fn here(store: &StoreData) -> Self {
        (store.fibers.suspendable.get()).map_or_else(|| Self::Thread(this_thread()), Self::Fiber)
    }

    pub fn is_here(self, store: &StoreData) -> bool {
        match self {
            Self::Fiber(home) => (store.fibers.running())
                .any(|it| NonNull::from(it) == home && it.thread.get() == this_thread()),
            Self::Thread(home) => home == this_thread(),
        }
    }
}

/// Readies an instance of an `async` module, and its store.
pub(crate) fn admit(instance: &InstanceData) -> Result<(), Error> {
    let (store, info) = (instance.store(), instance.module.info);
    let meter = instance.field::<Meter>(instance.module.layout.meter);
    // SAFETY: the context of such a module has this field.
    unsafe { (*meter).pause = sys::pause_routine() };
    store.fibers.is_async.set(true);
    store.fibers.is_sliced.set(info.interruptible);
    if info.interruptible {
        drop(store.interrupt_handle());
    }
    start_slice(store)
}

#[inline]
fn is_slice_over(store: &StoreData) -> bool {
    store.fibers.is_sliced.get() && (store.interrupt.get()).is_some_and(|it| !it.is_in_a_slice())
}

#[inline]
fn start_slice(store: &StoreData) -> Result<(), Error> {
    match store.interrupt.get().filter(|_| is_slice_over(store)) {
        Some(it) => it.start_slice(store.pace.get().yield_interval.unwrap_or(YIELD_INTERVAL)),
        None => Ok(()),
    }
}

pub(crate) struct Fiber {
    pub stack: Range<usize>,
    /// No guest frame lies below this.
    pub floor: usize,
    /// The one whose host function has made this call.
    outer: Option<NonNull<Self>>,
    /// Whether all of the store's calls lie on this fiber and on those outside it.
    is_contiguous: bool,
    yielder: Cell<Option<NonNull<Yielder<(), ()>>>>,
    /// That of the poll that is under way. There is none once the future is being dropped.
    waker: Cell<Option<NonNull<Waker>>>,
    /// In a fiber with an outer one, the stack pointer of whatever has resumed it.
    resumed_from: Cell<usize>,
    /// The one that has resumed it.
    thread: Cell<usize>,
    /// What has ended it.
    panic: Cell<Option<Box<dyn Any + Send>>>,
}

// SAFETY: its pointers are followed only while its future, which borrows the store, is polled.
unsafe impl Send for Fiber {}

impl Fiber {
    #[inline(always)]
    fn new(store: &StoreData, stack: Range<usize>) -> Self {
        let outer = store.fibers.innermost();
        let room = outer.map_or(stacks::guests_share(store), |outer| {
            let here = Some(sys::stack_pointer()).filter(|it| outer.stack.contains(it));
            let highest = outer.stack.end - LEAST_BYTES_OF_A_LEVEL;
            (here.map_or(highest, |it| it.min(highest))).saturating_sub(outer.floor)
        });
        let is_contiguous = store.activation.get().is_none_or(|call| {
            // SAFETY: the store points to an activation only while that call is under way.
            let place = &unsafe { call.as_ref() }.place;
            place.contiguous && outer.is_some_and(|it| it.place().top == place.top)
        });
        Self {
            floor: stack.end - room.min(stacks::guests_share(store)),
            stack,
            outer: outer.map(NonNull::from),
            is_contiguous,
            yielder: Cell::new(None),
            waker: Cell::new(None),
            resumed_from: Cell::new(0),
            thread: Cell::new(0),
            panic: Cell::new(None),
        }
    }

    fn outer(&self) -> Option<&Self> {
        // SAFETY: this one runs only while a host function of the outer one lends it the store.
        self.outer.map(|it| unsafe { it.as_ref() })
    }

    pub fn place(&self) -> Place {
        Place {
            floor: self.floor,
            top: self.stack.end - size_of::<usize>(),
            contiguous: self.is_contiguous,
        }
    }

    fn is_cancelled(&self) -> bool {
        self.waker.get().is_none()
    }

    /// The result is good until the next suspension.
    fn waker(&self) -> Result<&Waker, TrapKind> {
        let waker = self.waker.get().ok_or(TrapKind::Interrupted)?;
        // SAFETY: the poll that has set it is under way.
        Ok(unsafe { waker.as_ref() })
    }

    fn yielder(&self) -> &Yielder<(), ()> {
        // SAFETY: it lies at the top of the stack that this code runs on.
        unsafe { self.yielder.get().expect("it has started").as_ref() }
    }

    /// The switch has saved every register of the outer fiber's guests above that stack pointer.
    #[inline]
    fn note_resumption(&self) {
        if self.outer.is_some() {
            (self.resumed_from).set(self.yielder().on_parent_stack(sys::stack_pointer));
        }
    }

    /// Only on this fiber, and not once it is cancelled.
    #[inline]
    fn suspend(&self) {
        self.yielder().suspend(());
        self.note_resumption();
    }

    /// Lets other tasks run. It fails if the future is dropped meanwhile.
    #[cold]
    #[inline(never)]
    fn yield_now(&self) -> Result<(), TrapKind> {
        self.waker()?.wake_by_ref();
        self.suspend();
        self.waker().map(drop)
    }

    /// Comes before each way into the guest, since only a guest that is running notices the end of
    /// its time by itself.
    #[inline]
    pub fn take_turn(&self, store: &StoreData) -> Result<(), TrapKind> {
        match self.is_cancelled() || is_slice_over(store) {
            true => self.yield_now(),
            false => Ok(()),
        }
    }
}
