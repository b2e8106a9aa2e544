//! Integers as sums of multiples of other values.

use cranelift_codegen::ir::{Block, Function, Opcode, Type, Value};
use smallvec::SmallVec;

use crate::compiler::ir::matching::{constant, definition};

use crate::compiler::ir::fold::signed;

/// Longer expressions are left as single values.
const DEEPEST: u32 = 6;

/// `constant + sum of factor * value`, modulo the width of the value that it stands for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Linear {
    /// By ascending value, and with no factor of zero.
    pub terms: SmallVec<[(Value, i64); 2]>,
    pub constant: i64,
}

impl Linear {
    /// Looks through the additions and constant multiplications in `block`, and through the
    /// addition of a constant anywhere.
    pub fn of(func: &Function, block: Block, value: Value) -> Self {
        Self::sum(func, block, func.dfg.value_type(value), &[(value, 1)], 0)
    }

    /// The same for `constant` plus multiples of several values of the type `ty`.
    pub fn sum(
        func: &Function,
        block: Block,
        ty: Type,
        terms: &[(Value, i64)],
        constant: i64,
    ) -> Self {
        let mut sum = Self {
            constant,
            ..Self::default()
        };
        for &(value, factor) in terms {
            sum.add(func, block, value, factor, DEEPEST);
        }
        let signed = |number: i64| signed(ty, number as u64);
        sum.constant = signed(sum.constant);
        sum.terms
            .iter_mut()
            .for_each(|(_, factor)| *factor = signed(*factor));
        sum.terms.retain(|(_, factor)| *factor != 0);
        sum.terms.sort_unstable();
        sum
    }

    fn add(&mut self, func: &Function, block: Block, value: Value, factor: i64, depth: u32) {
        if let Some(number) = constant(func, value) {
            self.constant = self
                .constant
                .wrapping_add(factor.wrapping_mul(number as i64));
            return;
        }
        if let Some((inst, data)) = definition(func, value).filter(|_| depth > 0)
            && let [left, right] = *func.dfg.inst_args(inst)
        {
            let (inside, number) = (
                func.layout.inst_block(inst) == Some(block),
                constant(func, right),
            );
            let mut add =
                |value, by: i64| self.add(func, block, value, factor.wrapping_mul(by), depth - 1);
            match (data.opcode(), number) {
                (Opcode::Iadd | Opcode::Isub, _) if inside || number.is_some() => {
                    add(left, 1);
                    return add(right, if data.opcode() == Opcode::Iadd { 1 } else { -1 });
                }
                (Opcode::Imul, Some(number)) if inside => return add(left, number as i64),
                (Opcode::Ishl, Some(number)) if inside => {
                    return add(
                        left,
                        1 << (number % u64::from(func.dfg.value_type(value).bits().min(64))),
                    );
                }
                _ => {}
            }
        }
        match self.terms.iter_mut().find(|(known, _)| *known == value) {
            Some((_, known)) => *known = known.wrapping_add(factor),
            None => self.terms.push((value, factor)),
        }
    }
}
