//! Leaving guest frames: to the host for a trap, or to a handler for an exception.
//!
//! Each way out is decided first and taken last, so that no skipped Rust frame owns anything.

use crate::abi::TrapCode;
use crate::abi::context::{Slot, Thrown};
use crate::backtrace::{MAX_FRAMES, NativeFrame};
use crate::call::{Activation, Failure};
use crate::exception::TagData;
use crate::func::encode_all;
use crate::module::Code;
use crate::store::StoreData;
use crate::{Exception, Trap, TrapKind, sys};

/// A place in running guest code.
#[derive(Clone, Copy)]
pub(crate) struct Position {
    /// A faulting instruction, or the last byte of a call.
    address: usize,
    frame: usize,
}

impl Position {
    /// # Safety
    /// `address` must lie in a running guest function, and `frame` be its frame pointer.
    pub unsafe fn new(address: usize, frame: usize) -> Self {
        Self { address, frame }
    }

    /// # Safety
    /// `frame` must be the frame pointer of a running guest function.
    pub unsafe fn caller_of(frame: usize) -> Self {
        // SAFETY: every guest function starts by saving the caller's frame pointer, with the
        // return address above it.
        let [frame, return_address] = unsafe { (frame as *const [usize; 2]).read() };
        Self {
            address: return_address - 1,
            frame,
        }
    }

    /// This frame and its callers, up to the innermost call from the host.
    fn walk(self, store: &StoreData) -> impl Iterator<Item = (Self, Code)> {
        let locate = |position: Self| Some((position, store.code_at(position.address)?));
        std::iter::successors(locate(self), move |(callee, _)| {
            // SAFETY: `locate` has just found that this is a guest's frame.
            locate(unsafe { Self::caller_of(callee.frame) })
        })
    }
}

#[must_use]
pub(crate) enum Exit {
    Host(*const sys::Resume),
    Handler {
        address: usize,
        frame: usize,
        stack: usize,
        thrown: *const Thrown,
    },
}

impl Exit {
    /// # Safety
    /// Every Rust frame since the guest's must be free of destructors.
    pub unsafe fn take(self) -> ! {
        // SAFETY: both kinds of target were found on the live stack, and the caller vouches for
        // the frames that are skipped.
        unsafe {
            match self {
                Self::Host(resume) => sys::resume(resume),
                Self::Handler {
                    address,
                    frame,
                    stack,
                    thrown,
                } => sys::land(address, frame, stack, thrown.addr()),
            }
        }
    }
}

fn activation(store: &StoreData) -> &Activation {
    // SAFETY: the store points to an activation only while that call is under way.
    unsafe {
        store
            .activation
            .get()
            .expect("guest code runs inside a call")
            .as_ref()
    }
}

pub(crate) fn raise(store: &StoreData, from: Position, code: TrapCode) -> Exit {
    store.segment.release();
    #[cfg(feature = "async")]
    if let Some(kind) = store.fibers.stop.take() {
        return fail(store, from, kind.into());
    }
    let kind = match code {
        TrapCode::Pending => match store.failure.take() {
            Some(Failure::Trap(trap)) => {
                return (Thrower::of(store).propagate)(store, from, trap);
            }
            panic => {
                store.failure.set(panic);
                return Exit::Host(activation(store).resume.get().cast());
            }
        },
        TrapCode::StackLimit if store.interrupt.get().is_some_and(|it| it.deliver(store)) => {
            TrapKind::Interrupted
        }
        code => TrapKind::of(code),
    };
    fail(store, from, kind.into())
}

/// How a store's exceptions travel. There are none without a tag, so only the code that creates
/// one mentions [`Self::LINKED`], and other programs do not link it.
#[derive(Clone, Copy)]
pub(crate) struct Thrower {
    pub throw: fn(&StoreData, Position, &TagData, &[Slot]) -> Exit,
    pub rethrow: fn(&StoreData, Position, u64) -> Exit,
    propagate: fn(&StoreData, Position, Trap) -> Exit,
}

