//! Making vectors from scalars and memory, taking them apart, and rearranging their lanes.

use cranelift_codegen::ir::{InstBuilder, Type, Value, types::*};
use wasmparser::{MemArg, Operator};

use super::function::Translator;

impl Translator<'_> {
    pub(super) fn lanes(&mut self, operator: &Operator<'_>) -> bool {
        use Operator::*;

        let result = match *operator {
            V128Const { value } => self.constant(I8X16, value.i128() as u128),
            I8x16Splat => self.splat(I8X16),
            I16x8Splat => self.splat(I16X8),
            I32x4Splat => self.splat(I32X4),
            I64x2Splat => self.splat(I64X2),
            F32x4Splat => self.splat(F32X4),
            F64x2Splat => self.splat(F64X2),

            I8x16ExtractLaneS { lane } => self.extract_signed(I8X16, lane),
            I16x8ExtractLaneS { lane } => self.extract_signed(I16X8, lane),
            I8x16ExtractLaneU { lane } => self.extract_unsigned(I8X16, lane),
            I16x8ExtractLaneU { lane } => self.extract_unsigned(I16X8, lane),
            I32x4ExtractLane { lane } => self.extract(I32X4, lane),
            I64x2ExtractLane { lane } => self.extract(I64X2, lane),
            F32x4ExtractLane { lane } => self.extract(F32X4, lane),
            F64x2ExtractLane { lane } => self.extract(F64X2, lane),
            I8x16ReplaceLane { lane } => self.replace(I8X16, lane),
            I16x8ReplaceLane { lane } => self.replace(I16X8, lane),
            I32x4ReplaceLane { lane } => self.replace(I32X4, lane),
            I64x2ReplaceLane { lane } => self.replace(I64X2, lane),
            F32x4ReplaceLane { lane } => self.replace(F32X4, lane),
            F64x2ReplaceLane { lane } => self.replace(F64X2, lane),

            I8x16Shuffle { lanes } => {
                let [x, y] = self.pop_vectors(I8X16);
                let mask = self.builder.func.dfg.immediates.push(lanes[..].into());
                self.ins().shuffle(x, y, mask)
            }
            I8x16Swizzle => {
                let [x, indices] = self.pop_vectors(I8X16);
                self.ins().swizzle(x, indices)
            }

            V128AnyTrue => {
                let x = self.pop_as(I8X16);
                let flag = self.ins().vany_true(x);
                self.ins().uextend(I32, flag)
            }
            I8x16AllTrue => self.all_true(I8X16),
            I16x8AllTrue => self.all_true(I16X8),
            I32x4AllTrue => self.all_true(I32X4),
            I64x2AllTrue => self.all_true(I64X2),
            I8x16Bitmask => self.bitmask(I8X16),
            I16x8Bitmask => self.bitmask(I16X8),
            I32x4Bitmask => self.bitmask(I32X4),
            I64x2Bitmask => self.bitmask(I64X2),

            V128Load8Splat { memarg } => self.load_splat(memarg, I8X16),
            V128Load16Splat { memarg } => self.load_splat(memarg, I16X8),
            V128Load32Splat { memarg } => self.load_splat(memarg, I32X4),
            V128Load64Splat { memarg } => self.load_splat(memarg, I64X2),
            V128Load32Zero { memarg } => self.load_zero(memarg, I32X4),
            V128Load64Zero { memarg } => self.load_zero(memarg, I64X2),
            V128Load8Lane { memarg, lane } => self.load_lane(memarg, I8X16, lane),
            V128Load16Lane { memarg, lane } => self.load_lane(memarg, I16X8, lane),
            V128Load32Lane { memarg, lane } => self.load_lane(memarg, I32X4, lane),
            V128Load64Lane { memarg, lane } => self.load_lane(memarg, I64X2, lane),
            V128Store8Lane { memarg, lane } => return self.store_lane(memarg, I8X16, lane),
            V128Store16Lane { memarg, lane } => return self.store_lane(memarg, I16X8, lane),
            V128Store32Lane { memarg, lane } => return self.store_lane(memarg, I32X4, lane),
            V128Store64Lane { memarg, lane } => return self.store_lane(memarg, I64X2, lane),
            _ => return false,
        };
        self.push(result);
        true
    }

    fn pop_lane(&mut self, ty: Type) -> Value {
        let scalar = self.pop();
        self.resize(scalar, ty.lane_type())
    }

    fn splat(&mut self, ty: Type) -> Value {
        let scalar = self.pop_lane(ty);
        self.ins().splat(ty, scalar)
    }

    fn extract(&mut self, ty: Type, lane: u8) -> Value {
        let x = self.pop_as(ty);
        self.ins().extractlane(x, lane)
    }

    fn extract_signed(&mut self, ty: Type, lane: u8) -> Value {
        let narrow = self.extract(ty, lane);
        self.ins().sextend(I32, narrow)
    }

    fn extract_unsigned(&mut self, ty: Type, lane: u8) -> Value {
        let narrow = self.extract(ty, lane);
        self.ins().uextend(I32, narrow)
    }

    fn replace(&mut self, ty: Type, lane: u8) -> Value {
        let (scalar, x) = (self.pop_lane(ty), self.pop_as(ty));
        self.ins().insertlane(x, scalar, lane)
    }

    fn all_true(&mut self, ty: Type) -> Value {
        let x = self.pop_as(ty);
        let flag = self.ins().vall_true(x);
        self.ins().uextend(I32, flag)
    }

    fn bitmask(&mut self, ty: Type) -> Value {
        let x = self.pop_as(ty);
        self.ins().vhigh_bits(I32, x)
    }

    fn load_splat(&mut self, memarg: MemArg, ty: Type) -> Value {
        self.load(memarg, ty.lane_type());
        self.splat(ty)
    }

    fn load_zero(&mut self, memarg: MemArg, ty: Type) -> Value {
        self.load(memarg, ty.lane_type());
        let scalar = self.pop();
        self.ins().scalar_to_vector(ty, scalar)
    }

    fn load_lane(&mut self, memarg: MemArg, ty: Type, lane: u8) -> Value {
        let x = self.pop_as(ty);
        self.load(memarg, ty.lane_type());
        let scalar = self.pop();
        self.ins().insertlane(x, scalar, lane)
    }

    fn store_lane(&mut self, memarg: MemArg, ty: Type, lane: u8) -> bool {
        let scalar = self.extract(ty, lane);
        self.store(memarg, scalar);
        true
    }
}
