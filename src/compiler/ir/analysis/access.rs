//! Plain loads and stores, taken apart. Atomic accesses are not among them.

use cranelift_codegen::ir::{Function, Inst, InstructionData, MemFlagsData, Opcode, Value, types};

use crate::compiler::ir::matching::{definition, operands, split_constant};
use crate::compiler::ir::{Env, Mark, Region, context_of};

/// A plain load or store of any region, as the instruction spells it.
#[derive(Clone, Copy, Debug)]
pub struct LoadOrStore {
    pub address: Value,
    pub offset: i32,
    pub stored: Option<Value>,
}

impl LoadOrStore {
    pub fn of(func: &Function, inst: Inst) -> Option<Self> {
        let (address, offset, stored) = match func.dfg.insts[inst] {
            InstructionData::Load { arg, offset, .. } => (arg, offset.into(), None),
            InstructionData::Store { args, offset, .. } => (args[1], offset.into(), Some(args[0])),
            _ => return None,
        };
        Some(Self {
            address,
            offset,
            stored,
        })
    }

    /// One of a global that the module defines. No other offset in the context leads to it.
    pub fn of_own_global(func: &Function, inst: Inst) -> Option<Self> {
        let is_global = || matches!(Region::of(func, inst), Some(Region::Global(_)));
        Self::of(func, inst).filter(|it| it.address == context_of(func) && is_global())
    }
}

/// An access to linear memory of `bytes` at `base + index + offset`, summed modulo 2⁶⁴.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub inst: Inst,
    pub spelled: LoadOrStore,
    pub memory: u32,
    /// Imported memories may be one and the same, so compare regions to rule out aliasing.
    pub region: Region,
    pub base: Value,
    /// A 32-bit index is given without its zero extension. `None` at a constant address.
    pub index: Option<Value>,
    pub offset: i64,
    pub bytes: u32,
    /// Whether a load extends its bytes, or each of its lanes, by the sign.
    pub signed: bool,
    /// With a trap code the access is its own bounds check. Without, one came before.
    pub flags: MemFlagsData,
}

impl Access {
    /// `None` does not mean that `inst` leaves memory alone: the optimiser can also regroup a
    /// 64-bit address until no one value is its index.
    pub fn of(env: &Env<'_>, func: &Function, inst: Inst) -> Option<Self> {
        use Opcode::*;
        let spelled = LoadOrStore::of(func, inst)?;
        let signed = matches!(
            func.dfg.insts[inst].opcode(),
            Sload8 | Sload16 | Sload32 | Sload8x8 | Sload16x4 | Sload32x2
        );
        let region = Region::of(func, inst).filter(|it| matches!(it, Region::Memory(_)))?;
        let (address, outer) = split_constant(func, spelled.address);
        let as_base = |value| {
            let (base, added) = split_constant(func, value);
            Some((memory_at(env, func, base)?, base, added))
        };
        let ((memory, base, inner), index) = match operands(func, address, Iadd) {
            Some([x, y]) => (as_base(x).map(|base| (base, Some(y))))
                .or_else(|| as_base(y).map(|base| (base, Some(x))))?,
            None => (as_base(address)?, None),
        };
        Some(Self {
            inst,
            spelled,
            memory,
            region,
            base,
            index: index.map(|index| without_extension(func, index)),
            offset: i64::from(spelled.offset).wrapping_add(outer.wrapping_add(inner) as i64),
            bytes: accessed_bytes(func, inst)?,
            signed,
            flags: func.dfg.insts[inst].memflags_data(&func.dfg)?,
        })
    }

    /// The value whose low bytes a store writes.
    pub fn stored(&self) -> Option<Value> {
        self.spelled.stored
    }

    /// Just past its last byte, from the same `base + index`.
    pub fn end(&self) -> i64 {
        self.offset.wrapping_add(self.bytes.into())
    }
}

/// How many bytes a plain load or store of any region touches.
pub fn accessed_bytes(func: &Function, inst: Inst) -> Option<u32> {
    use Opcode::*;
    Some(match func.dfg.insts[inst].opcode() {
        // No more is certain of a stand-in.
        Load | Store if matches!(Mark::of(func, inst), Mark::Wide(_)) => 1,
        Uload8 | Sload8 | Istore8 => 1,
        Uload16 | Sload16 | Istore16 => 2,
        Uload32 | Sload32 | Istore32 => 4,
        Uload8x8 | Sload8x8 | Uload16x4 | Sload16x4 | Uload32x2 | Sload32x2 => 8,
        Load => func.dfg.value_type(func.dfg.first_result(inst)).bytes(),
        Store => func.dfg.value_type(func.dfg.inst_args(inst)[0]).bytes(),
        _ => return None,
    })
}

pub(super) fn without_extension(func: &Function, index: Value) -> Value {
    match operands(func, index, Opcode::Uextend) {
        Some([narrow]) if func.dfg.value_type(narrow) == types::I32 => narrow,
        _ => index,
    }
}

/// The memory whose base `value` is.
pub(super) fn memory_at(env: &Env<'_>, func: &Function, value: Value) -> Option<u32> {
    let context = context_of(func);
    if value == context {
        return env.layout.holds_memory.then_some(0);
    }
    match definition(func, value)? {
        (inst, InstructionData::Load { arg, offset, .. })
            if arg == context && Region::of(func, inst).is_none() =>
        {
            let from_first = i32::from(offset) - env.layout.memory(0);
            let memory = u32::try_from(from_first).ok()? / 8;
            ((memory as usize) < env.module.memories.len()).then_some(memory)
        }
        _ => None,
    }
}
