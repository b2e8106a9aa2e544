//! The host's side of the component model's canonical ABI, for the bindings of components.
//!
//! Each Rust type knows how it crosses, so nothing here looks at a type while a program runs.
#![deny(unsafe_op_in_unsafe_fn)]

mod call;
// The tool uses the rest.
#[allow(dead_code)]
mod convention;
mod cursor;
mod declare;
mod guest;
mod intrinsics;
mod resource;
mod tables;
mod text;
mod values;

use std::fmt;

use runtime::{Trap, TrapKind};

pub use convention::Violation;
pub use resource::Borrow;

/// What generated crates are built from. No promise is made about anything here.
#[doc(hidden)]
pub mod raw {
    pub use runtime::Trap;

    pub use crate::call::{Export, call, free_dropped, import, serve};
    pub use crate::convention::{INTRINSICS, ResourceType, Shape, Site};
    pub use crate::cursor::Cursor;
    pub use crate::guest::Guest;
    pub use crate::intrinsics::{copy_state, intrinsic, intrinsic_named};
    pub use crate::resource::{GuestObject, Handle, HostObject, Object};
    pub use crate::values::{Crossing, Lift, Lower, lift_case, lower_case};
}

type Result<T = ()> = std::result::Result<T, Trap>;

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::ALL[*self as usize].1)
    }
}

impl std::error::Error for Violation {}

impl From<Violation> for Trap {
    #[cold]
    fn from(violation: Violation) -> Self {
        use Violation::*;
        let kind = match violation {
            Unaligned | OutOfBounds => TrapKind::MemoryOutOfBounds,
            TooLarge | TooManyHandles => TrapKind::OutOfMemory,
            InvalidText => TrapKind::InvalidUtf8,
            InvalidChar | InvalidDiscriminant => TrapKind::TypeMismatch,
            UnknownHandle | WrongHandleType | NotOwner | HandleLent => TrapKind::TypeMismatch,
            BorrowKept | CannotEnter | CannotLeave | Exception => TrapKind::Unreachable,
        };
        runtime::raw::explained(kind.into(), violation)
    }
}

#[inline(always)]
fn require(holds: bool, otherwise: Violation) -> Result {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}
