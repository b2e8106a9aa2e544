//! What the bytes of a vector and the scalar factors beside them can hold.

use cranelift_codegen::ir::types::{I8X16, I32};
use cranelift_codegen::ir::{Function, Opcode, Value};

use crate::compiler::ir::matching::{
    constant, constant_bytes, definition, operands, shifted, source, uniform, with_constant,
};

/// How many definitions deep a question looks, which keeps the pass linear.
const DEPTH: u32 = 6;

/// Both ends are included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range(pub i64, pub i64);

impl Range {
    pub const I8: Self = Self(i8::MIN as i64, i8::MAX as i64);
    pub const I16: Self = Self(i16::MIN as i64, i16::MAX as i64);

    pub fn plus(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1)
    }

    pub fn times(self, other: Self) -> Self {
        let ends = [
            self.0 * other.0,
            self.0 * other.1,
            self.1 * other.0,
            self.1 * other.1,
        ];
        Self::around(ends)
    }

    pub fn within(self, other: Self) -> bool {
        other.0 <= self.0 && self.1 <= other.1
    }

    fn around<const N: usize>(numbers: [i64; N]) -> Self {
        let widen = |range: Self, number: i64| Self(range.0.min(number), range.1.max(number));
        numbers.into_iter().fold(Self(i64::MAX, i64::MIN), widen)
    }
}

/// A vector whose bytes are read as signed or as unsigned numbers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Bytes {
    pub value: Value,
    pub signed: bool,
}

impl Bytes {
    pub fn range(self, func: &Function) -> Range {
        match self.signed {
            true => signed_range(func, self.value),
            false => Range(0, possible_bits(func, self.value, DEPTH).into()),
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

fn signed_range(func: &Function, value: Value) -> Range {
    let range = if let Some(bytes) = constant_bytes(func, value) {
        Range::around(bytes.map(|byte| (byte as i8).into()))
    } else if let Some([table, _]) = operands(func, value, (Opcode::Swizzle, I8X16))
        && let Some(bytes) = constant_bytes(func, table)
    {
        // An index past the table gives zero.
        let entries = Range::around(bytes.map(|byte| (byte as i8).into()));
        Range(entries.0.min(0), entries.1.max(0))
    } else if let Some((_, amount)) = shifted(func, value, (Opcode::Sshr, I8X16)) {
        Range(-128 >> amount, 127 >> amount)
    } else {
        let (unbiased, bias) = biased(func, value).unwrap_or((value, 0));
        Range(bias, i64::from(possible_bits(func, unbiased, DEPTH)) + bias)
    };
    if range.within(Range::I8) {
        range
    } else {
        Range::I8
    }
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

/// Whether a 32-bit scalar always equals the sign extension of its low 16 bits.
pub fn fits_i16(func: &Function, value: Value) -> bool {
    scalar_range(func, value, DEPTH).is_some_and(|range| range.within(Range::I16))
}

fn scalar_range(func: &Function, value: Value, depth: u32) -> Option<Range> {
    if let Some(number) = constant(func, value) {
        return Some(Range::around([(number as i32).into()]));
    }
    let (inst, _) = definition(func, value).filter(|_| depth > 0)?;
    let operands = func.dfg.inst_args(inst);
    let operand = |index: usize| scalar_range(func, operands[index], depth - 1);
    let bits = || func.dfg.value_type(operands[0]).bits();
    let range = match func.dfg.insts[inst].opcode() {
        Opcode::Uload8 => Range(0, 255),
        Opcode::Sload8 => Range::I8,
        Opcode::Sload16 => Range::I16,
        Opcode::Uextend => Range(0, (1 << bits()) - 1),
        Opcode::Sextend => Range(-1 << (bits() - 1), (1 << (bits() - 1)) - 1),
        Opcode::Band => {
            let masks = [operand(0), operand(1)].into_iter().flatten();
            Range(
                0,
                masks.filter(|mask| mask.0 >= 0).map(|mask| mask.1).min()?,
            )
        }
        Opcode::Ushr => {
            let (_, amount) = shifted(func, value, (Opcode::Ushr, I32))?;
            let largest = operand(0).filter(|range| range.0 >= 0).map(|range| range.1);
            Range(0, largest.unwrap_or(u32::MAX.into()) >> amount)
        }
        Opcode::Sshr => {
            let (_, amount) = shifted(func, value, (Opcode::Sshr, I32))?;
            Range((i32::MIN >> amount).into(), (i32::MAX >> amount).into())
        }
        Opcode::Iadd => operand(0)?.plus(operand(1)?),
        _ => return None,
    };
    range
        .within(Range(i32::MIN.into(), i32::MAX.into()))
        .then_some(range)
}
