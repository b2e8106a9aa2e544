//! Plain loads and stores of linear memory, taken apart. Atomic accesses are not among them.

use cranelift_codegen::ir::{Function, Inst, InstructionData, MemFlagsData, Opcode, Value, types};

use super::{definition, operands, split_constant};
use crate::compiler::ir::{Env, Region, context_of};

/// An access of `bytes` at `base + index + offset`, summed modulo 2⁶⁴.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub inst: Inst,
    pub memory: u32,
    /// Imported memories may be one and the same, so compare regions to rule out aliasing.
    pub region: Region,
    pub base: Value,
    /// A 32-bit index is given without its zero extension. `None` at a constant address.
    pub index: Option<Value>,
    pub offset: i64,
    pub bytes: u32,
    pub kind: AccessKind,
    /// With a trap code the access is its own bounds check. Without, one came before.
    pub flags: MemFlagsData,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    /// If the result is wider than the bytes read, it or each of its lanes is extended.
    Load { signed: bool },
    /// Writes the low bytes of this value.
    Store(Value),
}

impl Access {
    /// `None` does not mean that `inst` leaves memory alone: the optimiser can also regroup a
    /// 64-bit address until no one value is its index.
    pub fn of(env: &Env<'_>, func: &Function, inst: Inst) -> Option<Self> {
        let (address, offset, kind) = match func.dfg.insts[inst] {
            InstructionData::Load {
                opcode,
                arg,
                offset,
                ..
            } => {
                use Opcode::*;
                let signed = matches!(
                    opcode,
                    Sload8 | Sload16 | Sload32 | Sload8x8 | Sload16x4 | Sload32x2
                );
                (arg, offset, AccessKind::Load { signed })
            }
            InstructionData::Store { args, offset, .. } => {
                (args[1], offset, AccessKind::Store(args[0]))
            }
            _ => return None,
        };
        let region = Region::of(func, inst).filter(|it| matches!(it, Region::Memory(_)))?;
        let (address, outer) = split_constant(func, address);
        let as_base = |value| {
            let (base, added) = split_constant(func, value);
            Some((memory_at(env, func, base)?, base, added))
        };
        let ((memory, base, inner), index) = match operands(func, address, Opcode::Iadd) {
            Some([x, y]) => (as_base(x).map(|base| (base, Some(y))))
                .or_else(|| as_base(y).map(|base| (base, Some(x))))?,
            None => (as_base(address)?, None),
        };
        Some(Self {
            inst,
            memory,
            region,
            base,
            index: index.map(|index| without_extension(func, index)),
            offset: i64::from(offset).wrapping_add(outer.wrapping_add(inner) as i64),
            bytes: accessed_bytes(func, inst)?,
            kind,
            flags: func.dfg.insts[inst].memflags_data(&func.dfg)?.to_owned(),
        })
    }

    pub fn stored(&self) -> Option<Value> {
        match self.kind {
            AccessKind::Store(value) => Some(value),
            AccessKind::Load { .. } => None,
        }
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
