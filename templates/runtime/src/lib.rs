//! The runtime that a workspace's binding crates share: memories, tables, traps and stores.
//!
//! Most programs need only what their binding crate re-exports. A [`Store`] is for instances
//! that import from each other.

#![deny(missing_docs, unsafe_op_in_unsafe_fn)]
// The manifest has the features `async` and `fuel` only in a workspace that uses them.
#![allow(unexpected_cfgs)]
// Clippy overlooks the `const` where thread-locals are the system's, as with MinGW.
#![allow(clippy::missing_const_for_thread_local)]

mod abi;
mod backtrace;
mod buffer;
mod builtins;
mod call;
mod closures;
mod counters;
mod error;
mod exception;
mod exception_heap;
#[cfg(feature = "async")]
mod fiber;
#[cfg(feature = "fuel")]
mod fuel;
mod func;
mod global;
mod hint;
mod imports;
mod instance;
mod instantiate;
mod interrupt;
mod last_words;
mod limits;
mod memory;
mod module;
#[doc(hidden)]
pub mod raw;
mod services;
mod snapshot;
mod stack;
mod store;
mod sys;
mod table;
#[cfg(test)]
mod tests;
mod trap;
mod unwind;
mod value;

pub use abi::types::{
    ExternType, FuncType, GlobalType, HeapType, MemoryType, RefType, TableType, TypeId, ValType,
};
pub use backtrace::Frame;
pub use buffer::Buffer;
pub use error::Error;
pub use exception::{Exception, ExnRef, Tag};
pub use func::{Func, Values};
pub use global::Global;
pub use imports::{Extern, Imports};
pub use interrupt::InterruptHandle;
pub use limits::Limits;
pub use memory::{
    Address, Bounds, Memory, MemoryMut, MemoryRef, MemoryView, Plain, Shared, SharedMemory,
    Unshared,
};
pub use snapshot::Snapshot;
pub use store::{AsStore, Store};
pub use table::{Table, TableMut, TableRef};
pub use trap::{Trap, TrapKind};
pub use value::{ExternRef, V128, Val, Value};
