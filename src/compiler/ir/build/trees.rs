//! Trees of vector operations that Cranelift lowers to one instruction. Its patterns are exact, so
//! each is spelled only here.

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::{InstBuilder, Opcode, Value};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Half {
    Low,
    High,
}

impl Half {
    pub const BOTH: [Self; 2] = [Self::Low, Self::High];

    pub fn widening(self, signed: bool) -> Opcode {
        match (self, signed) {
            (Self::Low, true) => Opcode::SwidenLow,
            (Self::High, true) => Opcode::SwidenHigh,
            (Self::Low, false) => Opcode::UwidenLow,
            (Self::High, false) => Opcode::UwidenHigh,
        }
    }

    pub fn other(self) -> Self {
        match self {
            Self::Low => Self::High,
            Self::High => Self::Low,
        }
    }

    pub fn widen(self, at: &mut FuncCursor<'_>, x: Value, signed: bool) -> Value {
        let ty = at.func.dfg.value_type(x);
        let (inst, dfg) = at.ins().Unary(self.widening(signed), ty, x);
        dfg.first_result(inst)
    }
}

/// The products of the lanes in one half, at twice the width: `smull` and its kin.
pub fn long_products(
    at: &mut FuncCursor<'_>,
    half: Half,
    operands: [Value; 2],
    signed: bool,
) -> Value {
    let [x, y] = operands.map(|operand| half.widen(at, operand, signed));
    at.ins().imul(x, y)
}

/// The sum of each two neighbouring lanes, at twice the width: `saddlp`, or `pmaddwd` with ones.
pub fn pair_sums(at: &mut FuncCursor<'_>, x: Value, signed: bool) -> Value {
    let [low, high] = Half::BOTH.map(|half| half.widen(at, x, signed));
    at.ins().iadd_pairwise(low, high)
}

/// The sum of each two neighbouring products of signed 16-bit lanes: `pmaddwd`.
pub fn word_dot(at: &mut FuncCursor<'_>, words: [Value; 2]) -> Value {
    let [low, high] = Half::BOTH.map(|half| long_products(at, half, words, true));
    at.ins().iadd_pairwise(low, high)
}

/// For each half of signed bytes, the 32-bit sums of each two neighbouring products. Added in
/// pairs once more, and then to an accumulator, they are `sdot`.
pub fn byte_dots(at: &mut FuncCursor<'_>, bytes: [Value; 2]) -> [Value; 2] {
    Half::BOTH.map(|half| {
        let products = long_products(at, half, bytes, true);
        pair_sums(at, products, true)
    })
}
