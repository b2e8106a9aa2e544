//! What every stage knows of a function's IR: its surroundings, its conventions, and how to read
//! and change it.

pub mod analysis;
pub mod build;
pub mod dead_code;
pub mod fold;
pub mod fuel;
pub mod halves;
mod mark;
pub mod matching;
mod plan;
pub mod planted;
mod region;
mod symbol;
pub mod wide;

use cranelift_codegen::ir::{self, AbiParam, Signature, types};
use cranelift_codegen::isa::{CallConv, TargetIsa};

pub use mark::Mark;
pub use plan::{Callees, Glue, HalfTable, HalfTablePlan, Plan, TableEntry};
pub use region::Region;
pub use symbol::{Stub, Symbol};

use crate::abi::context::Layout;
use crate::abi::{FuncType, MemoryType, ValType};
use crate::options::{Bounds, Options};
use crate::profile::Profile;
use crate::wasm::{Facts, Module};

pub const POINTER: ir::Type = types::I64;
/// The size of one [`Slot`](crate::abi::context::Slot).
pub const SLOT: i32 = 16;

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

impl<'a> Env<'a> {
    pub fn memory(&self, index: u32) -> MemoryType {
        self.module.memories[index as usize]
    }

    /// The saved profile, if there is one and the plan follows it.
    pub fn profile(&self) -> Option<&'a Profile> {
        self.plan.profile(self.options)
    }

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

/// The context parameter of a guest function.
pub fn context_of(func: &ir::Function) -> ir::Value {
    func.dfg
        .block_params(func.layout.entry_block().expect("it has a body"))[0]
}
