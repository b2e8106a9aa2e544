//! Vector arithmetic, comparisons and conversions.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{InstBuilder, Type, Value, types::*};
use wasmparser::Operator;

use super::function::Translator;
use super::numeric::Sign;
use crate::compiler::ir::build::{Half, long_products, pair_sums, word_dot};

pub(super) enum Extreme {
    Least,
    Greatest,
}

impl Translator<'_> {
    pub(super) fn simd(&mut self, operator: &Operator<'_>) -> bool {
        use Operator::*;
        /// Pops the named operands as `$ty`, and gives the IR instruction's result for them.
        macro_rules! apply {
            ($ty:ident, $method:ident($($before:expr),*; $($operand:ident),*)) => {{
                let [$($operand),*] = self.pop_vectors($ty);
                self.ins().$method($($before,)* $($operand),*)
            }};
        }
        macro_rules! shift {
            ($ty:ident, $method:ident) => {{
                let (amount, x) = (self.pop(), self.pop_as($ty));
                self.ins().$method(x, amount)
            }};
        }

        // Bitwise instructions take any shape, so they keep their operand's.
        let top = self.stack.last().map_or(I8X16, |top| self.type_of(*top));
        let any = if top.lane_type().is_int() { top } else { I8X16 };
        let result = match *operator {
            V128Not => apply!(any, bnot(; x)),
            V128And => apply!(any, band(; x, y)),
            V128Or => apply!(any, bor(; x, y)),
            V128Xor => apply!(any, bxor(; x, y)),
            V128AndNot => apply!(any, band_not(; x, y)),
            V128Bitselect => {
                let [x, y, mask] = self.pop_vectors(any);
                self.ins().bitselect(mask, x, y)
            }

            I8x16Add => apply!(I8X16, iadd(; x, y)),
            I16x8Add => apply!(I16X8, iadd(; x, y)),
            I32x4Add => apply!(I32X4, iadd(; x, y)),
            I64x2Add => apply!(I64X2, iadd(; x, y)),
            I8x16Sub => apply!(I8X16, isub(; x, y)),
            I16x8Sub => apply!(I16X8, isub(; x, y)),
            I32x4Sub => apply!(I32X4, isub(; x, y)),
            I64x2Sub => apply!(I64X2, isub(; x, y)),
            I16x8Mul => apply!(I16X8, imul(; x, y)),
            I32x4Mul => apply!(I32X4, imul(; x, y)),
            I64x2Mul => apply!(I64X2, imul(; x, y)),
            I8x16Neg => apply!(I8X16, ineg(; x)),
            I16x8Neg => apply!(I16X8, ineg(; x)),
            I32x4Neg => apply!(I32X4, ineg(; x)),
            I64x2Neg => apply!(I64X2, ineg(; x)),
            I8x16Abs => apply!(I8X16, iabs(; x)),
            I16x8Abs => apply!(I16X8, iabs(; x)),
            I32x4Abs => apply!(I32X4, iabs(; x)),
            I64x2Abs => apply!(I64X2, iabs(; x)),
            I8x16MinS => apply!(I8X16, smin(; x, y)),
            I16x8MinS => apply!(I16X8, smin(; x, y)),
            I32x4MinS => apply!(I32X4, smin(; x, y)),
            I8x16MinU => apply!(I8X16, umin(; x, y)),
            I16x8MinU => apply!(I16X8, umin(; x, y)),
            I32x4MinU => apply!(I32X4, umin(; x, y)),
            I8x16MaxS => apply!(I8X16, smax(; x, y)),
            I16x8MaxS => apply!(I16X8, smax(; x, y)),
            I32x4MaxS => apply!(I32X4, smax(; x, y)),
            I8x16MaxU => apply!(I8X16, umax(; x, y)),
            I16x8MaxU => apply!(I16X8, umax(; x, y)),
            I32x4MaxU => apply!(I32X4, umax(; x, y)),
            I8x16AddSatS => apply!(I8X16, sadd_sat(; x, y)),
            I16x8AddSatS => apply!(I16X8, sadd_sat(; x, y)),
            I8x16AddSatU => apply!(I8X16, uadd_sat(; x, y)),
            I16x8AddSatU => apply!(I16X8, uadd_sat(; x, y)),
            I8x16SubSatS => apply!(I8X16, ssub_sat(; x, y)),
            I16x8SubSatS => apply!(I16X8, ssub_sat(; x, y)),
            I8x16SubSatU => apply!(I8X16, usub_sat(; x, y)),
            I16x8SubSatU => apply!(I16X8, usub_sat(; x, y)),
            I8x16AvgrU => apply!(I8X16, avg_round(; x, y)),
            I16x8AvgrU => apply!(I16X8, avg_round(; x, y)),
            I8x16Popcnt => apply!(I8X16, popcnt(; x)),
            I16x8Q15MulrSatS => apply!(I16X8, sqmul_round_sat(; x, y)),

            I8x16Shl => shift!(I8X16, ishl),
            I16x8Shl => shift!(I16X8, ishl),
            I32x4Shl => shift!(I32X4, ishl),
            I64x2Shl => shift!(I64X2, ishl),
            I8x16ShrS => shift!(I8X16, sshr),
            I16x8ShrS => shift!(I16X8, sshr),
            I32x4ShrS => shift!(I32X4, sshr),
            I64x2ShrS => shift!(I64X2, sshr),
            I8x16ShrU => shift!(I8X16, ushr),
            I16x8ShrU => shift!(I16X8, ushr),
            I32x4ShrU => shift!(I32X4, ushr),
            I64x2ShrU => shift!(I64X2, ushr),

            I8x16Eq => apply!(I8X16, icmp(IntCC::Equal; x, y)),
            I16x8Eq => apply!(I16X8, icmp(IntCC::Equal; x, y)),
            I32x4Eq => apply!(I32X4, icmp(IntCC::Equal; x, y)),
            I64x2Eq => apply!(I64X2, icmp(IntCC::Equal; x, y)),
            I8x16Ne => apply!(I8X16, icmp(IntCC::NotEqual; x, y)),
            I16x8Ne => apply!(I16X8, icmp(IntCC::NotEqual; x, y)),
            I32x4Ne => apply!(I32X4, icmp(IntCC::NotEqual; x, y)),
            I64x2Ne => apply!(I64X2, icmp(IntCC::NotEqual; x, y)),
            I8x16LtS => apply!(I8X16, icmp(IntCC::SignedLessThan; x, y)),
            I16x8LtS => apply!(I16X8, icmp(IntCC::SignedLessThan; x, y)),
            I32x4LtS => apply!(I32X4, icmp(IntCC::SignedLessThan; x, y)),
            I64x2LtS => apply!(I64X2, icmp(IntCC::SignedLessThan; x, y)),
            I8x16GtS => apply!(I8X16, icmp(IntCC::SignedGreaterThan; x, y)),
            I16x8GtS => apply!(I16X8, icmp(IntCC::SignedGreaterThan; x, y)),
            I32x4GtS => apply!(I32X4, icmp(IntCC::SignedGreaterThan; x, y)),
            I64x2GtS => apply!(I64X2, icmp(IntCC::SignedGreaterThan; x, y)),
            I8x16LeS => apply!(I8X16, icmp(IntCC::SignedLessThanOrEqual; x, y)),
            I16x8LeS => apply!(I16X8, icmp(IntCC::SignedLessThanOrEqual; x, y)),
            I32x4LeS => apply!(I32X4, icmp(IntCC::SignedLessThanOrEqual; x, y)),
            I64x2LeS => apply!(I64X2, icmp(IntCC::SignedLessThanOrEqual; x, y)),
            I8x16GeS => apply!(I8X16, icmp(IntCC::SignedGreaterThanOrEqual; x, y)),
            I16x8GeS => apply!(I16X8, icmp(IntCC::SignedGreaterThanOrEqual; x, y)),
            I32x4GeS => apply!(I32X4, icmp(IntCC::SignedGreaterThanOrEqual; x, y)),
            I64x2GeS => apply!(I64X2, icmp(IntCC::SignedGreaterThanOrEqual; x, y)),
            I8x16LtU => apply!(I8X16, icmp(IntCC::UnsignedLessThan; x, y)),
            I16x8LtU => apply!(I16X8, icmp(IntCC::UnsignedLessThan; x, y)),
            I32x4LtU => apply!(I32X4, icmp(IntCC::UnsignedLessThan; x, y)),
            I8x16GtU => apply!(I8X16, icmp(IntCC::UnsignedGreaterThan; x, y)),
            I16x8GtU => apply!(I16X8, icmp(IntCC::UnsignedGreaterThan; x, y)),
            I32x4GtU => apply!(I32X4, icmp(IntCC::UnsignedGreaterThan; x, y)),
            I8x16LeU => apply!(I8X16, icmp(IntCC::UnsignedLessThanOrEqual; x, y)),
            I16x8LeU => apply!(I16X8, icmp(IntCC::UnsignedLessThanOrEqual; x, y)),
            I32x4LeU => apply!(I32X4, icmp(IntCC::UnsignedLessThanOrEqual; x, y)),
            I8x16GeU => apply!(I8X16, icmp(IntCC::UnsignedGreaterThanOrEqual; x, y)),
            I16x8GeU => apply!(I16X8, icmp(IntCC::UnsignedGreaterThanOrEqual; x, y)),
            I32x4GeU => apply!(I32X4, icmp(IntCC::UnsignedGreaterThanOrEqual; x, y)),
            F32x4Eq => apply!(F32X4, fcmp(FloatCC::Equal; x, y)),
            F64x2Eq => apply!(F64X2, fcmp(FloatCC::Equal; x, y)),
            F32x4Ne => apply!(F32X4, fcmp(FloatCC::NotEqual; x, y)),
            F64x2Ne => apply!(F64X2, fcmp(FloatCC::NotEqual; x, y)),
            F32x4Lt => apply!(F32X4, fcmp(FloatCC::LessThan; x, y)),
            F64x2Lt => apply!(F64X2, fcmp(FloatCC::LessThan; x, y)),
            F32x4Gt => apply!(F32X4, fcmp(FloatCC::GreaterThan; x, y)),
            F64x2Gt => apply!(F64X2, fcmp(FloatCC::GreaterThan; x, y)),
            F32x4Le => apply!(F32X4, fcmp(FloatCC::LessThanOrEqual; x, y)),
            F64x2Le => apply!(F64X2, fcmp(FloatCC::LessThanOrEqual; x, y)),
            F32x4Ge => apply!(F32X4, fcmp(FloatCC::GreaterThanOrEqual; x, y)),
            F64x2Ge => apply!(F64X2, fcmp(FloatCC::GreaterThanOrEqual; x, y)),

            F32x4Add => apply!(F32X4, fadd(; x, y)),
            F64x2Add => apply!(F64X2, fadd(; x, y)),
            F32x4Sub => apply!(F32X4, fsub(; x, y)),
            F64x2Sub => apply!(F64X2, fsub(; x, y)),
            F32x4Mul => apply!(F32X4, fmul(; x, y)),
            F64x2Mul => apply!(F64X2, fmul(; x, y)),
            F32x4Div => apply!(F32X4, fdiv(; x, y)),
            F64x2Div => apply!(F64X2, fdiv(; x, y)),
            F32x4Min => apply!(F32X4, fmin(; x, y)),
            F64x2Min => apply!(F64X2, fmin(; x, y)),
            F32x4Max => apply!(F32X4, fmax(; x, y)),
            F64x2Max => apply!(F64X2, fmax(; x, y)),
            F32x4Abs => apply!(F32X4, fabs(; x)),
            F64x2Abs => apply!(F64X2, fabs(; x)),
            F32x4Neg => apply!(F32X4, fneg(; x)),
            F64x2Neg => apply!(F64X2, fneg(; x)),
            F32x4Sqrt => apply!(F32X4, sqrt(; x)),
            F64x2Sqrt => apply!(F64X2, sqrt(; x)),
            F32x4Ceil => apply!(F32X4, ceil(; x)),
            F64x2Ceil => apply!(F64X2, ceil(; x)),
            F32x4Floor => apply!(F32X4, floor(; x)),
            F64x2Floor => apply!(F64X2, floor(; x)),
            F32x4Trunc => apply!(F32X4, trunc(; x)),
            F64x2Trunc => apply!(F64X2, trunc(; x)),
            F32x4Nearest => apply!(F32X4, nearest(; x)),
            F64x2Nearest => apply!(F64X2, nearest(; x)),
            F32x4PMin => self.pseudo_extreme(F32X4, Extreme::Least),
            F64x2PMin => self.pseudo_extreme(F64X2, Extreme::Least),
            F32x4PMax => self.pseudo_extreme(F32X4, Extreme::Greatest),
            F64x2PMax => self.pseudo_extreme(F64X2, Extreme::Greatest),

            I16x8ExtendLowI8x16S => apply!(I8X16, swiden_low(; x)),
            I16x8ExtendLowI8x16U => apply!(I8X16, uwiden_low(; x)),
            I16x8ExtendHighI8x16S => apply!(I8X16, swiden_high(; x)),
            I16x8ExtendHighI8x16U => apply!(I8X16, uwiden_high(; x)),
            I32x4ExtendLowI16x8S => apply!(I16X8, swiden_low(; x)),
            I32x4ExtendLowI16x8U => apply!(I16X8, uwiden_low(; x)),
            I32x4ExtendHighI16x8S => apply!(I16X8, swiden_high(; x)),
            I32x4ExtendHighI16x8U => apply!(I16X8, uwiden_high(; x)),
            I64x2ExtendLowI32x4S => apply!(I32X4, swiden_low(; x)),
            I64x2ExtendLowI32x4U => apply!(I32X4, uwiden_low(; x)),
            I64x2ExtendHighI32x4S => apply!(I32X4, swiden_high(; x)),
            I64x2ExtendHighI32x4U => apply!(I32X4, uwiden_high(; x)),
            I16x8ExtMulLowI8x16S => self.pop_products(I8X16, Half::Low, Sign::Signed),
            I16x8ExtMulLowI8x16U => self.pop_products(I8X16, Half::Low, Sign::Unsigned),
            I16x8ExtMulHighI8x16S => self.pop_products(I8X16, Half::High, Sign::Signed),
            I16x8ExtMulHighI8x16U => self.pop_products(I8X16, Half::High, Sign::Unsigned),
            I32x4ExtMulLowI16x8S => self.pop_products(I16X8, Half::Low, Sign::Signed),
            I32x4ExtMulLowI16x8U => self.pop_products(I16X8, Half::Low, Sign::Unsigned),
            I32x4ExtMulHighI16x8S => self.pop_products(I16X8, Half::High, Sign::Signed),
            I32x4ExtMulHighI16x8U => self.pop_products(I16X8, Half::High, Sign::Unsigned),
            I64x2ExtMulLowI32x4S => self.pop_products(I32X4, Half::Low, Sign::Signed),
            I64x2ExtMulLowI32x4U => self.pop_products(I32X4, Half::Low, Sign::Unsigned),
            I64x2ExtMulHighI32x4S => self.pop_products(I32X4, Half::High, Sign::Signed),
            I64x2ExtMulHighI32x4U => self.pop_products(I32X4, Half::High, Sign::Unsigned),
            I16x8ExtAddPairwiseI8x16S => self.pop_pair_sums(I8X16, Sign::Signed),
            I16x8ExtAddPairwiseI8x16U => self.pop_pair_sums(I8X16, Sign::Unsigned),
            I32x4ExtAddPairwiseI16x8S => self.pop_pair_sums(I16X8, Sign::Signed),
            I32x4ExtAddPairwiseI16x8U => self.pop_pair_sums(I16X8, Sign::Unsigned),
            I8x16NarrowI16x8S => apply!(I16X8, snarrow(; x, y)),
            I8x16NarrowI16x8U => apply!(I16X8, unarrow(; x, y)),
            I16x8NarrowI32x4S => apply!(I32X4, snarrow(; x, y)),
            I16x8NarrowI32x4U => apply!(I32X4, unarrow(; x, y)),
            I32x4DotI16x8S => {
                let words = self.pop_vectors(I16X8);
                word_dot(&mut self.cursor(), words)
            }

            F32x4ConvertI32x4S => apply!(I32X4, fcvt_from_sint(F32X4; x)),
            F32x4ConvertI32x4U => apply!(I32X4, fcvt_from_uint(F32X4; x)),
            F32x4DemoteF64x2Zero => apply!(F64X2, fvdemote(; x)),
            F64x2PromoteLowF32x4 => apply!(F32X4, fvpromote_low(; x)),
            F64x2ConvertLowI32x4S => {
                let wide = apply!(I32X4, swiden_low(; x));
                self.ins().fcvt_from_sint(F64X2, wide)
            }
            F64x2ConvertLowI32x4U => {
                let wide = apply!(I32X4, uwiden_low(; x));
                self.ins().fcvt_from_uint(F64X2, wide)
            }
            I32x4TruncSatF32x4S => apply!(F32X4, fcvt_to_sint_sat(I32X4; x)),
            I32x4TruncSatF32x4U => apply!(F32X4, fcvt_to_uint_sat(I32X4; x)),
            I32x4TruncSatF64x2SZero => {
                let (wide, zero) = (
                    apply!(F64X2, fcvt_to_sint_sat(I64X2; x)),
                    self.constant(I64X2, 0),
                );
                self.ins().snarrow(wide, zero)
            }
            I32x4TruncSatF64x2UZero => {
                let (wide, zero) = (
                    apply!(F64X2, fcvt_to_uint_sat(I64X2; x)),
                    self.constant(I64X2, 0),
                );
                self.ins().uunarrow(wide, zero)
            }
            _ => return self.lanes(operator),
        };
        self.push(result);
        true
    }

    pub(super) fn pop_vectors<const N: usize>(&mut self, ty: Type) -> [Value; N] {
        self.pop_n().map(|value| self.cast(value, ty))
    }

    /// `pmin` and `pmax`, which give the first operand unless the second is beyond it.
    pub(super) fn pseudo_extreme(&mut self, ty: Type, extreme: Extreme) -> Value {
        let [x, y] = self.pop_vectors(ty);
        let beyond = match extreme {
            Extreme::Least => self.ins().fcmp(FloatCC::LessThan, y, x),
            Extreme::Greatest => self.ins().fcmp(FloatCC::LessThan, x, y),
        };
        let beyond = self.cast(beyond, ty);
        self.ins().bitselect(beyond, y, x)
    }

    fn pop_products(&mut self, ty: Type, half: Half, sign: Sign) -> Value {
        let operands = self.pop_vectors(ty);
        long_products(&mut self.cursor(), half, operands, sign == Sign::Signed)
    }

    fn pop_pair_sums(&mut self, ty: Type, sign: Sign) -> Value {
        let x = self.pop_as(ty);
        pair_sums(&mut self.cursor(), x, sign == Sign::Signed)
    }
}
