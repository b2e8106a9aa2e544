//! Spells IR's vector instructions as x86's, with the same bits in every lane.

use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::{Inst, InstructionData, Opcode, Type, Value, types::*};
use iced_x86::Code::{self, *};

use super::codes::*;
use super::graph::{Kind, NodeId, Reader};
use crate::compiler::ir::build::Half;
use crate::compiler::ir::matching::{
    byte_field, constant_bytes, definition, opcode_of, operands, shifted, shuffled, source,
};
use crate::compiler::ir::wide::Op;

// The predicates of a float comparison.
const IS_EQUAL: u8 = 0;
const IS_LESS: u8 = 1;
const IS_AT_MOST: u8 = 2;
const IS_UNORDERED: u8 = 3;
const IS_NOT_EQUAL: u8 = 4;

impl Reader<'_> {
    /// `None` where there is no short way to say it. The result is always a new node.
    pub fn read(&mut self, inst: Inst, value: Value) -> Option<NodeId> {
        use Opcode::*;
        let (func, data) = (self.func, self.func.dfg.insts[inst]);
        let (args, result) = (func.dfg.inst_args(inst), func.dfg.value_type(value));
        let ty = func.dfg.value_type(*args.first()?);
        if let Some(node) = self.several_instructions(value, result) {
            return Some(node);
        }
        Some(match (data.opcode(), args) {
            (Splat, &[scalar]) => self.splat(scalar),
            (Select | SelectSpectreGuard | Bitcast, _) => return None,
            (SaddSat, &[x, _]) if ty == I32X4 => self.extend(FROM_HALVES, Half::Low, x),
            (SsubSat, &[x, _]) if ty == I32X4 => self.apply(Op::with(TO_HALVES, 0), &[x]),
            (SwidenLow, &[x]) => self.extend(EXTEND_SIGNED.of(ty)?, Half::Low, x),
            (SwidenHigh, &[x]) => self.extend(EXTEND_SIGNED.of(ty)?, Half::High, x),
            (UwidenLow, &[x]) => self.extend(EXTEND_UNSIGNED.of(ty)?, Half::Low, x),
            (UwidenHigh, &[x]) => self.extend(EXTEND_UNSIGNED.of(ty)?, Half::High, x),
            (FvpromoteLow, &[x]) => self.extend(VEX_Vcvtps2pd_ymm_xmmm128, Half::Low, x),
            (X86Pmaddubsw, &[signed, unsigned]) => self.plain(BYTE_DOT, &[unsigned, signed]),
            (Bnot, &[x]) => self.with_constant(XOR, x, I8, u64::MAX),
            (Fneg, &[x]) => self.with_constant(XOR, x, ty.lane_type(), sign_bit(ty)),
            (Fabs, &[x]) => self.with_constant(AND, x, ty.lane_type(), !sign_bit(ty)),
            (Ineg, &[x]) => {
                let (zero, x) = (self.constant(I8, 0), self.node(x));
                self.op(SUBTRACT.of(ty)?, [zero, x])
            }
            (Bitselect, &[mask, x, y]) => {
                let [mask, x, y] = [mask, x, y].map(|it| self.node(it));
                let parts = [self.op(AND, [mask, x]), self.op(NOT_AND, [mask, y])];
                self.op(OR, parts)
            }
            (Swizzle, &[x, indices]) => {
                // Any index from 16 on must have its top bit set.
                let indices = self.with_constant(ADD_UNSIGNED.of(I8)?, indices, I8, 0x70);
                let x = self.node(x);
                self.op(PICK_BYTES, [x, indices])
            }
            (Shuffle, _) => self.shuffle(shuffled(func, value)?),
            (Ishl | Ushr | Sshr, _) => self.shift(data.opcode(), value, ty)?,
            (Nearest, &[x]) => self.apply(Op::with(ROUND.of(ty)?, 0), &[x]),
            (Floor, &[x]) => self.apply(Op::with(ROUND.of(ty)?, 1), &[x]),
            (Ceil, &[x]) => self.apply(Op::with(ROUND.of(ty)?, 2), &[x]),
            (Trunc, &[x]) => self.apply(Op::with(ROUND.of(ty)?, 3), &[x]),
            (Icmp, &[x, y]) => self.compare(data.cond_code()?, ty, [x, y])?,
            (Fcmp, &[x, y]) => self.compare_floats(data.fp_cond_code()?, ty, [x, y])?,
            (Fmin | Fmax, &[x, y]) => self.extreme(data.opcode(), ty, [x, y])?,
            (FcvtFromSint, &[x]) if ty == I32X4 => self.plain(VEX_Vcvtdq2ps_ymm_ymmm256, &[x]),
            (X86Cvtt2dq, &[x]) if ty == F32X4 => self.plain(VEX_Vcvttps2dq_ymm_ymmm256, &[x]),
            (FcvtToSintSat, &[x]) if ty == F32X4 => self.truncate(x)?,
            (SqmulRoundSat, &[x, y]) if ty == I16X8 => {
                // Only -1 times -1 gives the least number, and it should give the greatest.
                let product = self.plain(VEX_Vpmulhrsw_ymm_ymm_ymmm256, &[x, y]);
                let least = self.constant(I16, 0x8000);
                let overflowed = self.op(EQUAL.of(ty)?, [product, least]);
                self.op(XOR, [product, overflowed])
            }
            (Fma, &[x, y, z]) if self.regroups_floats => {
                let parts = [self.plain(FLOAT_MULTIPLY.of(ty)?, &[x, y]), self.node(z)];
                self.op(FLOAT_ADD.of(ty)?, parts)
            }
            (opcode, _) => self.plain(plain(opcode)?.of(ty)?, args),
        })
    }

    /// The trees that Cranelift lowers as a whole.
    fn several_instructions(&mut self, value: Value, ty: Type) -> Option<NodeId> {
        use Opcode::*;
        let func = self.func;
        let widened = |value, half: Half, signed| {
            let [narrow] = operands(func, value, (half.widening(signed), ty))?;
            Some(narrow)
        };
        let product = |value, half, signed| {
            let [x, y] = operands(func, value, (Imul, ty))?;
            Some([widened(x, half, signed)?, widened(y, half, signed)?])
        };
        if let Some([low, high]) = operands(func, value, (IaddPairwise, ty)) {
            if let Some([x, y]) = product(low, Half::Low, true).filter(|_| ty == I32X4)
                && product(high, Half::High, true).is_some_and(|it| it == [x, y] || it == [y, x])
            {
                return Some(self.plain(WORD_DOT, &[x, y]));
            }
            let (x, signed) = [true, false].into_iter().find_map(|signed| {
                let x = widened(low, Half::Low, signed)?;
                (widened(high, Half::High, signed)? == x).then_some((x, signed))
            })?;
            return match (ty, signed) {
                (I32X4, true) => Some(self.with_constant(WORD_DOT, x, I16, 1)),
                (I16X8, false) => Some(self.with_constant(BYTE_DOT, x, I8, 1)),
                (I16X8, true) => {
                    let both = [self.constant(I8, 1), self.node(x)];
                    Some(self.op(BYTE_DOT, both))
                }
                _ => None,
            };
        }
        for (half, signed) in Half::BOTH
            .into_iter()
            .flat_map(|it| [(it, true), (it, false)])
        {
            if let Some(factors) = product(value, half, signed).filter(|_| ty == I64X2) {
                let code = match signed {
                    true => VEX_Vpmuldq_ymm_ymm_ymmm256,
                    false => VEX_Vpmuludq_ymm_ymm_ymmm256,
                };
                let factors = factors.map(|it| self.in_even_lanes(it, half));
                return Some(self.op(code, factors));
            }
            if let Some(factors) = product(value, half, signed).filter(|_| ty == I32X4) {
                let high = match signed {
                    true => VEX_Vpmulhw_ymm_ymm_ymmm256,
                    false => VEX_Vpmulhuw_ymm_ymm_ymmm256,
                };
                let parts = [MULTIPLY.of(I16)?, high].map(|code| self.plain(code, &factors));
                return Some(self.op(zip(half).of(I16)?, parts));
            }
        }
        if let Some([x, y]) = operands(func, value, (Band, ty)) {
            let inverted = |it| {
                let (inst, data) = definition(func, it)?;
                (data.opcode() == Bnot).then(|| func.dfg.inst_args(inst)[0])
            };
            let (y, x) = (inverted(y).zip(Some(x))).or(inverted(x).zip(Some(y)))?;
            return Some(self.plain(NOT_AND, &[y, x]));
        }
        // The pseudo-minimum and pseudo-maximum.
        let [mask, x, y] =
            operands(func, value, (Bitselect, ty)).filter(|_| ty.lane_type().is_float())?;
        let (_, InstructionData::FloatCompare { cond, args, .. }) = definition(func, mask)? else {
            return None;
        };
        let is_less = cond == FloatCC::LessThan && func.dfg.value_type(args[0]) == ty;
        match Some(args.map(|it| source(func, it))).filter(|_| is_less)? {
            compared if compared == [x, y] => Some(self.plain(FLOAT_LEAST.of(ty)?, &[x, y])),
            compared if compared == [y, x] => Some(self.plain(FLOAT_GREATEST.of(ty)?, &[x, y])),
            _ => None,
        }
    }

    /// The two 32-bit lanes of one half, in the lanes 0 and 2. Often they have just come from there.
    fn in_even_lanes(&mut self, vector: Value, half: Half) -> NodeId {
        let first = if half == Half::Low { 0 } else { 2 };
        match shuffled(self.func, vector) {
            Some(([x, _], indices)) if indices[4 * first..][..8] == [0, 1, 2, 3, 8, 9, 10, 11] => {
                self.node(x)
            }
            _ => {
                let lanes = (first | (first + 1) << 4) as u8;
                self.apply(Op::with(VEX_Vpshufd_ymm_ymmm256_imm8, lanes), &[vector])
            }
        }
    }

    /// A product of loaded floats is best taken of their broadcasts, which cost only the loads.
    fn splat(&mut self, scalar: Value) -> NodeId {
        let (func, ty) = (self.func, self.func.dfg.value_type(scalar));
        let is_loaded =
            |it: &Value| self.users.is_single(*it) && opcode_of(func, *it) == Some(Opcode::Load);
        if let Some(factors) = operands::<2>(func, scalar, Opcode::Fmul)
            && let Some(code) = FLOAT_MULTIPLY.of(ty)
            && self.users.is_single(scalar)
            && factors.iter().all(is_loaded)
        {
            let factors = factors.map(|it| self.splat(it));
            return self.op(code, factors);
        }
        let code = BROADCAST.of(ty).expect("there is one for every lane");
        let whole =
            operands(func, scalar, Opcode::Ireduce).filter(|_| self.users.is_single(scalar));
        let whole = whole.map_or(scalar, |[whole]| whole);
        self.splat_of_byte(whole, ty).unwrap_or_else(|| {
            let scalar = self.node(whole);
            self.add(Kind::Splat(code), &[scalar])
        })
    }

    /// A byte takes a long way through a general register. It is better picked from its word, whose
    /// broadcast serves the other bytes too, or broadcast as it is loaded.
    fn splat_of_byte(&mut self, scalar: Value, lane: Type) -> Option<NodeId> {
        let func = self.func;
        let shift = match opcode_of(func, scalar)? {
            Opcode::Uload8 => SHIFT_RIGHT,
            Opcode::Sload8 => SHIFT_SIGNED,
            _ => {
                let field = byte_field(func, scalar)?;
                let word = self.shared_splat(field.word)?;
                let indices = self.constant(lane, 0x8080_8080_8080_8000 | u64::from(field.byte));
                let bytes = self.op(PICK_BYTES, [word, indices]);
                let mask = (field.mask != 0xff).then(|| self.constant(I8, field.mask.into()));
                return Some(mask.map_or(bytes, |mask| self.op(AND, [bytes, mask])));
            }
        };
        let code = shift.of(lane).filter(|_| self.users.is_single(scalar))?;
        let byte = self.node(scalar);
        let bytes = self.add(Kind::Splat(BROADCAST.of(I8)?), &[byte]);
        Some(self.add(Kind::Op(Op::with(code, lane.bits() as u8 - 8)), &[bytes]))
    }

    fn shared_splat(&mut self, word: Value) -> Option<NodeId> {
        if !self.splats.contains_key(&word) {
            let (code, scalar) = (
                BROADCAST.of(self.func.dfg.value_type(word))?,
                self.node(word),
            );
            let splat = self.add(Kind::Splat(code), &[scalar]);
            self.splats.insert(word, splat);
        }
        Some(self.splats[&word])
    }

    fn shuffle(&mut self, ([x, y], indices): ([Value; 2], [u8; 16])) -> NodeId {
        let is_zero = |it| constant_bytes(self.func, it) == Some([0; 16]);
        let zips = Half::BOTH
            .into_iter()
            .flat_map(|it| [I8, I16, I32, I64].map(|lane| (it, lane)));
        for (half, lane) in zips {
            let (width, first) = (lane.bytes() as u8, if half == Half::Low { 0 } else { 8 });
            let zipped = |at: u8| first + at / width / 2 * width + at % width + at / width % 2 * 16;
            let code = zip(half).of(lane).expect("there is one for every lane");
            if (0..16).map(zipped).eq(indices) {
                return self.plain(code, &[x, y]);
            } else if (0..16).map(|at| zipped(at) ^ 16).eq(indices) {
                return self.plain(code, &[y, x]);
            }
        }
        if (1..16).contains(&indices[0]) && (indices[0]..indices[0] + 16).eq(indices) {
            let align = Op::with(VEX_Vpalignr_ymm_ymm_ymmm256_imm8, indices[0]);
            return self.apply(align, &[y, x]);
        }
        const NOTHING: u8 = 0x80;
        let from = |side: u8| {
            indices.map(|it| match x == y || it / 16 == side {
                true => it % 16,
                false => NOTHING,
            })
        };
        let mut picks = vec![(x, from(0)), (y, from(1))];
        if x == y || is_zero(y) || from(1) == [NOTHING; 16] {
            picks.pop();
        } else if is_zero(x) || from(0) == [NOTHING; 16] {
            picks.remove(0);
        }
        let picks = Vec::from_iter(picks.into_iter().map(|(vector, indices)| {
            let indices = self.add(Kind::Constant(u128::from_le_bytes(indices)), &[]);
            let vector = self.node(vector);
            self.op(PICK_BYTES, [vector, indices])
        }));
        (picks.into_iter().reduce(|a, b| self.op(OR, [a, b]))).expect("one is left")
    }

    fn shift(&mut self, opcode: Opcode, value: Value, ty: Type) -> Option<NodeId> {
        let (row, each) = match opcode {
            Opcode::Ishl => (SHIFT_LEFT, EACH_LEFT),
            Opcode::Ushr => (SHIFT_RIGHT, EACH_RIGHT),
            _ => (SHIFT_SIGNED, EACH_SIGNED),
        };
        let Some((x, amount)) = shifted(self.func, value, (opcode, ty)) else {
            let ([x, amount], code) = (operands(self.func, value, (opcode, ty))?, each.of(ty)?);
            let (x, amount) = (self.node(x), self.node(amount));
            let amounts = self.add(Kind::Splat(BROADCAST.of(I8)?), &[amount]);
            let mask = self.constant(ty.lane_type(), u64::from(ty.lane_bits()) - 1);
            let amounts = self.op(AND, [amounts, mask]);
            return Some(self.op(code, [x, amounts]));
        };
        let kept = match (ty, opcode) {
            (I8X16, Opcode::Ishl) => 0xff << amount,
            (I8X16, Opcode::Ushr) => 0xff >> amount,
            _ => return Some(self.apply(Op::with(row.of(ty)?, amount as u8), &[x])),
        };
        let words = self.apply(Op::with(row.of(I16)?, amount as u8), &[x]);
        let kept = self.constant(I8, kept);
        Some(self.op(AND, [words, kept]))
    }

    fn compare(&mut self, cond: IntCC, ty: Type, [x, y]: [Value; 2]) -> Option<NodeId> {
        use IntCC::*;
        Some(match cond {
            Equal => self.plain(EQUAL.of(ty)?, &[x, y]),
            SignedGreaterThan => self.plain(GREATER.of(ty)?, &[x, y]),
            UnsignedLessThanOrEqual => {
                let both = [self.plain(LEAST_UNSIGNED.of(ty)?, &[x, y]), self.node(x)];
                self.op(EQUAL.of(ty)?, both)
            }
            SignedLessThan | UnsignedGreaterThanOrEqual => {
                self.compare(cond.swap_args(), ty, [y, x])?
            }
            _ => {
                let opposite = self.compare(cond.complement(), ty, [x, y])?;
                let ones = self.constant(I8, u64::MAX);
                self.op(XOR, [opposite, ones])
            }
        })
    }

    fn compare_floats(&mut self, cond: FloatCC, ty: Type, [x, y]: [Value; 2]) -> Option<NodeId> {
        let (predicate, both) = match cond {
            FloatCC::Equal => (IS_EQUAL, [x, y]),
            FloatCC::NotEqual => (IS_NOT_EQUAL, [x, y]),
            FloatCC::LessThan => (IS_LESS, [x, y]),
            FloatCC::LessThanOrEqual => (IS_AT_MOST, [x, y]),
            FloatCC::GreaterThan => (IS_LESS, [y, x]),
            FloatCC::GreaterThanOrEqual => (IS_AT_MOST, [y, x]),
            _ => return None,
        };
        Some(self.apply(Op::with(FLOAT_COMPARE.of(ty)?, predicate), &both))
    }

    /// x86 gives the second operand for a NaN and for two zeros, so both orders are combined.
    fn extreme(&mut self, opcode: Opcode, ty: Type, [x, y]: [Value; 2]) -> Option<NodeId> {
        let (row, combine) = match opcode {
            Opcode::Fmin => (FLOAT_LEAST, OR),
            _ => (FLOAT_GREATEST, AND),
        };
        let both = [
            self.plain(row.of(ty)?, &[x, y]),
            self.plain(row.of(ty)?, &[y, x]),
        ];
        let number = self.op(combine, both);
        let is_nan = self.apply(Op::with(FLOAT_COMPARE.of(ty)?, IS_UNORDERED), &[x, y]);
        // All ones but for these bits is a canonical NaN.
        let below_quiet_bit = Op::with(SHIFT_RIGHT.of(ty)?, if ty == F32X4 { 10 } else { 13 });
        let payload = self.add(Kind::Op(below_quiet_bit), &[is_nan]);
        let filled = self.op(OR, [number, is_nan]);
        Some(self.op(NOT_AND, [payload, filled]))
    }

    /// x86 gives the least integer for a NaN and for a number that is too great.
    fn truncate(&mut self, x: Value) -> Option<NodeId> {
        let compare = FLOAT_COMPARE.of(F32X4)?;
        let is_number = self.apply(Op::with(compare, IS_EQUAL), &[x, x]);
        let (x, limit) = (
            self.node(x),
            self.constant(F32, 2f32.powi(31).to_bits().into()),
        );
        let number = self.op(AND, [x, is_number]);
        let truncated = self.op(VEX_Vcvttps2dq_ymm_ymmm256, [number]);
        let is_too_great = self.add(Kind::Op(Op::with(compare, IS_AT_MOST)), &[limit, x]);
        Some(self.op(XOR, [truncated, is_too_great]))
    }

    fn extend(&mut self, code: Code, half: Half, x: Value) -> NodeId {
        let x = self.node(x);
        self.add(Kind::Extend(code, half), &[x])
    }

    fn with_constant(&mut self, code: Code, x: Value, lane: Type, bits: u64) -> NodeId {
        let both = [self.node(x), self.constant(lane, bits)];
        self.op(code, both)
    }

    fn plain(&mut self, code: Code, values: &[Value]) -> NodeId {
        self.apply(Op::new(code), values)
    }

    fn apply(&mut self, op: Op, values: &[Value]) -> NodeId {
        let operands = Vec::from_iter(values.iter().map(|it| self.node(*it)));
        self.add(Kind::Op(op), &operands)
    }

    fn op<const N: usize>(&mut self, code: Code, operands: [NodeId; N]) -> NodeId {
        self.add(Kind::Op(Op::new(code)), &operands)
    }
}

pub fn zip(half: Half) -> ByLane {
    match half {
        Half::Low => ZIP_LOW,
        Half::High => ZIP_HIGH,
    }
}

fn sign_bit(ty: Type) -> u64 {
    1 << (ty.lane_bits() - 1)
}
