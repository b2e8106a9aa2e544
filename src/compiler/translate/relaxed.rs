//! Relaxed SIMD: whatever the target does fastest, or under `exact` the results of the
//! specification's deterministic profile, in which a multiply-add rounds twice.

use cranelift_codegen::ir::{InstBuilder, Type, Value, types::*};
use wasmparser::Operator;

use super::function::Translator;
use super::simd::Extreme;
use crate::compiler::ir::build::{byte_dots, pair_sums};

impl Translator<'_> {
    pub(super) fn relaxed(&mut self, operator: &Operator<'_>) -> bool {
        use Operator::*;
        self.tally.has_relaxed = true;
        let (isa, fast) = (self.env.isa, !self.env.options.exact);
        // Targets without one instruction for the IEEE minimum or a saturating conversion.
        let prefers_unchecked = fast && isa.has_x86_pshufb_lowering();
        let result = match *operator {
            I8x16RelaxedSwizzle if prefers_unchecked => {
                let [x, indices] = self.pop_vectors(I8X16);
                self.ins().x86_pshufb(x, indices)
            }
            I8x16RelaxedSwizzle => return self.simd(&I8x16Swizzle),
            I32x4RelaxedTruncF32x4S if prefers_unchecked => {
                let x = self.pop_as(F32X4);
                self.ins().x86_cvtt2dq(I32X4, x)
            }
            I32x4RelaxedTruncF32x4S => return self.simd(&I32x4TruncSatF32x4S),
            I32x4RelaxedTruncF32x4U => return self.simd(&I32x4TruncSatF32x4U),
            I32x4RelaxedTruncF64x2SZero => return self.simd(&I32x4TruncSatF64x2SZero),
            I32x4RelaxedTruncF64x2UZero => return self.simd(&I32x4TruncSatF64x2UZero),

            F32x4RelaxedMadd | F32x4RelaxedNmadd | F64x2RelaxedMadd | F64x2RelaxedNmadd => {
                let ty = if matches!(operator, F32x4RelaxedMadd | F32x4RelaxedNmadd) {
                    F32X4
                } else {
                    F64X2
                };
                let [mut x, y, z] = self.pop_vectors(ty);
                if matches!(operator, F32x4RelaxedNmadd | F64x2RelaxedNmadd) {
                    x = self.ins().fneg(x);
                }
                if fast && isa.has_native_fma() {
                    self.ins().fma(x, y, z)
                } else {
                    let product = self.ins().fmul(x, y);
                    self.ins().fadd(product, z)
                }
            }

            I8x16RelaxedLaneselect => self.lane_select(I8X16),
            I16x8RelaxedLaneselect => self.lane_select(I16X8),
            I32x4RelaxedLaneselect => self.lane_select(I32X4),
            I64x2RelaxedLaneselect => self.lane_select(I64X2),

            F32x4RelaxedMin if prefers_unchecked => self.pseudo_extreme(F32X4, Extreme::Least),
            F32x4RelaxedMax if prefers_unchecked => self.pseudo_extreme(F32X4, Extreme::Greatest),
            F64x2RelaxedMin if prefers_unchecked => self.pseudo_extreme(F64X2, Extreme::Least),
            F64x2RelaxedMax if prefers_unchecked => self.pseudo_extreme(F64X2, Extreme::Greatest),
            F32x4RelaxedMin => return self.simd(&F32x4Min),
            F32x4RelaxedMax => return self.simd(&F32x4Max),
            F64x2RelaxedMin => return self.simd(&F64x2Min),
            F64x2RelaxedMax => return self.simd(&F64x2Max),

            I16x8RelaxedQ15mulrS if fast && isa.has_x86_pmulhrsw_lowering() => {
                let [x, y] = self.pop_vectors(I16X8);
                self.ins().x86_pmulhrsw(x, y)
            }
            I16x8RelaxedQ15mulrS => return self.simd(&I16x8Q15MulrSatS),

            I16x8RelaxedDotI8x16I7x16S => self.byte_dot(),
            I32x4RelaxedDotI8x16I7x16AddS => {
                let addend = self.pop_as(I32X4);
                let sums = if fast && !isa.has_x86_pmaddubsw_lowering() {
                    // The shape that becomes one dot-product instruction where there is one.
                    let bytes = self.pop_vectors(I8X16);
                    let [low, high] = byte_dots(&mut self.cursor(), bytes);
                    self.ins().iadd_pairwise(low, high)
                } else {
                    let pairs = self.byte_dot();
                    pair_sums(&mut self.cursor(), pairs, true)
                };
                self.ins().iadd(sums, addend)
            }
            _ => return false,
        };
        self.push(result);
        true
    }

    fn lane_select(&mut self, ty: Type) -> Value {
        let [x, y, mask] = self.pop_vectors(ty);
        match !self.env.options.exact && self.env.isa.has_blendv_lowering(ty) {
            true => self.ins().blendv(mask, x, y),
            false => self.ins().bitselect(mask, x, y),
        }
    }

    /// The saturating sums of neighbouring products of bytes.
    fn byte_dot(&mut self) -> Value {
        let [x, y] = self.pop_vectors(I8X16);
        if !self.env.options.exact && self.env.isa.has_x86_pmaddubsw_lowering() {
            return self.ins().x86_pmaddubsw(x, y);
        }
        let [low, high] = byte_dots(&mut self.cursor(), [x, y]);
        self.ins().snarrow(low, high)
    }
}
