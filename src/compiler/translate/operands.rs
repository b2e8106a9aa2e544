//! The operand stack, and the constants, casts and extensions of its values.

use cranelift_codegen::ir::{
    self, InstBuilder, InstructionData, Opcode, Type, Value, ValueDef, types,
};

use super::function::Translator;
use crate::compiler::ir::analysis;
use crate::compiler::ir::bitcast_flags;

impl Translator<'_> {
    pub(super) fn type_of(&self, value: Value) -> Type {
        self.builder.func.dfg.value_type(value)
    }

    pub(super) fn push(&mut self, value: Value) {
        self.stack.push(value);
    }

    pub(super) fn pop(&mut self) -> Value {
        self.stack.pop().expect("the body was validated")
    }

    /// The top `N` values, deepest first.
    pub(super) fn pop_n<const N: usize>(&mut self) -> [Value; N] {
        let values = *self.stack.last_chunk().expect("the body was validated");
        self.stack.truncate(self.stack.len() - N);
        values
    }

    /// The top `count` values, deepest first, with vectors as `i8x16`.
    pub(super) fn peek_canonical(&mut self, count: usize) -> Vec<Value> {
        let canonical = |this: &mut Self, value| match this.type_of(value).is_vector() {
            true => this.cast(value, types::I8X16),
            false => value,
        };
        (self.stack.len() - count..self.stack.len())
            .map(|index| canonical(self, self.stack[index]))
            .collect()
    }

    pub(super) fn pop_canonical(&mut self, count: usize) -> Vec<Value> {
        let values = self.peek_canonical(count);
        self.stack.truncate(self.stack.len() - count);
        values
    }

    fn definition(&self, value: Value) -> Option<InstructionData> {
        let dfg = &self.builder.func.dfg;
        match dfg.value_def(dfg.resolve_aliases(value)) {
            ValueDef::Result(inst, _) => Some(dfg.insts[inst]),
            _ => None,
        }
    }

    /// The same bits as `ty`. Casts do not pile up, so that patterns in the IR stay visible.
    pub(super) fn cast(&mut self, mut value: Value, ty: Type) -> Value {
        if self.type_of(value) == ty {
            return value;
        }
        if let Some(InstructionData::LoadNoOffset {
            opcode: Opcode::Bitcast,
            arg,
            ..
        }) = self.definition(value)
        {
            value = arg;
        }
        if self.type_of(value) == ty {
            value
        } else {
            self.ins().bitcast(ty, bitcast_flags(), value)
        }
    }

    /// An integer's value, zero-extended, if it is a constant.
    pub(super) fn known(&self, value: Value) -> Option<u64> {
        let func = &*self.builder.func;
        analysis::constant(func, func.dfg.resolve_aliases(value))
    }

    pub(super) fn constant(&mut self, ty: Type, bits: u128) -> Value {
        match ty {
            types::F32 => self
                .ins()
                .f32const(ir::immediates::Ieee32::with_bits(bits as u32)),
            types::F64 => self
                .ins()
                .f64const(ir::immediates::Ieee64::with_bits(bits as u64)),
            _ if ty.is_vector() => {
                let constant = self
                    .builder
                    .func
                    .dfg
                    .constants
                    .insert(bits.to_le_bytes()[..].into());
                self.ins().vconst(ty, constant)
            }
            _ => self
                .ins()
                .iconst(ty, (bits as u64 & (u64::MAX >> (64 - ty.bits()))) as i64),
        }
    }

    pub(super) fn word(&mut self, value: impl Into<u64>) -> Value {
        self.constant(types::I64, value.into().into())
    }

    /// An integer as the unsigned 64-bit one.
    pub(super) fn widen(&mut self, value: Value) -> Value {
        self.resize(value, types::I64)
    }

    /// An unsigned integer as `ty`, extended or cut.
    pub(super) fn resize(&mut self, value: Value, ty: Type) -> Value {
        match (
            self.type_of(value).bits().cmp(&ty.bits()),
            self.known(value),
        ) {
            (std::cmp::Ordering::Equal, _) => value,
            (_, Some(known)) => self.constant(ty, known.into()),
            (std::cmp::Ordering::Less, _) => self.ins().uextend(ty, value),
            (std::cmp::Ordering::Greater, _) => self.ins().ireduce(ty, value),
        }
    }
}
