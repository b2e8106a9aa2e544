//! C's values in a guest with 32-bit addresses. A binding with a header or with closures
//! re-exports the types; the functions are for its own code.

mod passing;
mod pointer;
mod record;
mod scalar;

pub use self::passing::{ErrorCode, In, InOut};
pub use self::pointer::{Allocation, Field, FnPtr, FunctionPointer, Guest, Ptr, Void};
pub use self::record::{Integer, get, get_bits, reinterpret, set, set_bits, zeroed};
pub use self::scalar::{Scalar, Scalars};
pub use crate::closures::{Scope, exclusive, keep, release};
pub use crate::memory::Sealed;

/// Only the runtime and generated code implement the traits that have this bound, so those may grow.
pub trait Closed {}
