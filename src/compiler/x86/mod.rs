//! What only x86-64 needs, being short of registers and having instructions of many lengths.
//!
//! [`pin_context`] keeps the context in `r15`. The machine passes then work on the lowered code,
//! where they can see what the register allocator has left behind: [`decode`] makes a [`Body`] of
//! it for them, and [`encode`] writes that out again. See docs/machine-passes.md.

mod baseline;
mod decode;
mod encode;
mod mir;
mod passes;
mod pin;
mod regalloc;
mod wide;

pub use baseline::{is_baseline, rewrite_for_baseline};
pub use decode::decode;
pub use encode::encode;
pub use mir::Body;
pub use passes::segment::{segment, segment_link};
pub use passes::{arrange::arrange, polish::polish};
pub use pin::pin_context;
pub use regalloc::reallocate;
pub use wide::widen;
