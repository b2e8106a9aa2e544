//! Constant expressions.

use wasmparser::{ConstExpr, Operator};

use super::{Error, Module};
use crate::abi::ValType;
use crate::abi::info::{ConstOp, Element, evaluate};

impl Module<'_> {
    /// Converts a validated expression, and folds it where it depends on no import.
    pub(super) fn constant(&self, expression: &ConstExpr<'_>) -> Result<Vec<ConstOp>, Error> {
        let mut ops = Vec::new();
        for operator in expression.get_operators_reader() {
            match operator? {
                Operator::I32Const { value } => ops.push(ConstOp::Bits((value as u32).into())),
                Operator::I64Const { value } => ops.push(ConstOp::Bits(value as u64)),
                Operator::F32Const { value } => ops.push(ConstOp::Bits(value.bits().into())),
                Operator::F64Const { value } => ops.push(ConstOp::Bits(value.bits())),
                Operator::V128Const { value } => ops.extend(literal(value.i128() as u128)),
                Operator::RefNull { .. } => ops.push(ConstOp::Bits(0)),
                Operator::RefFunc { function_index } => ops.push(ConstOp::Func(function_index)),
                Operator::GlobalGet { global_index } => ops.push(ConstOp::Global(global_index)),
                Operator::I32Add => ops.extend([ConstOp::Add, ConstOp::Wrap]),
                Operator::I32Sub => ops.extend([ConstOp::Sub, ConstOp::Wrap]),
                Operator::I32Mul => ops.extend([ConstOp::Mul, ConstOp::Wrap]),
                Operator::I64Add => ops.push(ConstOp::Add),
                Operator::I64Sub => ops.push(ConstOp::Sub),
                Operator::I64Mul => ops.push(ConstOp::Mul),
                Operator::End => {}
                other => unreachable!("{other:?} is not valid in a constant"),
            }
        }
        let folded = evaluate(&ops, |element| match element {
            Element::Global(index) => self.initial_number(index),
            Element::Null | Element::Func(_) => None,
        });
        Ok(folded.map_or(ops, literal))
    }

    pub(super) fn element(&self, expression: &ConstExpr<'_>) -> Result<Element, Error> {
        Ok(match self.constant(expression)?[..] {
            [ConstOp::Func(index)] => Element::Func(index),
            [ConstOp::Global(index)] => Element::Global(index),
            _ => Element::Null,
        })
    }

    /// The bits that a global of a number type starts with, if no import decides them.
    pub fn initial_number(&self, global: u32) -> Option<u128> {
        let global = &self.globals[global as usize];
        let value = global
            .value
            .as_ref()
            .filter(|_| !matches!(global.ty.content, ValType::Ref(_)))?;
        // What could be folded already is, and that leaves two steps at most.
        evaluate(value.get(..).filter(|ops| ops.len() <= 2)?, |_| None)
    }
}

pub(super) fn literal(bits: u128) -> Vec<ConstOp> {
    match (bits >> 64) as u64 {
        0 => vec![ConstOp::Bits(bits as u64)],
        high => vec![ConstOp::Bits(bits as u64), ConstOp::High(high)],
    }
}
