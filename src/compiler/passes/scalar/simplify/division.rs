//! Division by a constant as a multiplication, after Granlund and Montgomery.

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::{InstBuilder, Opcode, Value, types::*};

use crate::compiler::ir::build::Build;
use crate::compiler::ir::fold::signed;

/// `None` for a divisor that may trap, and for one with the top bit set unless it is negative.
pub fn divide(at: &mut FuncCursor<'_>, opcode: Opcode, x: Value, divisor: u64) -> Option<Value> {
    let ty = at.func.dfg.value_type(x);
    let as_signed = signed(ty, divisor);
    let quotient = match opcode {
        Opcode::Urem if divisor.is_power_of_two() => {
            let mask = at.constant(ty, divisor - 1);
            return Some(at.ins().band(x, mask));
        }
        Opcode::Udiv | Opcode::Urem if as_signed > 0 => unsigned_quotient(at, x, divisor),
        Opcode::Sdiv | Opcode::Srem
            if (2..1 << (ty.bits() - 1)).contains(&as_signed.unsigned_abs()) =>
        {
            let quotient = signed_quotient(at, x, as_signed.unsigned_abs());
            if as_signed < 0 {
                at.ins().ineg(quotient)
            } else {
                quotient
            }
        }
        _ => return None,
    };
    if matches!(opcode, Opcode::Udiv | Opcode::Sdiv) {
        return Some(quotient);
    }
    let divisor = at.constant(ty, divisor);
    let whole = at.ins().imul(quotient, divisor);
    Some(at.ins().isub(x, whole))
}

fn unsigned_quotient(at: &mut FuncCursor<'_>, x: Value, divisor: u64) -> Value {
    if divisor.is_power_of_two() {
        return at.ins().ushr_imm_u(x, i64::from(divisor.ilog2()));
    }
    let (width, divisor) = (at.func.dfg.value_type(x).bits(), u128::from(divisor));
    // The reciprocal is rounded up. That is exact while its error stays below the last place.
    let (factor, shift) = (0..)
        .map(|shift: u32| ((1u128 << (width + shift)) / divisor + 1, shift))
        .find(|(factor, shift)| factor * divisor - (1 << (width + shift)) <= 1 << shift)
        .expect("the divisor's own length is enough");
    if factor >> width == 0 {
        return high_product(at, x, factor as u64, shift);
    }
    // The factor's top bit adds `x` once more, and halving first avoids the overflow.
    let high = high_product(at, x, (factor - (1 << width)) as u64, 0);
    let rest = at.ins().isub(x, high);
    let half = at.ins().ushr_imm_u(rest, 1);
    let sum = at.ins().iadd(half, high);
    at.ins().ushr_imm_u(sum, i64::from(shift - 1))
}

/// The upper half of the unsigned product, shifted right.
fn high_product(at: &mut FuncCursor<'_>, x: Value, factor: u64, shift: u32) -> Value {
    let factor = at.constant(I64, factor);
    if at.func.dfg.value_type(x) == I64 {
        let high = at.ins().umulhi(x, factor);
        return at.ins().ushr_imm_u(high, i64::from(shift));
    }
    let wide = at.ins().uextend(I64, x);
    let product = at.ins().imul(wide, factor);
    let high = at.ins().ushr_imm_u(product, i64::from(32 + shift));
    at.ins().ireduce(I32, high)
}

/// The divisor is at least 2.
fn signed_quotient(at: &mut FuncCursor<'_>, x: Value, divisor: u64) -> Value {
    let ty = at.func.dfg.value_type(x);
    let (width, length) = (ty.bits(), (divisor - 1).ilog2() + 1);
    let sign = at.ins().sshr_imm_u(x, i64::from(width - 1));
    if divisor.is_power_of_two() {
        let bias = at.ins().ushr_imm_u(sign, i64::from(width - length));
        let biased = at.ins().iadd(x, bias);
        return at.ins().sshr_imm_u(biased, i64::from(length));
    }
    let factor = (1u128 << (width - 1 + length)) / u128::from(divisor) + 1;
    let factor = at.constant(I64, factor as u64);
    let rounded_down = if ty == I64 {
        // The factor has its top bit set, so the signed product lacks `x` once.
        let high = at.ins().smulhi(x, factor);
        let high = at.ins().iadd(high, x);
        at.ins().sshr_imm_u(high, i64::from(length - 1))
    } else {
        let wide = at.ins().sextend(I64, x);
        let product = at.ins().imul(wide, factor);
        let high = at.ins().sshr_imm_u(product, i64::from(31 + length));
        at.ins().ireduce(I32, high)
    };
    at.ins().isub(rounded_down, sign)
}
