//! How a call fails.

use std::error::Error;
use std::fmt;
use std::mem::ManuallyDrop;

use crate::Exception;
use crate::abi::TrapCode;
use crate::backtrace::{Frame, NativeFrame};
use crate::hint::Hint;

/// The failure of a call into a module, or of an access to its state.
///
/// The instance stays usable, but the guest's own data is as the trap left it.
/// `{:#}` and `{:?}` print the backtrace too.
pub struct Trap(ManuallyDrop<Box<Details>>);

/// Written out, because every crate that drops a trap would get its own copy of derived code.
impl Drop for Trap {
    #[inline(never)]
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        unsafe { ManuallyDrop::drop(&mut self.0) }
    }
}

struct Details {
    kind: TrapKind,
    cause: Cause,
    hint: Option<Hint>,
    frames: Vec<NativeFrame>,
}

enum Cause {
    Kind,
    LastWords(String),
    Host(Box<dyn Error + Send + Sync>),
    Exception(Box<dyn Uncaught>),
}

/// An [`Exception`], behind a trait so that a program without any links no code to print floats.
trait Uncaught: Send + Sync {
    fn exception(&self) -> &Exception;

    fn values(&self) -> &dyn fmt::Debug;
}

impl Uncaught for Exception {
    fn exception(&self) -> &Exception {
        self
    }

    fn values(&self) -> &dyn fmt::Debug {
        &self.values
    }
}

/// The kind of a [`Trap`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TrapKind {
    /// The module ran `unreachable`, which is how most guests abort.
    Unreachable,
    /// An access fell outside a memory.
    MemoryOutOfBounds,
    /// An access or an indirect call fell outside a table.
    TableOutOfBounds,
    /// An indirect call found a null entry.
    UninitializedElement,
    /// An indirect call found a function of another type.
    IndirectCallTypeMismatch,
    /// An integer was divided by zero.
    DivisionByZero,
    /// A quotient or a converted float did not fit its integer type.
    IntegerOverflow,
    /// NaN was converted to an integer.
    InvalidConversion,
    /// The stack ran out.
    StackOverflow,
    /// A null reference was used.
    NullReference,
    /// An atomic access was not aligned.
    UnalignedAtomic,
    /// The module waited on a memory that is not shared.
    WaitOnUnsharedMemory,
    /// A handle or a deadline stopped the call.
    Interrupted,
    /// Nothing caught an exception: see [`Trap::exception`].
    Exception,
    /// A host function failed: see [`Trap::downcast_ref`].
    Host,
    /// The host gave a value of the wrong type, or set a constant.
    TypeMismatch,
    /// The host used a handle with a store other than its own.
    ForeignHandle,
    /// A memory, a table or the set of live exceptions cannot grow that far.
    OutOfMemory,
    /// Text in memory is not UTF-8.
    InvalidUtf8,
    /// An earlier interruption had to stop the guest's allocator halfway. Every call fails like
    /// this until `reset`.
    TornHeap,
    /// A function pointer led to no closure, as happens once the closure's scope has ended.
    UnknownClosure,
    /// A closure that may change what it holds was called while it was running.
    ClosureReentered,
    /// The instance has used up its fuel.
    OutOfFuel,
}

impl Trap {
    /// The failure of a host function, made of any error or of a message.
    pub fn host(error: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::new(TrapKind::Host, Cause::Host(error.into()))
    }

    #[cold]
    fn new(kind: TrapKind, cause: Cause) -> Self {
        Self(ManuallyDrop::new(Box::new(Details {
            kind,
            cause,
            hint: None,
            frames: Vec::new(),
        })))
    }

    /// What went wrong.
    pub fn kind(&self) -> TrapKind {
        self.0.kind
    }

    /// The error that a host function gave to [`Trap::host`], if it is an `E`.
    pub fn downcast_ref<E: Error + 'static>(&self) -> Option<&E> {
        match &self.0.cause {
            Cause::Host(error) => error.downcast_ref(),
            _ => None,
        }
    }

    /// The exception that nothing caught, if that is what happened.
    pub fn exception(&self) -> Option<&Exception> {
        match &self.0.cause {
            Cause::Exception(uncaught) => Some(uncaught.exception()),
            _ => None,
        }
    }

    /// The guest's functions that were running, innermost first: up to 128, and those that were
    /// inlined into them.
    pub fn backtrace(&self) -> Vec<Frame> {
        self.frames().collect()
    }

    fn frames(&self) -> impl Iterator<Item = Frame> {
        self.0.frames.iter().flat_map(NativeFrame::describe)
    }

    pub(crate) fn frames_mut(&mut self) -> &mut Vec<NativeFrame> {
        &mut self.0.frames
    }

    pub(crate) fn with_error(mut self, error: Box<dyn Error + Send + Sync>) -> Self {
        self.0.cause = Cause::Host(error);
        self
    }

    /// A cause that it has already stays.
    pub(crate) fn with_last_words(mut self, words: Option<String>) -> Self {
        if let (Cause::Kind, Some(words)) = (&self.0.cause, words) {
            self.0.cause = Cause::LastWords(words);
        }
        self
    }

    /// A hint that it has already stays.
    pub(crate) fn with_hint(mut self, hint: Option<Hint>) -> Self {
        self.0.hint = self.0.hint.or(hint);
        self
    }

    fn write_backtrace(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (depth, frame) in self.frames().enumerate() {
            write!(f, "\n{depth:4}: {frame}")?;
        }
        match self.frames().find(|frame| frame.line.is_none()) {
            Some(_) => f.write_str("\n      (offsets count from the start of the module's binary, not of its code section)"),
            None => Ok(()),
        }
    }
}

