//! Turns WebAssembly into Cranelift IR, as a [`Plan`] directs.
//!
//! Every guest function takes the instance context first and uses the `Tail` convention. A
//! linear-memory address is `base + uextend(index)` with the static offset in the instruction.
//! Vectors have the type `i8x16` in locals, block parameters and signatures.

mod atomics;
mod bulk;
mod calls;
mod constant_tables;
mod control;
mod dispatch;
mod exceptions;
mod fuel;
mod function;
mod giants;
mod globals;
pub mod glue;
mod half_tables;
mod hidden;
mod lanes;
mod locals;
mod masks;
mod memory;
mod numeric;
mod operands;
mod profiling;
mod relaxed;
mod simd;
mod tables;
pub mod traps;

pub use function::Tally;
pub use giants::{can_optimize, translate, translate_as};
pub use hidden::Indices;

pub use memory::RESERVATION_SLACK;
