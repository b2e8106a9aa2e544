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
mod function;
mod giants;
mod globals;
pub mod glue;
mod half_tables;
mod lanes;
mod locals;
mod memory;
mod numeric;
mod operands;
mod plan;
mod profiling;
mod region;
mod relaxed;
mod simd;
mod symbol;
mod tables;
pub mod traps;

use cranelift_codegen::ir::{self, AbiParam, Signature, types};
use cranelift_codegen::isa::{CallConv, TargetIsa};

pub use control::block_args;
pub use function::Tally;
pub use giants::{can_optimize, translate};
pub use half_tables::{HalfTable, HalfTablePlan};
pub use memory::RESERVATION_SLACK;
pub use plan::{Callees, Glue, Plan, TableEntry};
pub use region::Region;
pub use symbol::{Stub, Symbol};

use crate::abi::context::Layout;
use crate::abi::{FuncType, ValType};
use crate::options::{Bounds, Options};
use crate::wasm::{Facts, Module};

pub const POINTER: ir::Type = types::I64;
/// The size of one [`Slot`](crate::abi::context::Slot).
const SLOT: i32 = 16;

/// All that is fixed while a module's functions are compiled for one CPU.
#[derive(Clone, Copy)]
pub struct Env<'a> {
    pub module: &'a Module<'a>,
    pub facts: &'a Facts,
    pub options: &'a Options,
    pub plan: &'a Plan,
    pub layout: &'a Layout,
    pub isa: &'a dyn TargetIsa,
}

impl Env<'_> {
    /// Whether traps are faults. If not, no instruction may ever raise a signal.
    pub fn uses_signals(&self) -> bool {
        self.options.bounds == Bounds::Guard
    }
}

pub fn ir_type(ty: ValType) -> ir::Type {
    match ty {
        ValType::I32 => types::I32,
        ValType::I64 | ValType::Ref(_) => types::I64,
        ValType::F32 => types::F32,
        ValType::F64 => types::F64,
        ValType::V128 => types::I8X16,
    }
}

pub fn signature(ty: &FuncType) -> Signature {
    let convert = |ty: &ValType| AbiParam::new(ir_type(*ty));
    Signature {
        params: std::iter::once(AbiParam::new(POINTER))
            .chain(ty.params.iter().map(convert))
            .collect(),
        returns: ty.results.iter().map(convert).collect(),
        call_conv: CallConv::Tail,
    }
}

/// The flags of a `bitcast`. Lanes are little-endian on every target.
pub fn bitcast_flags() -> ir::MemFlagsData {
    ir::MemFlagsData::new().with_endianness(ir::Endianness::Little)
}