impl From<TrapKind> for Trap {
    fn from(kind: TrapKind) -> Self {
        Self::new(kind, Cause::Kind)
    }
}

/// Returned from a host function, this throws the exception in the guest.
impl From<Exception> for Trap {
    fn from(exception: Exception) -> Self {
        Self::new(TrapKind::Exception, Cause::Exception(Box::new(exception)))
    }
}

impl TrapKind {
    pub(crate) fn of(code: TrapCode) -> Self {
        match code {
            TrapCode::Unreachable => Self::Unreachable,
            TrapCode::MemoryOutOfBounds => Self::MemoryOutOfBounds,
            TrapCode::TableOutOfBounds => Self::TableOutOfBounds,
            TrapCode::UninitializedElement => Self::UninitializedElement,
            TrapCode::IndirectCallTypeMismatch => Self::IndirectCallTypeMismatch,
            TrapCode::DivisionByZero => Self::DivisionByZero,
            TrapCode::IntegerOverflow => Self::IntegerOverflow,
            TrapCode::InvalidConversion => Self::InvalidConversion,
            TrapCode::StackLimit => Self::StackOverflow,
            TrapCode::NullReference => Self::NullReference,
            TrapCode::UnalignedAtomic => Self::UnalignedAtomic,
            TrapCode::WaitOnUnsharedMemory => Self::WaitOnUnsharedMemory,
            TrapCode::Pending => Self::Host,
            TrapCode::OutOfFuel => Self::OutOfFuel,
        }
    }
}

impl fmt::Display for TrapKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unreachable => "the module reached `unreachable`",
            Self::MemoryOutOfBounds => "memory access out of bounds",
            Self::TableOutOfBounds => "table access out of bounds",
            Self::UninitializedElement => "indirect call to a null entry",
            Self::IndirectCallTypeMismatch => "indirect call to a function of another type",
            Self::DivisionByZero => "integer division by zero",
            Self::IntegerOverflow => "integer overflow",
            Self::InvalidConversion => "conversion of NaN to an integer",
            Self::StackOverflow => "stack overflow",
            Self::NullReference => "null reference",
            Self::UnalignedAtomic => "unaligned atomic access",
            Self::WaitOnUnsharedMemory => "wait on a memory that is not shared",
            Self::Interrupted => "interrupted",
            Self::OutOfFuel => "out of fuel",
            Self::Exception => "uncaught exception",
            Self::Host => "a host function failed",
            Self::TypeMismatch => "the value's type does not fit, or the global is constant",
            Self::ForeignHandle => "the handle belongs to another store",
            Self::OutOfMemory => "cannot grow that far",
            Self::InvalidUtf8 => "text in memory is not UTF-8",
            Self::UnknownClosure => "call through a pointer to a closure that is gone, or never was",
            Self::ClosureReentered => "a closure was called while it was running; add it as a recursive one",
            Self::TornHeap => "an interruption stopped the guest's allocator halfway; `reset()` the instance, or replace its store",
        })
    }
}

impl fmt::Display for Trap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0.cause {
            Cause::Kind => write!(f, "{}", self.0.kind)?,
            Cause::LastWords(words) => write!(f, "{}: {words}", self.0.kind)?,
            Cause::Host(error) => write!(f, "{error}")?,
            Cause::Exception(uncaught) => write!(f, "{} {:?}", self.0.kind, uncaught.values())?,
        }
        if let Some(hint) = self.0.hint {
            write!(f, " ({hint})")?;
        }
        if f.alternate() {
            self.write_backtrace(f)
        } else {
            Ok(())
        }
    }
}

impl fmt::Debug for Trap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:#}")
    }
}

impl Error for Trap {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match &self.0.cause {
            Cause::Host(error) => error.source(),
            _ => None,
        }
    }
}
