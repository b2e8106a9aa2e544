//! The constants that neighbouring cases have in one place, as a function of their position.

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::{InstBuilder, Type, Value, types::I64};

use crate::compiler::ir::build::Build;

use crate::compiler::ir::fold::{ones, signed};

/// Sums wrap in the constants' own type.
#[derive(Clone, Copy)]
pub enum Column {
    Linear {
        first: u64,
        step: u64,
    },
    /// What each has above `least`, in fields of `bits` from the low end of `word`.
    Packed {
        least: u64,
        bits: u32,
        word: u64,
    },
}

impl Column {
    /// For two or more zero-extended numbers.
    pub fn of(ty: Type, numbers: &[u64]) -> Option<Self> {
        let step_of = |pair: &[u64]| pair[1].wrapping_sub(pair[0]) & ones(ty);
        let (first, step) = (numbers[0], step_of(numbers));
        if numbers.windows(2).all(|pair| step_of(pair) == step) {
            return Some(Self::Linear { first, step });
        }
        let least = *(numbers.iter()).min_by_key(|number| signed(ty, **number))?;
        let fields = (numbers.iter()).map(|number| number.wrapping_sub(least) & ones(ty));
        let bits = fields.clone().max()?.ilog2() + 1;
        (bits as usize * numbers.len() <= 64).then(|| Self::Packed {
            least,
            bits,
            word: fields.rev().fold(0, |word, field| word << bits | field),
        })
    }

    pub fn only_number(self) -> Option<u64> {
        match self {
            Self::Linear { first, step: 0 } => Some(first),
            _ => None,
        }
    }

    /// Computes the number at `position`, an `i32`.
    pub fn write(self, cursor: &mut FuncCursor<'_>, ty: Type, position: Value) -> Value {
        let (part, added) = match self {
            Self::Linear { first, step: 0 } => return cursor.ins().iconst(ty, first as i64),
            Self::Linear { first, step } => {
                let position = cursor.resize(position, ty, false);
                (cursor.multiply(position, step as i64), first)
            }
            Self::Packed { least, bits, word } => {
                let shift = cursor.multiply(position, bits.into());
                let word = cursor.ins().iconst(I64, word as i64);
                let shifted = cursor.ins().ushr(word, shift);
                let field = cursor.ins().band_imm_u(shifted, (1 << bits) - 1);
                (cursor.resize(field, ty, false), least)
            }
        };
        cursor.add(part, added as i64)
    }
}
