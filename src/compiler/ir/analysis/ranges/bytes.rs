//! What the bytes of a vector can hold.

use cranelift_codegen::ir::types::{I8, I8X16};
use cranelift_codegen::ir::{Function, Opcode, Value};

use super::{DEEPEST, Range};
use crate::compiler::ir::matching::{
    constant_bytes, definition, operands, shifted, source, uniform, with_constant,
};

/// A vector whose bytes are read as signed or as unsigned numbers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Bytes {
    pub value: Value,
    pub signed: bool,
}

impl Bytes {
    pub fn range(self, func: &Function) -> Range<i64> {
        match self.signed {
            true => with_sign(func, self.value),
            false => Range::new(0, possible_bits(func, self.value, DEEPEST).into()),
        }
    }
}

/// The vector and the constant whose bytewise sum is `value`.
pub fn biased(func: &Function, value: Value) -> Option<(Value, i64)> {
    if let Some([unbiased, bias]) = operands(func, value, (Opcode::Isub, I8X16)) {
        return Some((unbiased, -i64::from(uniform(func, bias, I8X16)? as i8)));
    }
    let (unbiased, bias) = with_constant(func, value, (Opcode::Iadd, I8X16))?;
    Some((unbiased, (bias as i8).into()))
}

fn with_sign(func: &Function, value: Value) -> Range<i64> {
    let range = if let Some(bytes) = constant_bytes(func, value) {
        Range::around(bytes.map(|byte| (byte as i8).into()))
    } else if let Some([table, _]) = operands(func, value, (Opcode::Swizzle, I8X16))
        && let Some(bytes) = constant_bytes(func, table)
    {
        // An index past the table gives zero.
        Range::around(bytes.map(|byte| (byte as i8).into())).union(Range::exactly(0))
    } else if let Some((_, amount)) = shifted(func, value, (Opcode::Sshr, I8X16)) {
        Range::of_type(I8).shifted_right(amount)
    } else {
        let (unbiased, bias) = biased(func, value).unwrap_or((value, 0));
        Range::new(
            bias,
            i64::from(possible_bits(func, unbiased, DEEPEST)) + bias,
        )
    };
    range.wrapped(I8)
}

/// The bits that may be set in some byte of a vector.
fn possible_bits(func: &Function, value: Value, depth: u32) -> u8 {
    if let Some(bytes) = constant_bytes(func, value) {
        return bytes.into_iter().fold(0, |bits, byte| bits | byte);
    }
    let Some((inst, _)) = definition(func, source(func, value)).filter(|_| depth > 0) else {
        return u8::MAX;
    };
    let operand = |index: usize| possible_bits(func, func.dfg.inst_args(inst)[index], depth - 1);
    let shift = |opcode| shifted(func, value, (opcode, I8X16)).map(|(_, amount)| amount);
    match func.dfg.insts[inst].opcode() {
        Opcode::Band => operand(0) & operand(1),
        Opcode::Bor | Opcode::Bxor | Opcode::Shuffle => operand(0) | operand(1),
        Opcode::Swizzle => operand(0),
        Opcode::Ushr => shift(Opcode::Ushr).map_or(u8::MAX, |amount| operand(0) >> amount),
        Opcode::Ishl => shift(Opcode::Ishl).map_or(u8::MAX, |amount| operand(0) << amount),
        _ => u8::MAX,
    }
}
