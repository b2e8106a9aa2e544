//! The operand stack, and the constants, casts and extensions of its values.

use cranelift_codegen::ir::{InstBuilder, Type, Value, types};

use super::function::Translator;
use crate::compiler::ir::build::{Build, bitcast_flags, literal};
use crate::compiler::ir::matching::{constant, uncast};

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

    /// The same bits as `ty`. Casts do not pile up, so that patterns in the IR stay visible.
    pub(super) fn cast(&mut self, mut value: Value, ty: Type) -> Value {
        if self.type_of(value) == ty {
            return value;
        }
        value = uncast(self.builder.func, value).unwrap_or(value);
        if self.type_of(value) == ty {
            value
        } else {
            self.ins().bitcast(ty, bitcast_flags(), value)
        }
    }

    /// An integer's value, zero-extended, if it is a constant.
    pub(super) fn known(&self, value: Value) -> Option<u64> {
        constant(self.builder.func, value)
    }

    pub(super) fn constant(&mut self, ty: Type, bits: u128) -> Value {
        literal(self.ins(), ty, bits)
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
        match self.known(value).filter(|_| self.type_of(value) != ty) {
            Some(known) => self.constant(ty, known.into()),
            None => self.cursor().resize(value, ty, false),
        }
    }
}