impl Thrower {
    pub const LINKED: Self = Self {
        throw,
        rethrow,
        propagate,
    };

    const WITHOUT_TAGS: Self = Self {
        throw: |_, _, _, _| unreachable!("a throw names one of the store's tags"),
        rethrow: |store, from, _null| fail(store, from, TrapKind::NullReference.into()),
        propagate: fail,
    };

    pub fn of(store: &StoreData) -> Self {
        store.thrower.get().unwrap_or(Self::WITHOUT_TAGS)
    }
}

/// Passes on what a host function returned. Only this store's exceptions can be caught.
fn propagate(store: &StoreData, from: Position, trap: Trap) -> Exit {
    let encoded = trap.exception().and_then(|exception| {
        let tag = exception.tag().0.get(store).ok()?;
        Some((
            tag,
            encode_all(exception.values(), &tag.ty.params, store).ok()?,
        ))
    });
    match encoded {
        Some((tag, values)) if find_handler(store, from).is_some() => {
            throw(store, from, tag, &values)
        }
        _ => fail(store, from, trap),
    }
}

fn fail(store: &StoreData, from: Position, mut trap: Trap) -> Exit {
    let frames = trap.frames_mut();
    let walked = from
        .walk(store)
        .take(MAX_FRAMES.saturating_sub(frames.len()));
    for (at, code) in walked {
        frames.push(NativeFrame {
            module: code.module,
            address: at.address,
        });
    }
    store.failure.set(Some(Failure::Trap(trap)));
    Exit::Host(activation(store).resume.get().cast())
}

fn throw(store: &StoreData, from: Position, tag: &TagData, values: &[Slot]) -> Exit {
    let exnref = store.exceptions.borrow_mut().allocate(tag, values);
    match exnref {
        Some(exnref) => rethrow(store, from, exnref),
        None => {
            collect(store, 0, None);
            fail(store, from, TrapKind::OutOfMemory.into())
        }
    }
}

/// The handler's address, frame pointer and stack pointer.
fn find_handler(store: &StoreData, from: Position) -> Option<(usize, usize, usize)> {
    from.walk(store).find_map(|(at, code)| {
        let (address, frame_size) = code.handler(at.address + 1)?;
        Some((address, at.frame, at.frame - frame_size))
    })
}

fn rethrow(store: &StoreData, from: Position, exnref: u64) -> Exit {
    let handler = find_handler(store, from);
    if store.exceptions.borrow().wants_collection() {
        collect(store, exnref, handler.map(|(_, _, stack)| stack));
    }
    let thrown = store.exceptions.borrow().thrown(exnref);
    if let (Some((address, frame, stack)), Some(thrown)) = (handler, thrown) {
        return Exit::Handler {
            address,
            frame,
            stack,
            thrown,
        };
    }
    let uncaught = Exception::from_heap(store, exnref);
    fail(
        store,
        from,
        uncaught.map_or_else(|| TrapKind::NullReference.into(), Trap::from),
    )
}

/// Collects exceptions, given the stack pointer that a handler is about to resume with.
fn collect(store: &StoreData, in_flight: u64, handler_stack: Option<usize>) {
    let activation = activation(store);
    if !activation.place.contiguous {
        return;
    }
    // SAFETY: `sys::enter` filled this in before the guest started.
    let lowest = handler_stack
        .unwrap_or_else(|| unsafe { (*activation.resume.get()).assume_init_ref() }.stack);
    let stacks = std::iter::once(lowest..activation.place.top);
    #[cfg(feature = "async")]
    let Some(stacks) = store.fibers.outer_frames().map(|it| stacks.chain(it)) else {
        return;
    };
    // SAFETY: only the frames from `lowest` up will run again, and those of outer fibers. Both a
    // catching call and `sys::enter` save every register in them.
    unsafe { (store.exceptions.borrow_mut()).collect(store, in_flight, stacks) };
}
