//! The constants that neighbouring cases have in one place, as a function of their position.

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::{InstBuilder, Type, Value, types::I64};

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

fn mask(ty: Type) -> u64 {
    u64::MAX >> (64 - ty.bits())
}

impl Column {
    /// For two or more zero-extended numbers.
    pub fn of(ty: Type, numbers: &[u64]) -> Option<Self> {
        let step_of = |pair: &[u64]| pair[1].wrapping_sub(pair[0]) & mask(ty);
        let (first, step) = (numbers[0], step_of(numbers));
        if numbers.windows(2).all(|pair| step_of(pair) == step) {
            return Some(Self::Linear { first, step });
        }
        let least = *(numbers.iter()).min_by_key(|number| (**number << (64 - ty.bits())) as i64)?;
        let fields = (numbers.iter()).map(|number| number.wrapping_sub(least) & mask(ty));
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
                let position = resize(cursor, ty, position);
                (multiply(cursor, position, step), first)
            }
            Self::Packed { least, bits, word } => {
                let shift = multiply(cursor, position, bits.into());
                let word = cursor.ins().iconst(I64, word as i64);
                let shifted = cursor.ins().ushr(word, shift);
                let field = cursor.ins().band_imm_u(shifted, (1 << bits) - 1);
                (resize(cursor, ty, field), least)
            }
        };
        if added == 0 {
            return part;
        }
        let added = cursor.ins().iconst(ty, added as i64);
        cursor.ins().iadd(part, added)
    }
}

fn resize(cursor: &mut FuncCursor<'_>, ty: Type, value: Value) -> Value {
    match cursor.func.dfg.value_type(value).bits().cmp(&ty.bits()) {
        std::cmp::Ordering::Less => cursor.ins().uextend(ty, value),
        std::cmp::Ordering::Equal => value,
        std::cmp::Ordering::Greater => cursor.ins().ireduce(ty, value),
    }
}

fn multiply(cursor: &mut FuncCursor<'_>, value: Value, factor: u64) -> Value {
    match factor {
        1 => value,
        _ if factor.is_power_of_two() => cursor.ins().ishl_imm_u(value, i64::from(factor.ilog2())),
        _ => {
            let ty = cursor.func.dfg.value_type(value);
            let factor = cursor.ins().iconst(ty, factor as i64);
            cursor.ins().imul(value, factor)
        }
    }
}
